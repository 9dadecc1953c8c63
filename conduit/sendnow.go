package conduit

import (
	"errors"
	"strings"

	"github.com/google/uuid"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

const sendNowButton = "now"

// sendNow puts the head of the queue into the running turn. While a card waits, that is
// the same as replying to it.
func (c *conversation) sendNow(a *Action) error {
	c.refresh()
	queue := c.waiting()
	if len(queue) == 0 {
		a.Toast(md.Format("Nothing is queued."))
		return nil
	}
	batch := c.joinable(nextBatch(queue))
	if len(batch) == 0 {
		a.Toast(md.Format("This cannot be added to the running turn. It goes next."))
		return nil
	}
	answered, err := c.answerCard(batch)
	if err != nil {
		return err
	}
	a.Toast(md.Format("Sent. Claude reads it at its next step."))
	if answered {
		return nil
	}
	id, ch := uuid.NewString(), c.child
	ch.joining[id] = batch
	c.prepare(batch, true, func(p *Prompt, err error) {
		// After a failure the inputs are still queued, and their own turn reports it.
		if _, wanted := ch.joining[id]; !wanted || err != nil {
			delete(ch.joining, id)
			return
		}
		ch.joining[id] = p.Inputs
		ch.Send(claude.Input{UUID: id, Blocks: p.blocks(c.Config.Timezone.Location()), Join: true})
	})
	return nil
}

// joinable is the start of a batch that the running turn can take. A turn answers in one chat, and
// to one audience. A continuation cannot join, since the turn takes up its late approval by itself
// (see absorbLateAnswers), and that approval could then be used twice.
func (c *conversation) joinable(batch []store.Input) []store.Input {
	t := c.current()
	if t == nil || c.child.stopping || t.audience != c.row.Audience() {
		return nil
	}
	for i, in := range batch {
		if in.Command || in.Job != nil || in.Continuation || in.From != t.To {
			return batch[:i]
		}
	}
	return batch
}

// answerCard gives queued words to the oldest waiting card, and says whether it took
// them. Anything but plain words denies the card, and follows as a message.
func (c *conversation) answerCard(batch []store.Input) (bool, error) {
	t, asked := c.current(), c.child.oldestAsk()
	if asked == nil {
		return false, nil
	}
	var words []string
	for _, in := range batch {
		if len(in.Material)+len(in.Attachments) > 0 {
			return false, c.DB.Update(func(tx *store.Tx) error { return c.Requests.End(tx, asked.request, store.Denied, requests.ByOwner) })
		}
		words = append(words, in.Text)
	}
	c.stale = true
	err := c.DB.Update(func(tx *store.Tx) error {
		if err := c.Requests.Reply(tx, asked.request, requests.NoCard, strings.Join(words, "\n\n")); err != nil {
			return err
		}
		tx.OnCommit(func() { t.inputs = append(t.inputs, batch...) }) // so that its answer ends them
		return tx.MoveInputs(batch, store.Running, t.ID)
	})
	if errors.Is(err, requests.ErrSettled) {
		return false, nil
	}
	return err == nil, err
}
