package conduit

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// This file has the questions that features put to Claude Code outside a turn. They all wait,
// so a handler that uses one must be Slow.

// Ask puts a query to a conversation's child, starting one if need be.
func (cs *Conversations) Ask(ctx context.Context, id int64, q claude.Query) error {
	ch, err := cs.readyChild(ctx, id)
	if err != nil {
		return err
	}
	return ch.Ask(ctx, q)
}

// Reconfigure has a conversation's child take up a setting, and then commits the action with
// the same change to its row. Whether it fails or not, no child is left that differs from the row.
func (cs *Conversations) Reconfigure(ctx context.Context, a *Action, setting claude.Query, change func(*store.Conversation)) error {
	id := a.Conversation.ID
	return cs.reconfigure(ctx, id, setting, func() error {
		return a.Update(func(tx *store.Tx) error {
			_, err := tx.ChangeConversation(id, change)
			if _, isModel := setting.(claude.SetModel); isModel && err == nil {
				err = cs.suspender.retireModelNotices(tx, a.From)
			}
			return err
		})
	})
}

// reconfigure runs commit in the loop. If the child is replaced before that, as by /clear, the
// next has started without the setting, and is told too.
func (cs *Conversations) reconfigure(ctx context.Context, id int64, setting claude.Query, commit func() error) error {
	_, isModel := setting.(claude.SetModel)
	for {
		ch, err := cs.readyChild(ctx, id)
		if err == nil {
			err = ch.Ask(ctx, setting)
		}
		switch {
		case errors.Is(err, claude.ErrUnanswered):
			// The child may yet apply the setting, so it is replaced by one that starts from the row.
			err = cs.call(id, func(c *conversation) error {
				c.stopChild(because("Claude Code did not answer a change of its settings"))
				if isModel { // which only Claude Code can check
					return claude.ErrUnanswered
				}
				c.reload()
				return commit()
			})
		case err == nil:
			err = cs.call(id, func(c *conversation) error {
				if c.child != ch {
					return claude.ErrExited
				}
				if isModel {
					ch.model = "" // until it reports the new one
				}
				c.reload()
				err := commit()
				if err != nil {
					c.stopChild(because("a change of its settings could not be saved"))
				}
				return err
			})
		}
		if !errors.Is(err, claude.ErrExited) {
			return err
		}
	}
}

// readyChild returns a conversation's child once it has started. Outside the loop, only its Child may be used.
func (cs *Conversations) readyChild(ctx context.Context, id int64) (*child, error) {
	for {
		var ch *child
		err := cs.call(id, func(c *conversation) (err error) {
			ch, err = c.claimChild()
			return err
		})
		if err != nil {
			return nil, err
		}
		if ch != nil {
			if err := ch.Ask(ctx, new(claude.Info)); !errors.Is(err, claude.ErrExited) {
				return ch, err
			}
		}
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return nil, errors.New("the Claude Code process did not start: run `conduit doctor`")
		}
	}
}

// claimChild keeps the child from being retired for a while. It gives nil while the last one is ending.
func (c *conversation) claimChild() (*child, error) {
	c.refresh()
	if c.child == nil {
		if err := c.startOwnersChild(); err != nil {
			return nil, err
		}
	}
	if c.child.stopping {
		return nil, nil
	}
	c.child.wanted, c.child.idleSince = true, time.Now()
	return c.child, nil
}

// AskOnce puts one question to a locked-down Claude Code, outside any conversation. It is
// for services. During a Suspension of its model it starts nothing, and gives a *claude.UnusableError.
func (cs *Conversations) AskOnce(ctx context.Context, q claude.OneShot) (json.RawMessage, error) {
	const limit = 5 * time.Minute // longer than the CLI's own retries, so that an outage is reported as one
	if s := cs.suspender.inForce(q.Model); s.InForce() {
		// It has no Until, as the owner may end the suspension sooner.
		return nil, &claude.UnusableError{Kind: s.Kind, Detail: s.Detail, Login: s.Login}
	}
	dir := cs.deps.Paths.EmptyFolder()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, &claude.UnusableError{Kind: claude.FailedStart, Detail: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return cs.launcher.Ask(ctx, cs.deps.Config.Claude.Program, dir, cs.deps.ChildEnv, q)
}
