package direct

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/store"
)

// This file decides whether /file may show a path, and reads it.

const maxFile = 20_000_000

// target is a plain file or a folder that no rule forbids.
type target struct {
	path string // as it was reached
	real string // with no links in it
	name string // for the owner
	info fs.FileInfo
	data []byte // of a file
	// reason, if set, says why the owner must confirm before it is shown.
	reason string
}

// stamp is what a confirmation covers. A file that has changed is asked about again.
func (t target) stamp() string {
	if t.reason == "" {
		return ""
	}
	// The content stays out of it, as a short secret could be guessed from its digest.
	return digest(t.real, fmt.Sprint(t.info.Size(), t.info.ModTime().UnixNano()))
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}

func (f *feature) open(c store.Conversation, path string) (t target, err error) {
	folder := f.Folder(c)
	t = target{path: path, name: f.nameOf(path, folder)}
	// The rules come first, so that nothing is learnt of what they deny.
	if t.reason, err = f.Guard(conduit.Caller{Conversation: c, Folder: folder}, path); err != nil {
		return t, fmt.Errorf("`%s` is not shown: %w", t.name, err)
	}
	if t.real, err = filepath.EvalSymlinks(path); err == nil {
		t.info, err = os.Stat(t.real)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return t, fmt.Errorf("`%s` is gone, or is a link to nothing", t.name)
	case err != nil:
		return t, cannotRead(t, err)
	case f.isOwn(t, folder):
		return t, fmt.Errorf("`%s` is one of Conduit's own files, which never go to a chat", t.name)
	case t.info.IsDir():
		return t, nil
	case !t.info.Mode().IsRegular():
		return t, fmt.Errorf("`%s` is a pipe, a socket or a device, and only a plain file can be shown", t.name)
	case t.info.Size() > maxFile:
		return t, tooBig(t)
	}
	if t.data, err = read(t); err != nil {
		return t, cannotRead(t, err)
	}
	if len(t.data) > maxFile {
		return t, tooBig(t)
	}
	if t.reason == "" {
		t.reason = disk.SecretReason(path, t.data)
	}
	return t, nil
}

func tooBig(t target) error {
	return fmt.Errorf("`%s` is too big (%s): /file shows up to %s, so use `/sh head`, `tail` or `grep`",
		t.name, humanize.Bytes(uint64(max(t.info.Size(), int64(len(t.data))))), humanize.Bytes(maxFile))
}

func cannotRead(t target, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("`%s` cannot be read: %w", t.name, err)
}

// nameOf is relative inside the conversation's folder.
func (f *feature) nameOf(path, folder string) string {
	if rest, err := filepath.Rel(folder, path); err == nil && rest != "." && filepath.IsLocal(rest) {
		return rest
	}
	return f.short(filepath.Clean(path))
}

// isOwn compares files and not names, which links and case can change. It must come before any
// opening: to close the database's file would drop the daemon's locks on it.
func (f *feature) isOwn(t target, folder string) bool {
	var roots, entries []fs.FileInfo
	for _, dir := range []string{f.Paths.ConfigDir, f.Paths.StateDir} {
		if info, err := os.Stat(dir); err == nil {
			roots = append(roots, info)
		}
		// The settings may be a link into a folder of dotfiles.
		listed, _ := os.ReadDir(dir) // the folders above the target are still compared
		for _, entry := range listed {
			if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && !info.IsDir() {
				entries = append(entries, info)
			}
		}
	}
	among := func(all []fs.FileInfo, path string) bool {
		info, err := os.Stat(path)
		return err == nil && slices.ContainsFunc(all, func(own fs.FileInfo) bool { return os.SameFile(own, info) })
	}
	if among(entries, t.real) {
		return true
	}
	folder = disk.RealPath(folder)
	for path := t.real; !among(roots, path); path = filepath.Dir(path) {
		// A project that lies inside Conduit's folder is the owner's.
		if path == folder || path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// openSame fails if the target has been swapped since it was judged, and does not wait if that is for a pipe.
func openSame(t target) (*os.File, error) {
	file, err := disk.OpenUntrusted(t.real)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !os.SameFile(info, t.info) {
		err = errors.New("it has just been replaced, so try again")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// read does not trust the size: a file under /proc has none, and may wait for more for ever.
func read(t target) ([]byte, error) {
	file, err := openSame(t)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_ = file.SetReadDeadline(time.Now().Add(2 * time.Second)) // a file on a disk takes none, and needs none
	return io.ReadAll(io.LimitReader(file, maxFile+1))
}
