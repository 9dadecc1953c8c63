package conduit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// Access is what an agent tool's call needs before it runs. Deny rules stop any call.
type Access int

const (
	// Asks is like any other tool: a rule or the mode can allow it.
	Asks Access = iota
	// Free runs unasked.
	Free
	// AlwaysAsks needs the owner's tap, whatever the rules, mode or time-out.
	AlwaysAsks
)

// Caller is who calls an agent tool.
type Caller struct {
	Conversation store.Conversation // zero for one of the owner's terminal sessions
	To           store.Address      // where its answers go
	Source       string             // its name, for cards
	Folder       string
	Task         string // the task that is running, if any
	// HasMaterial says that the turn holds text that the owner did not write, which may be steering Claude.
	HasMaterial bool
	// MayHoldMaterial is the wider doubt: the session holds an earlier turn's material, the output
	// of a tool that is not Conduit's, or a history that was resumed and so is not known.
	MayHoldMaterial bool
	Words           string // what the owner wrote in this turn
	Seal            string // for Run: see Vetting.Seal
}

// Detail is one labelled item of a card. All of it is shown, as text.
type Detail struct {
	Label    string `json:"label,omitempty"`
	Language string `json:"language,omitempty"` // set for a block: "text", "diff", "bash"
	Text     string `json:"text"`
	Prose    bool   `json:"prose,omitempty"` // Claude's own description
}

// Variant is a further button that allows a call, with another input.
type Variant struct {
	Label string          `json:"label"`
	Input json.RawMessage `json:"input"`
}

// Vetting is what a tool says of a call before it runs.
type Vetting struct {
	Access   Access
	Title    string   // for the card; the tool's name if empty
	Details  []Detail // for the card, covering the whole input; its arguments if empty
	Variants []Variant
	// Seal identifies what the input only names, such as a file's content. Run finds in
	// Caller.Seal the one that was allowed, however long ago, and must refuse anything else.
	Seal string
}

// Tool is one of Conduit's agent tools. Its schema comes from In, whose fields take
// `json` and `jsonschema` (description) tags; those with omitempty are optional.
type Tool[In any] struct {
	Name, Description string
	// InShared offers it in conversations that others can read.
	InShared bool
	// Offered, if set, says whether its feature is set up. It must be quick. An idle child
	// is replaced when the answer changes.
	Offered func() bool
	// Material, if set, names the source of its output, which is then marked as material.
	Material string
	// Access applies if there is no Vet.
	Access Access
	// Vet is called, perhaps several times, before Run. It runs in a conversation's loop,
	// so it may read the database and files but must not wait. Its error refuses the call.
	Vet func(Caller, In) (Vetting, error)
	Run func(context.Context, Caller, In) (string, error)
}

type agentTool struct {
	*mcp.Tool
	inShared bool
	offered  func() bool
	material string
	vet      func(Caller, json.RawMessage) (Vetting, error)
	run      func(context.Context, Caller, json.RawMessage) (string, error)
}

// AddTool offers Claude a tool, at wiring time. It panics if In can have no schema.
func AddTool[In any](r *Router, t Tool[In]) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(fmt.Sprintf("make the schema of %s: %v", t.Name, err))
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(fmt.Sprintf("resolve the schema of %s: %v", t.Name, err))
	}
	decode := func(input json.RawMessage) (in In, err error) {
		fields := map[string]any{}
		if len(input) > 0 {
			err = errors.Join(json.Unmarshal(input, &fields), json.Unmarshal(input, &in))
		}
		return in, errors.Join(resolved.Validate(fields), err)
	}
	r.tools = append(r.tools, agentTool{
		Tool:     &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: schema, Meta: mcp.Meta{"anthropic/alwaysLoad": true}},
		inShared: t.InShared, offered: t.Offered, material: t.Material,
		vet: func(caller Caller, input json.RawMessage) (Vetting, error) {
			in, err := decode(input)
			switch {
			case err != nil:
				return Vetting{}, fmt.Errorf("the arguments are wrong: %w", err)
			case caller.Conversation.Shared && !t.InShared:
				return Vetting{}, errors.New("others can read this chat, so this tool is not available in it")
			case t.Vet == nil:
				return Vetting{Access: t.Access}, nil
			}
			var vetting Vetting
			err = r.contain(func() (err error) {
				vetting, err = t.Vet(caller, in)
				return err
			})
			return vetting, err
		},
		run: func(ctx context.Context, caller Caller, input json.RawMessage) (output string, err error) {
			in, _ := decode(input) // vet has passed it
			err = r.contain(func() (err error) {
				output, err = t.Run(ctx, caller, in)
				return err
			})
			return output, err
		},
	})
}

