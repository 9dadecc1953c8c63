// Package opencode brings opencode's questions and permission prompts to the owner. Its plugin
// runs `conduit hook --agent opencode` for each, and this package translates in both directions.
package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

// prompt is what the plugin sends: one of opencode's events, and its surroundings.
type prompt struct {
	Type                         string
	Properties                   properties
	Directory, Worktree, Workdir string
	Title                        string
	Recent                       []store.Said
}

type properties struct {
	ID, SessionID       string
	Permission, Action  string // the second of each pair is the v2 events' name
	Patterns, Resources []string
	Metadata            map[string]any
	Questions           []struct {
		Question, Header string
		Options          json.RawMessage
		Multiple         bool
		Custom           *bool
	}
}

// reply is what the plugin posts to opencode.
type reply struct {
	URL  string `json:"url"`
	Body object `json:"body"`
}

type object = map[string]any

// Relay reads a prompt, asks the daemon, and prints the reply. It prints nothing if there is none to give.
func Relay(ctx context.Context, client terminal.Client, in io.Reader, out io.Writer) error {
	var p prompt
	if err := terminal.Decode(in, &p); err != nil {
		return err
	}
	event, err := p.event()
	if err != nil {
		return err
	}
	var result terminal.Result
	if err := client.PostWithRetry(ctx, event, &result); err != nil {
		return err
	}
	if r, ok := p.reply(result); ok {
		return json.NewEncoder(out).Encode(r)
	}
	return nil
}

func (p prompt) family() string {
	family, _, _ := strings.Cut(p.Type, ".")
	return family
}

func (p prompt) event() (e terminal.Event, err error) {
	e = terminal.Event{Name: terminal.AgentRequest, Folder: p.Directory, Cwd: p.Directory, Title: strings.TrimSpace("opencode " + p.Title), Recent: p.Recent}
	if p.Workdir != "" {
		e.Cwd = within(p.Directory, p.Workdir)
	}
	var input object
	switch p.family() {
	case "permission":
		e.Tool, input = p.call()
	case "question":
		var questions []object
		for _, q := range p.Properties.Questions {
			questions = append(questions, object{"question": q.Question, "header": q.Header, "options": q.Options, "multiSelect": q.Multiple, "custom": q.Custom})
		}
		e.Tool, input = terminal.QuestionTool, object{"questions": questions}
	default:
		return e, fmt.Errorf("%q is not one of the events with which opencode asks", p.Type)
	}
	e.Input, err = json.Marshal(input)
	return e, err
}

// call puts a permission in Claude Code's terms where they fit exactly, so that the owner's rules apply to it.
// Any other keeps its own name, and all its details.
func (p prompt) call() (tool string, input object) {
	name, metadata := cmp.Or(p.Properties.Permission, p.Properties.Action), p.Properties.Metadata
	patterns := slices.Concat(p.Properties.Patterns, p.Properties.Resources)
	text := func(key string) string {
		value, _ := metadata[key].(string)
		return value
	}
	switch {
	case name == "bash" && text("command") != "":
		return "Bash", object{"command": text("command")}
	case name == "webfetch" && text("url") != "":
		return "WebFetch", object{"url": text("url")}
	case name == "edit" && text("filepath") != "" && metadata["files"] == nil: // a patch has files, and may move them
		return "Edit", object{"file_path": text("filepath"), "diff": text("diff")}
	case name == "read" && len(patterns) == 1 && p.Worktree != "":
		return "Read", object{"file_path": within(p.Worktree, patterns[0])}
	}
	input = object{"patterns": patterns}
	for key, value := range metadata {
		if key == "patterns" {
			key = "metadata patterns"
		}
		input[key] = value
	}
	return "opencode_" + name, input
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (p prompt) reply(result terminal.Result) (reply, bool) {
	base := "/" + p.family() + "/" + url.PathEscape(p.Properties.ID)
	if strings.Contains(p.Type, ".v2.") {
		base = "/api/session/" + url.PathEscape(p.Properties.SessionID) + base
	}
	refused := result.Outcome == terminal.Denied || result.Outcome == terminal.TimedOut
	switch isQuestion := p.family() == "question"; {
	case isQuestion && result.Outcome == terminal.Answered:
		return reply{base + "/reply", object{"answers": result.Answers}}, true
	case isQuestion && refused:
		return reply{base + "/reject", object{}}, true
	case !isQuestion && result.Outcome == terminal.Allowed:
		return reply{base + "/reply", object{"reply": "once"}}, true
	case refused:
		return reply{base + "/reply", object{"reply": "reject", "message": result.Reason}}, true
	}
	return reply{}, false
}
