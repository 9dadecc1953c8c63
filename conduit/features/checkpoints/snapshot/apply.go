package snapshot

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
)

// Apply carries out a plan, and returns the span of what it changed. Whatever has changed since
// the plan was made is left, and named in the span. After a crash or an error, Apply with the
// same plan goes on from where it was. Once it has succeeded, it only returns the same span again.
func (s *Store) Apply(ctx context.Context, plan Plan) (Span, error) {
	return withFolder(ctx, s, string(plan.Work.Folder), func(a *archive) (Span, error) {
		base, err := a.load(plan.Base)
		if err != nil {
			return Span{}, err
		}
		if base.Applied != nil {
			return *base.Applied, nil
		}
		u := &undo{archive: a, work: plan.Work, base: base, temporary: temporaryPrefix + string(plan.Base), skipped: map[string]bool{}}
		if err := u.run(ctx); err != nil {
			return Span{}, err
		}
		span, err := u.record(ctx)
		if err != nil {
			return Span{}, err
		}
		base.Applied, base.Needs, base.Merged = &span, []ID{span.From, span.To}, nil
		return span, a.save(plan.Base, base)
	})
}

// An undo is one attempt at a plan's work.
type undo struct {
	*archive
	work      work
	base      *record
	temporary string // the name under which anything is made, before it is moved into place
	root      *os.Root
	skipped   map[string]bool // as they are shown

	swapped   bool
	movedRefs []refStep
	movedHead bool
}

func (u *undo) run(ctx context.Context) error {
	// Whatever can be known to fail does so before anything has changed.
	if err := u.checkBlobs(ctx, u.work); err != nil {
		return err
	}
	if err := u.checkUnlocked(ctx); err != nil {
		return err
	}
	if err := os.MkdirAll(u.folder, 0o777); err != nil {
		return err
	}
	var err error
	u.root, err = os.OpenRoot(u.folder)
	if err != nil {
		return err
	}
	defer u.root.Close()

	// A worktree has a file named .git, which a repository's folder may follow or precede.
	phases := []func(context.Context) error{u.applyFiles, u.applySwap, u.applyRefs}
	if u.work.Swap != nil && u.work.Swap.Want == nil {
		phases = []func(context.Context) error{u.applySwap, u.applyFiles}
	}
	for _, phase := range phases {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	return nil
}

// record takes a checkpoint, and pairs it with a copy in which the undo's own steps are reversed.
// The plan's base would not do for that, since the span would then hold what others did meanwhile.
func (u *undo) record(ctx context.Context) (Span, error) {
	after, owner, err := u.capture(ctx)
	if errors.Is(err, errTooLarge) {
		// The undo itself is done. All that is lost is its redo.
		id, err := u.add(u.base)
		return Span{From: id, To: id, Skipped: slices.Sorted(maps.Keys(u.skipped))}, err
	}
	if err != nil {
		return Span{}, err
	}
	entries, err := u.manifest(ctx, after)
	if err != nil {
		return Span{}, err
	}
	earlier := maps.Clone(entries)
	for _, step := range u.work.Files {
		if p := string(step.Path); entries[p] == step.Want && entries.unrecordedAt(p) == "" {
			earlier.set(p, step.Have)
		}
	}
	makeConsistent(entries, earlier)

	before := &record{HasGitDir: after.HasGitDir, Repository: after.Repository}
	before.describe(maps.All(earlier))
	before.Tree, err = u.writeTree(ctx, after.Tree, func(w *treeWriter) error {
		for p := range differences(entries, earlier) {
			w.change(p, entries[p], earlier[p])
		}
		switch {
		case u.swapped:
			before.HasGitDir, before.Repository = u.base.HasGitDir, u.base.Repository
		case owner != nil && u.work.Head != nil:
			before.Repository = u.repositoryBefore(w, after.Repository, owner.refs)
		}
		return nil
	})
	if err != nil {
		return Span{}, err
	}

	span := Span{Skipped: slices.Sorted(maps.Keys(u.skipped))}
	span.From, err = u.add(before)
	if err != nil {
		return Span{}, err
	}
	span.To, err = u.add(after)
	return span, err
}

// repositoryBefore reverses the undo's own steps in a copy of the repository's record.
func (u *undo) repositoryBefore(w *treeWriter, after *repository, now *refs) *repository {
	before, earlier := *after, now.clone()
	for _, step := range u.movedRefs {
		earlier.set(string(step.Ref), step.Have)
	}
	if u.movedHead {
		have := u.work.Head.Have
		delete(earlier.tips, detachedHead)
		earlier.head = string(have.Ref)
		earlier.set(earlier.head, have.Commit)
		before.Branch = shortName(earlier.head)
		if len(u.work.Index) > 0 && u.base.Repository != nil {
			before.Files = u.base.Repository.Files
		}
	}
	before.Refs = w.blob(earlier.encode())
	return &before
}
