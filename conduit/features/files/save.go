package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"conduit/conduit/disk"
	"conduit/conduit/store"
)

// attachmentsDir is the folder, inside a conversation's own, that holds its attachments.
const attachmentsDir = ".conduit-files"

const ignoreAll = "*\n"

func openAttachments(folder string) (*os.Root, error) {
	return disk.OpenPlainFolder(filepath.Join(folder, attachmentsDir))
}

// save writes a new file among a folder's attachments. The time in front of its name also keeps it from
// being one that programs obey, such as CLAUDE.md or .gitignore.
func save(folder string, now time.Time, name string, data []byte) (store.SavedFile, error) {
	if err := os.Mkdir(filepath.Join(folder, attachmentsDir), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return store.SavedFile{}, err
	}
	root, err := openAttachments(folder)
	if err != nil {
		return store.SavedFile{}, err
	}
	defer root.Close()
	if err := keepOutOfGit(root); err != nil {
		return store.SavedFile{}, err
	}
	stamp, name := now.Format("20060102-150405"), safeName(name)
	file := stamp + "-" + name
	for n := 2; ; n++ {
		if err = create(root, file, data); !errors.Is(err, fs.ErrExist) {
			break
		}
		file = fmt.Sprint(stamp, "-", n, "-", name)
	}
	if err != nil {
		return store.SavedFile{}, err
	}
	info, err := root.Lstat(file)
	if err != nil {
		return store.SavedFile{}, err
	}
	return store.SavedFile{Path: filepath.Join(root.Name(), file), WrittenAt: info.ModTime()}, nil
}

func keepOutOfGit(root *os.Root) error {
	const name = ".gitignore"
	if data, ok := readPlain(root, name); ok && string(data) == ignoreAll {
		return nil
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Another conversation in this folder may have got there first.
	if err := create(root, name, []byte(ignoreAll)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// create neither replaces a file nor follows a link, and leaves no half of one.
func create(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

func readPlain(root *os.Root, name string) ([]byte, bool) {
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSend {
		return nil, false
	}
	data, err := root.ReadFile(name)
	return data, err == nil
}

// readSaved finds what an earlier attempt saved, unless it is gone or the conversation has moved.
func readSaved(folder, saved string) ([]byte, bool) {
	if filepath.Dir(saved) != filepath.Join(folder, attachmentsDir) {
		return nil, false
	}
	root, err := openAttachments(folder)
	if err != nil {
		return nil, false
	}
	defer root.Close()
	return readPlain(root, filepath.Base(saved))
}

// safeName keeps a name's letters, digits and extension, so that it needs no quoting anywhere.
func safeName(name string) string {
	const longest = 150 // bytes
	words := strings.FieldsFunc(path.Base(strings.ReplaceAll(name, `\`, "/")), func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.N, unicode.Mn, unicode.Mc) && r != '.' && r != '-' && r != '_'
	})
	name = strings.Trim(strings.Join(words, "_"), ".-")
	if name == "" {
		return "file"
	}
	if len(name) > longest {
		name = strings.ToValidUTF8(name[:longest-30]+"_"+name[len(name)-29:], "")
	}
	return name
}

// prune deletes the attachments that were saved before cutoff. One that has been changed is
// somebody's work by now, and stays.
func (f *feature) prune(tx *store.Tx, cutoff time.Time) error {
	old, err := tx.TakeSavedFiles(cutoff)
	tx.OnCommit(func() {
		for _, file := range old {
			if err := removeUnchanged(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
				f.Log.Warn("delete an old attachment", "error", err)
			}
		}
	})
	return err
}

func removeUnchanged(file store.SavedFile) error {
	root, err := openAttachments(filepath.Dir(filepath.Dir(file.Path)))
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Base(file.Path)
	info, err := root.Lstat(name)
	if err != nil || info.ModTime().UnixMilli() != file.WrittenAt.UnixMilli() {
		return err
	}
	return root.Remove(name)
}
