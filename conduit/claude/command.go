package claude

import "encoding/json"

// Command is something that a child is told, with no answer to wait for. It is AnswerServer,
// or one of the types in this file.
type Command interface{ sendTo(*Child) }

// Send gives the child a command.
func (c *Child) Send(command Command) { command.sendTo(c) }

// Block is one piece of an input.
type Block struct {
	Type   string  `json:"type"`
	Text   string  `json:"text,omitempty"`
	Source *Source `json:"source,omitempty"`
}

// Source is the content of a picture.
type Source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// ImageBlock wraps a JPEG, PNG, GIF or WebP picture.
func ImageBlock(mediaType string, data []byte) Block {
	return Block{Type: "image", Source: &Source{"base64", mediaType, data}}
}

// TextBlock wraps text.
func TextBlock(text string) Block { return Block{Type: "text", Text: text} }

// Input is one user message. Every attempt needs a fresh UUID: the CLI ignores one it has answered.
type Input struct {
	UUID   string
	Blocks []Block
	// Command lets the CLI act on a leading /command. It also makes every @path in the
	// text send that file unasked, so it is only for what the owner typed.
	Command bool
	// Join puts the input into the running turn; otherwise it waits for a turn of its own.
	Join bool
}

func (in Input) sendTo(c *Child) {
	line := object{
		"type": "user", "uuid": in.UUID, "client_composed": !in.Command,
		"message": object{"role": "user", "content": in.Blocks},
	}
	if !in.Join {
		line["priority"] = "later"
	}
	c.post(line)
}

// Interrupt ends the running turn and cancels the inputs that wait.
type Interrupt struct{}

func (Interrupt) sendTo(c *Child) {
	c.request(object{"subtype": "interrupt", "cancel_queued": true}, nil)
}

// Ping makes a live child write something, which moves LastHeard.
type Ping struct{}

func (Ping) sendTo(c *Child) { c.request(object{"subtype": "mcp_status"}, nil) }

// Screening is what becomes of a call that is starting.
type Screening string

// Pass leaves a call to the CLI's own permission rules; ForceAsk makes it ask; Forbid refuses it.
const (
	Pass     Screening = ""
	ForceAsk Screening = "ask"
	Forbid   Screening = "deny"
)

// Screen answers a ToolStarting event.
type Screen struct {
	RequestID string
	Screening Screening
	Reason    string
}

func (s Screen) sendTo(c *Child) {
	body := object{}
	if s.Screening != Pass {
		body["hookSpecificOutput"] = object{"hookEventName": "PreToolUse", "permissionDecision": s.Screening, "permissionDecisionReason": s.Reason}
	}
	c.respond(s.RequestID, body)
}

// ScreenInline answers an InlineStarting event. Claude gets a Refusal in place of the command's output.
type ScreenInline struct{ RequestID, Refusal string }

func (s ScreenInline) sendTo(c *Child) {
	body := object{}
	if s.Refusal != "" {
		body["hookSpecificOutput"] = object{"hookEventName": inlineHook, "permissionDecision": Forbid, "permissionDecisionReason": s.Refusal}
	}
	c.respond(s.RequestID, body)
}

// AddToResult answers a CommandFinishing event. Claude gets the Note, if any, with the result.
type AddToResult struct {
	CommandFinishing
	Note string
}

func (a AddToResult) sendTo(c *Child) {
	body := object{}
	if a.Note != "" {
		body["hookSpecificOutput"] = object{"hookEventName": a.hook, "additionalContext": a.Note}
	}
	c.respond(a.RequestID, body)
}

// Allow answers a PermissionAsked event.
type Allow struct {
	RequestID string
	Input     json.RawMessage // replaces the call's, if set
	Mode      string          // becomes the session's, if set
}

func (a Allow) sendTo(c *Child) {
	body := object{"behavior": "allow"}
	if len(a.Input) > 0 {
		body["updatedInput"] = a.Input
	}
	if a.Mode != "" {
		body["updatedPermissions"] = []object{{"type": "setMode", "mode": a.Mode, "destination": "session"}}
	}
	c.respond(a.RequestID, body)
}

// Deny answers a PermissionAsked event with words for the model.
type Deny struct{ RequestID, Message string }

func (d Deny) sendTo(c *Child) {
	c.respond(d.RequestID, object{"behavior": "deny", "message": d.Message})
}
