package memory

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// rig is a running router with the memory, a channel that only records, and no Claude Code.
type rig struct {
	*testing.T
	*memory
	router   *conduit.Router
	here     store.Address
	audience store.Audience
	chat     conduittest.Chat
}

const secret = "madeup-boiler-0123456789"

type args = map[string]any

func addFacts(t testing.TB, db *store.DB, texts ...string) {
	conduittest.Must(t, db.Update(func(tx *store.Tx) error {
		for _, text := range texts {
			if err := tx.AddFact(&store.Fact{Text: text, SavedAt: time.Now()}); err != nil {
				return err
			}
		}
		return nil
	}))
}

func newRig(t *testing.T, sources ...conduit.PromptSource) *rig {
	t.Parallel()
	core := conduittest.NewCore(t, conduittest.Options{})
	core.Renderer.AddSecrets(secret)
	r := core.Router
	g := &rig{T: t, memory: &memory{Deps: core.Deps, output: r.Output}, router: r, here: store.Address{Channel: "test", Chat: "1"}}
	approval.Wire(r, core.Deps, approval.NewRuleStore(core.Paths.Home, nil))
	Wire(r, core.Deps)
	r.AddOutputFilter(conduit.OutputFilter{Hide: func(text string) string { return strings.ReplaceAll(text, "<unseen>", "") }})
	for _, source := range sources {
		r.AddPromptSource(source)
	}
	r.AddChannel("test", &g.chat, outbox.Pace{})
	conduittest.Run(t, r)
	return g
}

// see passes over messages until one holds text.
func (g *rig) see(text string) store.Part {
	g.Helper()
	found, _ := g.chat.Next(g.T, text)
	return found.Part
}

func (g *rig) origin() conduit.Origin {
	return conduit.Origin{Keys: []string{store.NewID()}, From: g.here, Audience: g.audience}
}

// command returns the next message, which is its answer.
func (g *rig) command(text string) store.Part {
	g.Helper()
	conduittest.Must(g.T, g.router.Receive(g.Context(), conduit.Inbound{Origin: g.origin(), Text: text}))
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
	conduittest.Must(g.T, err)
}

// start calls a tool, and returns a function that waits for its output.
func (g *rig) start(caller conduit.Caller, tool string, input args) func() string {
	caller.To = g.here
	near, far := mcp.NewInMemoryTransports()
	_, err := g.router.Tools.Server(caller).Connect(g.Context(), far, nil)
	conduittest.Must(g.T, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(g.Context(), near, nil)
	conduittest.Must(g.T, err)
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
	conduittest.Holds(g.T, text, pieces...)
}

func (g *rig) lacks(text string, pieces ...string) {
	g.Helper()
	conduittest.Lacks(g.T, text, pieces...)
}
