package snapshot

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/git"
)

// A staged is what an index has for one path. The zero value is a path that it lacks.
type staged struct {
	Mode       string `json:"mode,omitempty"`
	Object     string `json:"object,omitempty"`
	IsSparse   bool   `json:"is_sparse,omitempty"` // A sparse checkout leaves the file out.
	IsUnmerged bool   `json:"is_unmerged,omitempty"`
}

// blob is empty unless the path is a file or a link.
func (s staged) blob() string {
	if s.Mode == "160000" {
		return ""
	}
	return s.Object
}

// An index has its paths from the top of the working tree.
type index map[string]staged

// An indexStep changes what is staged for one path.
type indexStep struct {
	Path name   `json:"path"`
	Have staged `json:"have,omitzero"`
	Want staged `json:"want,omitzero"`
}

// An indexChange is a span whose changes to the index are taken back.
type indexChange struct {
	from, to *repository
	// began is HEAD's commit at the span's start. Ends is that once the span is taken back, which
	// is a later one if some commits stay.
	began, ends string
}

func readIndex(ctx context.Context, repo *git.Repo) (index, error) {
	listing, err := repo.WithLimit(maxListing).Run(ctx, "ls-files", "--stage", "-t", "-z", "--full-name", "--", ":/")
	entries := index{}
	for _, line := range git.SplitNUL(listing) {
		description, p, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(description); len(fields) == 4 && fields[3] == "0" {
			entries[p] = staged{Mode: fields[1], Object: fields[2], IsSparse: fields[0] == "S"}
		} else {
			entries[p] = staged{IsUnmerged: true}
		}
	}
	return entries, err
}

// savedIndex reads the index that a checkpoint keeps.
func (a *archive) savedIndex(ctx context.Context, r *repository) (index, error) {
	dir := a.mirrorDir(r.Format)
	parts := slices.DeleteFunc(slices.Clone(r.Files), func(f namedEntry) bool {
		return f.Path != "index" && !strings.HasPrefix(string(f.Path), "sharedindex.")
	})
	if err := removeAll(dir, "index"); err != nil {
		return nil, err
	}
	for _, part := range parts {
		content, err := a.readBlob(ctx, part.Hash)
		if err != nil {
			return nil, err
		}
		path := filepath.Join(dir, string(part.Path))
		defer os.Remove(path)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
	}
	return readIndex(ctx, a.mirror(r))
}

// committed returns what the index would be with a commit checked out, which may be none.
func (h history) committed(ctx context.Context, commit string) (index, error) {
	entries := index{}
	if commit == "" {
		return entries, nil
	}
	listing, err := h.repo.WithLimit(maxListing).Run(ctx, "ls-tree", "-r", "-z", commit)
	for _, line := range git.SplitNUL(listing) {
		description, p, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(description); len(fields) == 3 {
			entries[p] = staged{Mode: fields[0], Object: fields[2]}
		}
	}
	return entries, err
}

// planIndex takes back what some spans, the newest first, did to the index. What has been staged since stays.
func (a *archive) planIndex(ctx context.Context, current *repository, changes []indexChange) ([]indexStep, error) {
	have, err := a.savedIndex(ctx, current)
	if err != nil {
		return nil, err
	}
	want := maps.Clone(have)
	for _, c := range changes {
		before, err := a.indexBefore(ctx, c)
		if err != nil {
			return nil, err
		}
		after, err := a.savedIndex(ctx, c.to)
		if err != nil {
			return nil, err
		}
		for p := range differences(before, after) {
			if want[p] == after[p] {
				want[p] = before[p]
			}
		}
	}
	var steps []indexStep
	for _, p := range slices.Sorted(differences(have, want)) {
		if have[p] != want[p] && !want[p].IsUnmerged {
			steps = append(steps, indexStep{name(p), have[p], want[p]})
		}
	}
	return steps, nil
}

// indexBefore is the index at a span's start, with the changes of any commits that stay.
func (a *archive) indexBefore(ctx context.Context, c indexChange) (index, error) {
	entries, err := a.savedIndex(ctx, c.from)
	if err != nil || c.began == c.ends {
		return entries, err
	}
	h := history{a.mirror(c.from)}
	began, err := h.committed(ctx, c.began)
	if err != nil {
		return nil, err
	}
	ends, err := h.committed(ctx, c.ends)
	if err != nil {
		return nil, err
	}
	for p := range differences(began, ends) {
		e := ends[p]
		e.IsSparse = e.Object != "" && entries[p].IsSparse
		entries[p] = e
	}
	return entries, nil
}

// applyIndex changes the owner's index in one write, leaving any path that has been staged anew.
func (c *checkout) applyIndex(ctx context.Context, steps []indexStep) error {
	if len(steps) == 0 {
		return nil
	}
	now, err := readIndex(ctx, c.repo)
	if err != nil {
		return err
	}
	var removals, additions, sparse strings.Builder
	toTop := strings.Repeat("../", strings.Count(c.prefix, "/"))
	for _, step := range steps {
		p, want := string(step.Path), step.Want
		switch {
		case now[p] != step.Have && now[p].Object != want.Object:
			continue
		case now[p] != step.Have:
			// It has been written, but may not yet have been marked.
		case want.Object == "":
			removals.WriteString("0 " + c.noObject() + "\t" + p + "\x00")
		default:
			additions.WriteString(want.Mode + " " + want.Object + "\t" + p + "\x00")
		}
		if want.IsSparse {
			sparse.WriteString(toTop + p + "\x00")
		}
	}
	if _, err := c.repo.RunWithInput(ctx, strings.NewReader(removals.String()+additions.String()), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if sparse.Len() > 0 {
		if _, err := c.repo.RunWithInput(ctx, strings.NewReader(sparse.String()), "update-index", "-z", "--skip-worktree", "--stdin"); err != nil {
			return err
		}
	}
	// The new entries have no sizes or times, and so would seem changed to a git that does not look.
	_, err = c.repo.Run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
	return err
}

// noObject is git's way to write that there is none.
func (c *checkout) noObject() string {
	if c.format == "sha256" {
		return strings.Repeat("0", 64)
	}
	return strings.Repeat("0", hashLength)
}