// tool finds an agent tool by the name that the CLI gives it.
func (r *Router) tool(name string) (agentTool, bool) {
	name, ours := strings.CutPrefix(name, claude.ToolPrefix)
	if i := slices.IndexFunc(r.tools, func(t agentTool) bool { return t.Name == name }); ours && i >= 0 {
		return r.tools[i], true
	}
	return agentTool{}, false
}

// GivesMaterial says whether an agent tool's output is material. Whoever serves ToolServer
// uses it to keep Caller.HasMaterial true.
func (r *Router) GivesMaterial(tool string) bool {
	t, _ := r.tool(claude.ToolPrefix + tool)
	return t.material != ""
}

func (r *Router) offeredTools(shared bool) []agentTool {
	return slices.DeleteFunc(slices.Clone(r.tools), func(t agentTool) bool { return shared && !t.inShared || t.offered != nil && !t.offered() })
}

// admission is what is known of a call as it reaches the server.
type admission struct {
	Caller
	screened bool // it has been through the gate, on its way out of one of our children
	approved bool // and the owner has allowed it on a card
}

// ToolServer serves the agent tools to a caller that is not one of Conduit's children.
func (r *Router) ToolServer(caller Caller) *mcp.Server {
	return r.toolServer(false, func(agentTool, json.RawMessage) (admission, error) { return admission{Caller: caller}, nil })
}

func (r *Router) toolServer(shared bool, admit func(agentTool, json.RawMessage) (admission, error)) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: claude.ToolServer, Version: "1"}, nil)
	for _, t := range r.offeredTools(shared) {
		server.AddTool(t.Tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var output string
			a, err := admit(t, req.Params.Arguments)
			if err == nil {
				output, err = r.runTool(ctx, t, a, req.Params.Arguments)
			}
			if err != nil {
				output = err.Error()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: output}}, IsError: err != nil}, nil
		})
	}
	return server
}

// runTool does not take the CLI's word that a call was allowed: one of the owner's own
// hooks may have answered in our place.
func (r *Router) runTool(ctx context.Context, t agentTool, a admission, input json.RawMessage) (string, error) {
	vetting, err := t.vet(a.Caller, input)
	if err != nil {
		return "", err
	}
	if !a.approved {
		a.Seal = vetting.Seal
	}
	if !a.screened || vetting.Access == AlwaysAsks && !a.approved {
		q := store.Request{Audience: a.Conversation.Audience(), Source: a.Source, Call: store.ToolCall{Tool: claude.ToolPrefix + t.Name, Input: input, Folder: a.Folder, Task: a.Task}}
		if a.To != (store.Address{}) {
			q.To = []store.Address{a.To}
		}
		if q, err = r.Decide(ctx, q, &vetting); err != nil {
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

// Decide puts a call from outside to the gate and, if the rules leave it open, to the
// owner. It returns the request as it was settled.
func (r *Router) Decide(ctx context.Context, q store.Request, vetting *Vetting) (store.Request, error) {
	if err := r.gate.Review(&q, vetting); err != nil {
		return q, err
	}
	if q.State == "" {
		return r.Requests.Ask(ctx, q)
	}
	return q, r.Update(func(tx *store.Tx) error { return LogDecision(tx, q) })
}

// childTools serves one child, or is nil if there is nothing to offer it.
func (c *conversation) childTools() *mcp.Server {
	r, id, shared := c.r, c.id, c.row.Shared
	if len(r.offeredTools(shared)) == 0 {
		return nil
	}
	return r.toolServer(shared, func(t agentTool, input json.RawMessage) (a admission, err error) {
		err = r.call(id, func(c *conversation) error {
			if c.child == nil || c.child.stopping || c.isStopped() {
				return errors.New("the turn was stopped")
			}
			a = admission{Caller: c.caller(), screened: true}
			call := store.ToolCall{Tool: claude.ToolPrefix + t.Name, Input: input, Folder: c.child.folder}
			for _, use := range c.child.calls {
				if use.card != "" && !use.spent && !a.approved && sameCall(use.Call, call) {
					use.spent, a.approved, a.Seal = true, true, use.Call.Seal
				}
			}
			if t.material != "" && c.turn != nil {
				c.turn.hasMaterial = true
			}
			return nil
		})
		return a, err
	})
}

func (c *conversation) caller() Caller {
	// Work in the background may stem from any earlier turn, so it is taken to have material.
	caller := Caller{Conversation: c.row, To: c.callsGoTo(), Source: c.r.Name(c.row), Folder: c.child.folder, Task: c.child.task, HasMaterial: true}
	if t := c.turn; t != nil {
		caller.HasMaterial = t.hasMaterial || len(t.inputs) == 0
		for _, in := range t.inputs {
			if in.Errand == nil && !in.Continuation {
				caller.Words += in.Text + "\n"
			}
		}
	}
	caller.MayHoldMaterial = c.child.mayHoldMaterial
	return caller
}
