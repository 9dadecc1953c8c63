package work

import (
	"context"
	"errors"
	"fmt"

	"conduit/conduit"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file closes a piece of work, and reopens it. Each stores its state first, and can then be run again from the top.

// close removes the worktree and closes the topic. The conversation goes on in the folder that the work came from.
func (p *piece) close(ctx context.Context, a *conduit.Action, outcome store.WorkOutcome) error {
	if p.State == store.WorkOpen {
		c, err := p.f.DB.Conversation(p.Conversation)
		if err != nil {
			return err
		}
		p.State, p.Outcome, p.History = store.WorkClosing, outcome, store.History{}
		if p.f.isIn(p.Work, c) {
			p.History = c.History()
		}
		if err := p.save(); err != nil {
			return err
		}
	}
	if hasWorktree(p.Work) {
		if err := p.moveConversationsOut(a); err != nil {
			return err
		}
		if err := p.removeWorktree(ctx); err != nil {
			return fmt.Errorf("%w. Send /done to try again", err)
		}
	}
	p.setTopicClosed(ctx, true)
	p.State = store.WorkClosed
	return p.showClosed(a, p.reparentNestedWork)
}

// moveConversationsOut holds any message that has come for the worktree meanwhile, so that it does not run in the checkout.
func (p *piece) moveConversationsOut(a *conduit.Action) error {
	leave := func(c *store.Conversation) {
		c.SetHistory(store.History{})
		c.Folder = originOf(p.Work)
		if c.Folder == disk.RealPath(p.f.Config.Claude.Workdir) {
			c.Folder = ""
		}
	}
	if p.f.isIn(p.Work, a.Conversation) {
		if err := p.f.conversations.EndSession(a, leave); err != nil {
			return err
		}
	}
	return p.f.DB.Update(func(tx *store.Tx) error {
		all, err := tx.Conversations()
		for _, c := range all {
			if err == nil && c.Bound && p.f.isIn(p.Work, c) {
				_, err = p.f.conversations.Change(tx, c.ID, leave)
			}
		}
		return err
	})
}

func (p *piece) removeWorktree(ctx context.Context) error {
	hasRepository := exists(p.Origin.CommonDir)
	if hasRepository && p.Outcome == store.Discarded {
		origin, err := p.open(ctx, p.Origin)
		if err == nil {
			err = p.keepCommits(ctx, origin)
		}
		if err != nil {
			return err
		}
	}
	if err := p.setAside(); err != nil {
		return err
	}
	if hasRepository && p.Outcome != store.Published && !p.IsBranchBorrowed {
		// Git refuses if the owner has checked the branch out meanwhile, and it then stays.
		if err := p.deleteBranch(ctx); err != nil {
			p.f.Log.Warn("delete the branch of finished work", "branch", p.Branch, "error", err)
		}
	}
	if p.Outcome == store.Discarded {
		return ctx.Err()
	}
	return errors.Join(ctx.Err(), p.deleteAside())
}

// reparentNestedWork gives this work's origin to any work that was started from its worktree, which is now gone.
func (p *piece) reparentNestedWork(tx *store.Tx) error {
	all, err := tx.Works()
	for _, w := range all {
		if err != nil || !hasWorktree(w) || w.Origin != p.Worktree {
			continue
		}
		w.Origin = p.Origin
		if w.Base == p.Branch && p.Outcome != store.Published {
			w.Base = p.Base
		}
		err = tx.PutWork(w)
	}
	return err
}

// setTopicClosed only logs a failure, as when the owner has deleted the topic.
func (p *piece) setTopicClosed(ctx context.Context, isClosed bool) {
	topics, ok := p.f.options.Topics[p.Topic.Channel]
	if !ok {
		return
	}
	if err := topics.SetTopicClosed(ctx, p.Topic, isClosed); err != nil {
		p.f.Log.Warn("close or reopen a topic", "error", err)
	}
}

// reopen brings back work that was discarded as it was, and work that was published as its branch now is.
func (p *piece) reopen(ctx context.Context, a *conduit.Action) error {
	if p.State == store.WorkClosed {
		if err := p.checkReopening(); err != nil {
			return err
		}
		p.State = store.WorkReopening
		if err := p.save(); err != nil {
			return err
		}
	}
	remarks, err := p.restoreWorktree(ctx)
	if err != nil && ctx.Err() == nil && !exists(p.Worktree.Top) {
		p.State = store.WorkClosed
		err = errors.Join(err, p.save())
	}
	if err != nil {
		return err
	}
	p.setTopicClosed(ctx, false)
	p.Outcome = ""
	return p.show(a, md.Paragraphs(md.Format("↩️ **Reopened** %s", md.Bold(p.Title)), p.describePlace(remarks)), nil, func(tx *store.Tx) error {
		_, err := p.f.conversations.Change(tx, p.Conversation, func(c *store.Conversation) {
			if !c.Shared { // Its session and its folder are private.
				c.SetHistory(p.History)
				c.Folder = folderOf(p.Work)
			}
		})
		return errors.Join(err, p.markOpen(tx))
	})
}

func (p *piece) canReopen() bool { return p.Outcome == store.Discarded || p.Outcome == store.Published }

func (p *piece) checkReopening() error {
	now, err := p.f.conversations.Snapshot(p.Conversation)
	if err != nil {
		return err
	}
	if isBusy(now) {
		return errors.New("its conversation is at other work by now: wait for that or send /stop, and tap again")
	}
	return p.checkRoom()
}

// restoreWorktree makes a new one, unless one has been set aside.
func (p *piece) restoreWorktree(ctx context.Context) (remarks md.Doc, err error) {
	if p.Outcome == store.Discarded {
		if err := p.bringBack(ctx); err != nil || exists(p.Worktree.Top) {
			return md.Doc{}, err
		}
	}
	remarks, err = p.makeWorktree(ctx)
	if err != nil {
		return md.Doc{}, errors.Join(err, p.removeUnfinished())
	}
	return remarks, nil
}
