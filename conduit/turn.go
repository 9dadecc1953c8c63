package conduit

import (
	"context"
	"slices"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// turn is an open turn. This file takes it from the queue to the child, and ending.go closes it.
type turn struct {
	turnRecord
	activity
	phase phase // see conversation.move

	cancelPrompt  context.CancelFunc // while it is preparing
	prompt        *Prompt            // while it is ready
	uuids         []string           // what its inputs were sent as
	interruptedAt time.Time          // when it was stopped, or became overdue

	chargedJob   *store.Job // its job, which outlasts the inputs of a stopped turn
	grants       []store.Grant
	refusedHosts []store.ToolCall // see rememberRefusedHost
	lastNote     int64            // the newest stored note that its prompts have carried
	received     []onReceived     // see Prompt.OnReceived
	hasMaterial  bool
	remarks      []string // a job's, which are kept for its answer
	remarked     bool     // it has sent a remark
	model        string   // the conversation's choice when it opened
	failure      claude.Failure
	halted       claude.HookHalted

	shown outbox.Progress
	watchdog
}

// newTurn opens a turn in its first phase.
func (c *conversation) newTurn(to store.Address, first phase) *turn {
	now := time.Now()
	t := &turn{watchdog: watchdog{calmUntil: now}}
	t.Turn = store.Turn{ID: store.NewID(), Conversation: c.id, To: to, StartedAt: now}
	t.audience, t.model = c.row.Audience(), c.modelChoice(c.row)
	c.last = to
	c.todos.dropIfDone()
	c.move(t, first)
	return t
}

// openTurn opens a turn for the head of the queue, or says how long that must wait.
func (c *conversation) openTurn() time.Duration {
	isJoining := len(c.waiting()) < len(c.queue)
	if c.stale || len(c.turns) > 0 || len(c.queue) == 0 || isJoining || !c.all.mayOpenTurn(c.id) {
		return longestWait
	}
	first := c.queue[0]
	if suspension := c.all.SuspensionOf(c.row); suspension.InForce() {
		if !suspension.wasTold(first.From) {
			c.all.write(func(tx *store.Tx) error { return c.all.suspender.explain(tx, suspension.ID, first, c.row.Audience()) })
		}
		return min(time.Until(suspension.Until), longestWait)
	}
	if wait := time.Until(first.NotBefore); wait > 0 {
		return min(wait, longestWait)
	}
	batch := nextBatch(c.queue)
	t := c.newTurn(first.From, opened)
	if first.Job == nil {
		c.reportDemand()
		c.showProgress() // typing starts before the commit
	}
	if !c.take(t, batch) {
		c.move(t, closed)
		c.Outbox.EndStatus(t.To, t.ID)
		return time.Second
	}
	// Only the queue has changed, so nothing needs reading again.
	c.queue, c.stale = c.queue[len(batch):], false
	return longestWait
}

// take commits that inputs belong to a turn. It does not wait for the disk: if a power cut
// undoes it, the inputs are still queued, and no tool can have run, as that is committed in full.
func (c *conversation) take(t *turn, inputs []store.Input) bool {
	inputs = slices.Clone(inputs)
	for i := range inputs {
		inputs[i].State, inputs[i].Turn = store.Running, t.ID
		if t.phase != opened { // see countAttempt
			inputs[i].Attempts++
		}
	}
	record := func(tx *store.Tx) error {
		if err := tx.MoveInputs(inputs, store.Running, t.ID); err != nil {
			return err
		}
		if _, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.ActiveAt = time.Now() }); err != nil {
			return err
		}
		return tx.PutTurn(t.Turn)
	}
	c.stale = true
	if !c.all.written(store.Retry(c.all.closing, func() error { return c.DB.UpdateUnsynced(record) })) {
		return false
	}
	t.inputs = append(t.inputs, inputs...)
	t.chargedJob = store.JobOf(t.inputs)
	for _, in := range inputs {
		t.hasMaterial = t.hasMaterial || in.Continuation || len(in.Material)+len(in.Attachments) > 0
		if in.Grant != nil {
			t.grants = append(t.grants, *in.Grant)
		}
	}
	return true
}

