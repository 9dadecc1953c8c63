// Package disk names, opens and replaces files that the owner may reach through links, as into a dotfiles folder.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// RealPath follows the links in a path, as far as the path exists.
func RealPath(path string) string {
	// Stat finds in one system call that a path is missing. EvalSymlinks makes one for each folder on the way.
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	path = filepath.Clean(path)
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(RealPath(dir), filepath.Base(path))
	}
	return path
}

// IsWithin says whether path is folder or lies below it. It goes by the names, and follows no link.
func IsWithin(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// IsFull is true of a write that failed for lack of room.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// OpenUntrusted opens for reading a file that may have been swapped since it was looked at. It
// refuses a link, and does not wait on a pipe.
func OpenUntrusted(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

// Replace writes a file atomically. A link stays a link, and a file that exists keeps its mode.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return replace(path, data, renameio.WithPermissions(mode), renameio.WithExistingPermissions())
}

// ReplacePrivate is Replace for a file that only its owner may read, whatever its mode was.
func ReplacePrivate(path string, data []byte) error {
	return replace(path, data, renameio.WithStaticPermissions(0o600))
}

func replace(path string, data []byte, mode ...renameio.Option) error {
	path = RealPath(path)
	if target, err := os.Readlink(path); err == nil {
		return fmt.Errorf("%s is a link to %s, which does not exist: create that, or remove the link", path, target)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, append(mode, renameio.WithTempDir(filepath.Dir(path)))...)
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // does nothing after the replacement
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
