package snapshot

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime is when a file was made, and zero if that is not known. A move keeps it, and on macOS
// so does a copy that keeps the file's other times.
func birthTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Btim.Sec <= 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btim.Unix())
}
