package terminal

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/features/commands"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

const (
	firstSession  = "0a1b2c3d-0000-4000-8000-000000000001"
	secondSession = "9f8e7d6c-0000-4000-8000-000000000002"
)

// rig is a router and the service in this process, with a chat that keeps what it shows.
type rig struct {
	*testing.T
	*Service
	router        *conduit.Router
	local, remote Client
	project       string
	home          store.Address
	model         *claudetest.API
	chat          conduittest.Chat
}

type fields = map[string]any

// newRig starts in remote mode.
func newRig(t *testing.T, toml string) *rig {
	t.Parallel()
	g := &rig{T: t, home: store.Address{Channel: "test", Chat: "1"}, model: claudetest.New(t)}
	listing := commands.Options{OtherSessions: func() ([]conduit.BoardRow, error) { return g.BoardRows() }}
	r := conduittest.NewCore(t, conduittest.Options{Settings: toml, Model: g.model, Commands: listing})
	g.router = r.Router
	g.project = filepath.Join(r.Paths.Home, "shop")
	g.must(os.Mkdir(g.project, 0o700))
	policy := approval.Wire(r.Router, r.Deps, approval.NewRuleStore(r.Paths.Home, []string{r.Paths.StateDir}))
	g.Service = Wire(r.Router, r.Deps, policy, func(_ context.Context, folder string, _ store.Address) ([]outbox.Message, error) {
		return []outbox.Message{{Text: md.Format("Changes in %s", filepath.Base(folder))}}, nil
	})
	r.AddChannel("test", &g.chat, outbox.Pace{StatusAfter: time.Hour})
	conduittest.Run(t, r.Router)
	r.Outbox.SetHome(g.home) // only now, so that no child is started ahead of need

	serve := func(handler http.HandlerFunc) Client {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return Client{HTTP: server.Client(), URL: server.URL, Host: "laptop", Home: "/home/me"}
	}
	g.local, g.remote = serve(g.ServeLocal), serve(g.ServeRemote)
	g.must(r.DB.Update(func(tx *store.Tx) (err error) {
		g.remote.Token, err = Token(tx, r.Config.AFK, false)
		return err
	}))
	g.must(g.apply(Switch{Mode: Remote}))
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

func (g *rig) rule(effect store.Effect, text string) {
	g.Helper()
	g.must(g.DB.Update(func(tx *store.Tx) error { return approval.AddRule(tx, &store.Rule{Effect: effect, Text: text}) }))
}

func (g *rig) contains(text string, pieces ...string) {
	g.Helper()
	conduittest.Holds(g.T, text, pieces...)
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
	case <-time.After(conduittest.Patience):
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

func (g *rig) say(text string) { g.reply("", text) }

func (g *rig) reply(to, text string) {
	g.Helper()
	g.must(g.router.Receive(g.Context(), conduit.Inbound{Origin: conduittest.From(g.home), Message: store.NewID(), ReplyTo: to, Text: text}))
}

// find waits for the newest message that holds text and, if label is set, has that button.
func (g *rig) find(label, text string) (id string, part store.Part) {
	g.Helper()
	m := conduittest.Find(g.T, g.screen, label, text)
	return m.ID, m.Part
}

func (g *rig) see(text string) string {
	g.Helper()
	id, _ := g.find("", text)
	return id
}

func (g *rig) press(label, text string) store.Part {
	g.Helper()
	id, part := g.find(label, text)
	button, _ := conduittest.Button(part, label)
	_, err := g.router.Press(g.Context(), conduit.Tap{Origin: conduittest.From(g.home), Message: id, Data: button.Data})
	g.must(err)
	return part
}

// shown is the whole chat, once all that is queued has arrived.
func (g *rig) shown() string {
	g.Helper()
	mark := store.NewID()
	g.must(g.DB.Update(func(tx *store.Tx) error { return g.Outbox.Tell(tx, outbox.Message{Text: md.Text(mark)}) }))
	g.see(mark)
	var texts []string
	for _, part := range g.screen() {
		texts = append(texts, part.Body)
	}
	return strings.TrimSuffix(strings.Join(texts, "\n"), mark)
}

// screen is the messages as they stand after their edits.
func (g *rig) screen() (messages []conduittest.Sent) {
	for _, d := range g.chat.Sent() {
		i := slices.IndexFunc(messages, func(m conduittest.Sent) bool { return m.ID == d.ID })
		switch {
		case d.Op == outbox.Remove && i >= 0:
			messages = slices.Delete(messages, i, i+1)
		case d.Op != outbox.Show:
		case i < 0:
			messages = append(messages, d)
		case d.Body == "":
			messages[i].Buttons = d.Buttons
		default:
			messages[i] = d
		}
	}
	return messages
}
