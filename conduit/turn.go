package conduit

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

const (
	maxAttempts = 3
	// MaxInput is the most text that one message, and one turn, may hold.
	MaxInput = 4 << 20
)

// turn is an open turn.
type turn struct {
	store.Turn
	activity
	inputs       []store.Input
	uuids        []string      // what its inputs were sent as
	payer        *store.Errand // its errand, which outlasts the inputs of a stopped turn
	grants       []store.Grant
	cancelPrompt context.CancelFunc // set once its prompt is being prepared
	prompt       *Prompt            // set from then until it is sent
	sent         bool               // the child has it

	hasMaterial  bool
	remarks      []string      // an errand's, which are kept for its answer
	worked       time.Duration // not counting waits
	workingSince time.Time
	overdueAt    time.Time // when it was interrupted for its time limit

	shown     Progress
	calmUntil time.Time // silence before then is no sign of a hang
	pinged    time.Time
	hung      bool
	stoppedAt time.Time
	failure   string // the kind of API failure
	resetsAt  time.Time
	spoke     bool // it has sent a remark
}

// errand is zero for the owner's own turns.
func (t *turn) errand() store.Errand {
	if errand := errandOf(t.inputs); errand != nil {
		return *errand
	}
	return store.Errand{}
}

func errandOf(inputs []store.Input) *store.Errand {
	if len(inputs) == 0 {
		return nil
	}
	return inputs[0].Errand
}

func (c *conversation) newTurn(to store.Address) *turn {
	now := time.Now()
	to = c.safeAddress(to)
	c.last = to
	c.todos.dropIfDone()
	return &turn{Turn: store.Turn{ID: NewID(), Conversation: c.id, To: to, StartedAt: now}, calmUntil: now}
}

// waiting is the queue, less what is on its way into the running turn.
func (c *conversation) waiting() []store.Input {
	if c.child == nil || len(c.child.joining) == 0 {
		return c.queue
	}
	return slices.DeleteFunc(slices.Clone(c.queue), func(in store.Input) bool {
		for _, batch := range c.child.joining {
			if slices.ContainsFunc(batch, func(sent store.Input) bool { return sent.ID == in.ID }) {
				return true
			}
		}
		return false
	})
}

// nextBatch is the inputs at the head of the queue that can share a turn.
func nextBatch(queue []store.Input) []store.Input {
	first, size := queue[0], 0
	// On its last attempt an input runs alone, so that it takes no other down with it.
	if first.Command || first.Errand != nil || first.Attempts >= maxAttempts-1 {
		return queue[:1]
	}
	for i, in := range queue {
		size += len(in.Text)
		for _, m := range in.Material {
			size += len(m.Text)
		}
		if i > 0 && (in.Command || in.Errand != nil || in.From != first.From || in.Attempts != first.Attempts || size > MaxInput) {
			return queue[:i]
		}
	}
	return queue
}

// openNext opens a turn for the head of the queue, or says how long that must wait.
func (c *conversation) openNext() time.Duration {
	if c.stale || c.turn != nil || c.next != nil || len(c.queue) == 0 || len(c.waiting()) < len(c.queue) || c.r.draining.Load() {
		return longestWait
	}
	if c.r.slow.busy(c.id) { // a message must not overtake the /mode before it
		return longestWait
	}
	batch := nextBatch(c.queue)
	if wait := time.Until(c.r.hold.until()); wait > 0 {
		c.r.hold.explain(batch[0].From, batch[0].Errand != nil)
		return min(wait, longestWait)
	}
	if wait := time.Until(batch[0].NotBefore); wait > 0 {
		return min(wait, longestWait)
	}
	t := c.newTurn(batch[0].From)
	c.next = t
	if batch[0].Errand == nil {
		c.hasSlot = c.r.pool.report(c.id, c.standing())
		c.showProgress() // typing starts before the commit
	}
	if !c.take(t, batch) {
		c.next = nil
		c.r.Outbox.endProgress(t.To, t.ID)
		return time.Second
	}
	c.queue, c.stale = c.queue[len(batch):], false // all that take has changed
	return longestWait
}

// take commits that inputs belong to a turn.
func (c *conversation) take(t *turn, inputs []store.Input) bool {
	inputs = slices.Clone(inputs)
	for i := range inputs {
		inputs[i].State, inputs[i].Turn = store.Running, t.ID
		inputs[i].Attempts++
	}
	// If a power cut undoes this, the inputs are still queued. No tool can have run, as that is committed in full.
	c.stale = true
	record := func(tx *store.Tx) error {
		for _, in := range inputs {
			if err := tx.SaveInput(in); err != nil {
				return err
			}
		}
		if _, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.ActiveAt = time.Now() }); err != nil {
			return err
		}
		return tx.PutTurn(t.Turn)
	}
	saved := c.r.retryWrite(c.r.closing, func() error { return c.r.update(c.r.DB.UpdateUnsynced, record) })
	if saved {
		t.inputs = append(t.inputs, inputs...)
		t.payer = errandOf(t.inputs)
		for _, in := range inputs {
			t.hasMaterial = t.hasMaterial || in.Continuation || len(in.Material)+len(in.Attachments) > 0
			if in.Grant != nil {
				t.grants = append(t.grants, *in.Grant)
			}
		}
	}
	return saved
}

