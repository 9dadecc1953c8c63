package conduittest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Verbatim is all of a channel but Send. It receives nothing, and leaves Markdown as it is.
type Verbatim struct{}

// Receive returns at once: a test hands its messages to the router itself.
func (Verbatim) Receive(context.Context) error { return nil }

// Audience says that only the owner reads any chat.
func (Verbatim) Audience(context.Context, store.Address) (store.Audience, error) {
	return store.Owner, nil
}

// Split makes one part, however long the text.
func (Verbatim) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: markdown}}
}

// Sent is one delivery that a Chat has taken.
type Sent struct {
	store.Part
	Op outbox.Op
	To store.Address
	ID string // of the message that it made or is about
}

// Chat is a channel that takes every delivery and records it. The zero value is ready.
type Chat struct {
	Verbatim

	mu     sync.Mutex
	sent   []Sent
	taken  int
	shared []string
}

// Share lets others read a chat from now on.
func (c *Chat) Share(chat store.Address) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shared = append(c.shared, chat.Chat)
}

// Audience says that only the owner reads a chat, until it is shared.
func (c *Chat) Audience(_ context.Context, chat store.Address) (store.Audience, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.shared, chat.Chat) {
		return store.Group, nil
	}
	return store.Owner, nil
}

// Send records d.
func (c *Chat) Send(_ context.Context, d outbox.Delivery) (string, error) {
	if d.Op == outbox.Show && d.Message == "" {
		d.Message = store.NewID()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = append(c.sent, Sent{Part: d.Part, Op: d.Op, To: d.To, ID: d.Message})
	return d.Message, nil
}

// Sent lists all deliveries so far, oldest first. An edit is one of its own.
func (c *Chat) Sent() []Sent {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.sent)
}

// Next waits for a delivery that holds text, after the one that it last found. It also
// returns those that it passed over.
func (c *Chat) Next(t testing.TB, text string) (found Sent, passed []Sent) {
	t.Helper()
	if !eventually(func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		passed = slices.Clone(c.sent[c.taken:])
		i := slices.IndexFunc(passed, func(m Sent) bool { return strings.Contains(m.Body, text) })
		if i >= 0 {
			found, passed, c.taken = passed[i], passed[:i], c.taken+i+1
		}
		return i >= 0
	}) {
		t.Fatalf("never saw %q in %+v", text, passed)
	}
	return found, passed
}

// Find waits until list has a message that holds text and, if label is set, has that
// button. It returns the newest.
func Find(t testing.TB, list func() []Sent, label, text string) (found Sent) {
	t.Helper()
	if !eventually(func() bool {
		for _, found = range slices.Backward(list()) {
			if _, has := Button(found.Part, label); strings.Contains(found.Body, text) && (has || label == "") {
				return true
			}
		}
		return false
	}) {
		t.Fatalf("never saw %q with the button %q in %+v", text, label, list())
	}
	return found
}

// Button finds the first button whose label ends so, since many begin with a symbol.
func Button(part store.Part, label string) (store.Button, bool) {
	for _, b := range slices.Concat(part.Buttons...) {
		if strings.HasSuffix(b.Label, label) {
			return b, true
		}
	}
	return store.Button{}, false
}

// Flush waits until the outbox is empty.
func Flush(t testing.TB, db *store.DB) {
	t.Helper()
	var queues []store.ChatQueue
	if !eventually(func() bool {
		var err error
		queues, err = db.ChatQueues()
		Must(t, err)
		return len(queues) == 0
	}) {
		t.Fatalf("the outbox still holds %+v", queues)
	}
}
