package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"conduit/conduit/git"
)

const reflogMessage = "conduit: undo"

// checkUnlocked fails if git would refuse to move a ref or to write the index.
func (u *undo) checkUnlocked(ctx context.Context) error {
	if u.work.Head == nil {
		return nil
	}
	owner, err := openCheckout(ctx, u.folder, u.options.Env)
	if err != nil || owner == nil {
		return err
	}
	locks := []string{filepath.Join(owner.gitDir, "index.lock"), filepath.Join(owner.gitDir, "HEAD.lock"), filepath.Join(owner.commonDir, "packed-refs.lock")}
	locks = append(locks, filepath.Join(owner.commonDir, "reftable", "tables.list.lock"))
	for _, step := range u.work.Refs {
		locks = append(locks, filepath.Join(owner.commonDir, string(step.Ref)+".lock"))
	}
	if i := slices.IndexFunc(locks, exists); i >= 0 {
		return fmt.Errorf("another git command is running in the repository: wait for it, or delete %s if none is running", show(locks[i]))
	}
	return nil
}

// applyRefs puts back the stashes, and moves the branches and tags, then HEAD, and then the index.
func (u *undo) applyRefs(ctx context.Context) error {
	head := u.work.Head
	if head == nil {
		return nil
	}
	owner, err := openCheckout(ctx, u.folder, u.options.Env)
	if err != nil {
		return err
	}
	planned := u.base.Repository
	if u.work.Swap != nil {
		planned = u.work.Swap.Want
	}
	if owner == nil || planned == nil || name(owner.commonDir) != planned.Dir || owner.operation != planned.Operation {
		u.skipped[gitPrefix] = true
		return nil
	}
	if err := u.restoreObjects(ctx, owner); err != nil {
		return err
	}
	if err := owner.putBackStashes(ctx, u.work.Stashes); err != nil {
		return err
	}

	now := owner.refs
	headIsAsPlanned := u.headIsAsPlanned(now)
	// Deletions go first, since a branch named "a" is in the way of one named "a/b".
	steps := slices.SortedStableFunc(slices.Values(u.work.Refs), func(a, b refStep) int { return cmp.Compare(len(a.Want), len(b.Want)) })
	for _, step := range steps {
		ref := string(step.Ref)
		concernsHead := ref == now.head || step.Ref == head.Have.Ref || step.Ref == head.Want.Ref
		switch {
		case now.tips[ref] == step.Want:
		case now.tips[ref] != step.Have, now.elsewhere[ref], concernsHead && !headIsAsPlanned:
			u.skipped[shortName(ref)] = true
			continue
		default:
			if err := owner.moveRef(ctx, step); err != nil {
				return err
			}
		}
		u.movedRefs = append(u.movedRefs, step)
	}

	if head.Have == head.Want {
		return nil
	}
	if !headIsAsPlanned {
		u.skipped[detachedHead] = true
		return nil
	}
	u.movedHead = true
	if err := owner.moveHead(ctx, head.Want); err != nil {
		return err
	}
	// Another branch may bring other settings, whose programs must be turned off too.
	owner.repo, err = git.Open(ctx, u.folder, u.options.Env)
	if err != nil {
		return err
	}
	return owner.applyIndex(ctx, u.work.Index)
}

// headIsAsPlanned reports whether HEAD, and the branches that it leaves and joins, are as the plan
// found them or as some of its steps leave them.
func (u *undo) headIsAsPlanned(now *refs) bool {
	have, want := u.work.Head.Have, u.work.Head.Want
	if now.head == detachedHead && now.position() != have && now.position() != want {
		return false
	}
	for _, p := range []position{have, want} {
		step := refStep{Ref: p.Ref, Have: p.Commit, Want: p.Commit}
		if i := slices.IndexFunc(u.work.Refs, func(s refStep) bool { return s.Ref == p.Ref }); i >= 0 {
			step = u.work.Refs[i]
		}
		tip := now.tips[string(p.Ref)]
		if p.Ref != detachedHead && (tip != step.Have && tip != step.Want || now.elsewhere[string(p.Ref)]) {
			return false
		}
	}
	return name(now.head) == have.Ref || name(now.head) == want.Ref
}

// restoreObjects gives the repository back what git has cleared away since it was last needed.
func (u *undo) restoreObjects(ctx context.Context, owner *checkout) error {
	needed := []string{u.work.Head.Want.Commit}
	for _, step := range u.work.Refs {
		needed = append(needed, step.Want)
	}
	for _, step := range u.work.Index {
		needed = append(needed, step.Want.blob())
	}
	for _, stash := range u.work.Stashes {
		needed = append(needed, stash.Hash)
	}
	needed = slices.DeleteFunc(needed, func(object string) bool { return object == "" })
	_, err := owner.repo.RunWithInput(ctx, lines(needed), "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all")
	if !gitRefused(err) {
		return err
	}
	return linkObjects(ctx, filepath.Join(u.mirrorDir(owner.format), "objects"), owner.objectDir(), math.MaxInt64)
}

// putBackStashes does what `git stash store` does, for each stash that is not there.
func (c *checkout) putBackStashes(ctx context.Context, stashes []Commit) error {
	for _, stash := range stashes {
		if slices.Contains(c.refs.stashes, stash.Hash) {
			continue
		}
		_, err := c.repo.WithSetting("core.fsync", "reference").Run(ctx, "update-ref", "--create-reflog", "-m", cmp.Or(stash.Subject, reflogMessage), stashRef, stash.Hash)
		if err != nil {
			return err
		}
	}
	return nil
}

// moveRef has git check the old value as it writes the new one.
func (c *checkout) moveRef(ctx context.Context, step refStep) error {
	_, err := c.repo.WithSetting("core.fsync", "reference").Run(ctx, "update-ref", "-m", reflogMessage, "--no-deref",
		string(step.Ref), cmp.Or(step.Want, c.noObject()), cmp.Or(step.Have, c.noObject()))
	return err
}

func (c *checkout) moveHead(ctx context.Context, want position) (err error) {
	switch {
	case want.Ref == detachedHead && c.refs.position() != want:
		_, err = c.repo.Run(ctx, "update-ref", "-m", reflogMessage, "--no-deref", "HEAD", want.Commit)
	case want.Ref != name(c.refs.head):
		_, err = c.repo.Run(ctx, "symbolic-ref", "-m", reflogMessage, "HEAD", string(want.Ref))
	}
	return err
}
