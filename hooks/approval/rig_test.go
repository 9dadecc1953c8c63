package approval

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/telegram/tghtml"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

type fields = map[string]any

// rig is a policy on a router that runs only after serve. Its cards are drawn straight from their rows.
type rig struct {
	*testing.T
	*Policy
	router  *conduit.Router
	project string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := conduittest.NewCore(t, conduittest.Options{})
	g := &rig{T: t, router: r.Router, project: filepath.Join(r.Paths.Home, "shop")}
	g.must(os.Mkdir(g.project, 0o700))
	g.Policy = Wire(r.Router, r.Deps, NewRuleStore(r.Paths.Home, []string{r.Paths.StateDir}))
	g.publishLimit = conduittest.Patience
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

func (g *rig) write(name, text string) string {
	g.Helper()
	path := filepath.Join(g.project, name)
	g.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (g *rig) call(tool string, input any) store.ToolCall {
	g.Helper()
	data, err := json.Marshal(input)
	g.must(err)
	return store.ToolCall{Tool: tool, Input: data, Folder: g.project, Cwd: g.project}
}

// review makes a call's request, which must need a card.
func (g *rig) review(call store.ToolCall) store.Request {
	g.Helper()
	q := store.Request{ID: store.NewID(), Source: "shop", Call: call}
	g.must(g.Review(&q, nil))
	if q.State != "" {
		g.Fatalf("it was %s with no card", q.State)
	}
	q.State = store.Pending
	return q
}

// open stores a call's request, with no address, so that nothing is sent.
func (g *rig) open(call store.ToolCall) string {
	g.Helper()
	q := g.review(call)
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PutRequest(q) }))
	return q.ID
}

func (g *rig) request(id string) store.Request {
	g.Helper()
	q, err := g.DB.Request(id)
	g.must(err)
	return q
}

// button finds the data of the button whose label ends so.
func (g *rig) button(id, label string) string {
	g.Helper()
	for _, m := range g.draw(g.request(id)) {
		if b, ok := conduittest.Button(store.Part{Buttons: g.Outbox.RenderButtons(m.Buttons)}, label); ok {
			return b.Data
		}
	}
	g.Fatalf("there is no button %q in %+v", label, g.draw(g.request(id)))
	return ""
}

func (g *rig) press(data string) {
	g.Helper()
	origin := conduittest.From(store.Address{Channel: "test", Chat: "1"})
	_, err := g.router.Press(g.Context(), conduit.Tap{Origin: origin, Data: data})
	g.must(err)
}

// serve runs the router, with a chat.
func (g *rig) serve() *conduittest.Chat {
	chat := new(conduittest.Chat)
	g.router.AddChannel("test", chat, outbox.Pace{})
	conduittest.Run(g.T, g.router)
	return chat
}

func (g *rig) draw(q store.Request) []outbox.Message { return presenters(g.Renderer)[q.Kind].Draw(q) }

// render gives the messages that Telegram makes of text.
func (g *rig) render(text md.Doc) []tghtml.Part { return tghtml.Render(g.Renderer.Markdown(text)) }

// seen is all that Telegram shows of a request, its files included.
func (g *rig) seen(q store.Request) string {
	var texts []string
	for _, m := range g.draw(q) {
		for _, part := range g.render(m.Text) {
			texts = append(texts, part.Plain)
		}
		if m.File != nil {
			texts = append(texts, string(m.File.Data))
		}
	}
	return strings.Join(texts, "\n")
}

func (g *rig) shows(call store.ToolCall, pieces ...string) string {
	g.Helper()
	text := g.seen(g.review(call))
	conduittest.Holds(g.T, text, pieces...)
	return text
}
