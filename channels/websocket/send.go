package websocket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// The id of a status is this and its turn's. A status is never stored.
const statusPrefix = "status-"

// liveTurn is the newest snapshot of a running turn.
type liveTurn struct {
	outbox.Progress
	at      store.Address
	actions []protocol.Action
}

// Split leaves Markdown whole: a client has no limit on size, and renders it itself.
func (c *Channel) Split(markdown string) []store.Part {
	if strings.TrimSpace(markdown) == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: markdown}}
}

// Audience is always the owner, since only they have the token.
func (c *Channel) Audience(context.Context, store.Address) (store.Audience, error) {
	return store.Owner, nil
}

// Send appends to a chat's transcript, or changes its live status. It waits for no client.
func (c *Channel) Send(_ context.Context, d outbox.Delivery) (string, error) {
	turn, isStatus := strings.CutPrefix(d.Message, statusPrefix)
	switch {
	case d.Op == outbox.Typing, d.Op == outbox.Acknowledge:
		return "", nil // the status and the ack say as much
	case d.Progress != nil:
		c.showTurn(liveTurn{*d.Progress, d.To, actionsOf(d.Part)})
		return statusPrefix + d.Progress.Turn, nil
	case isStatus:
		c.changeTurns(d.To.Chat, func() { c.turns = slices.DeleteFunc(c.turns, func(t liveTurn) bool { return t.Turn == turn }) })
		return d.Message, nil
	}
	e, err := c.entryFor(d)
	if err == nil {
		err = c.DB.Update(func(tx *store.Tx) error { return tx.AddEntry(e) })
	}
	if err != nil {
		return "", err
	}
	c.changeTurns(e.Chat, func() {
		// The entry holds what was being written, and nobody should see that twice.
		for i, t := range c.turns {
			if t.at == d.To && (e.Part.Kind == store.Answer || e.Part.Kind == store.Remark) {
				c.turns[i].Text = ""
			}
		}
	})
	if e.Part.Kind == store.Card {
		signal(c.changed)
	}
	return e.Message, nil
}

func (c *Channel) entryFor(d outbox.Delivery) (store.Entry, error) {
	e := store.Entry{Chat: d.To.Chat, Thread: d.To.Thread, Source: fmt.Sprint("out-", d.Row), Op: store.Posted, Part: d.Part, At: time.Now()}
	if d.Row == 0 {
		e.Source = "out-" + store.NewID()
	}
	e.Part.Plain = ""
	if e.Part.Body == "" { // it may have been written for another channel
		e.Part.Body = c.Renderer.Markdown(md.Text(d.Part.Plain))
	}
	e.Message = e.Source
	if d.Message == "" {
		return e, nil
	}
	was, err := c.DB.LatestEntry(e.Chat, d.Message)
	if errors.Is(err, store.ErrNotFound) || err == nil && was.Op == store.Removed {
		return e, outbox.ErrGone
	}
	e.Message, e.Thread, e.Op = was.Message, was.Thread, store.Updated
	switch {
	case d.Op == outbox.Remove:
		e.Op = store.Removed
	case e.Part.Body == "" && e.Part.File == nil:
		e.Part = was.Part
		e.Part.Buttons, e.Part.Ends = d.Part.Buttons, nil
	}
	return e, err
}

func (c *Channel) showTurn(t liveTurn) {
	c.changeTurns(t.at.Chat, func() {
		if i := slices.IndexFunc(c.turns, func(old liveTurn) bool { return old.Turn == t.Turn }); i >= 0 {
			c.turns[i] = t
		} else {
			c.turns = append(c.turns, t)
		}
	})
}

// changeTurns runs change under the lock, and has a chat's clients look for news.
func (c *Channel) changeTurns(chat string, change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	c.wake(chat)
}

func (c *Channel) wake(chat string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.sessions {
		if s.at.Chat == chat {
			signal(s.news)
		}
	}
}

// turnAt is zero while nothing runs there.
func (c *Channel) turnAt(at store.Address) liveTurn {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.turns {
		if t.at.Chat == at.Chat && (at.Thread == "" || at.Thread == t.at.Thread) {
			return t
		}
	}
	return liveTurn{}
}

func actionsOf(part store.Part) (actions []protocol.Action) {
	for _, b := range slices.Concat(part.Buttons...) {
		if b.Copy == "" { // A terminal's own selection does that.
			actions = append(actions, protocol.Action{Label: b.Label, Data: b.Data, URL: b.URL})
		}
	}
	return actions
}
