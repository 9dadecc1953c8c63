package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"conduit/conduit/disk"
)

const (
	mostFiles = 100_000
	// Files are compared by their content, so that one which is written again unchanged is no
	// change. Past this many bytes, they are compared by when they were last touched.
	contentBudget = 32 << 20
	costOfOpening = 8 << 10
)

// recorder reads files into a fingerprint. It keeps the first error.
type recorder struct {
	digests Fingerprint
	covers  []string
	linked  []string // the folders outside that links lead to
	err     error

	walked map[string]bool
	files  int
	budget int64
}

func newRecorder() *recorder {
	return &recorder{digests: Fingerprint{}, walked: map[string]bool{}, budget: contentBudget}
}

// add mixes a fact into a path's digest.
func (r *recorder) add(path string, facts ...any) {
	sum := sha256.Sum256(fmt.Appendln([]byte(r.digests[path]), facts...))
	r.digests[path] = hex.EncodeToString(sum[:16])
}

// link records where a path leads, if it passes through a link.
func (r *recorder) link(path string) {
	if target := disk.RealPath(path); target != path {
		r.add(path, target)
	}
}

func (r *recorder) file(path string) {
	r.covers = append(r.covers, path)
	r.add(path, r.describe(path))
}

// repository records the settings of each repository that git may use from a folder.
func (r *recorder) repository(folder string) {
	folder = disk.RealPath(folder)
	for above := folder; above != filepath.Dir(above); above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			folder = above
			break
		}
	}
	r.walk(folder, "the git settings in "+folder, isGitSetting)
}

// tree records the files of a folder that may be code.
func (r *recorder) tree(folder string) {
	folder = disk.RealPath(folder)
	r.walk(folder, folder, isCode)
}

// walk records the files in a folder that pick chooses, with one digest for each entry of the folder itself.
func (r *recorder) walk(folder, covers string, pick func(path string) bool) {
	if r.walked[covers] || r.err != nil {
		return
	}
	r.walked[covers] = true
	r.covers = append(r.covers, covers)
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		first, _, _ := strings.Cut(strings.TrimPrefix(path, folder+"/"), "/")
		top := filepath.Join(folder, first)
		r.files++
		switch {
		case r.files > mostFiles:
			return fmt.Errorf("%s has more than %d files, which is too many to check before each run: give the task a folder of its own", folder, mostFiles)
		case os.IsNotExist(err):
		case err != nil: // a program can still open what is in a folder that cannot be listed
			r.add(top, path, r.describe(path))
		case entry.IsDir() && strings.HasSuffix(path, "/.git/objects"):
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink && pick(path):
			target := disk.RealPath(path)
			r.add(top, path, target)
			if isFile(target) && !isVirtual(target) && (!hasDataName(path) || !isData(target)) {
				r.add(top, r.describe(target))
			} else if isFolder(target) && !disk.IsWithin(folder, target) {
				r.linked = append(r.linked, target)
			}
		case entry.Type().IsRegular() && pick(path), entry.Type() == fs.ModeNamedPipe:
			r.add(top, path, r.describe(path))
		}
		return nil
	})
	r.err = err
}

// describe gives something that differs once a file has been changed. The time of change that it
// falls back on is the kernel's own, which no program can set.
func (r *recorder) describe(path string) string {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return "missing"
	}
	if cost := stat.Size + costOfOpening; stat.Mode&unix.S_IFMT == unix.S_IFREG && cost <= r.budget {
		r.budget -= cost
		if sum, err := hashFile(path, cost); err == nil {
			return fmt.Sprintf("%o %x", stat.Mode, sum)
		}
	}
	return fmt.Sprint(stat.Mode, stat.Ino, stat.Size, stat.Ctim)
}

func hashFile(path string, most int64) ([]byte, error) {
	file, err := disk.OpenUntrusted(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(file, most))
	return hash.Sum(nil), err
}
