package scheduler

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// rig is a router with the real Claude Code, a channel that only records, and a scheduler
// whose clock and ticks are the test's. The owner lives in New York, and the host in UTC.
type rig struct {
	*testing.T
	*Scheduler
	router *conduit.Router
	db     *store.DB
	model  *claudetest.API
	clock  atomic.Int64 // Unix milliseconds
	chat   recorder
}

type sent = conduittest.Sent

var (
	home  = conduit.Origin{From: store.Address{Channel: "test", Chat: "home"}}
	topic = conduit.Origin{From: store.Address{Channel: "test", Chat: "group", Thread: "7"}}
	club  = conduit.Origin{From: store.Address{Channel: "test", Chat: "club"}, Audience: store.Group}
)

const monday = "2027-01-04T07:00:00-05:00"

func newRig(t *testing.T, start string, settings ...string) *rig {
	t.Parallel()
	g := &rig{T: t, model: claudetest.New(t)}
	g.clock.Store(moment(t, start).UnixMilli())
	r := conduittest.NewCore(t, conduittest.Options{Model: g.model, Settings: "timezone = 'America/New_York'\n" + strings.Join(settings, "\n")})
	g.router, g.db = r.Router, r.DB
	g.chat.Share(club.From)
	approval.Wire(r.Router, r.Deps, approval.NewRuleStore(r.Paths.Home, []string{r.Paths.StateDir}))
	r.AddChannel("test", &g.chat, outbox.Pace{StatusAfter: time.Hour})
	g.Scheduler = register(r.Router, r.Deps, &TaskStore{
		Settings: r.Config, Home: r.Paths.Home, Now: func() time.Time { return time.UnixMilli(g.clock.Load()) },
		CheckRule:    func(text string) (string, error) { return text, nil },
		Address:      func() string { return "https://conduit.invalid" },
		CheckCommand: func(store.Reader, string, string, string) (string, error) { return "", nil },
		CheckRead: func(_ store.Reader, path, _ string) error {
			if target, _ := filepath.EvalSymlinks(path); strings.HasSuffix(target, "secret") {
				return errors.New("it is protected")
			}
			return nil
		},
	})
	conduittest.Run(t, r.Router)
	r.Outbox.SetHome(home.From) // only now, so that no child is started ahead of need
	g.look()
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

func (g *rig) look() {
	g.Helper()
	_, err := g.tick(g.Context(), true)
	g.must(err)
}

// sleepUntil moves the clock as a suspended machine finds it.
func (g *rig) sleepUntil(at string) {
	g.Helper()
	g.clock.Store(moment(g.T, at).UnixMilli())
	g.look()
}

// reach moves the clock with the machine awake at the end.
func (g *rig) reach(at time.Time) {
	g.Helper()
	for _, t := range []time.Time{at.Add(-tickEvery), at} {
		g.clock.Store(t.UnixMilli())
		g.look()
	}
}

// runNext brings a task's next time round, and waits for that run to end.
func (g *rig) runNext(id string) store.TaskRun {
	g.Helper()
	g.reach(g.task(id).NextAt)
	return g.settled(id)
}

// until polls the database, which gives no signal.
func (g *rig) until(what string, done func() (bool, error)) {
	g.Helper()
	conduittest.Until(g.T, what, func() bool {
		ok, err := done()
		g.must(err)
		return ok
	})
}

// settled waits until a task is idle and all is delivered, and returns its last run.
func (g *rig) settled(id string) store.TaskRun {
	g.Helper()
	t := g.task(id)
	g.until("the run to end", func() (bool, error) {
		busy, err := g.db.TaskIsBusy(t.Serial)
		return !busy, err
	})
	conduittest.Flush(g.T, g.db)
	run, err := lastRun(g.db.Reader, t)
	g.must(err)
	return run
}

func (g *rig) isSuspended() (bool, error) {
	report, err := g.router.Conversations.Report()
	return report.Suspension.InForce(), err
}

func (g *rig) task(id string) store.Task {
	g.Helper()
	t, err := g.db.Task(id)
	g.must(err)
	return t
}

func (g *rig) runs(id string) []store.TaskRun {
	g.Helper()
	runs, err := g.db.TaskRuns(g.task(id).Serial, 100)
	g.must(err)
	return runs
}

func (g *rig) save(t store.Task, d Draft) store.Task {
	g.Helper()
	p, err := g.Apply(g.db.Reader, t, d)
	g.must(err)
	g.must(g.db.Update(func(tx *store.Tx) error { return g.Save(tx, &p) }))
	return p.Task
}

// add makes a task whose prompt is its own mark, and which is hourly unless d says otherwise.
func (g *rig) add(name string, d Draft, madeIn ...conduit.Origin) store.Task {
	g.Helper()
	t := g.Blank()
	d.Name, d.Prompt = &name, new("work "+claudetest.Mark(name))
	if d.At == nil && d.Cron == nil && d.RRule == nil && !d.OnDemand {
		d.Cron = new("@hourly")
	}
	for _, o := range madeIn {
		chat := g.caller(o).Conversation
		t.MadeIn = store.MadeIn{Conversation: chat.ID, Shared: chat.Shared}
	}
	return g.save(t, d)
}

func (g *rig) caller(o conduit.Origin) conduit.Caller {
	g.Helper()
	chat, err := g.router.Conversations.At(o)
	g.must(err)
	g.must(os.MkdirAll(g.Folder(chat), 0o700))
	return conduit.Caller{Conversation: chat, To: o.From, Source: "test", Folder: g.Folder(chat)}
}

// call uses an agent tool. A refusal is returned as text too.
func (g *rig) call(caller conduit.Caller, tool string, args map[string]any) string {
	near, far := mcp.NewInMemoryTransports()
	server, err1 := g.router.Tools.Server(caller).Connect(g.Context(), far, nil)
	client, err2 := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(g.Context(), near, nil)
	if err := errors.Join(err1, err2); err != nil {
		return err.Error()
	}
	defer server.Close()
	defer client.Close()
	result, err := client.CallTool(g.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// say types a message, and returns the chat's last one once the outbox is empty.
func (g *rig) say(o conduit.Origin, text string) sent {
	g.Helper()
	o.Keys = []string{store.NewID()}
	g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: o, Text: text}))
	return g.last()
}

