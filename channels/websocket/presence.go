package websocket

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// This file follows the owner between the terminal and the phone.

// lookEvery is how often to look for what other channels do not report.
const lookEvery = 500 * time.Millisecond

// join sends away the client that had the chat. Scripts neither replace nor are replaced.
func (c *Channel) join(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for old := range c.sessions {
		if old.at == s.at {
			signal(old.replaced)
		}
	}
	c.sessions[s] = true
	signal(c.changed)
}

func (c *Channel) leave(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sessions, s)
	if s.at.Thread == "" {
		c.leftAt[s.at.Chat] = time.Now()
	}
	signal(c.changed)
}

// presence lists the clients that can answer a card, and the chats whose client has only just left.
func (c *Channel) presence() (present []*session, expected map[string]time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.sessions {
		if s.at.Thread == "" {
			present = append(present, s)
		}
	}
	maps.DeleteFunc(c.leftAt, func(_ string, at time.Time) bool { return time.Since(at) >= c.options.Grace })
	return present, maps.Clone(c.leftAt)
}

func (c *Channel) keepRequestsVisible(ctx context.Context) {
	// Clients that the last daemon had are given time to come back.
	again := time.After(c.options.Grace)
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.changed:
		case <-again:
		}
		present, expected := c.presence()
		starting := time.Since(c.started) < c.options.Grace
		err := c.placeRequests(present, func(chat string) bool {
			_, left := expected[chat]
			return starting || left || slices.ContainsFunc(present, func(s *session) bool { return s.at.Chat == chat })
		})
		if err != nil {
			c.Log.Warn("show requests where the owner is", "error", err)
		}
		// Nothing tells this channel of a request that was opened in another.
		again = nil
		if err != nil || starting || len(expected) > 0 || slices.ContainsFunc(present, func(s *session) bool { return s.attached }) {
			again = time.After(lookEvery)
		}
	}
}

func shownIn(q store.Request, chat string) bool {
	return slices.ContainsFunc(q.To, func(to store.Address) bool { return to.Channel == Name && to.Chat == chat })
}

// placeRequests shows each client its conversation's requests, and passes on those that no client watches.
func (c *Channel) placeRequests(present []*session, watched func(chat string) bool) error {
	pending, err1 := c.DB.Requests(store.Pending)
	lapsed, err2 := c.DB.Requests(store.Lapsed)
	err := errors.Join(err1, err2)
	for _, q := range append(pending, lapsed...) {
		for _, s := range present {
			if q.State == store.Pending && q.Conversation == s.conversation && !shownIn(q, s.at.Chat) {
				err = errors.Join(err, c.DB.Update(func(tx *store.Tx) error { return c.Requests.ShowAt(tx, q.ID, s.at) }))
			}
		}
		if !slices.ContainsFunc(q.To, func(to store.Address) bool { return to.Channel != Name || watched(to.Chat) }) {
			err = errors.Join(err, c.moveToPhone(q))
		}
	}
	return err
}

// moveToPhone shows a request in the private chat, if there is one.
func (c *Channel) moveToPhone(q store.Request) error {
	home, ok := c.Outbox.Home()
	if ok && home.Channel != Name {
		return c.DB.Update(func(tx *store.Tx) error { return c.Requests.ShowAt(tx, q.ID, home) })
	}
	if !q.AllowLate {
		return nil
	}
	// No client is there to see the card, so a timeout must not count as approval.
	err := c.DB.Update(func(tx *store.Tx) error {
		return c.Requests.Change(tx, q.ID, func(q *store.Request) error {
			q.AllowLate = false
			return nil
		})
	})
	if errors.Is(err, requests.ErrSettled) {
		return nil
	}
	return err
}
