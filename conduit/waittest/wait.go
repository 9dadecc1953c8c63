// Package waittest lets a test wait for a fake to change, without polling.
package waittest

import (
	"sync"
	"time"
)

// patience is generous, since only a failing test uses it up.
const patience = time.Minute

// Until asks done at once and after each change, until it is true. It says false if it has
// given up. next gives a channel that the next change closes.
func Until(next func() <-chan struct{}, done func() bool) bool {
	deadline := time.After(patience)
	for {
		changed := next() // first, so that a change during done is not missed
		if done() {
			return true
		}
		select {
		case <-changed:
		case <-deadline:
			return false
		}
	}
}

// Changes tells those who wait that a fake has changed. The zero value is ready.
type Changes struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next gives a channel that the next Signal closes.
func (c *Changes) Next() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Signal wakes all who wait.
func (c *Changes) Signal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}
