package snapshot

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
)

const (
	// maxIgnoredSize is the largest file that is recorded although git ignores it.
	maxIgnoredSize = 1 << 20
	// temporaryPrefix begins the name of whatever an undo has not yet moved into place.
	temporaryPrefix = ".conduit-undo-"
)

var errTooLarge = errors.New("the folder is too large for checkpoints")

// A scanned is a path as lstat found it. A file or a link has no hash until it is read.
type scanned struct {
	path string
	entry
	source string // its full path, if it is not in the folder
	size   int64
	stamp  uint64 // If this has not changed, nor has the content. Zero means that the file must be read.
}

// newScanned describes what lstat returned at about the time now.
func newScanned(p string, stat *unix.Stat_t, now time.Time) scanned {
	f := scanned{path: p, size: stat.Size}
	bits := uint32(stat.Mode) //nolint:unconvert // It is narrower on macOS.
	switch bits & unix.S_IFMT {
	case unix.S_IFREG:
		f.entry = entry{Kind: regular, Mode: bits & 0o7777}
	case unix.S_IFLNK:
		f.entry = entry{Kind: symlink}
	case unix.S_IFDIR:
		f.entry = entry{Kind: directory, Mode: bits & 0o7777}
	default:
		f.entry = entry{Kind: unrecorded}
	}
	// A file that has only just changed could change again within one tick of the file system's clock.
	if isTickApart(time.Unix(stat.Ctim.Unix()), now) {
		for _, number := range [...]uint64{stat.Ino, uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano()), uint64(bits)} {
			f.stamp = (f.stamp ^ number) * 0x9e3779b97f4a7c15
			f.stamp ^= f.stamp >> 32
		}
	}
	return f
}

// isTickApart reports whether the file system's clock has surely moved on from a time that it gave.
func isTickApart(given, later time.Time) bool {
	tick := 50 * time.Millisecond
	if given.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return later.Sub(given) > tick
}

// A scanner lists a folder, a level at a time, and reads no file.
type scanner struct {
	folder  string
	options Options
	began   time.Time
	leftOut map[string]bool // by relative path; the value says whether a change to it matters
	count   atomic.Int64
}

func (a *archive) newScanner() (*scanner, error) {
	s := &scanner{folder: a.folder, options: a.options, began: time.Now(), leftOut: map[string]bool{}}
	for _, excluded := range append([]string{a.options.Dir}, a.options.Exclude...) {
		relative, err := filepath.Rel(a.folder, disk.RealPath(excluded))
		if err == nil && relative == "." {
			return nil, errors.New("the folder holds Conduit's own state, which is never recorded")
		}
		if err == nil {
			s.leftOut[relative] = false
		}
	}
	return s, nil
}

// scan returns all that is in the folder. A folder that has been deleted is empty.
func (s *scanner) scan(ctx context.Context, ignored func(paths []string) ([]bool, error)) ([]scanned, error) {
	s.count.Store(0)
	var all []scanned
	for level := []int{-1}; len(level) > 0; { // indexes into all, where -1 is the folder itself
		listings := make([][]scanned, len(level))
		var listing errgroup.Group
		listing.SetLimit(min(runtime.GOMAXPROCS(0), 8))
		for i, index := range level {
			listing.Go(func() (err error) {
				if index < 0 {
					listings[i], err = s.listTop(ctx)
				} else {
					listings[i], err = s.listBelow(ctx, &all[index])
				}
				return err
			})
		}
		if err := listing.Wait(); err != nil {
			return nil, err
		}

		first := len(all)
		all = appendAll(all, listings)
		if err := s.leaveOutUnwanted(all[first:], ignored); err != nil {
			return nil, err
		}
		level = nil
		for i := first; i < len(all); i++ {
			if all[i].isDir() {
				level = append(level, i)
			}
		}
	}
	return all, s.checkSize(all)
}

func appendAll(all []scanned, listings [][]scanned) []scanned {
	room := 0
	for _, listing := range listings {
		room += len(listing)
	}
	all = slices.Grow(all, room)
	for _, listing := range listings {
		all = append(all, listing...)
	}
	return all
}

func (s *scanner) listTop(ctx context.Context) ([]scanned, error) {
	found, err := s.list(ctx, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
		return nil, fmt.Errorf("the folder cannot be read: %w", err)
	}
	return found, err
}

// listBelow marks a folder that it cannot read as unrecorded.
func (s *scanner) listBelow(ctx context.Context, dir *scanned) ([]scanned, error) {
	found, err := s.list(ctx, dir.path+"/")
	if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
		s.leaveOut(dir)
		return nil, nil
	}
	return found, err
}

