package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"conduit/conduit/disk"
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
		err = errors.Join(disk.RemoveAll(roots.cache, name), disk.RemoveAll(roots.temporary, name))
		if err == nil {
			err = os.RemoveAll(state)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
