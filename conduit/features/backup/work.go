package backup

import (
	"archive/tar"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/lazy"
	"conduit/conduit/store"
)

// This file packs the owner's work that no project of theirs holds: the folders that Conduit has
// made for conversations, and the files that were sent to it. Claude can write in both, so no
// link in them is followed.

// workspaces are those folders, by their names in the home folder.
func workspaces() []string {
	var paths config.Paths
	return []string{paths.Workspace(), paths.SharedWorkspaces()}
}

func inWorkspace(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(workspaces(), top)
}

// A sent file's name starts with a time, so it is never one that a program obeys.
var sentFilePattern = lazy.Regexp(`(^|/)\.conduit-files/\d{8}-\d{6}-[^/]+$`)

func (p *packer) packWork(sent []store.SavedFile, withWorkspaces bool) error {
	if err := p.packSentFiles(sent, withWorkspaces); err != nil || !withWorkspaces {
		return err
	}
	for _, name := range workspaces() {
		if err := p.packWorkspace(name); err != nil {
			return fmt.Errorf("%w (--skip-workspace leaves out %s)", err, filepath.Join(p.place.Home, name))
		}
	}
	return nil
}

func (p *packer) packWorkspace(name string) error {
	folder := disk.RealPath(filepath.Join(p.place.Home, name))
	root, err := os.OpenRoot(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	excluded := []string{disk.RealPath(p.place.ConfigDir), disk.RealPath(p.place.StateDir), disk.RealPath(p.place.ClaudeDir)}
	return filepath.WalkDir(folder, func(file string, entry fs.DirEntry, err error) error {
		inside, _ := filepath.Rel(folder, file) // both are full paths
		archived := path.Join(homeDir, name, inside)
		switch {
		case err != nil:
			p.skip(file, err)
		case entry.IsDir() && slices.Contains(excluded, file):
			return fs.SkipDir
		case !fs.ValidPath(archived):
			p.skip(file, fs.ErrInvalid)
		case entry.IsDir(): // git needs even its empty ones
			return p.addFolder(archived)
		case !entry.Type().IsRegular():
			p.skip(file, fs.ErrInvalid)
		case !isClaudeLogin(file) && !p.isBackupOrDraft(file):
			added, err := p.addWork(archived, root, inside)
			if added {
				p.WorkspaceFiles++
			}
			return err
		}
		return nil
	})
}

// isBackupOrDraft keeps a backup from holding earlier ones, or itself.
func (p *packer) isBackupOrDraft(file string) bool {
	return file == p.draft || (file == p.target || strings.HasSuffix(file, "gz")) && isBackup(file)
}

func (p *packer) packSentFiles(files []store.SavedFile, withWorkspaces bool) error {
	for _, file := range files {
		inHome, _ := strings.CutPrefix(file.Path, p.place.Home+"/")
		if withWorkspaces && inWorkspace(inHome) {
			continue
		}
		if err := p.packSentFile(file.Path); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) packSentFile(file string) error {
	root, err := disk.OpenPlainFolder(filepath.Dir(file))
	if err != nil {
		p.skip(file, err)
		return nil
	}
	defer root.Close()
	archived := path.Join(sentDir, file)
	if !isAllowedEntry(archived) {
		p.skip(file, fs.ErrInvalid)
		return nil
	}
	added, err := p.addWork(archived, root, filepath.Base(file))
	if added {
		p.SentFiles++
	}
	return err
}

// addWork skips a file that cannot be read, as that must not cost the owner the rest of the backup.
func (p *packer) addWork(archived string, root *os.Root, name string) (added bool, err error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		p.skip(filepath.Join(root.Name(), name), err)
		return false, nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		p.skip(file.Name(), err)
		return false, nil
	}
	// PAX keeps the exact time, by which Conduit tells a sent file that has been changed.
	return true, p.add(tar.Header{Name: archived, Size: info.Size(), Mode: int64(privateMode(info.Mode())), ModTime: info.ModTime(), Format: tar.FormatPAX}, file)
}

// skip notes a file that the backup lacks, unless it has been deleted.
func (p *packer) skip(file string, why error) {
	if !errors.Is(why, fs.ErrNotExist) {
		p.Skipped = append(p.Skipped, file)
	}
}