func (s *scanner) list(ctx context.Context, prefix string) ([]scanned, error) {
	dir, err := os.OpenFile(filepath.Join(s.folder, prefix), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	descriptor := int(dir.Fd())
	var found []scanned
	for ctx.Err() == nil {
		names, err := dir.Readdirnames(4096)
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		if s.count.Add(int64(len(names))) > int64(s.options.MaxFiles) {
			return nil, fmt.Errorf("%w: it has more than %s files. Work in a smaller one, or put generated folders in .gitignore", errTooLarge, humanize.Comma(int64(s.options.MaxFiles)))
		}
		found = slices.Grow(found, len(names))
		for _, base := range names {
			var stat unix.Stat_t
			err := unix.Fstatat(descriptor, base, &stat, unix.AT_SYMLINK_NOFOLLOW)
			if errors.Is(err, fs.ErrNotExist) || strings.HasPrefix(base, temporaryPrefix) {
				continue
			}
			if err != nil {
				return nil, &fs.PathError{Op: "lstat", Path: prefix + base, Err: err}
			}
			f := newScanned(prefix+base, &stat, s.began)
			if (f.path != ".git" || !f.isDir()) && !s.isOfSandbox(f) {
				found = append(found, f)
			}
		}
	}
	return nil, ctx.Err()
}

// isOfSandbox is true of what Claude Code's sandbox has put in the folder.
func (s *scanner) isOfSandbox(f scanned) bool {
	if f.isDir() {
		return claude.IsSandboxLitter(s.folder + "/" + f.path)
	}
	return f.Kind == regular && claude.IsPlaceholder(fs.FileMode(f.Mode), f.size) && claude.HoldsPlaceholders(s.folder)
}

// leaveOutUnwanted marks what is excluded, ignored or too large as unrecorded.
func (s *scanner) leaveOutUnwanted(level []scanned, ignored func([]string) ([]bool, error)) error {
	var doubtful []*scanned
	var paths []string
	for i := range level {
		f := &level[i]
		matters, isLeftOut := s.leftOut[f.path]
		switch {
		case isLeftOut && !matters:
			f.entry = entry{Kind: unrecorded}
		case isLeftOut, f.isDir() && strings.EqualFold(filepath.Base(f.path), ".git"), f.Kind == regular && f.size > s.options.MaxFileSize:
			s.leaveOut(f)
		case f.isDir(), f.Kind == regular && f.size > maxIgnoredSize:
			doubtful = append(doubtful, f)
			paths = append(paths, f.path)
		}
	}
	answers, err := ignored(paths)
	for i, isIgnored := range answers {
		if isIgnored {
			s.leaveOut(doubtful[i])
		}
	}
	return err
}

func (s *scanner) leaveOut(f *scanned) {
	sign := changeSign(s.folder, f.path)
	if f.isDir() {
		sign += "/"
	}
	f.entry = entry{Kind: unrecorded, Hash: sign}
}

// changeSign is likely to differ once an unrecorded path has changed. It goes by sizes and times,
// which for a small folder near the top include those of what is directly in it.
func changeSign(folder, p string) string {
	full := filepath.Join(folder, p)
	paths := []string{full}
	if filepath.Base(p) == ".git" {
		// Merely looking at a repository changes the time of its .git folder.
		paths = []string{filepath.Join(full, "HEAD"), filepath.Join(full, "logs", "HEAD")}
	} else if strings.Count(p, "/") < 2 {
		paths = append(paths, fewChildren(full)...)
	}
	var sign uint64
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			hash := fnv.New64a()
			fmt.Fprint(hash, info.Name(), info.Mode(), info.Size(), info.ModTime().UnixNano())
			sign += hash.Sum64()
		}
	}
	return fmt.Sprintf("%x", sign)
}

// fewChildren lists a folder, unless it is large or is no folder.
func fewChildren(full string) []string {
	const most = 200
	dir, err := os.OpenFile(full, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	children, err := dir.Readdirnames(most + 1)
	if err != nil || len(children) > most {
		return nil
	}
	for i, base := range children {
		children[i] = filepath.Join(full, base)
	}
	return children
}

func (s *scanner) checkSize(all []scanned) error {
	var total int64
	for i := range all {
		if all[i].Kind == regular {
			total += all[i].size
		}
	}
	if total > s.options.MaxFolderSize {
		return fmt.Errorf("%w: it holds %s, and the limit is %s. Work in a smaller one, or put generated folders in .gitignore",
			errTooLarge, humanize.IBytes(uint64(total)), humanize.IBytes(uint64(s.options.MaxFolderSize)))
	}
	return nil
}
