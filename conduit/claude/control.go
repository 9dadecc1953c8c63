package claude

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrExited means that the child ended before it answered.
var ErrExited = errors.New("the Claude Code process ended")

type object = map[string]any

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

// Send gives the child an input.
func (c *Child) Send(in Input) {
	line := object{
		"type": "user", "uuid": in.UUID, "client_composed": !in.Command,
		"message": object{"role": "user", "content": in.Blocks},
	}
	if !in.Join {
		line["priority"] = "later"
	}
	c.post(line)
}

// Model is a model that the CLI offers.
type Model struct {
	Value        string `json:"value"`
	Resolved     string `json:"resolvedModel"`
	Name         string `json:"displayName"`
	Description  string `json:"description"`
	SupportsAuto bool   `json:"supportsAutoMode"`
}

// Info is what a child says of itself on starting.
type Info struct {
	Models []Model `json:"models"`
}

func (c *Child) initialize(o Options) {
	// The callback sees every tool call. Unanswered, it blocks the call, so a child
	// that outlives the daemon can run nothing.
	gate := object{"hookCallbackIds": []string{"gate"}, "timeout": 60, "onFailure": "block"}
	servers := []string{}
	if o.Tools != nil {
		servers = append(servers, ToolServer)
	}
	c.request(object{
		"subtype":            "initialize",
		"sdkMcpServers":      servers,
		"appendSystemPrompt": o.SystemPrompt,
		"hooks":              object{"PreToolUse": []object{gate}},
	}, func(body json.RawMessage, err error) {
		var applied struct {
			Hooks *bool `json:"hooks_applied"`
		}
		if err == nil {
			err = errors.Join(json.Unmarshal(body, &c.info), json.Unmarshal(body, &applied))
		}
		if applied.Hooks != nil && !*applied.Hooks {
			err = errors.New("it would not let Conduit see its tool calls")
		}
		c.infoErr = err
		if err != nil {
			c.Stop() // a child with no gate must not run
		}
		close(c.ready)
	})
}

// Info waits for the child to have started.
func (c *Child) Info(ctx context.Context) (Info, error) {
	select {
	case <-c.ready:
		return c.info, c.infoErr
	case <-c.exited:
		return Info{}, ErrExited
	case <-ctx.Done():
		return Info{}, fmt.Errorf("wait for Claude Code to start: %w", ctx.Err())
	}
}

// Interrupt ends the running turn and cancels the inputs that wait.
func (c *Child) Interrupt() {
	c.request(object{"subtype": "interrupt", "cancel_queued": true}, nil)
}

// StopJob ends one piece of background work.
func (c *Child) StopJob(id string) {
	c.request(object{"subtype": "stop_task", "task_id": id}, nil)
}

// Ping makes a live child write something, which moves LastHeard.
func (c *Child) Ping() { c.request(object{"subtype": "mcp_status"}, nil) }

// SetModel switches the model, which the CLI first checks.
func (c *Child) SetModel(ctx context.Context, model string) error {
	return c.call(ctx, object{"subtype": "set_model", "model": model}, nil)
}

// SetMode switches the permission mode.
func (c *Child) SetMode(ctx context.Context, mode string) error {
	return c.call(ctx, object{"subtype": "set_permission_mode", "mode": mode}, nil)
}

// ContextUse is how full the context window is.
type ContextUse struct {
	Used       int `json:"totalTokens"`
	Max        int `json:"maxTokens"`
	Categories []struct {
		Name   string `json:"name"`
		Tokens int    `json:"tokens"`
		Kind   string `json:"kind"`
	} `json:"categories"`
}

// ContextUse asks for the summary; the full report costs about 25 API calls.
func (c *Child) ContextUse(ctx context.Context) (ContextUse, error) {
	var use ContextUse
	err := c.call(ctx, object{"subtype": "get_context_usage", "detail": "summary"}, &use)
	return use, err
}

// call needs the child's events to be read meanwhile.
func (c *Child) call(ctx context.Context, body object, result any) error {
	done := make(chan error, 1)
	var answer json.RawMessage
	c.request(body, func(raw json.RawMessage, err error) {
		answer = raw
		done <- err
	})
	select {
	case err := <-done:
		if err != nil || result == nil {
			return err
		}
		return json.Unmarshal(answer, result)
	case <-c.exited:
		return ErrExited
	case <-ctx.Done():
		return fmt.Errorf("wait for Claude Code to answer: %w", ctx.Err())
	}
}

func (c *Child) request(body object, answered func(json.RawMessage, error)) {
	id := rand.Text()
	if answered != nil {
		c.mu.Lock()
		c.waiting[id] = answered
		c.mu.Unlock()
	}
	c.post(object{"type": "control_request", "request_id": id, "request": body})
}

func (c *Child) answered(r wireResponse) {
	c.mu.Lock()
	callback := c.waiting[r.RequestID]
	delete(c.waiting, r.RequestID)
	c.mu.Unlock()
	switch {
	case callback == nil:
	case r.Subtype == "error":
		callback(nil, errors.New(r.Error))
	default:
		callback(r.Response, nil)
	}
}

func (c *Child) respond(id string, body object) {
	c.post(object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": body}})
}

func (c *Child) refuse(id, why string) {
	c.post(object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": why}})
}

// Screening answers ToolStarting.
type Screening string

// Pass leaves a call to the CLI's own permission rules; ForceAsk makes it ask; Forbid refuses it.
const (
	Pass     Screening = ""
	ForceAsk Screening = "ask"
	Forbid   Screening = "deny"
)

// Screen answers a ToolStarting event.
func (c *Child) Screen(id string, s Screening, reason string) {
	body := object{}
	if s != Pass {
		body["hookSpecificOutput"] = object{"hookEventName": "PreToolUse", "permissionDecision": s, "permissionDecisionReason": reason}
	}
	c.respond(id, body)
}

// Allow answers a PermissionAsked event. A non-empty input replaces the call's, and a
// non-empty mode becomes the session's.
func (c *Child) Allow(id string, input json.RawMessage, mode string) {
	body := object{"behavior": "allow"}
	if len(input) > 0 {
		body["updatedInput"] = input
	}
	if mode != "" {
		body["updatedPermissions"] = []object{{"type": "setMode", "mode": mode, "destination": "session"}}
	}
	c.respond(id, body)
}

// Deny answers a PermissionAsked event with words for the model.
func (c *Child) Deny(id, message string) {
	c.respond(id, object{"behavior": "deny", "message": message})
}
