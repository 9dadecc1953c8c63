package outbox_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/conduit/store/storetest"
)

const secret = "QQQQ_QQQQ_QQQQ"

var (
	home  = store.Address{Channel: "test", Chat: "home"}
	group = store.Address{Channel: "test", Chat: "group"}
)

// rig is an outbox, and the one channel that it has. It needs a synctest bubble.
type rig struct {
	*testing.T
	*outbox.Outbox
	db *store.DB

	mu        sync.Mutex
	delivered []outbox.Delivery
	fail      func(outbox.Delivery) error
	readers   func(chat string) (store.Audience, error)
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		g := &rig{T: t}
		db := storetest.New(t, filepath.Join(t.TempDir(), "conduit.db"))
		g.db, g.Outbox = db, outbox.New(db, md.NewRenderer(secret), slog.New(slog.DiscardHandler))
		g.AddChannel("test", channel{g}, outbox.Pace{StatusEvery: time.Second})
		g.SetHome(home)
		defer g.Flush(time.Second)
		test(g)
	})
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *rig) setFailure(fail func(outbox.Delivery) error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fail = fail
}

// setReaders answers for every chat but the owner's own.
func (g *rig) setReaders(readers func(chat string) (store.Audience, error)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.readers = readers
}

func othersRead(string) (store.Audience, error) { return store.Group, nil }

func (g *rig) send(to store.Address, m outbox.Message) {
	g.Helper()
	g.must(g.db.Update(func(tx *store.Tx) error { return g.Send(tx, to, m) }))
}

func (g *rig) say(to store.Address, texts ...string) {
	g.Helper()
	for _, text := range texts {
		g.send(to, outbox.Message{Text: md.Text(text)})
	}
}

// after lets some time pass, and returns all deliveries so far.
func (g *rig) after(d time.Duration) []outbox.Delivery {
	time.Sleep(d)
	synctest.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.delivered)
}

// shows checks the chat and the first word of each text that has been delivered after some time.
func (g *rig) shows(d time.Duration, want ...string) {
	g.Helper()
	var got []string
	for _, delivery := range g.after(d) {
		if words := strings.Fields(delivery.Part.Body); len(words) > 0 {
			got = append(got, delivery.To.Chat+" "+words[0])
		}
	}
	if !slices.Equal(got, want) {
		g.Fatalf("the chats show %q, not %q", got, want)
	}
}

type channel struct{ *rig }

// Split drops asterisks, as a real channel resolves markup.
func (channel) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	text := strings.ReplaceAll(markdown, "*", "")
	return []store.Part{{Body: text, Plain: text}}
}

func (c channel) Audience(_ context.Context, chat store.Address) (store.Audience, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readers == nil || chat == home {
		return store.Owner, nil
	}
	return c.readers(chat.Chat)
}

func (c channel) Send(_ context.Context, d outbox.Delivery) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fail != nil {
		if err := c.fail(d); err != nil {
			return "", err
		}
	}
	c.delivered = append(c.delivered, d)
	return fmt.Sprint(len(c.delivered)), nil
}
