package snapshot

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"conduit/conduit/disk"
	"conduit/conduit/git"
)

// An archive is the part of the store that belongs to one folder. Its dir holds:
//
//	files/         a bare repository with the folders' trees, in packs, and with no refs or index to lock
//	records/ID     the record of each checkpoint, which is written last
//	mirror-FORMAT/ a bare repository with the objects of the folder's own
//	cache          what the last checkpoint found, so that the next reads only what has changed
type archive struct {
	dir     string
	folder  string // with no links in it; empty while pruning
	options Options
	now     func() time.Time
	files   *git.Repo
}

func newArchive(dir string, o Options, now func() time.Time) *archive {
	files := git.Bare(filepath.Join(dir, "files"), o.Env).
		WithSetting("core.ignoreCase", "false").
		WithSetting("core.precomposeUnicode", "false").
		WithSetting("core.protectNTFS", "false").
		WithSetting("core.protectHFS", "false").
		WithSetting("core.compression", "1").
		// Git flushes a pack to the disk, which by default it does not do for loose objects.
		WithSetting("fastimport.unpackLimit", "0")
	return &archive{dir: dir, options: o, now: now, files: files}
}

func (a *archive) path(elements ...string) string {
	return filepath.Join(append([]string{a.dir}, elements...)...)
}

func (a *archive) packDir() string { return a.path("files", "objects", "pack") }

// initBare makes a bare repository, unless there is one.
func (a *archive) initBare(ctx context.Context, dir, objectFormat string) error {
	if isBare(dir) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// These are what an init that was cut short leaves in the way of the next.
	if err := removeAll(dir, "HEAD", "HEAD.lock", "config", "config.lock"); err != nil {
		return err
	}
	if _, err := git.Bare(dir, a.options.Env).Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+objectFormat); err != nil {
		return err
	}
	return flush(filepath.Join(dir, "HEAD"), filepath.Join(dir, "config"), filepath.Join(dir, "objects"), dir, a.dir, a.options.Dir)
}

// isBare reports whether a folder has the outline of a repository.
func isBare(dir string) bool {
	head, _ := os.ReadFile(filepath.Join(dir, "HEAD"))
	settings, _ := os.ReadFile(filepath.Join(dir, "config"))
	return bytes.HasPrefix(head, []byte("ref: ")) && bytes.Contains(settings, []byte("bare = true")) &&
		exists(filepath.Join(dir, "refs")) && exists(filepath.Join(dir, "objects", "pack"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func removeAll(dir string, names ...string) error {
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// listNames returns the sorted names in a folder, and none if there is no such folder.
func listNames(dir string) ([]string, error) {
	found, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(found))
	for i, f := range found {
		names[i] = f.Name()
	}
	return names, err
}

// flush waits until files, or the names in folders, are on the disk.
func flush(paths ...string) error {
	for _, path := range paths {
		if err := flushOpened(os.Open(path)); err != nil {
			return err
		}
	}
	return nil
}

func flushOpened(f *os.File, err error) error {
	if err != nil {
		return err
	}
	defer f.Close()
	err = f.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil // Some file systems cannot flush a folder.
	}
	return err
}

// writeDurably replaces a file of the store, and returns once a power cut cannot take it back.
func writeDurably(path string, data []byte) error {
	if err := disk.ReplacePrivate(path, data); err != nil {
		return err
	}
	return flush(filepath.Dir(path))
}

var errDiskFull = errors.New("the disk is full: free some space")

func explainFullDisk(err error) error {
	if isDiskFull(err) {
		return errDiskFull
	}
	return err
}

func isDiskFull(err error) bool {
	if exit, ok := errors.AsType[*git.ExitError](err); ok {
		complaint := strings.ToLower(exit.Complaint)
		return strings.Contains(complaint, "no space left") || strings.Contains(complaint, "out of diskspace") || strings.Contains(complaint, "quota exceeded")
	}
	return disk.IsFull(err)
}

// gitRefused reports whether git ran to its end and found fault with what it was given, as opposed
// to being absent, killed or short of room.
func gitRefused(err error) bool {
	exit, ok := errors.AsType[*git.ExitError](err)
	return ok && exit.Code > 0 && !isDiskFull(err)
}
