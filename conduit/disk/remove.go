package disk

import (
	"errors"
	"io/fs"
	"os"
)

// RemoveAll removes a name in a folder. It also removes read-only folders, such as Go's modules.
// It follows no link out of parent.
func RemoveAll(parent, name string) error {
	root, err := os.OpenRoot(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	// What cannot be opened up shows as a failure to remove it.
	_ = fs.WalkDir(root.FS(), name, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	return root.RemoveAll(name)
}
