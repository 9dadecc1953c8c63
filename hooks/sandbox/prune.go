package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// keepCaches is how long a project's caches outlast its latest command.
const keepCaches = 30 * 24 * time.Hour

// prune removes the places of projects in which no command has run for long. Each turn's record
// changes the time of the project's state folder.
func (s *Sandboxes) prune(now time.Time) error {
	var failures []error
	roots := s.roots()
	for _, state := range entriesOf(roots.state) {
		info, err := os.Stat(state)
		if err != nil || now.Sub(info.ModTime()) < keepCaches || exists(filepath.Join(state, recordFile)) {
			continue
		}
		name := filepath.Base(state)
		err = errors.Join(removeAll(roots.cache, name), removeAll(roots.temporary, name))
		if err == nil {
			err = os.RemoveAll(state)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// removeAll also removes read-only folders, such as Go's modules. It follows no link out of parent.
func removeAll(parent, name string) error {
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
