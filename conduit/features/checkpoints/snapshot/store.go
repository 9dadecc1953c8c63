// Package snapshot records folders as checkpoints, and takes back what changed between two of them.
package snapshot

import (
	"context"
	"errors"

	"conduit/conduit/git"
)

// An ID names one checkpoint of one folder.
type ID string

// A Span is what one turn, or one undo, changed.
type Span struct {
	From ID `json:"from"`
	To   ID `json:"to"`
	// Skipped is set by Apply alone. It names the paths and branches that Apply left as they
	// were, because they had changed since the plan was made.
	Skipped []string `json:"skipped,omitempty"`
}

// Options configure a Store. A limit of zero means the default.
type Options struct {
	Dir           string
	Env           []string
	Exclude       []string // absolute paths that are never recorded
	MaxFileSize   int64
	MaxFolderSize int64
	MaxFiles      int
}

// A Summary counts what a span changed.
type Summary struct {
	Branch                         string
	Files, Added, Removed, Commits int
	RefsChanged                    bool // a branch, a tag or HEAD moved, or .git was deleted
}

// Changed reports whether any file or branch differs.
func (s Summary) Changed() bool { return s.Files > 0 || s.RefsChanged }

// ErrMissing means that a checkpoint has been pruned or lost.
var ErrMissing = errors.New("that checkpoint is no longer kept")

var errNotBuilt = errors.New("checkpoints are not built yet")

// A Store keeps the checkpoints of all folders.
type Store struct{ options Options }

// NewStore does no I/O.
func NewStore(o Options) *Store { return &Store{options: o} }

// Take records a folder.
func (s *Store) Take(ctx context.Context, folder string) (ID, error) { return "", errNotBuilt }

// Summarize counts what a span changed.
func (s *Store) Summarize(ctx context.Context, folder string, span Span) (Summary, error) {
	return Summary{}, errNotBuilt
}

// Range names a span's two trees.
func (s *Store) Range(ctx context.Context, folder string, span Span) (git.Range, error) {
	return git.Range{}, errNotBuilt
}

// Plan works out how to take back spans.
func (s *Store) Plan(ctx context.Context, folder string, spans []Span) (Plan, error) {
	return Plan{}, errNotBuilt
}

// Apply carries out a plan.
func (s *Store) Apply(ctx context.Context, plan Plan) (Span, error) { return Span{}, errNotBuilt }

// Prune drops checkpoints.
func (s *Store) Prune(ctx context.Context, keep map[string][]ID) error { return errNotBuilt }

// Size is the room that the store takes.
func (s *Store) Size() (int64, error) { return 0, errNotBuilt }

// Has reports whether a checkpoint is kept.
func (s *Store) Has(ctx context.Context, folder string, id ID) bool { return false }
