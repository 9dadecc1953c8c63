package telegram

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

var errNotPolled = errors.New("no poll has been made yet")

// pulse is how polling has been going.
type pulse struct {
	mu        sync.Mutex
	attempted time.Time // when a poll last ended, well or badly, or will have been rested from
	completed time.Time
	failure   error
}

func (p *pulse) note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempted, p.failure = time.Now(), err
	if err == nil {
		p.completed = p.attempted
	}
}

func (p *pulse) rest(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempted = time.Now().Add(d)
}

// Healthy fails if the last poll did, or none has completed lately.
func (c *Channel) Healthy() error {
	c.pulse.mu.Lock()
	defer c.pulse.mu.Unlock()
	switch p := &c.pulse; {
	case p.failure != nil:
		return fmt.Errorf("poll Telegram: %w", p.failure)
	case p.completed.IsZero():
		return errNotPolled
	case time.Since(p.completed) > 2*c.pollLimit():
		return fmt.Errorf("no poll of Telegram has completed for %s", time.Since(p.completed).Round(time.Second))
	}
	return nil
}

// Alive fails only if the poller is stuck. An outage keeps it trying, and a restart would not mend that.
func (c *Channel) Alive() error {
	c.pulse.mu.Lock()
	defer c.pulse.mu.Unlock()
	if quiet := time.Since(c.pulse.attempted); quiet > 3*c.pollLimit() {
		return fmt.Errorf("the Telegram poller has been stuck for %s", quiet.Round(time.Second))
	}
	return nil
}
