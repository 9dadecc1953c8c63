package conduit

import (
	"slices"

	"conduit/conduit/store"
)

const (
	maxAttempts = 3
	// MaxInput is the most text that one message, and one turn, may hold.
	MaxInput = 4 << 20
)

// continuationsFirst gives a turn's continuation the place of the inputs that it stands for.
// Behind what the owner has written since, it would overrule that.
func continuationsFirst(queue []store.Input) []store.Input {
	var first, rest []store.Input
	for _, in := range queue {
		if in.Continuation && in.Turn != "" {
			first = append(first, in)
		} else {
			rest = append(rest, in)
		}
	}
	return append(first, rest...)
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
	if first.Command || first.Job != nil || first.Attempts >= maxAttempts-1 {
		return queue[:1]
	}
	for i, in := range queue {
		size += len(in.Text)
		for _, m := range in.Material {
			size += len(m.Text)
		}
		if i > 0 && (in.Command || in.Job != nil || in.From != first.From || in.Attempts != first.Attempts || size > MaxInput) {
			return queue[:i]
		}
	}
	return queue
}
