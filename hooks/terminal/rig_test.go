package terminal

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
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

const (
	firstSession  = "0a1b2c3d-0000-4000-8000-000000000001"
	secondSession = "9f8e7d6c-0000-4000-8000-000000000002"
)

// rig is a router and the service in this process, with a chat that keeps what it shows.
type rig struct {
	*testing.T
	*Service
	local, remote Client
	project       string
	home          store.Address
	model         *claudetest.API

	mu      sync.Mutex
	chat    []store.Part // by message id, from 1
	changed chan struct{}
}

type fields = map[string]any

// newRig starts in remote mode.
func newRig(t *testing.T, toml string) *rig {
	t.Parallel()
	root := t.TempDir()
	g := &rig{T: t, project: filepath.Join(root, "shop"), home: store.Address{Channel: "test", Chat: "1"}, model: claudetest.New(t), changed: make(chan struct{})}
	paths := config.Paths{Home: root, ConfigDir: filepath.Join(root, "state"), StateDir: filepath.Join(root, "state")}
	g.must(paths.Create())
	g.must(os.Mkdir(g.project, 0o700))
	g.must(os.WriteFile(paths.Config(), []byte(toml), 0o600))
	env := g.model.Env(root)
	env["CONDUIT_CLAUDE"] = claudetest.Program(t)
	settings, err := config.Load(paths, func(name string) string { return env[name] })
	g.must(err)
	db, err := store.Open(paths.Database())
	g.must(err)
	t.Cleanup(func() { db.Close() })
	r := conduit.New(conduit.Setup{DB: db, Config: settings, Paths: paths, ChildEnv: claudetest.Environ(env), Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	g.Service = Wire(r, hooks.Wire(r, hooks.NewBook(root, []string{paths.StateDir})), func(_ context.Context, folder string, _ store.Address) ([]conduit.Message, error) {
		return []conduit.Message{{Text: "Changes in " + filepath.Base(folder)}}, nil
	})
	r.AddChannel("test", screen{g}, conduit.Pace{StatusAfter: time.Hour})
	serving, done := make(chan struct{}), make(chan error)
	r.AddService(func(context.Context) error { close(serving); return nil })
	go func() { done <- r.Run(t.Context()) }()
	t.Cleanup(func() { g.must(<-done) })
	<-serving
	r.SetHome(g.home) // only now, so that no child is started ahead of need

	serve := func(handler http.HandlerFunc) Client {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return Client{HTTP: server.Client(), URL: server.URL, Host: "laptop", Home: "/home/me"}
	}
	g.local, g.remote = serve(g.ServeLocal), serve(g.ServeRemote)
	g.must(r.Update(func(tx *store.Tx) (err error) {
		g.remote.Token, err = Token(tx, settings.AFK, false)
		return err
	}))
	g.must(g.apply(Switch{Mode: Remote}))
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *rig) rule(effect store.Effect, text string) {
	g.Helper()
	g.must(g.router.Update(func(tx *store.Tx) error { return hooks.AddRule(tx, &store.Rule{Effect: effect, Text: text}) }))
}

func (g *rig) contains(text string, pieces ...string) {
	g.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			g.Errorf("%q is missing from %q", piece, text)
		}
	}
}

func (g *rig) undecided(output string) {
	g.Helper()
	if output != "" {
		g.Errorf("the hook decided: %s", output)
	}
}

// pending is a hook or a script that has been started.
type pending struct {
	*rig
	leave  context.CancelFunc
	output chan string
}

func (g *rig) begin(run func(context.Context) string) pending {
	ctx, leave := context.WithCancel(g.Context())
	p := pending{g, leave, make(chan string, 1)}
	go func() { p.output <- run(ctx) }()
	return p
}

func (p pending) wait() string {
	p.Helper()
	select {
	case output := <-p.output:
		return output
	case <-time.After(time.Minute):
		p.Fatal("the caller is still waiting")
		return ""
	}
}

