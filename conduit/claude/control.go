package claude

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
)

// ErrExited means that the child ended before it answered.
var ErrExited = errors.New("the Claude Code process ended")

// ErrUnanswered means that the child was given a request, and has not said what it made of it. It may still act on it.
var ErrUnanswered = errors.New("the Claude Code process did not answer in time")

var errSlowStart = errors.New("the Claude Code process did not start in time: try again, or run `conduit doctor`")

type object = map[string]any

// The events, besides PreToolUse, that a child calls back for.
const (
	inlineHook  = "PreSkillShellCommand"
	successHook = "PostToolUse"
	failureHook = "PostToolUseFailure"
)

func (c *Child) initialize(o Options) {
	// The callback sees every tool call, and every command in a skill's text. Unanswered, it blocks
	// them, so a child that outlives the daemon can run nothing.
	gate := object{"hookCallbackIds": []string{"gate"}, "timeout": 60, "onFailure": "block"}
	after := func(tools string) object {
		return object{"matcher": tools, "hookCallbackIds": []string{"gate"}, "timeout": 60}
	}
	afterMove := after(enterWorktree + "|" + exitWorktree)
	hooks := object{"PreToolUse": []object{gate}, inlineHook: []object{gate}, successHook: []object{afterMove}}
	if o.Extras.Sandbox != nil {
		hooks[successHook], hooks[failureHook] = []object{afterMove, after("Bash")}, []object{after("Bash")}
	}
	servers := []string{}
	if o.Tools != nil {
		servers = append(servers, ToolServer)
	}
	c.request(object{
		"subtype":            "initialize",
		"sdkMcpServers":      servers,
		"appendSystemPrompt": o.SystemPrompt + o.agentsInstructions(),
		"hooks":              hooks,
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

// call sends a control request, and decodes its answer into result. The child's events must be read meanwhile.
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
		return ErrUnanswered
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
