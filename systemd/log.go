package systemd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	largestLog = 10 << 20
	keptLog    = 1 << 20
)

// TrimLog cuts the launchd agent's log down to its latest lines, if it has grown large.
// Nothing else would: only systemd has a journal that bounds itself.
func TrimLog(home string) error {
	if err := trim(filepath.Join(home, agentLog)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("trim the service's log: %w", err)
	}
	return nil
}

// trim works in place, as the daemon's output goes on being appended to this very file.
func trim(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() <= largestLog {
		return err
	}
	tail := make([]byte, keptLog)
	if _, err := file.ReadAt(tail, info.Size()-keptLog); err != nil {
		return err
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, lines, _ := bytes.Cut(tail, []byte("\n"))
	_, err = file.Write(lines)
	return err
}
