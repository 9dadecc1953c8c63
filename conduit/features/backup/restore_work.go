package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"conduit/conduit/config"
	"conduit/conduit/disk"
)

// This file puts back the workspaces and the sent files. It only adds: whatever is here already
// may be newer work, and stays.

// strayDir is the folder of the default workspace that gets the sent files of a project that is not here.
const strayDir = "restored-files"

// InstalledWork says what became of the workspaces and the sent files.
type InstalledWork struct {
	Added, LeftAlone int
	Strays           string // the folder with the files whose own project is not here, if there are any
}

// InstallWork puts back the workspaces and the sent files.
func (s *Staged) InstallWork() (done InstalledWork, err error) {
	for _, workspace := range workspaces() {
		if err := s.installWorkspace(workspace, &done); err != nil {
			return done, fmt.Errorf("put back %s: %w", filepath.Join(s.paths.Home, workspace), err)
		}
	}
	for _, name := range s.namesUnder(sentDir) {
		if err := s.installSentFile(name, &done); err != nil {
			return done, fmt.Errorf("put back %s: %w", path.Base(name), err)
		}
	}
	return done, nil
}

func (s *Staged) installWorkspace(workspace string, done *InstalledWork) error {
	from := filepath.Join(s.dir, homeDir, workspace)
	if fileSize(from) < 0 {
		return nil
	}
	root, err := makeRoot(filepath.Join(s.paths.Home, workspace))
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			return addMissing(root, name, filepath.Join(from, name), done)
		}
		present, err := root.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return root.Mkdir(name, 0o700)
		case err == nil && (!present.IsDir() || entry.Name() == ".git"): // old branches and locks do not belong in a repository that has gone on
			done.LeftAlone++
			return fs.SkipDir
		}
		return err
	})
}

func makeRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// installSentFile makes no project's folder, as that would pass for the project, and git could not clone into it.
func (s *Staged) installSentFile(name string, done *InstalledWork) error {
	file := config.MovePath("/"+name, s.oldHome, s.paths.Home)
	if filepath.Dir(filepath.Dir(file)) == s.paths.Workspace() { // which the backup may lack
		if err := os.MkdirAll(s.paths.Workspace(), 0o700); err != nil {
			return err
		}
	}
	root, err := openAttachments(filepath.Dir(file))
	if err != nil {
		done.Strays = filepath.Join(s.paths.Workspace(), strayDir)
		root, err = s.openStrays(filepath.Base(filepath.Dir(filepath.Dir(file))))
	}
	if err != nil {
		return err
	}
	defer root.Close()
	return addMissing(root, filepath.Base(file), filepath.Join(s.dir, sentDir, name), done)
}

func openAttachments(dir string) (*os.Root, error) {
	err := os.Mkdir(dir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return disk.OpenPlainFolder(dir)
}

func (s *Staged) openStrays(project string) (*os.Root, error) {
	workspace, err := makeRoot(s.paths.Workspace())
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	dir := filepath.Join(strayDir, project)
	if err := workspace.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return workspace.OpenRoot(dir)
}

// addMissing copies a file with its time, unless its name is taken. It leaves no half of one.
func addMissing(root *os.Root, name, from string, done *InstalledWork) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode(info.Mode()))
	if errors.Is(err, fs.ErrExist) {
		done.LeftAlone++
		return nil
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err = errors.Join(err, out.Close(), root.Chtimes(name, info.ModTime(), info.ModTime())); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	done.Added++
	return nil
}