// hookOn runs the hook program on an event of the first session, unless more says otherwise.
func (g *rig) hookOn(c Client, name string, more fields) pending {
	event := fields{"hook_event_name": name, "session_id": firstSession, "cwd": g.project, "transcript_path": "/no/such/file"}
	maps.Copy(event, more)
	data, err := json.Marshal(event)
	g.must(err)
	return g.begin(func(ctx context.Context) string {
		var out strings.Builder
		wake, err := c.Hook(ctx, strings.NewReader(string(data)), &out, func(name string) string {
			value, _ := more[name].(string)
			return value
		})
		if err != nil {
			return "error: " + err.Error()
		}
		return wake + out.String()
	})
}

func (g *rig) hook(name string, more fields) pending { return g.hookOn(g.local, name, more) }

func bash(command string) fields {
	return fields{"tool_name": "Bash", "tool_input": fields{"command": command}}
}

func (g *rig) script(c Client, e Event) pending {
	return g.begin(func(ctx context.Context) string {
		var result Result
		if err := c.Post(ctx, e, &result); err != nil {
			return "error: " + err.Error()
		}
		return strings.TrimSpace(result.Outcome + " " + result.Answer)
	})
}

// The chat.

func (g *rig) origin() conduit.Origin {
	return conduit.Origin{Keys: []string{conduit.NewID()}, From: g.home}
}

func (g *rig) say(text string) { g.reply("", text) }

func (g *rig) reply(to, text string) {
	g.Helper()
	g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: g.origin(), Message: conduit.NewID(), ReplyTo: to, Text: text}))
}

func buttonOf(part store.Part, label string) (store.Button, bool) {
	for _, b := range slices.Concat(part.Buttons...) {
		if strings.HasSuffix(b.Label, label) {
			return b, true
		}
	}
	return store.Button{}, false
}

// find waits for the newest message that holds text and, if label is set, has that button.
func (g *rig) find(label, text string) (id string, part store.Part) {
	g.Helper()
	deadline := time.After(time.Minute)
	for {
		g.mu.Lock()
		chat, changed := slices.Clone(g.chat), g.changed
		g.mu.Unlock()
		for i, part := range slices.Backward(chat) {
			if _, has := buttonOf(part, label); strings.Contains(part.Body, text) && (has || label == "") {
				return fmt.Sprint(i + 1), part
			}
		}
		select {
		case <-changed:
		case <-deadline:
			g.Fatalf("never saw %q with the button %q in %+v", text, label, chat)
		}
	}
}

func (g *rig) see(text string) string {
	g.Helper()
	id, _ := g.find("", text)
	return id
}

func (g *rig) press(label, text string) store.Part {
	g.Helper()
	id, part := g.find(label, text)
	button, _ := buttonOf(part, label)
	_, err := g.router.Press(g.Context(), conduit.Tap{Origin: g.origin(), Message: id, Data: button.Data})
	g.must(err)
	return part
}

// shown is the whole chat, once all that is queued has arrived.
func (g *rig) shown() string {
	g.Helper()
	mark := conduit.NewID()
	g.must(g.router.Update(func(tx *store.Tx) error { return g.router.Outbox.Tell(tx, conduit.Message{Text: mark}) }))
	g.see(mark)
	g.mu.Lock()
	defer g.mu.Unlock()
	var texts []string
	for _, part := range g.chat {
		texts = append(texts, part.Body)
	}
	return strings.TrimSuffix(strings.Join(texts, "\n"), mark)
}

type screen struct{ *rig }

func (screen) Receive(context.Context) error { return nil }

func (screen) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: markdown}}
}

func (s screen) Send(_ context.Context, d conduit.Delivery) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
	var id int
	_, _ = fmt.Sscan(d.Message, &id) // empty for a new one
	switch {
	case d.Op == conduit.Remove && id > 0:
		s.chat[id-1] = store.Part{}
	case d.Op != conduit.Show:
	case id == 0:
		s.chat = append(s.chat, d.Part)
		id = len(s.chat)
	case d.Part.Body == "":
		s.chat[id-1].Buttons = d.Part.Buttons
	default:
		s.chat[id-1] = d.Part
	}
	return fmt.Sprint(id), nil
}
