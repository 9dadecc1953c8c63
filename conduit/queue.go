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

// extendQueue reads only the inputs that have come since the queue was read. To read all of it at
// each message would cost time by the square of its length.
func (c *conversation) extendQueue() {
	if c.stale {
		return
	}
	added, err := c.DB.InputsAfter(c.id, store.Queued, c.newest)
	if err != nil || slices.ContainsFunc(added, func(in store.Input) bool { return in.Continuation }) {
		c.reload() // which reports an error, and puts a continuation in its place
		return
	}
	for _, in := range added {
		c.queue, c.newest = append(c.queue, in), in.ID
	}
}

// waiting is the queue, less what is on its way into the running turn.
func (c *conversation) waiting() []store.Input {
	if c.child == nil || len(c.child.joining) == 0 {
		return c.queue
	}
	isJoining := map[int64]bool{}
	for _, batch := range c.child.joining {
		for _, in := range batch {
			isJoining[in.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.queue), func(in store.Input) bool { return isJoining[in.ID] })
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
