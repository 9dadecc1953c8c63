package conduit

import (
	"errors"
	"slices"

	"conduit/conduit/store"
)

// CancelErrand ends what a conversation has left of an errand, whether that is running,
// queued or held. It does not wait. by is a phrase, for any card that it withdraws.
func (r *Router) CancelErrand(id int64, errand store.Errand, by string) {
	r.post(id, func(c *conversation) {
		drop := func(tx *store.Tx) error {
			return errors.Join(r.dropErrand(tx, c.id, store.Queued, errand), r.DropHeldErrand(tx, c.id, errand))
		}
		turns := c.turns()
		i := slices.IndexFunc(turns, func(t *turn) bool { return sameErrand(errandOf(t.inputs), errand) })
		if i < 0 {
			c.save(drop)
			return
		}
		if ch := c.child; ch != nil && !ch.stopping {
			ch.Interrupt()
		}
		if err := c.halt(by, &Action{From: turns[i].To}, "", drop); err != nil {
			r.Log.Error("cancel an errand", "conversation", c.id, "error", err)
		}
	})
}

// DropHeldErrand withdraws the offer to retry or continue an errand.
func (r *Router) DropHeldErrand(tx *store.Tx, conversation int64, errand store.Errand) error {
	return r.dropErrand(tx, conversation, store.Held, errand)
}

func (r *Router) dropErrand(tx *store.Tx, conversation int64, state store.InputState, errand store.Errand) error {
	inputs, err := tx.Inputs(conversation, state)
	for _, in := range inputs {
		if err == nil && sameErrand(in.Errand, errand) {
			err = errors.Join(moveInputs(tx, []store.Input{in}, store.Done, in.Turn), r.Outbox.Disarm(tx, heldTag(in.Turn)))
		}
	}
	return err
}

func sameErrand(a *store.Errand, b store.Errand) bool {
	return a != nil && a.Feature == b.Feature && a.Ref == b.Ref
}
