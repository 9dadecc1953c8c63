package conduit

import (
	"reflect"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// showProgress hands the outbox a snapshot of each turn that has changed.
func (c *conversation) showProgress() {
	for _, t := range c.turns {
		if !c.hasStatus(t) {
			continue
		}
		p := outbox.Progress{Conversation: c.id, Turn: t.ID, Since: t.StartedAt, Tools: t.tools, Todos: c.todos.items, Text: t.streaming.String()}
		p.State, p.Busy = c.describe(t)
		if t.phase != opened || len(t.inputs) > 0 { // otherwise the queue still holds the turn's own inputs
			p.Queued = len(c.waiting())
		}
		if reflect.DeepEqual(p, t.shown) {
			continue
		}
		t.shown = p
		buttons := []outbox.Button{t.stopButton()}
		if p.Queued > 0 {
			buttons = append(buttons, outbox.NewButton("Send now", sendNowButton, c.id, t.ID))
		}
		c.Outbox.ShowStatus(t.To, outbox.Status{Progress: p, Audience: t.audience, Buttons: outbox.Row(buttons...), Hide: c.all.output.hideInDraft})
	}
}

// hasStatus is false of a job, and of a turn that has been stopped.
func (c *conversation) hasStatus(t *turn) bool {
	isJob := store.JobOf(t.inputs) != nil || len(t.inputs) == 0 && c.child != nil && c.child.job != ""
	return !isJob && !t.phase.isStopped()
}

// describe says why a turn is taking its time.
func (c *conversation) describe(t *turn) (words string, busy bool) {
	switch {
	case t.phase.isTakenUp() && !c.child.waitingSince().IsZero():
		return "Waiting for your answer", false
	case !c.hasSlot && (!t.phase.isWithChild() || c.child.hasDecisions()):
		return "Waiting for other conversations to finish", false
	case t.hung:
		return "Not responding", false
	case t.retrying != "":
		return t.retrying, true
	case t.compacts:
		return "Compacting the history", true
	}
	return "Working", true
}
