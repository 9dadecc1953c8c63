package conduit

import (
	"errors"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// CancelJob ends what a conversation has left of a job, whether that is running, queued or
// held. It does not wait. by is a phrase, for any card that it withdraws.
func (cs *Conversations) CancelJob(id int64, job store.Job, by string) {
	drop := func(tx *store.Tx) error {
		return errors.Join(cs.dropJob(tx, id, store.Queued, job), cs.DropHeldJob(tx, id, job))
	}
	cs.post(id, func(c *conversation) {
		t := c.findTurn(func(t *turn) bool { return sameJob(store.JobOf(t.inputs), job) })
		if t == nil {
			c.save(drop)
			return
		}
		c.interruptChild()
		if err := c.halt(haltOrder{by: by, from: t.To, notice: outbox.Message{Audience: t.audience}, also: drop}); err != nil {
			c.Log.Error("cancel a job", "conversation", id, "error", err)
		}
	})
}

// DropHeldJob withdraws the offer to retry or continue a job.
func (cs *Conversations) DropHeldJob(tx *store.Tx, conversation int64, job store.Job) error {
	return cs.dropJob(tx, conversation, store.Held, job)
}

func (cs *Conversations) dropJob(tx *store.Tx, conversation int64, state store.InputState, job store.Job) error {
	inputs, err := tx.Inputs(conversation, state)
	for _, in := range inputs {
		if err == nil && sameJob(in.Job, job) {
			err = cs.settler.dropInput(tx, in)
		}
	}
	return err
}

func sameJob(a *store.Job, b store.Job) bool {
	return a != nil && a.Feature == b.Feature && a.Ref == b.Ref
}