// countAttempt is for a turn that has got its slot. One that only waits for a slot cannot be to blame for a crash.
func (c *conversation) countAttempt(t *turn) {
	for i := range t.inputs {
		t.inputs[i].Attempts++
	}
	count := func(tx *store.Tx) error { return tx.MoveInputs(t.inputs, store.Running, t.ID) }
	c.all.written(store.Retry(c.all.closing, func() error { return c.DB.UpdateUnsynced(count) }))
}

// sendTurn takes the pending turn as far towards the child as it can go now, and says when to look again.
func (c *conversation) sendTurn() time.Duration {
	const waitsForRoom = 5 * time.Minute // After that the owner is told, since the full disk may not be the database's.
	switch t := c.pending(); {
	case t == nil:
	case t.phase == opened:
		c.countAttempt(t)
		c.move(t, preparing)
		t.cancelPrompt = c.prepare(t.inputs, false, func(p *Prompt, err error) { c.prepared(t, p, err) })
	case t.phase == ready:
		fits, err := c.fitChild(t)
		if fits && t.inputs[0].Command {
			_, err = c.screenSkill(claude.TypedSkillCall(t.inputs[0].Text))
		}
		switch {
		case disk.IsFull(err) && time.Since(t.StartedAt) < waitsForRoom:
			return time.Second
		case err != nil:
			c.fail(t, md.Sentence(err.Error()))
		case fits:
			c.send(t)
		}
	}
	return longestWait
}

func (c *conversation) prepared(t *turn, p *Prompt, err error) {
	if t.phase != preparing || c.isClosing() {
		return
	}
	t.inputs = p.Inputs
	if err != nil {
		c.fail(t, md.Sentence(err.Error()))
		return
	}
	t.prompt = p
	c.move(t, ready)
}

func (c *conversation) send(t *turn) {
	for _, m := range t.prompt.Recalled {
		t.tools = append(t.tools, outbox.ToolLine{ID: m.Source, Tool: "Recalled " + m.Source, Ended: true})
	}
	id := inputUUID(t.ID)
	c.child.Send(claude.Input{UUID: id, Blocks: t.prompt.blocks(c.Config.Timezone.Location()), Command: t.inputs[0].Command})
	t.audience = min(t.audience, c.child.audience) // the others may have left while it waited
	t.carry(t.prompt)
	t.uuids, t.calmUntil = []string{id}, time.Now()
	c.move(t, sent)
}

// carry records what a prompt brings to the turn besides its inputs.
func (t *turn) carry(p *Prompt) {
	t.received = p.received
	t.hasMaterial = t.hasMaterial || len(p.posts) > 0
	for _, note := range p.stored {
		t.lastNote = note.ID
		t.hasMaterial = t.hasMaterial || len(note.Material) > 0
	}
}

// inputTaken follows the child as it takes up what it was sent.
func (c *conversation) inputTaken(id string) {
	joined, isJoining := c.child.joining[id]
	delete(c.child.joining, id)
	switch t := c.pending(); {
	case t != nil && slices.Contains(t.uuids, id):
		// The child has finished with any turn of its own, whether it said so or not.
		if own := c.current(); own != nil {
			t.LastTool = own.LastTool
			c.finish(own, claude.Result{})
		}
		if t.phase == cancelling {
			c.move(t, stopping)
		} else {
			c.move(t, running)
		}
	case isJoining:
		t = c.current()
		if t == nil { // the turn ended before a tool result could carry the input in
			t = c.newTurn(joined[0].From, running)
		}
		t.uuids = append(t.uuids, id)
		c.take(t, joined)
	}
}

// turnBegan opens a turn for work that the child took up by itself, and follows its session id.
func (c *conversation) turnBegan(e claude.TurnBegan) {
	if !c.child.began {
		c.findChild(e.Cwd)
	}
	c.child.model, c.child.began = e.Model, true
	if e.Session != "" && e.Session != c.child.session {
		c.child.session, c.child.resumeAt = e.Session, ""
		c.edit(func(row *store.Conversation) {
			row.Answered = row.Fork // a copy has a history to lose already
			row.Session, row.Fork, row.ResumeAt = e.Session, false, ""
		})
	}
	if c.current() == nil {
		c.take(c.newTurn(c.address(), running), nil)
	}
}
