package conduit

import (
	"slices"
	"time"
)

// phase is where a turn stands. docs/architecture.md has the table of its transitions.
type phase string

const (
	unopened   phase = ""
	opened     phase = "opened"     // it has its inputs, and waits for a slot
	preparing  phase = "preparing"  // the features are working on its prompt
	ready      phase = "ready"      // its prompt waits for a child with the right settings
	sent       phase = "sent"       // the child has it, and has not taken it up
	cancelling phase = "cancelling" // the owner stopped it while it was sent
	running    phase = "running"    // the child is working on it
	overdue    phase = "overdue"    // its job's time is up, and the child has been interrupted
	stopping   phase = "stopping"   // the owner has stopped it, and the child has been interrupted
	closed     phase = "closed"
)

// next lists the phases that can follow.
func (p phase) next() []phase {
	switch p {
	case unopened:
		return []phase{opened, running}
	case opened:
		return []phase{preparing, closed}
	case preparing:
		return []phase{ready, closed}
	case ready:
		return []phase{sent, closed}
	case sent:
		return []phase{running, cancelling, closed}
	case cancelling:
		return []phase{stopping, closed}
	case running:
		return []phase{overdue, stopping, closed}
	case overdue:
		return []phase{stopping, closed}
	case stopping:
		return []phase{closed}
	}
	return nil
}

// isTakenUp says whether the child is working on the turn.
func (p phase) isTakenUp() bool { return p == running || p == overdue || p == stopping }

// isWithChild says whether the child has been given the turn, and so must be heard from.
func (p phase) isWithChild() bool { return p == sent || p == cancelling || p.isTakenUp() }

// isStopped says whether the owner has stopped the turn. Its inputs are settled already.
func (p phase) isStopped() bool { return p == cancelling || p == stopping }

// afterStop is the phase that the owner's Stop leads to.
func (p phase) afterStop() phase {
	switch {
	case p == sent:
		return cancelling
	case p.isTakenUp():
		return stopping
	}
	return closed
}

// move is the only place where a turn's phase, or the list of open turns, changes.
func (c *conversation) move(t *turn, to phase) {
	from := t.phase
	if !slices.Contains(from.next(), to) {
		// Going on loses less than ending the daemon would.
		c.Log.Error("a turn changed phase out of order", "conversation", c.id, "from", from, "to", to)
	}
	t.phase = to
	switch from {
	case preparing:
		t.cancelPrompt()
	case ready:
		t.prompt = nil
	}
	if to == overdue || to.isStopped() && !from.isStopped() {
		t.interruptedAt = time.Now()
	}
	c.turns = slices.DeleteFunc(slices.Clone(c.turns), func(other *turn) bool { return other == t })
	switch {
	case to.isTakenUp():
		c.turns = slices.Insert(c.turns, 0, t)
	case to != closed:
		c.turns = append(c.turns, t)
	}
}

// current is the turn that the child is working on, or nil.
func (c *conversation) current() *turn {
	return c.findTurn(func(t *turn) bool { return t.phase.isTakenUp() })
}

// pending is the turn that the child has not taken up yet, or nil.
func (c *conversation) pending() *turn {
	return c.findTurn(func(t *turn) bool { return !t.phase.isTakenUp() })
}

func (c *conversation) isStopped() bool {
	return c.findTurn(func(t *turn) bool { return t.phase.isStopped() }) != nil
}

func (c *conversation) findTurn(match func(*turn) bool) *turn {
	if i := slices.IndexFunc(c.turns, match); i >= 0 {
		return c.turns[i]
	}
	return nil
}
