package terminal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// LargestEvent bounds what is read as one event. It leaves room for a LargestFile in base64.
const LargestEvent = 32 << 20

// LargestFile bounds the file that a notice may carry.
const LargestFile = 20 << 20

// Claude Code's events.
const (
	sessionStart       = "SessionStart"
	sessionEnd         = "SessionEnd"
	userPromptSubmit   = "UserPromptSubmit"
	preToolUse         = "PreToolUse"
	permissionRequest  = "PermissionRequest"
	postToolUse        = "PostToolUse"
	postToolUseFailure = "PostToolUseFailure"
	stop               = "Stop"
	subagentStop       = "SubagentStop"
	preCompact         = "PreCompact"
	notification       = "Notification"
)

// Conduit's own events. A script's has no name.
const (
	// AgentRequest is a prompt that another agent shows in its terminal. It follows the modes, and is answered with a Result.
	AgentRequest = "AgentRequest"
	// ModeRequest is `conduit afk` on another machine. Its Prompt is a mode, or empty to ask.
	ModeRequest = "ModeRequest"
)

// QuestionTool is the tool whose input is questions for the owner.
const QuestionTool = "AskUserQuestion"

const planTool = "ExitPlanMode"

// Event is the body of POST /hook: one of Claude Code's hook events, or a script's request.
type Event struct {
	Name           string          `json:"hook_event_name,omitempty"`
	Session        string          `json:"session_id,omitempty"`
	Cwd            string          `json:"cwd,omitempty"`
	Transcript     string          `json:"transcript_path,omitempty"` // only the client opens it
	PermissionMode string          `json:"permission_mode,omitempty"`
	Agent          string          `json:"agent_id,omitempty"`
	AgentType      string          `json:"agent_type,omitempty"`
	Tool           string          `json:"tool_name,omitempty"`
	Input          json.RawMessage `json:"tool_input,omitempty"`
	Response       json.RawMessage `json:"tool_response,omitempty"`
	Failure        string          `json:"error,omitempty"`
	LastWords      string          `json:"last_assistant_message,omitempty"`
	Continued      bool            `json:"stop_hook_active,omitempty"`
	Prompt         string          `json:"prompt,omitempty"`
	Source         string          `json:"source,omitempty"`
	Reason         string          `json:"reason,omitempty"`
	Trigger        string          `json:"trigger,omitempty"`
	Message        string          `json:"message,omitempty"`
	Notification   string          `json:"notification_type,omitempty"`

	// What the client adds.
	Host     string       `json:"host,omitempty"`
	Home     string       `json:"home,omitempty"`
	Folder   string       `json:"folder,omitempty"` // the project; Cwd if empty
	Title    string       `json:"title,omitempty"`  // names the caller in place of its session's id
	Headless bool         `json:"headless,omitempty"`
	Recent   []store.Said `json:"recent,omitempty"`

	// What a script asks or tells.
	Question string      `json:"question,omitempty"`
	Options  []string    `json:"options,omitempty"`
	FreeText bool        `json:"free_text,omitempty"`
	Timeout  float64     `json:"timeout_seconds,omitempty"`
	Text     string      `json:"text,omitempty"`
	File     *store.File `json:"file,omitempty"`
	Piped    string      `json:"piped,omitempty"` // a program's output, shown under Question or Text
	Silent   bool        `json:"silent,omitempty"`
}

// Decode reads one JSON value of at most LargestEvent bytes.
func Decode(from io.Reader, v any) error {
	data, err := io.ReadAll(io.LimitReader(from, LargestEvent+1))
	switch {
	case err != nil:
		return fmt.Errorf("read the request: %w", err)
	case len(data) > LargestEvent:
		return fmt.Errorf("the request is larger than %d MiB", LargestEvent>>20)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("read the request as a JSON object: %w", err)
	}
	return nil
}

// normalize checks what every event has, and settles where it is from. That is decided by how it
// arrived, so that no caller on TCP can pass for one on this machine.
func (e *Event) normalize(renderer *md.Renderer, remote bool) error {
	e.Host = renderer.Plain(md.Line(e.Host, 30))
	if !remote {
		e.Host, e.Home = "", ""
	} else if e.Host == "" {
		e.Host = "another machine"
	}
	e.Folder = cmp.Or(e.Folder, e.Cwd)
	for _, dir := range []*string{&e.Folder, &e.Cwd, &e.Home} {
		if *dir == "" {
			continue
		}
		*dir = filepath.Clean(*dir)
		if !filepath.IsAbs(*dir) || len(*dir) > 4096 {
			return errors.New("cwd, folder and home must be full paths")
		}
	}
	if len(e.Session)+len(e.Agent)+len(e.Tool) > 1000 {
		return errors.New("session_id, agent_id and tool_name are longer than 1,000 bytes")
	}
	if len(e.Input) == 0 {
		e.Input = json.RawMessage("{}")
	}
	return nil
}

// Output is the answer to one of Claude Code's events, as its hooks print it. The zero value decides nothing.
type Output struct {
	Decision string    `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Specific *specific `json:"hookSpecificOutput,omitempty"`
}

type specific struct {
	Event            string    `json:"hookEventName"`
	Permission       string    `json:"permissionDecision,omitempty"`
	PermissionReason string    `json:"permissionDecisionReason,omitempty"`
	Decision         *decision `json:"decision,omitempty"`
	Context          string    `json:"additionalContext,omitempty"`
}

type decision struct {
	Behavior string          `json:"behavior"`
	Message  string          `json:"message,omitempty"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Updates  []modeUpdate    `json:"updatedPermissions,omitempty"`
}

type modeUpdate struct {
	Type        string `json:"type"`
	Mode        string `json:"mode"`
	Destination string `json:"destination"`
}

func block(reason string) Output { return Output{Decision: "block", Reason: reason} }

// The outcomes of a Result.
const (
	Allowed    = "allowed"
	Answered   = "answered"
	Denied     = "denied"
	TimedOut   = "timed_out"
	Unanswered = "unanswered"
	Sent       = "sent"
)

// Result is the answer to a script, or to another agent.
type Result struct {
	Outcome string     `json:"outcome"`
	Answer  string     `json:"answer,omitempty"`  // what the owner chose or typed
	Answers [][]string `json:"answers,omitempty"` // the same, for each question
	Reason  string     `json:"reason,omitempty"`  // why not, in words for a model or a person
}

// failure is the answer when there is none.
type failure struct {
	Error string `json:"error,omitempty"`
	Retry bool   `json:"retry,omitempty"` // the daemon is stopping, and its successor may be asked
}
