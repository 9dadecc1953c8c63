package snapshot

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A swapStep replaces the folder's whole .git.
type swapStep struct {
	Have string      `json:"have,omitempty"` // the state of the repository that is there, if there is one
	Want *repository `json:"want,omitempty"` // nil to leave none
}

// ownRepository returns the repository if the folder's .git holds it.
func (r *record) ownRepository() *repository {
	if r.Repository == nil || !r.Repository.IsOwn {
		return nil
	}
	return r.Repository
}

// is reports whether both are one repository at different moments. Either may be nil.
func (r *repository) is(other *repository) bool {
	if r == nil || other == nil || r.Dir != other.Dir || r.Format != other.Format {
		return false
	}
	// A description that is gone, or has been edited, tells nothing.
	return r.Born == other.Born || r.Born == 0 || other.Born == 0 || r.file("description") != other.file("description")
}

// replacesRepository reports whether the folder's own repository was made, deleted or made anew between two records.
func replacesRepository(from, to *record) bool {
	if from.ownRepository() == nil {
		return to.ownRepository() != nil && !from.HasGitDir
	}
	return !from.ownRepository().is(to.ownRepository())
}

// state differs once a repository's refs or settings do.
func state(r *repository, now *refs) string {
	essentials := newRefs()
	essentials.tips, essentials.head = now.tips, now.head
	return blobHash(append(essentials.encode(), r.file("config")...))
}

func (a *archive) stateOf(ctx context.Context, r *record) (string, error) {
	if r.ownRepository() == nil {
		return "", nil
	}
	loaded, err := a.loadRefs(ctx, r.Repository)
	if err != nil {
		return "", err
	}
	return state(r.Repository, loaded[0]), nil
}

// planRepository fills in all that the plan does to git.
func (a *archive) planRepository(ctx context.Context, plan *Plan, base *record, owner *checkout, changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	current := base.Repository
	first := slices.IndexFunc(changes, func(c change) bool { return replacesRepository(c.from, c.to) })
	if first >= 0 {
		if err := a.planSwap(ctx, plan, base, changes[first:]); err != nil {
			return err
		}
		if plan.Work.Swap != nil {
			current, changes = plan.Work.Swap.Want, changes[:first]
		}
	}
	for _, c := range changes {
		if lost := c.from.Repository; lost != nil && !lost.IsOwn && c.to.Repository == nil && !exists(string(lost.Dir)) {
			plan.Unrecorded = append(plan.Unrecorded, show(string(lost.Dir)+"/"))
		}
	}

	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return !current.is(c.from.Repository) || !current.is(c.to.Repository)
	})
	if len(changes) == 0 {
		return nil
	}
	if err := checkNoOperation(current, changes); err != nil {
		return err
	}
	prefix := ""
	if !current.IsOwn {
		prefix = owner.prefix
	}
	return a.planRefs(ctx, plan, current, prefix, changes)
}

// checkNoOperation refuses to cross the start or the end of a merge or the like, whose state in
// .git an undo can neither bring back nor safely remove.
func checkNoOperation(current *repository, changes []change) error {
	first := changes[0].from.Repository
	switch {
	case current.Operation == first.Operation && (current.Operation == "" || current.Refs == first.Refs):
		return nil
	case current.Operation != "":
		return fmt.Errorf("git is in the middle of a %s here: finish it or abort it, and then undo", current.Operation)
	}
	return fmt.Errorf("git was in the middle of a %s at that checkpoint, and an undo cannot bring that back: choose an earlier or a later one", first.Operation)
}

// planSwap plans to put back the .git that there was before some changes, the first of which replaced it.
func (a *archive) planSwap(ctx context.Context, plan *Plan, base *record, changes []change) error {
	have, want := base.ownRepository(), changes[0].from.ownRepository()
	if have == nil && want == nil || have.is(want) {
		return nil
	}
	isWhole, err := a.canRebuild(ctx, want)
	if err != nil {
		return err
	}
	// A repository that is older than the changes was moved here, and cannot be put back where it was.
	wasMovedIn := have != nil && have.Born != 0 && changes[0].from.isAfter(time.Unix(0, have.Born))
	if !isWhole || wasMovedIn || have != nil && len(have.Unsaved) > 0 {
		plan.Unrecorded = append(plan.Unrecorded, gitPrefix)
		return nil
	}

	step := &swapStep{Want: want}
	if have != nil {
		canGo, err := a.planRemoval(ctx, plan, base, changes)
		if err != nil || !canGo {
			return err
		}
		step.Have, err = a.stateOf(ctx, base)
		if err != nil {
			return err
		}
	}
	if want != nil {
		for _, part := range want.Unsaved {
			plan.Unrecorded = append(plan.Unrecorded, gitPrefix+part+"/")
		}
	}
	plan.Work.Swap, plan.RebuildsGit, plan.RemovesGit = step, want != nil, want == nil
	return nil
}

// canRebuild reports whether the mirror has a repository's commits. No repository takes nothing to rebuild.
func (a *archive) canRebuild(ctx context.Context, r *repository) (bool, error) {
	switch {
	case r == nil:
		return true, nil
	case slices.Contains(r.Unsaved, unsavedObjects), !exists(a.mirrorDir(r.Format)):
		return false, nil
	case r.file("objects/info/alternates") != "": // It borrows from another repository, and never had them all.
		return true, nil
	}
	loaded, err := a.loadRefs(ctx, r)
	if err != nil {
		return false, err
	}
	_, err = a.mirror(r).RunWithInput(ctx, lines(loaded[0].objects("")), "rev-list", "--quiet", "--stdin")
	if gitRefused(err) {
		return false, nil
	}
	return true, err
}

// planRemoval reports whether the repository that is there now is only what the changes made, with nothing pushed.
func (a *archive) planRemoval(ctx context.Context, plan *Plan, base *record, changes []change) (bool, error) {
	for i, c := range changes {
		next := base
		if i+1 < len(changes) {
			next = changes[i+1].from
		}
		left, err := a.stateOf(ctx, c.to)
		if err != nil {
			return false, err
		}
		found, err := a.stateOf(ctx, next)
		if err != nil {
			return false, err
		}
		if left != found {
			plan.Conflicts = append(plan.Conflicts, gitPrefix)
			return false, nil
		}
	}

	loaded, err := a.loadRefs(ctx, base.Repository)
	if err != nil {
		return false, err
	}
	now, h := loaded[0], history{a.mirror(base.Repository)}
	made, err := h.madeBetween(ctx, newRefs(), now)
	if err != nil {
		return false, err
	}
	unpushed, err := h.commits(ctx, now.objects(""), now.objects(remotePrefix))
	if err != nil {
		return false, err
	}
	// A repository that an undo rebuilt is not new, and goes again with that undo's redo.
	if pushed := without(made, hashesOf(unpushed)); len(pushed) > 0 && !changes[0].from.isFromUndo() {
		plan.KeptCommits = keep(pushed, Pushed)
		return false, nil
	}
	plan.Commits = made
	return true, nil
}
