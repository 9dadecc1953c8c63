package conduit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file has the ways in which the owner steers a turn: Stop, /clear, Send now, Continue and Retry.

func turnArgs(conversation int64, turn string) string { return fmt.Sprint(conversation, ":", turn) }

func stopButton(conversation int64, turn string) store.Button {
	return Button("Stop", "stop", turnArgs(conversation, turn))
}

// onTurn handles a button of a status message. If its turn is over, the message is stale and goes.
func (r *Router) onTurn(act func(*conversation, *Action) error) Handler {
	return func(_ context.Context, a *Action) error {
		number, id, _ := strings.Cut(a.Args, ":")
		target, _ := strconv.ParseInt(number, 10, 64) // a forged one names no conversation
		return r.call(target, func(c *conversation) error {
			if slices.ContainsFunc(c.turns(), func(t *turn) bool { return t.ID == id && t.stoppedAt.IsZero() }) {
				return act(c, a)
			}
			a.Toast("That turn has ended.")
			a.Disarm()
			return nil
		})
	}
}

func (c *conversation) stop(a *Action) error {
	c.refresh()
	ch, notice := c.child, "Stopped."
	running := slices.ContainsFunc(c.turns(), func(t *turn) bool { return t.stoppedAt.IsZero() })
	switch {
	case ch != nil && len(ch.jobs) > 0 && !running:
		for _, job := range ch.jobs {
			ch.StopJob(job.ID)
		}
		notice = "Stopped " + md.Count(len(ch.jobs), "background job") + "."
	case ch != nil && len(ch.jobs) > 0:
		notice += " Send /stop again to end background work too."
	case !running && len(c.queue) == 0:
		notice = "Nothing is running."
	}
	if ch != nil && !ch.stopping {
		ch.Interrupt()
	}
	return c.halt("/stop", a, notice, nil)
}

// Clear starts a new session in an action's conversation, and answers with a notice in
// Markdown. change, if set, is applied to the row in the same transaction.
func (r *Router) Clear(a *Action, notice string, change func(*store.Conversation)) error {
	return r.call(a.Conversation.ID, func(c *conversation) error { return c.clear(a, notice, change) })
}

func (c *conversation) clear(a *Action, notice string, change func(*store.Conversation)) error {
	if c.child != nil {
		c.child.jobs = nil // the owner knows
	}
	c.stopChild(cause{"the conversation was cleared", false})
	c.todos, c.warm = todoList{}, true
	return c.halt("/clear", a, notice, func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(c.id, func(row *store.Conversation) {
			row.Session, row.Answered, row.Fork = "", false, false
			if change != nil {
				change(row)
			}
		})
		return errors.Join(err, c.dropContinuations(tx), tx.RemoveConversationRules(c.id),
			c.r.Requests.endLapsed(tx, "/clear", func(q store.Request) bool { return q.Conversation == c.id }))
	})
}

// dropContinuations is for a new session, which would not know what to continue.
func (c *conversation) dropContinuations(tx *store.Tx) error {
	for _, state := range []store.InputState{store.Held, store.Queued} {
		inputs, err := tx.Inputs(c.id, state)
		if err != nil {
			return err
		}
		for _, in := range inputs {
			if !in.Continuation {
				continue
			}
			if err := errors.Join(c.r.dropContinuation(tx, in.Turn), moveInputs(tx, []store.Input{in}, store.Done, in.Turn)); err != nil {
				return err
			}
		}
	}
	return nil
}

// halt ends the current turn, withdraws its cards, and holds all that was behind it.
func (c *conversation) halt(by string, a *Action, notice string, also func(*store.Tx) error) error {
	if c.child != nil {
		c.withdrawAsks(by, func(*ask) bool { return true })
		clear(c.child.joining)
	}
	turns := slices.DeleteFunc(c.turns(), func(t *turn) bool { return !t.stoppedAt.IsZero() })
	for _, t := range turns {
		t.stoppedAt, t.Outcome = time.Now(), store.Stopped
		c.r.Outbox.endProgress(t.To, t.ID)
		if t.cancelPrompt != nil {
			t.cancelPrompt()
		}
	}
	m := Message{Text: notice, Ends: a.ends()}
	if len(turns) > 0 {
		m.Kind, m.Ends = store.Cancelled, append(m.Ends, messageIDs(turns[0].inputs)...)
	}
	saved := c.save(func(tx *store.Tx) error {
		for i, t := range turns {
			var err error
			if i == 0 {
				err = errors.Join(moveInputs(tx, t.inputs, store.Done, t.ID), c.r.conclude(tx, t.Turn, t.inputs, Message{}))
				if ends := messageIDs(t.inputs); err == nil && len(ends) > 0 && !sameChat(t.To, a.From) {
					err = c.r.Outbox.Send(tx, t.To, Message{Text: "Stopped from another chat.", Kind: store.Cancelled, Silent: true, Ends: ends})
				}
			} else { // it only waited behind the first
				err = moveInputs(tx, t.inputs, store.Queued, t.ID)
			}
			if err := errors.Join(err, tx.PutTurn(t.Turn), c.r.removeStatus(tx, t.Turn)); err != nil {
				return err
			}
		}
		if also != nil {
			if err := also(tx); err != nil {
				return err
			}
		}
		return c.holdQueue(tx, a.From, m)
	})
	for _, t := range turns {
		t.inputs = nil
		if !t.sent {
			c.next = nil
		}
	}
	c.refresh()
	if !saved {
		return errors.New("the change could not be saved: see `conduit service logs`")
	}
	return nil
}