func (g *rig) last() sent {
	g.Helper()
	all := g.shown("")
	if len(all) == 0 {
		g.Fatal("nothing was sent")
	}
	return all[len(all)-1]
}

// press taps a message's button, and returns the last message or edit after that.
func (g *rig) press(o conduit.Origin, m sent, label string) sent {
	g.Helper()
	button, ok := conduittest.Button(m.Part, label)
	if !ok {
		g.Fatalf("no button %q in %+v", label, m)
	}
	o.Keys = []string{store.NewID()}
	_, err := g.router.Press(g.Context(), conduit.Tap{Origin: o, Message: m.ID, Data: button.Data})
	g.must(err)
	return g.last()
}

// shown lists the messages and edits that hold text, once the outbox is empty.
func (g *rig) shown(text string) []sent {
	g.Helper()
	conduittest.Flush(g.T, g.db)
	return slices.DeleteFunc(g.chat.Sent(), func(m sent) bool { return m.Op != outbox.Show || !strings.Contains(m.Plain, text) })
}

// see waits for a message that holds text, and returns the newest.
func (g *rig) see(text string) sent {
	g.Helper()
	var found []sent
	defer func() {
		if len(found) == 0 {
			g.Logf("the chat has %+v", g.chat.Sent())
		}
	}()
	conduittest.Until(g.T, text, func() bool { found = g.shown(text); return len(found) > 0 })
	return found[len(found)-1]
}

func (g *rig) holds(text string, pieces ...string) {
	g.Helper()
	conduittest.Holds(g.T, text, pieces...)
}

func (g *rig) lacks(text string, pieces ...string) {
	g.Helper()
	conduittest.Lacks(g.T, text, pieces...)
}

var escapedMarkup = regexp.MustCompile(`\\([[:punct:]])`)

type recorder struct{ conduittest.Chat }

// Split leaves the Markdown in Body, and the same without its escapes in Plain.
func (*recorder) Split(markdown string) []store.Part {
	if markdown == "" {
		return nil
	}
	return []store.Part{{Body: markdown, Plain: escapedMarkup.ReplaceAllString(markdown, "$1")}}
}
