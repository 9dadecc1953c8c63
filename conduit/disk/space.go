package disk

import (
	"io/fs"
	"path/filepath"
	"syscall"
)

// Free is how many bytes an ordinary user may still write to the disk that holds a folder.
func Free(folder string) (bytes int64, isKnown bool) {
	var stat syscall.Statfs_t
	if syscall.Statfs(folder, &stat) != nil || stat.Blocks == 0 {
		return 0, false
	}
	return int64(stat.Bavail) * int64(stat.Bsize), true //nolint:unconvert // the types differ between systems
}

// Used adds up the sizes of files, and of all that is in folders. What cannot be read counts as nothing.
func Used(paths ...string) (bytes int64) {
	for _, path := range paths {
		_ = filepath.WalkDir(RealPath(path), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					bytes += info.Size()
				}
			}
			return nil
		})
	}
	return bytes
}
