// Package rules decides whether a tool call may run unasked, must wait for a
// person, or is refused.
//
// A verdict depends only on the rules, the call, its Place and the file system, which is read to
// resolve symbolic links and globs. Whatever cannot be understood asks, unless a sandbox holds it.
package rules

import "encoding/json"

// Action is what should happen to a call. The zero value asks.
type Action int

// The three outcomes.
const (
	Ask Action = iota
	Allow
	Deny
)

// String returns "allow", "ask" or "deny".
func (a Action) String() string {
	switch a {
	case Allow:
		return "allow"
	case Deny:
		return "deny"
	default:
		return "ask"
	}
}

// Set is the rules and presets in force. Deny always wins.
type Set struct {
	Allow, Deny []Rule
	// Offered are Bash rules that were saved from a card. They allow less than the same text in
	// Allow would: no path outside the folder by way of a wildcard, no forced push, and no script
	// on a program's input.
	Offered []Rule
	// Confined are offered rules that hold only inside the sandbox.
	Confined []Rule
	Presets  []Preset
}

// Place is where a call runs. All its paths are absolute.
type Place struct {
	Folder string // the conversation's project folder
	Cwd    string // where the shell is now; empty means Folder
	Home   string
	// Protected lists files and folders that no allow rule covers, beside the
	// credentials and key folders this package knows.
	Protected []string
	// Path lists the folders in which the shell looks for programs.
	Path []string
	// LaterCode, if set, lists more paths from which code runs later, such as a folder of git hooks.
	LaterCode func() []string
	// Sandbox is set if a command can run in one.
	Sandbox *Sandbox
	// Git may be nil, and then no repository inside the folder is trusted.
	Git Git
	// Elsewhere means another machine. Its paths are judged as written, and
	// none is looked up here, so a verdict of Allow must not be trusted.
	Elsewhere bool
	// Redact, if set, blanks secrets in what a reason quotes, before that is shortened.
	Redact func(string) string
}

// Call is one use of a tool, as Claude Code reports it.
type Call struct {
	Tool  string
	Input json.RawMessage
}

// Verdict is the judgement of a call.
type Verdict struct {
	Action Action
	Reason string
	// Guarded means a person must decide even if Claude Code would not ask:
	// the call touches something protected, or a deny rule may apply to it.
	Guarded bool
	// Irreversible means the same, because the command destroys what no checkpoint holds.
	Irreversible bool
	// Side is where an allowed command runs. Of one that asks, it is where a rule would have to allow it.
	// A denial has the side Outside if its only cause is that the call's tool cannot leave the sandbox.
	Side Side
	// Steps are the simple commands of a shell call. Other tools have none.
	Steps []Step
}

// Step is one simple command of a shell call.
type Step struct {
	Text   string // as a person should read it, wrappers included
	Action Action
	Reason string
	// Key is the opaque form that rules are matched against. StepSuggestions needs
	// it, so store it with the step. It is empty if no offered rule can cover the step.
	Key string
	// ExactOnly means that no offered rule with a wildcard covers the step.
	ExactOnly bool `json:",omitempty"`
}
