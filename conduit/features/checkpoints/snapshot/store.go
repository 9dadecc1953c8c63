// Package snapshot records folders as checkpoints, and takes back what changed between two of them.
//
// Each folder has an archive in the store. Its files go into a bare git repository there, as they
// are on the disk, so that no attribute or filter of the owner's applies. A record beside it holds
// what a git tree cannot. The objects of the folder's own repository are linked into a mirror.
package snapshot

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"conduit/conduit/disk"
)

// The limits that apply where Options sets none.
const (
	DefaultMaxFileSize   = 20 << 20
	DefaultMaxFolderSize = 1 << 30
	DefaultMaxFiles      = 100_000
)

// ErrMissing means that a checkpoint has been pruned or lost.
var ErrMissing = errors.New("that checkpoint is no longer kept")

// An ID names one checkpoint of one folder.
type ID string

func newID(now time.Time) ID {
	return ID(fmt.Sprintf("%d-%s", now.Unix(), rand.Text()[:12]))
}

// time is when the checkpoint was taken.
func (id ID) time() time.Time {
	digits, _, _ := strings.Cut(string(id), "-")
	seconds, _ := strconv.ParseInt(digits, 10, 64) // Anything else counts as very old.
	return time.Unix(seconds, 0)
}

// A Span is what one turn, or one undo, changed.
type Span struct {
	From ID `json:"from"`
	To   ID `json:"to"`
	// Skipped is set by Apply alone. It names the paths and branches that Apply left as they
	// were, because they had changed since the plan was made or could not be written.
	Skipped []string `json:"skipped,omitempty"`
}

// Options configure a Store. A limit of zero means the default.
type Options struct {
	Dir           string
	Env           []string
	Exclude       []string // absolute paths that are left out of any folder that holds them
	MaxFileSize   int64    // A larger file is left out.
	MaxFolderSize int64    // A folder with more to record has no checkpoints.
	MaxFiles      int      // Nor has one with more files and folders.
}

// A Store keeps the checkpoints of all folders. It is safe for concurrent use, and runs one
// operation at a time for each folder.
type Store struct {
	options Options
	now     func() time.Time

	mu    sync.Mutex
	locks map[string]chan struct{} // by the archive's name
}

// NewStore does no I/O.
func NewStore(o Options) *Store {
	o.MaxFileSize = cmp.Or(o.MaxFileSize, DefaultMaxFileSize)
	o.MaxFolderSize = cmp.Or(o.MaxFolderSize, DefaultMaxFolderSize)
	o.MaxFiles = cmp.Or(o.MaxFiles, DefaultMaxFiles)
	return &Store{options: o, now: time.Now, locks: map[string]chan struct{}{}}
}

// withFolder calls use while nothing else uses the folder's archive.
func withFolder[T any](ctx context.Context, s *Store, folder string, use func(*archive) (T, error)) (T, error) {
	var nothing T
	if !filepath.IsAbs(folder) {
		return nothing, fmt.Errorf("the folder %q is not given by its full path", folder)
	}
	a, unlock, err := s.lock(ctx, archiveName(folder))
	if err != nil {
		return nothing, err
	}
	defer unlock()
	a.folder = disk.RealPath(folder)
	result, err := use(a)
	return result, explainFullDisk(err)
}

func archiveName(folder string) string {
	sum := sha256.Sum256([]byte(disk.RealPath(folder)))
	return fmt.Sprintf("%x", sum[:16])
}

// lock waits until the archive of that name is free.
func (s *Store) lock(ctx context.Context, name string) (a *archive, unlock func(), err error) {
	s.mu.Lock()
	if s.locks[name] == nil {
		s.locks[name] = make(chan struct{}, 1)
	}
	held := s.locks[name]
	s.mu.Unlock()
	select {
	case held <- struct{}{}:
		return newArchive(filepath.Join(s.options.Dir, name), s.options, s.now), func() { <-held }, nil
	case <-ctx.Done():
		return nil, nil, fmt.Errorf("wait for another checkpoint of the folder: %w", ctx.Err())
	}
}
