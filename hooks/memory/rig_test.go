package memory

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
	"conduit/hooks"
)

// rig is a running router with the memory, a channel that only records, and no Claude Code.
type rig struct {
	*testing.T
	*memory
	here     store.Address
	audience conduit.Audience
	sent     chan conduit.Delivery
}

type args = map[string]any

func openDB(t testing.TB) *store.DB {
	db, err := store.Open(filepath.Join(t.TempDir(), "conduit.db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addFacts(t testing.TB, db *store.DB, texts ...string) {
	must(t, db.Update(func(tx *store.Tx) error {
		for _, text := range texts {
			if err := tx.AddFact(&store.Fact{Text: text, SavedAt: time.Now()}); err != nil {
				return err
			}
		}
		return nil
	}))
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	home := t.TempDir()
	paths := config.Paths{Home: home, ConfigDir: home, StateDir: home}
	env := map[string]string{"CONDUIT_CLAUDE": filepath.Join(home, "absent"), "TZ": "UTC"}
	settings, err := config.Load(paths, func(name string) string { return env[name] })
	must(t, err)
	r := conduit.New(conduit.Setup{DB: openDB(t), Config: settings, Paths: paths, Log: slog.New(slog.DiscardHandler)})
	g := &rig{T: t, memory: &memory{router: r}, here: store.Address{Channel: "test", Chat: "1"}, sent: make(chan conduit.Delivery, 100)}
	hooks.Wire(r, hooks.NewBook(home, nil))
	Wire(r)
	r.AddHider(func(text string) string { return strings.ReplaceAll(text, "<unseen>", "") })
	serving, done := make(chan struct{}), make(chan error)
	r.AddChannel("test", recorder{g.sent, serving}, conduit.Pace{})
	go func() { done <- r.Run(t.Context()) }()
	t.Cleanup(func() { must(t, <-done) })
	<-serving
	return g
}

type recorder struct {
	sent    chan conduit.Delivery
	serving chan struct{}
}

func (r recorder) Receive(context.Context) error {
	close(r.serving)
	return nil
}

func (recorder) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: markdown}}
}

func (r recorder) Send(_ context.Context, d conduit.Delivery) (string, error) {
	r.sent <- d
	return conduit.NewID(), nil
}

// see passes over messages until one holds text.
func (g *rig) see(text string) store.Part {
	g.Helper()
	var passed []string
	for {
		select {
		case d := <-g.sent:
			if strings.Contains(d.Part.Body, text) {
				return d.Part
			}
			passed = append(passed, d.Part.Body)
		case <-time.After(30 * time.Second):
			g.Fatalf("never saw %q in %q", text, passed)
		}
	}
}

func (g *rig) origin() conduit.Origin {
	return conduit.Origin{Keys: []string{conduit.NewID()}, From: g.here, Audience: g.audience}
}

// command returns the next message, which is its answer.
func (g *rig) command(text string) store.Part {
	g.Helper()
	must(g, g.router.Receive(g.Context(), conduit.Inbound{Origin: g.origin(), Text: text}))
	return g.see("")
}

func (g *rig) press(part store.Part, label string) {
	g.Helper()
	buttons := slices.Concat(part.Buttons...)
	i := slices.IndexFunc(buttons, func(b store.Button) bool { return strings.Contains(b.Label, label) })
	if i < 0 || len(buttons[i].Data) > 64 {
		g.Fatalf("no usable button %q in %v", label, buttons)
	}
	_, err := g.router.Press(g.Context(), conduit.Tap{Origin: g.origin(), Message: "1", Data: buttons[i].Data})
	must(g, err)
}

// start calls a tool, and returns a function that waits for its output.
func (g *rig) start(caller conduit.Caller, tool string, input args) func() string {
	caller.To = g.here
	near, far := mcp.NewInMemoryTransports()
	_, err := g.router.ToolServer(caller).Connect(g.Context(), far, nil)
	must(g, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(g.Context(), near, nil)
	must(g, err)
	output := make(chan string, 1)
	go func() {
		defer session.Close()
		result, err := session.CallTool(g.Context(), &mcp.CallToolParams{Name: tool, Arguments: input})
		if err != nil {
			output <- fmt.Sprint("the call failed: ", err)
			return
		}
		output <- result.Content[0].(*mcp.TextContent).Text
	}()
	return func() string { return <-output }
}

func (g *rig) call(tool string, input args) string { return g.start(conduit.Caller{}, tool, input)() }

func (g *rig) has(text string, pieces ...string) {
	g.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			g.Errorf("%q is missing from:\n%s", piece, text)
		}
	}
}

func (g *rig) lacks(text string, pieces ...string) {
	g.Helper()
	for _, piece := range pieces {
		if strings.Contains(text, piece) {
			g.Errorf("%q is in:\n%s", piece, text)
		}
	}
}
