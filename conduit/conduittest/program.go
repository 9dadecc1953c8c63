package conduittest

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// WriteProgram writes a file that can be run at once, and makes its folder.
//
// No other goroutine forks meanwhile. Its child would hold the file open for writing until
// its own exec, and running the file before then fails with "text file busy".
func WriteProgram(t testing.TB, path, text string) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}
