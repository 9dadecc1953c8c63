package email

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"conduit/channels/email/google"
	"conduit/channels/email/googletest"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

// rig is a running router with a triage that the test steps, on a clock of its own.
// Unless useClaude is called, a mail's body is taken for the model's answer.
type rig struct {
	*testing.T
	*Triage
	fake  *googletest.Server
	model *claudetest.API
	clock time.Time
	asked int
	chat  *chat
}

var home = store.Address{Channel: "test", Chat: "1"}

const (
	plainVerdict  = `{"category":"Shopping","personal":false,"needs_action":false,"timing":"fyi","reason":""}`
	urgentVerdict = `{"category":"Work","personal":true,"needs_action":true,"timing":"time-sensitive","reason":"Wants an answer."}`
)

func withEvent(verdict, title, start string) string {
	return fmt.Sprintf(`%s,"event":{"title":%q,"start":%q}}`, strings.TrimSuffix(verdict, "}"), title, start)
}

// soon is a date some days from now.
func soon(days int) string { return time.Now().AddDate(0, 0, days).Format(time.DateOnly) }

func newRig(t *testing.T, settings ...string) *rig {
	g := newUnpairedRig(t, settings...)
	g.router.SetHome(home) // any sooner, and the router would start a Claude Code for it
	return g
}

func newUnpairedRig(t *testing.T, settings ...string) *rig {
	t.Parallel()
	dir := t.TempDir()
	g := &rig{T: t, fake: googletest.New(t), model: claudetest.New(t), clock: time.Now(), chat: &chat{changed: make(chan struct{})}}
	env := g.model.Env(dir)
	claudetest.Subscription(env)
	env["CONDUIT_CLAUDE"], env["CONDUIT_GOOGLE_URL"] = claudetest.Program(t), g.fake.URL
	paths := config.Paths{Home: dir, ConfigDir: filepath.Join(dir, "state"), StateDir: filepath.Join(dir, "state")}
	g.must(paths.Create())
	g.must(os.WriteFile(paths.Config(), []byte("timezone = 'Europe/Berlin'\n[google]\n"+strings.Join(settings, "\n")), 0o600))
	g.fake.LogIn(paths.GoogleLogin())
	loaded, err := config.Load(paths, func(name string) string { return env[name] })
	g.must(err)
	db, err := store.Open(paths.Database())
	g.must(err)
	t.Cleanup(func() { db.Close() })
	r := conduit.New(conduit.Setup{DB: db, Config: loaded, Paths: paths, ChildEnv: claudetest.Environ(env), Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	r.AddChannel(home.Channel, g.chat, conduit.Pace{StatusAfter: time.Hour})
	g.begin(r)
	g.addHandlers()
	serving, done := make(chan struct{}), make(chan error)
	r.AddService(func(context.Context) error { close(serving); return nil })
	go func() { done <- r.Run(t.Context()) }()
	t.Cleanup(func() { g.must(<-done) })
	<-serving
	g.settle()
	return g
}

// begin makes a triage that knows only what is in the database, as after a restart.
func (g *rig) begin(r *conduit.Router) {
	account, err := google.Open(r.Paths.GoogleLogin(), g.fake.URL)
	g.must(err)
	g.Cleanup(account.Close)
	g.Triage = newTriage(r, account)
	g.now = func() time.Time { return g.clock }
	g.ask = func(_ context.Context, q claude.OneShot) (json.RawMessage, error) {
		g.asked++
		return regexp.MustCompile(`\{.*\}`).Find([]byte(q.Input)), nil
	}
}

func (g *rig) useClaude() { g.ask = g.router.AskOnce }

func (g *rig) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

// pass works for a length of the rig's time.
func (g *rig) pass(d time.Duration) {
	g.pollAt = time.Time{}
	for end := g.clock.Add(d); g.clock.Before(end); {
		g.clock = g.clock.Add(g.step(g.Context()))
	}
}

// settle works until no mail waits.
func (g *rig) settle() {
	g.Helper()
	g.pollAt = time.Time{}
	for end := g.clock.Add(6 * time.Hour); g.clock.Before(end); {
		wait := g.step(g.Context())
		if wait > 0 && g.google.cause == nil && !g.waiting() {
			return
		}
		g.clock = g.clock.Add(wait)
	}
	g.Fatalf("mail still waits: %v", g.shown.Load().problems)
}

func (g *rig) waiting() bool {
	open, err := g.router.DB.HasOpenMail("")
	g.must(err)
	return open
}

// deliver has a mail arrive a second later, by the rig's clock.
func (g *rig) deliver(subject, body string, headers ...string) string {
	g.clock = g.clock.Add(time.Second)
	return g.fake.Store(googletest.Mail{Raw: googletest.Plain(subject, body, headers...), At: g.clock})
}

func (g *rig) wantLabels(id, want string) {
	g.Helper()
	if got := g.fake.Labels(id); got != want {
		g.Errorf("the labels are %q, want %q", got, want)
	}
}

// said gives what the owner has been told since the last call.
func (g *rig) said() []store.Part {
	g.Helper()
	mark := conduit.NewID()
	g.must(g.router.Update(func(tx *store.Tx) error { return g.router.Outbox.Tell(tx, conduit.Message{Text: mark}) }))
	return g.chat.await(g.T, mark)
}

// wantSaid checks that each text is in one message, and that there are no more.
func (g *rig) wantSaid(texts ...string) []store.Part {
	g.Helper()
	parts := g.said()
	if !slices.EqualFunc(parts, texts, func(p store.Part, text string) bool { return strings.Contains(p.Body, text) }) {
		g.Fatalf("the owner was told %+v, want %q", parts, texts)
	}
	return parts
}

func (g *rig) press(b store.Button) string {
	g.Helper()
	toast, err := g.router.Press(g.Context(), conduit.Tap{Origin: conduit.Origin{Keys: []string{conduit.NewID()}, From: home}, Data: b.Data})
	g.must(err)
	return toast
}

type chat struct {
	mu      sync.Mutex
	sent    []store.Part
	changed chan struct{}
}

func (*chat) Receive(context.Context) error { return nil }

func (*chat) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: markdown}}
}

func (c *chat) Send(_ context.Context, d conduit.Delivery) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent = append(c.sent, d.Part)
	close(c.changed)
	c.changed = make(chan struct{})
	return conduit.NewID(), nil
}

// await waits for a message, and takes it and those before it, which it returns.
func (c *chat) await(t *testing.T, text string) []store.Part {
	t.Helper()
	for {
		c.mu.Lock()
		sent, changed := c.sent, c.changed
		i := slices.IndexFunc(sent, func(p store.Part) bool { return strings.Contains(p.Body, text) })
		c.sent = sent[i+1:]
		if c.mu.Unlock(); i >= 0 {
			return sent[:i]
		}
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatalf("the owner was never told %q", text)
		}
	}
}
