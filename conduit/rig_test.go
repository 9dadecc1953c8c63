package conduit_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/hooks"
)

// rig is a router in this process, with the real Claude Code and a channel that only records.
// It is for the seams; whole features are tested through the program, in cmd/conduit.
type rig struct {
	*testing.T
	*conduit.Router
	model *claudetest.API
	here  store.Address

	mu      sync.Mutex
	sent    []conduit.Delivery
	changed chan struct{}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	home := t.TempDir()
	g := &rig{T: t, model: claudetest.New(t), here: store.Address{Channel: "test", Chat: "1"}, changed: make(chan struct{})}
	env := g.model.Env(home)
	env["CONDUIT_CLAUDE"] = claudetest.Program(t)
	paths := config.Paths{Home: home, ConfigDir: filepath.Join(home, "state"), StateDir: filepath.Join(home, "state")}
	g.must(paths.Create())
	settings, err := config.Load(paths, func(name string) string { return env[name] })
	g.must(err)
	db, err := store.Open(paths.Database())
	g.must(err)
	t.Cleanup(func() { db.Close() })
	g.Router = conduit.New(conduit.Setup{
		DB: db, Config: settings, Paths: paths, ChildEnv: claudetest.Environ(env), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	hooks.Wire(g.Router, hooks.NewBook(home, []string{paths.StateDir}))
	g.AddChannel("test", recorder{g}, conduit.Pace{StatusAfter: time.Hour})
	g.SetHome(g.here)
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// run serves until the test ends.
func (g *rig) run() {
	serving, done := make(chan struct{}), make(chan error)
	g.AddService(func(context.Context) error { close(serving); return nil })
	go func() { done <- g.Router.Run(g.Context()) }()
	g.Cleanup(func() { g.must(<-done) })
	<-serving
}

func (g *rig) origin() conduit.Origin {
	return conduit.Origin{Keys: []string{conduit.NewID()}, From: g.here}
}

func (g *rig) say(text string) {
	g.Helper()
	g.must(g.Receive(g.Context(), conduit.Inbound{Origin: g.origin(), Text: text}))
}

// await returns the newest part that matches.
func (g *rig) await(what string, match func(store.Part) bool) store.Part {
	g.Helper()
	deadline := time.After(time.Minute)
	for {
		g.mu.Lock()
		sent, changed := g.sent, g.changed
		g.mu.Unlock()
		for _, d := range slices.Backward(sent) {
			if match(d.Part) {
				return d.Part
			}
		}
		select {
		case <-changed:
		case <-deadline:
			g.Fatalf("never saw %s in %+v", what, sent)
		}
	}
}

func (g *rig) see(text string) store.Part {
	g.Helper()
	return g.await(text, func(p store.Part) bool { return strings.Contains(p.Body, text) })
}

func (g *rig) press(label, text string) {
	g.Helper()
	has := func(b store.Button) bool { return strings.HasSuffix(b.Label, label) }
	buttons := slices.Concat(g.await(label, func(p store.Part) bool {
		return strings.Contains(p.Body, text) && slices.ContainsFunc(slices.Concat(p.Buttons...), has)
	}).Buttons...)
	_, err := g.Press(g.Context(), conduit.Tap{Origin: g.origin(), Data: buttons[slices.IndexFunc(buttons, has)].Data})
	g.must(err)
}

type recorder struct{ *rig }

func (recorder) Receive(context.Context) error { return nil }

func (recorder) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: markdown}}
}

func (r recorder) Send(_ context.Context, d conduit.Delivery) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, d)
	close(r.changed)
	r.changed = make(chan struct{})
	return fmt.Sprint(len(r.sent)), nil
}
