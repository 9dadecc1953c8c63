package snapshot

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit/git"
)

// A Summary counts what a span changed. It leaves out whatever either checkpoint did not record.
type Summary struct {
	Branch         string // at the span's end; empty if there is none
	Files          int    // A renamed file counts once, and so does an empty folder.
	Added, Removed int    // lines
	Commits        int    // made during the span, and not merely fetched
	RefsChanged    bool   // A branch, a tag or HEAD moved, a stash went, or .git was made or deleted.
	// Lost counts the paths that no undo brings back, and FirstLost names one. Each was deleted
	// with no record of it, or has grown too large to record.
	Lost      int
	FirstLost string
}

// Changed reports whether any file or branch differs.
func (s Summary) Changed() bool { return s.Files+s.Lost > 0 || s.RefsChanged }

// Summarize counts what a span changed.
func (s *Store) Summarize(ctx context.Context, folder string, span Span) (Summary, error) {
	return withFolder(ctx, s, folder, func(a *archive) (Summary, error) {
		return healing(ctx, a, func() (Summary, error) {
			from, to, err := a.loadSpan(span)
			if err != nil {
				return Summary{}, err
			}
			var summary Summary
			if err := a.countFiles(ctx, from, to, &summary); err != nil {
				return Summary{}, err
			}
			if err := a.countLost(ctx, from, to, &summary); err != nil {
				return Summary{}, err
			}
			err = a.countCommits(ctx, from, to, &summary)
			return summary, err
		})
	})
}

// Range names a span's two trees, less whatever either checkpoint did not record. It is for use at
// once, since Prune may drop the trees.
func (s *Store) Range(ctx context.Context, folder string, span Span) (git.Range, error) {
	return withFolder(ctx, s, folder, func(a *archive) (git.Range, error) {
		from, to, err := a.loadSpan(span)
		if err != nil {
			return git.Range{}, err
		}
		return a.comparable(ctx, from, to)
	})
}

func (a *archive) comparable(ctx context.Context, from, to *record) (git.Range, error) {
	fromTree, err := a.treeWithout(ctx, from, to)
	if err != nil {
		return git.Range{}, err
	}
	toTree, err := a.treeWithout(ctx, to, from)
	return git.Range{Repo: a.files, From: fromTree, To: toTree}, err
}

// treeWithout returns a checkpoint's tree less what another left unrecorded, which would otherwise seem to have come or gone.
func (a *archive) treeWithout(ctx context.Context, r, other *record) (string, error) {
	unknown := other.unrecorded()
	for p := range r.unrecorded() {
		delete(unknown, p)
	}
	if len(unknown) == 0 {
		return r.Tree, nil
	}
	return a.writeTree(ctx, r.Tree, func(w *treeWriter) error {
		for p := range unknown {
			w.remove(p)
		}
		return nil
	})
}

func (r *record) unrecorded() map[string]bool {
	paths := map[string]bool{}
	for _, e := range r.Extras {
		if e.Kind == unrecorded {
			paths[string(e.Path)] = true
		}
	}
	return paths
}

func (r *record) recordedExtras() []namedEntry {
	return slices.DeleteFunc(slices.Clone(r.Extras), func(e namedEntry) bool { return e.Kind == unrecorded })
}

func (a *archive) countFiles(ctx context.Context, from, to *record, summary *Summary) error {
	counted := map[string]bool{}
	if from.Tree != to.Tree {
		trees, err := a.comparable(ctx, from, to)
		if err != nil {
			return err
		}
		listing, err := a.files.WithLimit(maxListing).Run(ctx, "diff-tree", "-r", "-z", "--numstat", "--find-renames", trees.From, trees.To)
		if err != nil {
			return asDamage(err)
		}
		counted = summary.addNumstat(listing)
	}
	if maps.Equal(from.Modes, to.Modes) && slices.Equal(from.recordedExtras(), to.recordedExtras()) {
		return nil
	}
	unseen, err := a.countUnseen(ctx, from, to, counted)
	summary.Files += unseen
	return err
}

func (a *archive) countLost(ctx context.Context, from, to *record, summary *Summary) error {
	if maps.Equal(from.unrecorded(), to.unrecorded()) {
		return nil
	}
	before, err := a.manifest(ctx, from)
	if err != nil {
		return err
	}
	after, err := a.manifest(ctx, to)
	if err != nil {
		return err
	}
	var lost []string
	for p := range from.unrecorded() {
		// One with no sign is Conduit's own, or is a socket or a pipe.
		if before[p].Hash != "" && !after[p].exists() && after.unrecordedAt(p) == "" {
			lost = append(lost, showPath(p, before))
		}
	}
	for p := range to.unrecorded() {
		if before[p].hasBlob() {
			lost = append(lost, showPath(p, before))
		}
	}
	if len(lost) > 0 {
		summary.Lost, summary.FirstLost = len(lost), slices.Min(lost)
	}
	return nil
}

// addNumstat adds up what `git diff-tree --numstat -z` printed, and returns the paths in it.
func (s *Summary) addNumstat(listing string) map[string]bool {
	paths := map[string]bool{}
	next := func(separator string) (field string) {
		field, listing, _ = strings.Cut(listing, separator)
		return field
	}
	for listing != "" {
		added, _ := strconv.Atoi(next("\t")) // A binary file has a dash, and counts no lines.
		removed, _ := strconv.Atoi(next("\t"))
		s.Files, s.Added, s.Removed = s.Files+1, s.Added+added, s.Removed+removed
		p := next("\x00")
		if p == "" { // It was renamed, and both names follow.
			paths[next("\x00")] = true
			p = next("\x00")
		}
		paths[p] = true
	}
	return paths
}

// countUnseen counts the changes that git's trees do not show, such as to a mode or an empty folder.
func (a *archive) countUnseen(ctx context.Context, from, to *record, counted map[string]bool) (int, error) {
	before, err := a.manifest(ctx, from)
	if err != nil {
		return 0, err
	}
	after, err := a.manifest(ctx, to)
	if err != nil {
		return 0, err
	}
	changed := slices.Collect(differences(before, after))
	for _, p := range changed {
		for parent := range parents(p) {
			counted[parent] = true
		}
	}
	unseen := 0
	for _, p := range changed {
		if !counted[p] && before.unrecordedAt(p) == "" && after.unrecordedAt(p) == "" {
			unseen++
		}
	}
	return unseen, nil
}

func (a *archive) countCommits(ctx context.Context, from, to *record, summary *Summary) error {
	if to.Repository != nil {
		summary.Branch = to.Repository.Branch
	}
	isReplaced := replacesRepository(from, to)
	summary.RefsChanged = isReplaced
	var before, after *refs
	switch {
	case isReplaced && to.ownRepository() != nil:
		loaded, err := a.loadRefs(ctx, to.Repository)
		if err != nil {
			return err
		}
		before, after = newRefs(), loaded[0]
	case from.Repository.is(to.Repository) && from.Repository.Refs != to.Repository.Refs:
		loaded, err := a.loadRefs(ctx, from.Repository, to.Repository)
		if err != nil {
			return err
		}
		before, after = loaded[0], loaded[1]
		summary.RefsChanged = before.head != after.head || len(moved(before, after)) > 0 || len(missingFrom(after.stashes, before.stashes)) > 0
	default:
		return nil
	}
	commits, err := history{a.mirror(to.Repository)}.madeBetween(ctx, before, after)
	summary.Commits = len(commits)
	if gitRefused(err) {
		return nil // A history that git cannot read is no reason to hide the files.
	}
	return err
}
