package work

import (
	"context"
	"errors"
	"slices"
	"time"

	"conduit/conduit/retry"
	"conduit/conduit/store"
)

func (f *Feature) pruneHourly(ctx context.Context) error {
	for {
		if err := f.prune(ctx, time.Now().Add(-f.Config.Checkpoints.Keep)); err != nil && ctx.Err() == nil {
			f.Log.Error("prune finished work", "error", err)
		}
		if !retry.Sleep(ctx, time.Hour) {
			return nil
		}
	}
}

// prune forgets the work that was closed before cutoff. Work that is open stays, however old.
// By taking it in hand, prune also settles a merge that was cut off, should no tap be run again.
func (f *Feature) prune(ctx context.Context, cutoff time.Time) error {
	isDue := func(w store.Work) bool { return w.State == store.WorkClosed && w.ChangedAt.Before(cutoff) }
	all, err := f.DB.Works()
	for _, w := range all {
		if !isDue(w) && w.Merging == nil {
			continue
		}
		err = errors.Join(err, f.withWork(ctx, w.ID, func(p *piece) error {
			if !isDue(p.Work) {
				return nil
			}
			return p.forget(ctx)
		}))
	}
	return errors.Join(err, f.forgetGoneWorktrees())
}

func (p *piece) forget(ctx context.Context) error {
	if p.Outcome == store.Discarded {
		// A repository that has been moved or deleted cannot be tidied.
		if origin, err := p.open(ctx, p.Origin); err == nil {
			if err := p.dropKeptCommits(ctx, origin); err != nil {
				return err
			}
		}
		if err := errors.Join(ctx.Err(), p.deleteAside()); err != nil {
			return err
		}
	}
	return p.f.DB.Update(func(tx *store.Tx) error { return tx.DeleteWork(p.ID) })
}

// forgetGoneWorktrees keeps a project's trust from passing to whatever takes the place of one of its worktrees.
func (f *Feature) forgetGoneWorktrees() error {
	return f.DB.Update(func(tx *store.Tx) error {
		worktrees, worktreesErr := tx.Worktrees()
		works, worksErr := tx.Works()
		err := errors.Join(worktreesErr, worksErr)
		for _, worktree := range worktrees {
			isOpen := slices.ContainsFunc(works, func(w store.Work) bool { return w.Worktree.Top == worktree && w.State != store.WorkClosed })
			if err == nil && !isOpen && !exists(worktree) {
				err = tx.ForgetWorktree(worktree)
			}
		}
		return err
	})
}
