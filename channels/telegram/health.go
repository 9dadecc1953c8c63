package telegram

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

var errNotPolled = errors.New("no poll has been made yet")

// pollHealth records how polling has been going.
type pollHealth struct {
	mu        sync.Mutex
	attempted time.Time // when a poll last ended, well or badly, or when the pause after it ends
	completed time.Time
	failure   error
}

func (p *pollHealth) note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempted, p.failure = time.Now(), err
	if err == nil {
		p.completed = p.attempted
	}
}

// expectPause keeps a wait between polls from counting as a stuck poller.
func (p *pollHealth) expectPause(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempted = time.Now().Add(d)
}

// Healthy fails if the last poll did, or none has completed lately.
func (c *Channel) Healthy() error {
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	switch p := &c.health; {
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
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if quiet := time.Since(c.health.attempted); quiet > 3*c.pollLimit() {
		return fmt.Errorf("the Telegram poller has been stuck for %s", quiet.Round(time.Second))
	}
	return nil
}