// sendNext has the opened turn's prompt prepared, and gives it to a child that has the right settings.
func (c *conversation) sendNext() {
	t := c.next
	if t == nil || t.sent {
		return
	}
	if t.cancelPrompt == nil {
		t.cancelPrompt = c.prepare(t.inputs, func(p *Prompt, err error) {
			if c.next != t || c.r.closing.Err() != nil {
				return
			}
			t.inputs, t.prompt = p.Inputs, p
			if err != nil {
				c.fail(t, Sentence(err))
			}
		})
	}
	if t.prompt == nil || c.child != nil && c.child.stopping {
		return
	}
	wanted, err := c.wantedLaunch(errandOf(t.inputs))
	if err == nil && c.child == nil {
		err = c.startChild(wanted)
	}
	if err != nil {
		c.fail(t, Sentence(err))
		return
	}
	if ch := c.child; wanted != ch.launch {
		// A new child would end the background work. That is too much for an upgrade or new tools, or
		// for instructions, which can travel with the input.
		busy, rest := c.turn != nil || len(ch.jobs)+len(ch.asks) > 0, wanted
		rest.program, rest.tools, rest.instructions = ch.program, ch.tools, ch.instructions
		if !busy || rest != ch.launch {
			c.stopChild(cause{"the conversation's settings changed", false})
			return
		}
		if wanted.instructions != ch.instructions {
			t.prompt.Notes = append(t.prompt.Notes, "The owner has replaced their standing instructions. They now read:\n"+wanted.instructions)
		}
	}
	for _, m := range t.prompt.Recalled {
		t.tools = append(t.tools, ToolLine{ID: m.Source, Tool: "Recalled " + m.Source, Ended: true})
	}
	id := uuid.NewString()
	c.child.Send(claude.Input{UUID: id, Blocks: c.r.compose(t.prompt), Command: t.inputs[0].Command})
	t.uuids, t.sent, t.prompt, t.calmUntil = []string{id}, true, nil, time.Now()
}

// inputTaken follows the child as it takes up what we sent.
func (c *conversation) inputTaken(id string) {
	joined, isJoining := c.child.joining[id]
	delete(c.child.joining, id)
	switch {
	case c.next != nil && slices.Contains(c.next.uuids, id):
		// The child has finished with any turn of its own, whether it said so or not.
		if own := c.turn; own != nil {
			c.next.LastTool = own.LastTool
			c.finish(own, claude.Result{})
		}
		c.turn, c.next = c.next, nil
	case isJoining:
		if c.turn == nil { // the turn ended before a tool result could carry it in
			c.turn = c.newTurn(joined[0].From)
			c.turn.sent = true
		}
		c.turn.uuids = append(c.turn.uuids, id)
		c.take(c.turn, joined)
	}
}

// turnBegan opens a turn for work that the child took up by itself, and follows its session id.
func (c *conversation) turnBegan(e claude.TurnBegan) {
	c.child.model, c.child.began = e.Model, true
	if e.Session != "" && e.Session != c.row.Session {
		c.edit(func(row *store.Conversation) { row.Session, row.Answered, row.Fork = e.Session, row.Fork, false })
	}
	if c.turn == nil {
		c.turn = c.newTurn(c.address())
		c.turn.sent = true
		c.take(c.turn, nil)
	}
}

func (c *conversation) showProgress() {
	for _, t := range c.turns() {
		if !t.stoppedAt.IsZero() || errandOf(t.inputs) != nil || len(t.inputs) == 0 && c.child != nil && c.child.task != "" {
			continue
		}
		p := Progress{
			Conversation: c.id, Turn: t.ID, Since: t.StartedAt,
			Tools: t.tools, Todos: c.todos.items, Text: t.streaming.String(),
		}
		if t.inputs != nil || t.sent { // else the queue still holds its own inputs
			p.Queued = len(c.waiting())
		}
		p.State, p.Busy = c.state(t)
		if !reflect.DeepEqual(p, t.shown) {
			t.shown = p
			c.r.Outbox.showProgress(t.To, p)
		}
	}
}

// state says why a turn is taking its time.
func (c *conversation) state(t *turn) (words string, busy bool) {
	switch {
	case t == c.turn && !c.child.waitingSince().IsZero():
		return "Waiting for your answer", false
	case !c.hasSlot && (!t.sent || c.child.hasDecisions()):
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
