package conduit

import (
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// stopLimit is how long a child has to obey an interrupt.
const stopLimit = 3 * time.Second

// watchdog is what a turn keeps in order to notice a hang, or the end of its job's time.
type watchdog struct {
	calmUntil time.Time // silence before then is no sign of a hang
	lookBy    time.Time // when the loop means to look again
	pingedAt  time.Time
	hung      bool // the owner has been told of a hang

	worked       time.Duration // not counting waits for the owner
	workingSince time.Time
}

func hungTag(turn string) string { return "hung:" + turn }

// watchSilence tells the owner of a turn that has gone silent, and later ends it. It says when to look again.
func (c *conversation) watchSilence() time.Duration {
	if len(c.turns) == 0 {
		return longestWait
	}
	t, wait := c.turns[0], longestWait
	if t.phase.isWithChild() && !c.child.stopping && !c.child.paused {
		t.discountPause(c.child.LastHeard())
		wait = c.judgeSilence(t)
	}
	t.lookBy = time.Now().Add(wait)
	return wait
}

// discountPause leaves out of a turn's clocks the time by which the loop is late. Then the whole
// machine was paused, or the loop was waiting for the disk, and the child is not to blame.
func (t *turn) discountPause(lastHeard time.Time) {
	late := time.Since(t.lookBy)
	if t.lookBy.IsZero() || late < time.Second {
		return
	}
	postpone := func(at *time.Time) {
		if !at.IsZero() {
			*at = at.Add(max(0, min(late, time.Since(*at))))
		}
	}
	if lastHeard.After(t.calmUntil) {
		t.calmUntil = lastHeard
	}
	postpone(&t.calmUntil)
	postpone(&t.interruptedAt)
	postpone(&t.workingSince)
}

func (c *conversation) judgeSilence(t *turn) time.Duration {
	ch, limit := c.child, c.Config.Claude.HangAfter
	if t.phase.isStopped() {
		if time.Since(t.interruptedAt) >= stopLimit {
			c.stopChild(because("Claude Code did not stop when asked"))
		}
		return stopLimit / 6
	}
	quiet := min(time.Since(ch.LastHeard()), time.Since(t.calmUntil))
	// Silence is expected of a tool or a card. A child then shows that it lives by answering a ping.
	isSilenceExpected := len(t.running)+len(ch.asks) > 0
	if isSilenceExpected && min(quiet, time.Since(t.pingedAt)) > limit/4 {
		t.pingedAt = time.Now()
		ch.Send(claude.Ping{})
	}
	switch {
	case quiet > 2*limit:
		c.stopChild(becauseOfFailure(md.Format("Claude Code stopped responding")))
	case quiet > limit && !t.hung:
		t.hung = true
		c.save(func(tx *store.Tx) error { return c.Outbox.Send(tx, t.To, t.hangNotice(quiet)) })
	case quiet <= limit && t.hung:
		t.hung = false
		c.save(func(tx *store.Tx) error { return c.Outbox.Remove(tx, t.To, hungTag(t.ID)) })
	}
	return min(limit/8, longestWait)
}

func (t *turn) hangNotice(quiet time.Duration) outbox.Message {
	return outbox.Message{
		Text:     md.Format("⚠️ Claude Code seems hung: it has shown no sign of life for %s. Conduit will restart it if that goes on as long again.", md.Elapsed(quiet)),
		Audience: t.audience,
		Buttons:  outbox.Row(t.stopButton()),
		Silent:   len(t.inputs) > 0 && t.inputs[0].Attempts > 1,
		Tag:      hungTag(t.ID),
		Reply:    store.ReplyTarget{Conversation: t.Conversation},
	}
}

// watchTimeLimit ends a job that has worked for too long. It says when to look again.
func (c *conversation) watchTimeLimit() time.Duration {
	t := c.current()
	if t == nil || t.job().TimeLimit == 0 || t.phase == stopping || c.child.stopping || c.child.paused {
		return longestWait
	}
	if !t.workingSince.IsZero() {
		t.worked += time.Since(t.workingSince)
	}
	t.workingSince = time.Time{}
	if len(c.child.asks) == 0 {
		t.workingSince = time.Now()
	}
	if left := t.job().TimeLimit - t.worked; left > 0 {
		return min(left, time.Second)
	}
	// An interrupt comes first, as only a result says what the turn has cost.
	if t.phase == running {
		c.move(t, overdue)
		c.interruptChild()
	}
	if time.Since(t.interruptedAt) < stopLimit {
		return stopLimit / 6
	}
	c.timeOut(t)
	return longestWait
}

func (c *conversation) timeOut(t *turn) {
	c.stopChild(because("it reached its time limit"))
	c.fail(t, md.Format("It was stopped at its time limit of %s.", md.Elapsed(t.job().TimeLimit)))
}
