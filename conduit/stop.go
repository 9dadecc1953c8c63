package conduit

import (
	"context"
	"errors"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has Stop, and the Continue and Retry buttons that take held work up again.

const (
	stopButton   = "stop"
	resumeButton = "resume"
)

func (t *turn) stopButton() outbox.Button {
	return outbox.NewButton("Stop", stopButton, t.Conversation, t.ID)
}

// onTurn handles a button of a status message. If its turn is over, the button is stale and goes.
func (cs *Conversations) onTurn(act func(*conversation, *Action) error) Handler {
	return func(_ context.Context, a *Action) error {
		return cs.call(a.Params.ID(0), func(c *conversation) error {
			if slices.ContainsFunc(c.unstoppedTurns(), func(t *turn) bool { return t.ID == a.Params.Text(1) }) {
				return act(c, a)
			}
			a.Toast(md.Format("That turn has ended."))
			a.Disarm()
			return nil
		})
	}
}

func (c *conversation) unstoppedTurns() []*turn {
	return slices.DeleteFunc(slices.Clone(c.turns), func(t *turn) bool { return t.phase.isStopped() })
}

// Stop ends what an action's conversation is doing, holds its queue, and answers the action.
func (cs *Conversations) Stop(a *Action) error {
	return cs.call(a.Conversation.ID, func(c *conversation) error { return c.stop(a) })
}

// StopTurn is Stop for a turn of any conversation, and says whether that was still running. The
// caller must have checked that the action's audience may know of the conversation.
func (cs *Conversations) StopTurn(a *Action, id int64, turnID string) (stopped bool, err error) {
	err = cs.call(id, func(c *conversation) error {
		t := c.findTurn(func(t *turn) bool { return t.ID == turnID && !t.phase.isStopped() })
		if t == nil {
			return nil
		}
		stopped = true
		if err := c.stop(a); err != nil || t.To == a.From || !t.To.SameChat(a.From) {
			return err
		}
		// Stop has told any other chat, but takes another topic of this one to have seen its answer.
		notice := outbox.Message{Text: md.Format("Stopped from another topic."), Audience: t.audience, Silent: true}
		c.save(func(tx *store.Tx) error { return c.Outbox.Send(tx, t.To, notice) })
		return nil
	})
	return stopped, err
}

func (c *conversation) stop(a *Action) error {
	c.refresh()
	var background []claude.BackgroundTask
	if c.child != nil {
		background = c.child.background
	}
	text := md.Format("Stopped.")
	switch isWorking := len(c.unstoppedTurns()) > 0; {
	case len(background) > 0 && isWorking:
		text = md.Format("Stopped. Send /stop again to end background work too.")
	case len(background) > 0:
		for _, task := range background {
			c.stopTask(task.ID)
		}
		text = md.Format("Stopped %s.", md.Count(len(background), "background job"))
	case !isWorking && len(c.queue) == 0:
		text = md.Format("Nothing is running.")
	}
	c.interruptChild()
	return c.halt(haltOrder{by: "/stop", from: a.From, notice: a.answer(outbox.Message{Text: text})})
}

// stopTask ends a piece of background work. If the child does not take the order, it is ended, and the work with it.
func (c *conversation) stopTask(id string) {
	const limit = 10 * time.Second
	ch := c.child
	var err error
	c.runOffLoop(func() {
		ctx, cancel := context.WithTimeout(c.all.closing, limit)
		defer cancel()
		err = ch.Ask(ctx, claude.StopTask{ID: id})
	}, func() {
		if errors.Is(err, claude.ErrUnanswered) && c.child == ch {
			c.stopChild(because("Claude Code did not stop when asked"))
		}
	})
}

func (c *conversation) interruptChild() {
	if c.hasLiveChild() {
		c.child.Send(claude.Interrupt{})
	}
}

// haltOrder says who halts a conversation, and what goes with that.
type haltOrder struct {
	by     string // a phrase, for the cards that are withdrawn
	from   store.Address
	notice outbox.Message        // what is said there
	also   func(*store.Tx) error // if set, it runs in the same transaction
}

// halt ends the open turns, withdraws their cards, and holds all that was behind them.
func (c *conversation) halt(order haltOrder) error {
	if c.child != nil {
		c.withdrawAsks(order.by, func(*ask) bool { return true })
		clear(c.child.joining)
	}
	turns := c.unstoppedTurns()
	for _, t := range turns {
		t.Outcome = store.Stopped
		c.move(t, t.phase.afterStop())
		c.Outbox.EndStatus(t.To, t.ID)
	}
	if len(turns) > 0 {
		order.notice.Kind = store.Cancelled
		order.notice.Ends = append(order.notice.Ends, store.MessageIDs(turns[0].inputs...)...)
	}
	saved := c.save(func(tx *store.Tx) error {
		if err := c.settleStopped(tx, turns, order.from); err != nil {
			return err
		}
		notice := order.notice
		if err := c.endQueued(tx, order.from, &notice); err != nil {
			return err
		}
		if order.also != nil {
			if err := order.also(tx); err != nil {
				return err
			}
		}
		return c.holdQueue(tx, order.from, notice)
	})
	for _, t := range turns {
		t.inputs = nil
	}
	c.refresh()
	if !saved {
		return errors.New("the change could not be saved: see `conduit service logs`")
	}
	return nil
}

// settleStopped finishes the inputs of the first turn. Those of a second only waited behind it,
// and go back to the queue.
func (c *conversation) settleStopped(tx *store.Tx, turns []*turn, from store.Address) error {
	for i, t := range turns {
		var err error
		if i == 0 {
			err = c.concludeStopped(tx, t, from)
		} else {
			err = tx.MoveInputs(t.inputs, store.Queued, t.ID)
		}
		if err := errors.Join(err, tx.PutTurn(t.Turn), c.all.settler.removeStatus(tx, t.Turn)); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversation) concludeStopped(tx *store.Tx, t *turn, from store.Address) error {
	err := errors.Join(tx.MoveInputs(t.inputs, store.Done, t.ID), c.all.settler.conclude(tx, t.turnRecord, outbox.Message{}))
	ends := store.MessageIDs(t.inputs...)
	if err != nil || len(ends) == 0 || t.To.SameChat(from) {
		return err
	}
	return c.Outbox.Send(tx, t.To, outbox.Message{Text: md.Format("Stopped from another chat."), Audience: t.audience, Kind: store.Cancelled, Silent: true, Ends: ends})
}

// endQueued has notice end the queued messages of its own chat, and tells each other chat of
// its own. Whoever waits for one, such as a script, must hear that no answer is coming.
func (c *conversation) endQueued(tx *store.Tx, from store.Address, notice *outbox.Message) error {
	queued, err := tx.Inputs(c.id, store.Queued)
	if err != nil {
		return err
	}
	elsewhere := map[store.Address][]string{}
	for _, in := range queued {
		switch ends := store.MessageIDs(in); {
		case len(ends) == 0:
		case in.From.SameChat(from):
			notice.Kind = store.Cancelled
			notice.Ends = append(notice.Ends, ends...)
		default:
			elsewhere[in.From] = append(elsewhere[in.From], ends...)
		}
	}
	for at, ends := range elsewhere {
		text := md.Format("Stopped from another chat, so %s from here did not run. That chat has the details.", md.Count(len(ends), "message"))
		if err := c.Outbox.Send(tx, at, outbox.Message{Text: text, Audience: c.row.Audience(), Kind: store.Cancelled, Silent: true, Ends: ends}); err != nil {
			return err
		}
	}
	return nil
}

// holdQueue puts what is queued behind a Continue button on notice, and sends that.
func (c *conversation) holdQueue(tx *store.Tx, to store.Address, notice outbox.Message) error {
	queued, err := tx.Inputs(c.id, store.Queued)
	if err != nil {
		return err
	}
	id := store.NewID()
	if len(queued) > 0 {
		notice.Text = md.Join(" ", notice.Text, md.Format("%s will wait until you continue.", md.Count(len(queued), "queued message")))
		notice.Buttons, notice.Tag = outbox.Row(ResumeButton("Continue", id)), heldTag(id)
	}
	return errors.Join(tx.MoveInputs(queued, store.Held, id), c.Outbox.Send(tx, to, notice))
}

// ResumeButton queues the inputs that are held with id as their Turn.
func ResumeButton(label, id string) outbox.Button { return outbox.NewButton(label, resumeButton, id) }

// resume queues what a Continue or Retry button holds.
func (cs *Conversations) resume(_ context.Context, a *Action) error {
	id := a.Params.Text(0)
	a.Disarm()
	return a.Update(func(tx *store.Tx) error {
		held, err := tx.TurnInputs(id, store.Held)
		if err != nil {
			return err
		}
		if len(held) == 0 {
			a.Toast(md.Format("Nothing is waiting here any more."))
			return nil
		}
		for i := range held {
			held[i].Attempts, held[i].NotBefore = 0, time.Time{}
			tx.OnCommit(func() { cs.post(held[i].Conversation, (*conversation).reload) })
		}
		return tx.MoveInputs(held, store.Queued, id)
	})
}
