package conduit_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// faulty is an outbox with a channel that fails as it is told. It needs a synctest bubble.
type faulty struct {
	*rig
	conduittest.Verbatim
	fails func(conduit.Delivery) bool
	turn  sync.Mutex // guards fails
}

func newFaulty(t *testing.T, fails func(conduit.Delivery) bool, texts ...string) *faulty {
	g := &rig{T: t, here: store.Address{Channel: "test", Chat: "1"}}
	g.Router = conduit.New(conduit.Setup{DB: conduittest.NewDB(t), Log: slog.New(slog.DiscardHandler)})
	f := &faulty{rig: g, fails: fails}
	t.Cleanup(func() {
		f.mend()
		time.Sleep(time.Minute) // for the sender to retire
	})
	g.AddChannel("test", f, conduit.Pace{})
	for _, text := range texts {
		g.must(g.Update(func(tx *store.Tx) error { return g.Outbox.Send(tx, g.here, conduit.Message{Text: text}) }))
	}
	return f
}

func (f *faulty) Send(ctx context.Context, d conduit.Delivery) (string, error) {
	f.turn.Lock()
	defer f.turn.Unlock()
	if f.fails(d) {
		return "", errors.New("status 500")
	}
	return f.chat.Send(ctx, d)
}

func (f *faulty) mend() {
	f.turn.Lock()
	defer f.turn.Unlock()
	f.fails = func(conduit.Delivery) bool { return false }
}

// shows lets some time pass, and checks how each message in the chat begins.
func (f *faulty) shows(after time.Duration, want ...string) {
	f.Helper()
	time.Sleep(after)
	synctest.Wait()
	var got []string
	for _, d := range f.chat.Sent() {
		if d.Body != "" {
			got = append(got, string([]rune(d.Body)[:1]))
		}
	}
	if !slices.Equal(got, want) {
		f.Fatalf("the chat shows %q, not %q", got, want)
	}
}

func TestAMessageThatAlwaysFailsIsSetAsideBehindRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFaulty(t, func(d conduit.Delivery) bool { return d.Part.Body == "x" }, "a", "x", "b")
		f.shows(time.Minute, "a")
		f.shows(5*time.Minute, "a", "⚠", "b")
		f.say("/help") // which must not put it back in everybody's way
		f.shows(time.Second, "a", "⚠", "b", "W")
		f.mend()
		f.press("Retry", "set aside")
		f.shows(time.Second, "a", "⚠", "b", "W", "x")
	})
}

func TestAnOutageOfAnyLengthSetsNothingAside(t *testing.T) {
	for name, fails := range map[string]func(conduit.Delivery) bool{
		"of all calls":     func(conduit.Delivery) bool { return true },
		"of messages only": func(d conduit.Delivery) bool { return d.Op == conduit.Show },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFaulty(t, fails, "a", "b")
				f.shows(20 * time.Minute)
				f.mend()
				f.shows(time.Minute, "a", "b")
			})
		})
	}
}