func sameChat(a, b store.Address) bool { return a.Channel == b.Channel && a.Chat == b.Chat }

func (c *conversation) holdQueue(tx *store.Tx, to store.Address, m Message) error {
	queued, err := tx.Inputs(c.id, store.Queued)
	if err != nil {
		return err
	}
	id := NewID()
	if len(queued) > 0 {
		m.Text += " Holding " + md.Count(len(queued), "queued message") + " until you continue."
		m.Buttons, m.Tag = Row(ResumeButton("Continue", id)), heldTag(id)
	}
	// Whoever waits for one of these, such as a script, must hear that no answer is coming.
	elsewhere := map[store.Address][]string{}
	for _, in := range queued {
		switch {
		case in.Message == "":
		case sameChat(in.From, to):
			m.Kind, m.Ends = store.Cancelled, append(m.Ends, in.Message)
		default:
			elsewhere[in.From] = append(elsewhere[in.From], in.Message)
		}
	}
	for from, ends := range elsewhere {
		text := "Stopped from another chat, which holds " + md.Count(len(ends), "message") + " from here until you continue there."
		if err := c.r.Outbox.Send(tx, from, Message{Text: text, Kind: store.Cancelled, Silent: true, Ends: ends}); err != nil {
			return err
		}
	}
	return errors.Join(moveInputs(tx, queued, store.Held, id), c.r.Outbox.Send(tx, to, m))
}

// ResumeButton queues the inputs that are held with id as their Turn.
func ResumeButton(label, id string) store.Button { return Button(label, "resume", id) }

// resume queues what a Continue or Retry button holds.
func (r *Router) resume(_ context.Context, a *Action) error {
	a.Disarm()
	return a.Update(func(tx *store.Tx) error {
		held, err := tx.TurnInputs(a.Args, store.Held)
		if err != nil {
			return err
		}
		if len(held) == 0 {
			a.Toast("Nothing is waiting here any more.")
			return nil
		}
		for i := range held {
			held[i].Attempts, held[i].NotBefore = 0, time.Time{}
		}
		tx.OnCommit(func() { r.post(held[0].Conversation, (*conversation).reload) })
		return moveInputs(tx, held, store.Queued, a.Args)
	})
}

// sendNow puts the head of the queue into the running turn. While a card waits, that is
// the same as replying to it.
func (c *conversation) sendNow(a *Action) error {
	c.refresh()
	queue := c.waiting()
	if len(queue) == 0 {
		a.Toast("Nothing is queued.")
		return nil
	}
	batch := c.joinable(nextBatch(queue))
	if len(batch) == 0 {
		a.Toast("This cannot join the running turn. It goes next.")
		return nil
	}
	a.Toast("Sent. Claude reads it at its next step.")
	if answered, err := c.answerCards(batch); answered || err != nil {
		return err
	}
	id, ch := uuid.NewString(), c.child
	ch.joining[id] = batch
	c.prepare(batch, func(p *Prompt, err error) {
		// After a failure the inputs are still queued, and their own turn reports it.
		if _, wanted := ch.joining[id]; !wanted || err != nil {
			delete(ch.joining, id)
			return
		}
		ch.joining[id] = p.Inputs
		ch.Send(claude.Input{UUID: id, Blocks: c.r.compose(p), Join: true})
	})
	return nil
}

// joinable is as much of a batch as the running turn can take. That has one place to answer
// in, and it takes up a late approval by itself, which on its way in could be used twice.
func (c *conversation) joinable(batch []store.Input) []store.Input {
	if c.turn == nil || c.child.stopping {
		return nil
	}
	for i, in := range batch {
		if in.Command || in.Errand != nil || in.Continuation || in.From != c.turn.To {
			return batch[:i]
		}
	}
	return batch
}

// answerCards gives queued words to the oldest waiting card, and says whether it took
// them. Anything but plain words denies the card, and follows as a message.
func (c *conversation) answerCards(batch []store.Input) (bool, error) {
	i := slices.IndexFunc(c.child.asks, func(a *ask) bool { return a.settled == nil })
	if i < 0 {
		return false, nil
	}
	var words []string
	for _, in := range batch {
		if len(in.Material)+len(in.Attachments) > 0 {
			return false, c.r.Update(func(tx *store.Tx) error {
				return c.r.Requests.End(tx, c.child.asks[i].request, store.Denied, ByOwner)
			})
		}
		words = append(words, in.Text)
	}
	c.stale = true
	err := c.r.Update(func(tx *store.Tx) error {
		if err := c.r.Requests.reply(tx, c.child.asks[i].request, -1, strings.Join(words, "\n\n")); err != nil {
			return err
		}
		tx.OnCommit(func() { c.turn.inputs = append(c.turn.inputs, batch...) }) // so that its answer ends them
		return moveInputs(tx, batch, store.Running, c.turn.ID)
	})
	if errors.Is(err, ErrSettled) {
		return false, nil
	}
	return err == nil, err
}
