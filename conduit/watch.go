package conduit

import (
	"fmt"
	"time"

	"conduit/conduit/store"
)

// How long a child has to obey an interrupt.
const stopLimit = 3 * time.Second

// watch names a turn that has gone silent as hung, and later ends it. It says when to look again.
func (c *conversation) watch() time.Duration {
	turns, ch := c.turns(), c.child
	if len(turns) == 0 || !turns[0].sent || ch.stopping {
		return longestWait
	}
	t, limit := turns[0], c.r.Config.Claude.HangAfter
	if !t.stoppedAt.IsZero() {
		if time.Since(t.stoppedAt) >= stopLimit {
			c.stopChild(cause{"Claude Code did not obey Stop", false})
		}
		return stopLimit / 6
	}
	quiet := min(time.Since(ch.LastHeard()), time.Since(t.calmUntil))
	// Silence is expected of a tool or a card. A live child shows that it is by answering a ping.
	if excused := len(t.running)+len(ch.asks) > 0; excused && min(quiet, time.Since(t.pinged)) > limit/4 {
		t.pinged = time.Now()
		ch.Ping()
	}
	switch {
	case quiet > 2*limit:
		c.stopChild(cause{"Claude Code stopped responding", true})
	case quiet > limit && !t.hung:
		t.hung = true
		c.say(t.To, Message{
			Text:    fmt.Sprintf("⚠️ Claude Code seems hung: it has shown no sign of life for %s. Conduit will restart it if that goes on as long again.", Elapsed(quiet)),
			Buttons: Row(stopButton(c.id, t.ID)), Tag: hungTag(t.ID), Silent: len(t.inputs) > 0 && t.inputs[0].Attempts > 1,
		})
	case quiet <= limit && t.hung:
		t.hung = false
		c.save(func(tx *store.Tx) error { return c.r.Outbox.Remove(tx, t.To, hungTag(t.ID)) })
	}
	return min(limit/8, longestWait)
}

func hungTag(turn string) string { return "hung:" + turn }

// limitTime ends an errand that has worked for too long. It says when to look again.
func (c *conversation) limitTime() time.Duration {
	t := c.turn
	if t == nil || t.errand().TimeLimit == 0 || !t.stoppedAt.IsZero() || c.child.stopping {
		return longestWait
	}
	if !t.workingSince.IsZero() {
		t.worked += time.Since(t.workingSince)
	}
	t.workingSince = time.Now()
	if len(c.child.asks) > 0 {
		t.workingSince = time.Time{}
	}
	if left := t.errand().TimeLimit - t.worked; left > 0 {
		return min(left, time.Second)
	}
	// An interrupt comes first, as only a result says what the turn has cost.
	if t.overdueAt.IsZero() {
		t.overdueAt = time.Now()
		c.child.Interrupt()
	}
	if time.Since(t.overdueAt) < stopLimit {
		return stopLimit / 6
	}
	c.timeOut(t)
	return longestWait
}

func (c *conversation) timeOut(t *turn) {
	c.stopChild(cause{"it reached its time limit", false})
	c.fail(t, "It was stopped at its time limit of "+Elapsed(t.errand().TimeLimit)+".")
}
