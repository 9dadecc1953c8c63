package changes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"conduit/conduit/git"
)

const (
	maxScanned  = 16 << 20  // So much of a file is searched for a private key.
	maxText     = 512 << 10 // A larger file's context does not expand.
	maxTexts    = 4 << 20
	maxPicture  = 1 << 20
	maxPictures = 2 << 20
)

// contents is where whole files are read from.
type contents struct {
	repo     *git.Repo
	worktree *os.Root // has the new versions; nil if the repository does
}

// version is a file before or after the change.
type version struct {
	*entry
	isNew bool
}

func (v version) blob() string {
	if v.isNew {
		return v.newBlob
	}
	return v.oldBlob
}

// addContents reads the whole of each file that is shown, for its context, its pictures and any
// secret outside its hunks. Earlier entries get the room first.
func (r Reader) addContents(ctx context.Context, source contents, entries []*entry) error {
	var wanted []version
	for _, e := range entries {
		isShown := e.Hunks != "" || e.isBinary && hasPictureName(e.Name)
		if !isShown || e.isSecret || !e.isRegular {
			continue
		}
		if e.oldBlob != "" {
			wanted = append(wanted, version{e, false})
		}
		if e.newBlob != "" {
			wanted = append(wanted, version{e, true})
		}
	}
	textRoom, pictureRoom := maxTexts, maxPictures
	return source.each(ctx, wanted, func(v version, data []byte) {
		r.hideByContent(v.entry, data)
		if v.isSecret {
			return
		}
		if v.isNew && v.Hunks != "" && v.State != "new" && len(data) <= min(maxText, textRoom) {
			v.Text = string(data)
			textRoom -= len(data)
		}
		kind := pictureType(v.Name, data)
		switch {
		case kind == "", r.Redact(string(data)) != string(data):
		case len(data) > min(maxPicture, pictureRoom):
			v.Note = "A picture that is too large to show"
		default:
			v.setPicture(Picture{kind, data})
			pictureRoom -= len(data)
		}
	})
}

func (v version) setPicture(p Picture) {
	if v.Note == binaryFile {
		v.Note = ""
	}
	if v.isNew {
		v.After = p
	} else {
		v.Before = p
	}
}

func hasPictureName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".ico", ".svg"}, strings.ToLower(path.Ext(name)))
}

// pictureType is "" for what a browser would not show as a picture.
func pictureType(name string, data []byte) string {
	switch kind := http.DetectContentType(data); {
	case !hasPictureName(name):
	case strings.HasPrefix(kind, "image/"):
		return kind
	case strings.EqualFold(path.Ext(name), ".svg") && strings.Contains(string(data), "<svg"):
		return "image/svg+xml"
	}
	return ""
}

// each gives take the first maxScanned bytes of every version that can be read.
func (c contents) each(ctx context.Context, versions []version, take func(version, []byte)) error {
	var stored []version
	var names strings.Builder
	for _, v := range versions {
		if !v.isNew || c.worktree == nil {
			stored = append(stored, v)
			names.WriteString(v.blob() + "\n")
			continue
		}
		if data, err := readStart(c.worktree, v.Name); err == nil {
			take(v, data)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if len(stored) == 0 {
		return nil
	}
	return c.repo.Stream(ctx, strings.NewReader(names.String()), func(output io.Reader) error {
		blobs := bufio.NewReader(output)
		for _, v := range stored {
			data, err := nextBlob(blobs)
			if err != nil {
				return fmt.Errorf("read a file from git: %w", err)
			}
			take(v, data)
		}
		return nil
	}, "cat-file", "--batch")
}

// nextBlob reads one answer of `git cat-file --batch`. A blob that is missing is empty.
func nextBlob(blobs *bufio.Reader) ([]byte, error) {
	header, err := blobs.ReadString('\n')
	if err != nil || strings.HasSuffix(header, " missing\n") {
		return nil, err
	}
	var name string
	var size int
	if _, err := fmt.Sscanf(header, "%s blob %d", &name, &size); err != nil {
		return nil, err
	}
	data := make([]byte, min(size, maxScanned))
	if _, err := io.ReadFull(blobs, data); err != nil {
		return nil, err
	}
	_, err = blobs.Discard(size - len(data) + len("\n"))
	return data, err
}

func readStart(root *os.Root, name string) ([]byte, error) {
	file, err := openRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxScanned))
}

// openRegular refuses a link, and a pipe or a device, which could block.
func openRegular(root *os.Root, name string) (*os.File, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
