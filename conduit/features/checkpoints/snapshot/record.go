package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/git"
)

// maxListing bounds what git may print when it lists a tree or an index.
const maxListing = 256 << 20

// A record is one checkpoint: a git tree, and whatever that cannot say.
type record struct {
	Tree string `json:"tree"`
	// Began is when the folder was looked at, in Unix nanoseconds. It is zero in a record that an undo has worked out.
	Began int64 `json:"began,omitempty"`
	// Modes gives, for each of git's modes, the permission bits that most such entries have.
	Modes map[string]uint32 `json:"modes"`
	// Extras are the entries with other bits, and those that the tree does not hold.
	Extras []namedEntry `json:"extras,omitempty"`

	// HasGitDir says that the folder had a .git folder, whether or not git could read it.
	HasGitDir  bool        `json:"has_git_dir,omitempty"`
	Repository *repository `json:"repository,omitempty"`

	// The base of a plan keeps the plan's checkpoints and merged files from being pruned,
	// and remembers what Apply returned.
	Needs   []ID     `json:"needs,omitempty"`
	Merged  []string `json:"merged,omitempty"`
	Applied *Span    `json:"applied,omitempty"`
}

func (r *record) isFromUndo() bool { return r.Began == 0 }

// isAfter reports whether the checkpoint was surely begun after a time that the file system gave.
func (r *record) isAfter(t time.Time) bool {
	return !r.isFromUndo() && !t.IsZero() && isTickApart(t, time.Unix(0, r.Began))
}

// describe fills in Modes and Extras.
func (r *record) describe(entries iter.Seq2[string, entry]) {
	counts := map[entry]int{}
	occupied := map[string]bool{} // the folders that the tree holds
	for p, e := range entries {
		if e.Kind != unrecorded {
			counts[entry{Kind: e.Kind, Mode: e.Mode}]++
		}
		if !fitsTree(p, e) {
			continue
		}
		for parent := range parents(p) {
			if occupied[parent] {
				break
			}
			occupied[parent] = true
		}
	}

	r.Modes = map[string]uint32{}
	most := map[string]int{}
	for e, count := range counts {
		class := e.gitMode()
		if count > most[class] || count == most[class] && e.Mode < r.Modes[class] {
			r.Modes[class], most[class] = e.Mode, count
		}
	}

	r.Extras = nil
	for p, e := range entries {
		inTree := fitsTree(p, e) || occupied[p]
		if !inTree || e.Mode != r.Modes[e.gitMode()] {
			r.Extras = append(r.Extras, namedEntry{name(p), e})
		}
	}
	sortByPath(r.Extras)
}

func sortByPath(entries []namedEntry) {
	slices.SortFunc(entries, func(a, b namedEntry) int { return strings.Compare(string(a.Path), string(b.Path)) })
}

// roots lists the objects from which all that the checkpoint needs can be reached.
func (r *record) roots() []string {
	roots := append([]string{r.Tree}, r.Merged...)
	entries := r.Extras
	if r.Repository != nil {
		roots = append(roots, r.Repository.Refs)
		entries = slices.Concat(entries, r.Repository.Files)
	}
	for _, e := range entries {
		if e.hasBlob() {
			roots = append(roots, e.Hash)
		}
	}
	return roots
}

func (a *archive) save(id ID, r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeDurably(a.path("records", string(id)), data)
}

// add saves a record as a new checkpoint.
func (a *archive) add(r *record) (ID, error) {
	id := newID(a.now())
	return id, a.save(id, r)
}

func (a *archive) load(id ID) (*record, error) {
	if !filepath.IsLocal(string(id)) || path.Base(string(id)) != string(id) {
		return nil, ErrMissing
	}
	data, err := os.ReadFile(a.path("records", string(id)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMissing
	}
	if err != nil {
		return nil, fmt.Errorf("read a checkpoint: %w", err)
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Tree == "" {
		return nil, ErrMissing
	}
	return &r, nil
}

func (a *archive) loadSpan(span Span) (from, to *record, err error) {
	from, err = a.load(span.From)
	if err != nil {
		return nil, nil, err
	}
	to, err = a.load(span.To)
	return from, to, err
}

// manifest lists every entry of a checkpoint.
func (a *archive) manifest(ctx context.Context, r *record) (manifest, error) {
	listing, err := a.files.WithLimit(maxListing).Run(ctx, "ls-tree", "-r", "-t", "-z", r.Tree)
	if err != nil {
		return nil, asDamage(err)
	}
	entries := manifest{}
	for _, line := range git.SplitNUL(listing) {
		description, p, _ := strings.Cut(line, "\t")
		mode, hash := description[:len(gitFile)], description[len(description)-hashLength:]
		switch mode {
		case gitTree:
			entries[p] = entry{Kind: directory, Mode: r.Modes[mode]}
		case gitLink:
			entries[p] = entry{Kind: symlink, Hash: hash}
		default:
			entries[p] = entry{Kind: regular, Mode: r.Modes[mode], Hash: hash}
		}
	}
	for _, e := range r.Extras {
		entries[string(e.Path)] = e.entry
	}
	return entries, nil
}

// lines makes an input for git of one item to a line.
func lines(items []string) *strings.Reader {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(item + "\n")
	}
	return strings.NewReader(text.String())
}
