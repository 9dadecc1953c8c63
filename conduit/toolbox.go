package conduit

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// Toolbox serves the agent tools over MCP, to children and to the owner's terminal sessions.
type Toolbox struct {
	deps  *Deps
	gate  Gate
	tools []agentTool
}

// admission is what is known of a call as it reaches the server.
type admission struct {
	Caller
	screened bool // it has been through the gate, on its way out of one of Conduit's children
	approved bool // the owner has also allowed it on a card
}

// Server serves the agent tools to a caller that is not one of Conduit's children.
func (b *Toolbox) Server(caller Caller) *mcp.Server {
	return b.serve(b.offered(caller.Conversation), func(agentTool, json.RawMessage) (admission, error) { return admission{Caller: caller}, nil })
}

// GivesMaterial says whether an agent tool's output is material. Whoever uses Server needs it
// to keep Caller.HasMaterial true.
func (b *Toolbox) GivesMaterial(tool string) bool {
	t, _ := b.find(claude.ToolPrefix + tool)
	return t.material != ""
}

// find takes the name that the CLI gives a tool.
func (b *Toolbox) find(name string) (agentTool, bool) {
	name, ours := strings.CutPrefix(name, claude.ToolPrefix)
	if i := slices.IndexFunc(b.tools, func(t agentTool) bool { return t.Name == name }); ours && i >= 0 {
		return b.tools[i], true
	}
	return agentTool{}, false
}

func (b *Toolbox) offered(c store.Conversation) []agentTool {
	return slices.DeleteFunc(slices.Clone(b.tools), func(t agentTool) bool {
		return !availableTo(c.Audience(), t.inShared) || t.offered != nil && !t.offered()
	})
}

// check gives nil for a tool that is not Conduit's own.
func (b *Toolbox) check(caller Caller, call store.ToolCall) (*CheckResult, error) {
	tool, ours := b.find(call.Tool)
	if !ours {
		return nil, nil
	}
	result, err := tool.check(caller, call.Input)
	return &result, err
}

func (b *Toolbox) serve(tools []agentTool, admit func(agentTool, json.RawMessage) (admission, error)) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: claude.ToolServer, Version: "1"}, nil)
	for _, t := range tools {
		server.AddTool(t.Tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var output string
			a, err := admit(t, req.Params.Arguments)
			if err == nil {
				output, err = b.run(ctx, t, a, req.Params.Arguments)
			}
			if err != nil {
				output = err.Error()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: output}}, IsError: err != nil}, nil
		})
	}
	return server
}

// run does not take the CLI's word that a call was allowed, since one of the owner's own
// hooks may have answered in Conduit's place.
func (b *Toolbox) run(ctx context.Context, t agentTool, a admission, input json.RawMessage) (string, error) {
	check, err := t.check(a.Caller, input)
	if err != nil {
		return "", err
	}
	if !a.approved {
		a.Fingerprint = check.Fingerprint
	}
	if !a.screened || check.Access == AlwaysAsks && !a.approved {
		q := store.Request{
			Audience: a.Audience(), Source: a.Source,
			Call: store.ToolCall{Tool: claude.ToolPrefix + t.Name, Input: input, Folder: a.Folder, Job: a.Job},
		}
		if a.To != (store.Address{}) {
			q.To = []store.Address{a.To}
		}
		q, err = b.decide(ctx, q, &check)
		if err != nil {
			return "", err
		}
		if q.State != store.Allowed {
			return "", errors.New(Refusal(q))
		}
		if len(q.Decision.Input) > 0 {
			input = q.Decision.Input
		}
	}
	output, err := t.run(ctx, a.Caller, input)
	if err == nil && t.material != "" {
		output = MarkMaterial(store.Material{Source: t.material, Text: output})
	}
	return output, err
}

// decide puts a call to the gate and, if the rules leave it open, to the owner. It returns the
// request as it was settled.
func (b *Toolbox) decide(ctx context.Context, q store.Request, check *CheckResult) (store.Request, error) {
	if err := b.gate.Review(&q, check); err != nil {
		return q, err
	}
	if q.State == "" {
		return b.deps.Requests.Ask(ctx, q)
	}
	return q, b.deps.DB.Update(func(tx *store.Tx) error { return b.deps.Requests.LogDecision(tx, q) })
}

// toolServer serves the conversation's next child. It is nil if there is nothing to offer.
func (c *conversation) toolServer() *mcp.Server {
	tools := c.all.tools.offered(c.row)
	if len(tools) == 0 {
		return nil
	}
	return c.all.tools.serve(tools, func(t agentTool, input json.RawMessage) (a admission, err error) {
		err = c.all.call(c.id, func(c *conversation) (err error) {
			a, err = c.admit(t, input)
			return err
		})
		return a, err
	})
}

// admit spends the approval of a call that has reached the server, if it has one.
func (c *conversation) admit(tool agentTool, input json.RawMessage) (admission, error) {
	if !c.hasLiveChild() || c.isStopped() {
		return admission{}, errors.New("the turn was stopped")
	}
	a := admission{Caller: c.caller(), screened: true}
	call := store.ToolCall{Tool: claude.ToolPrefix + tool.Name, Input: input, Folder: c.child.workingFolder()}
	for _, use := range c.child.calls {
		if use.card != "" && !use.spent && sameCall(use.Call, call) {
			use.spent = true
			a.approved, a.Fingerprint = true, use.Call.Fingerprint
			break
		}
	}
	if t := c.current(); t != nil && tool.material != "" {
		t.hasMaterial = true
	}
	return a, nil
}

func (c *conversation) caller() Caller {
	caller := Caller{
		Conversation: c.row, To: c.address(), Source: c.Name(c.row), Folder: c.child.workingFolder(), Job: c.child.job,
		// Work in the background may stem from any earlier turn, so it is taken to have material.
		HasMaterial: true, MayHoldMaterial: c.child.mayHoldMaterial,
	}
	// A child that was started in front of others keeps their limits, even once they have left.
	caller.Conversation.Shared = c.child.audience == store.Group
	t := c.current()
	if t == nil {
		return caller
	}
	caller.To = t.To
	caller.HasMaterial = t.hasMaterial || len(t.inputs) == 0
	for _, in := range t.inputs {
		if in.Job == nil && !in.Continuation && !in.Composed {
			caller.Words += in.Text + "\n"
		}
	}
	return caller
}
