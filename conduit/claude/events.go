package claude

import (
	"encoding/json"
	"time"
)

// Event is something that a child has done: ServerAsked, Failure, PlanUsage, WorktreeChanged, or one
// of the types in this file.
type Event any

// TurnBegan opens every turn, also one that background work started.
type TurnBegan struct{ Session, Model, Cwd string }

// InputTaken says that the model is being given an input.
type InputTaken struct{ UUID string }

// InputCancelled says that an interrupt dropped an input. If its turn had not begun, no Result follows.
type InputCancelled struct{ UUID string }

// TextBegan starts a block of streamed text.
type TextBegan struct{}

// TextDelta is provisional: only Text and Result are sure to hold what was written.
type TextDelta struct{ Text string }

// Text is a finished block of the main agent's words.
type Text struct{ Text string }

// Call is a tool call.
type Call struct {
	ID    string
	Tool  string
	Input json.RawMessage
}

// ToolCalled says that the model, or a subagent, wants a tool.
type ToolCalled struct {
	Call
	Subagent bool
	Parent   string // the call that started that subagent
}

// ToolStarting must be answered with Screen before the call goes any further.
type ToolStarting struct {
	Call
	RequestID string
	Cwd       string
}

// InlineStarting is ToolStarting for a command in a skill's text, and must be answered with
// ScreenInline. No other event follows for it.
type InlineStarting struct{ ToolStarting }

// CommandFinishing comes before a Bash call's ToolEnded, and must be answered with AddToResult.
// Only a child with a sandbox sends it.
type CommandFinishing struct {
	ID        string
	RequestID string
	hook      string
}

// PermissionAsked waits for Allow or Deny.
type PermissionAsked struct {
	Call
	RequestID string
}

// AskWithdrawn takes back a PermissionAsked.
type AskWithdrawn struct{ RequestID string }

// ToolEnded carries a tool's result.
type ToolEnded struct {
	ID     string
	Output string
	Failed bool
	// Permission is "accept" or "reject" if the call got as far as a permission check.
	Permission string
	TodoID     string // set when the call made a to-do item
	// ExitCode is a command's, if Claude Code gives it. For a subagent's success it does not.
	ExitCode    string
	Refused     bool   // it was not allowed to run
	Interrupted bool   // it was stopped while it ran
	OutputFile  string // has all that a command printed, if Output is only a preview
}

// TaskStarted says that a call has become a task, as a command does after 3 seconds.
type TaskStarted struct {
	ID         string
	Call       string // the id of the call
	Shell      bool   // it is a command, and has a TaskOutput
	Background bool   // its call ends without waiting for it
}

// TaskEnded comes before the call's ToolEnded, unless the task ran in the background.
type TaskEnded struct {
	Call       string
	Status     string // TaskCompleted, TaskStopped, or else a failure
	Summary    string
	ExitCode   string // of a command in the background
	OutputFile string // has what such a command printed
}

// The statuses of a TaskEnded that are no failure.
const (
	TaskCompleted = "completed"
	TaskStopped   = "stopped"
)

// Retrying says that an API call failed and will be made again.
type Retrying struct {
	Attempt, Max, Status int
	Delay                time.Duration
}

// Compacting says whether the history is being summarised.
type Compacting struct{ Active bool }

// Compacted says that the history has been replaced with a summary.
type Compacted struct{ IsManual bool }

// ModeChanged reports a new permission mode, whoever chose it.
type ModeChanged struct{ Mode string }

// BackgroundTask is a command or a subagent that runs on after its tool call.
type BackgroundTask struct {
	ID          string `json:"task_id"`
	Description string `json:"description"`
}

// BackgroundChanged lists all background work that is running.
type BackgroundChanged struct{ Tasks []BackgroundTask }

// HookHalted says that one of the owner's hooks has told Claude Code not to go on.
type HookHalted struct{ Hook, Reason string }

// Usage is what one turn consumed.
type Usage struct {
	Input, Cached, Output int64
	Cost                  float64 // US dollars, at list prices
}

// Result ends a turn.
type Result struct {
	Inputs     []string // the UUIDs it answers; none for background work
	Text       string   // the answer, or what went wrong
	Failed     bool
	Reason     string // the CLI's terminal_reason
	OutOfTurns bool   // it reached Options.MaxTurns
	NoSession  bool   // the session, or the message to resume it at, was not found
	Usage      Usage
	Structured json.RawMessage // the answer of a one-shot run; even a success may lack it
}

// Exited is a child's last event.
type Exited struct {
	Err    error
	Stderr string
}

// Reason says why the child ended, in its own words if it left any.
func (e Exited) Reason() string {
	switch {
	case e.Stderr != "":
		return e.Stderr
	case e.Err != nil:
		return e.Err.Error()
	}
	return "it gave no reason"
}
