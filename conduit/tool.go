package conduit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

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
	Job          string // the name of the unattended job that is running, if any
	// HasMaterial says that the turn holds text that the owner did not write, which may be steering Claude.
	HasMaterial bool
	// MayHoldMaterial is the wider doubt: the session holds an earlier turn's material, the output
	// of a tool that is not Conduit's, or a history that was resumed and so is not known.
	MayHoldMaterial bool
	Words           string // what the owner wrote in this turn
	Fingerprint     string // for Run: see CheckResult.Fingerprint
}

// Audience says who may read what a tool sends to the caller's chat.
func (c Caller) Audience() store.Audience { return c.Conversation.Audience() }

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

// CheckResult is what a tool says of a call before it runs.
type CheckResult struct {
	Access   Access
	Title    string   // for the card; the tool's name if empty
	Details  []Detail // for the card, covering the whole input; its arguments if empty
	Variants []Variant
	// Fingerprint identifies what the input only names, such as a file's content. Run finds in
	// Caller.Fingerprint the one that was allowed, however long ago, and must refuse anything else.
	Fingerprint string
}

// Tool is one of Conduit's agent tools. Its schema comes from In, whose fields take
// `json` and `jsonschema` (description) tags; those with omitempty are optional.
type Tool[In any] struct {
	Name, Description string
	// AlwaysLoaded puts its description and schema in every request to the model, where the owner
	// pays for them. It is for a few everyday tools. Claude sees only the names of the others,
	// and loads them with Claude Code's tool search, so each description must stand alone.
	AlwaysLoaded bool
	// InShared offers it in conversations that others can read.
	InShared bool
	// Offered, if set, says whether its feature is set up. It must be quick. An idle child
	// is replaced when the answer changes.
	Offered func() bool
	// Material, if set, names the source of its output, which is then marked as material.
	Material string
	// Access applies if there is no Check.
	Access Access
	// Check is called, perhaps several times, before Run. It runs in a conversation's loop,
	// so it may read the database and files but must not wait. Its error refuses the call.
	Check func(Caller, In) (CheckResult, error)
	Run   func(context.Context, Caller, In) (string, error)
}

// agentTool is a Tool that takes its input as JSON.
type agentTool struct {
	*mcp.Tool
	inShared bool
	offered  func() bool
	material string
	check    func(Caller, json.RawMessage) (CheckResult, error)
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
	// The server would otherwise encode it again for every child.
	encoded, err := json.Marshal(schema)
	if err != nil {
		panic(fmt.Sprintf("encode the schema of %s: %v", t.Name, err))
	}
	decode := func(input json.RawMessage) (in In, err error) {
		fields := map[string]any{}
		if len(input) > 0 {
			err = errors.Join(json.Unmarshal(input, &fields), json.Unmarshal(input, &in))
		}
		// The schema's complaint comes first, as the decoder's names Go's types.
		return in, cmp.Or(resolved.Validate(fields), err)
	}
	r.Tools.tools = append(r.Tools.tools, agentTool{
		Tool:     &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: json.RawMessage(encoded), Meta: mcp.Meta{"anthropic/alwaysLoad": t.AlwaysLoaded}},
		inShared: t.InShared, offered: t.Offered, material: t.Material,
		check: func(caller Caller, input json.RawMessage) (result CheckResult, err error) {
			in, err := decode(input)
			switch {
			case err != nil:
				return CheckResult{}, fmt.Errorf("the arguments are wrong: %w", err)
			case !availableTo(caller.Conversation.Audience(), t.InShared):
				return CheckResult{}, errors.New("others can read this chat, so this tool is not available in it")
			case t.Check == nil:
				return CheckResult{Access: t.Access}, nil
			}
			err = catchPanic(r.deps.Log, func() (err error) {
				result, err = t.Check(caller, in)
				return err
			})
			return result, err
		},
		run: func(ctx context.Context, caller Caller, input json.RawMessage) (output string, err error) {
			in, _ := decode(input) // check has passed it
			err = catchPanic(r.deps.Log, func() (err error) {
				output, err = t.Run(ctx, caller, in)
				return err
			})
			return output, err
		},
	})
}
