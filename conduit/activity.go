package conduit

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/claude"
)

// activity is what a turn has done and written so far.
type activity struct {
	tools     []ToolLine // the latest few
	running   map[string]bool
	streaming strings.Builder
	written   []string // finished text blocks since the last tool call
	aside     string   // the last remark that was too slight to send
	retrying  string
	compacts  bool
}

func (a *activity) called(e claude.ToolCalled, subject string) {
	const shown = 5
	if a.running == nil {
		a.running = map[string]bool{}
	}
	a.running[e.ID] = true
	switch e.Tool {
	case "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch":
		return // bookkeeping
	}
	line := ToolLine{ID: e.ID, Tool: ToolName(e.Tool), Subject: subject, Subagent: e.Subagent}
	a.tools = append(slices.Clone(a.tools[max(0, len(a.tools)-shown+1):]), line)
}

func (a *activity) ended(e claude.ToolEnded) {
	delete(a.running, e.ID)
	if i := slices.IndexFunc(a.tools, func(t ToolLine) bool { return t.ID == e.ID }); i >= 0 {
		a.tools = slices.Clone(a.tools)
		a.tools[i].Ended, a.tools[i].Failed = true, e.Failed
	}
}

// takeRemark returns what Claude wrote before a tool call, if it is more than "Let me check".
func (a *activity) takeRemark() string {
	const slight = 160
	text := strings.TrimSpace(strings.Join(a.written, "\n\n"))
	a.written = nil
	if len(text) <= slight && !strings.Contains(text, "\n") {
		a.aside = cmp.Or(text, a.aside)
		return ""
	}
	a.aside = ""
	a.streaming.Reset()
	return text
}

// answer is all of the closing text: a result holds only its last block.
func (a *activity) answer(result string) string {
	blocks := slices.Compact(append(slices.Clone(a.written), result))
	return cmp.Or(strings.TrimSpace(strings.Join(blocks, "\n\n")), a.aside)
}

// todoList follows Claude's to-do tools. It outlasts a turn.
type todoList struct {
	items   []Todo
	created map[string]string // the subjects of items that have no id yet, by call
}

func (l *todoList) called(call claude.Call) {
	var in struct {
		Todos   []struct{ Content, Status string }
		Subject string
		TaskID  string
		Status  string
	}
	if !strings.HasPrefix(call.Tool, "T") || json.Unmarshal(call.Input, &in) != nil {
		return
	}
	switch call.Tool {
	case "TodoWrite":
		l.items = nil
		for _, todo := range in.Todos {
			l.items = append(l.items, Todo{Text: todo.Content, Status: todo.Status})
		}
	case "TaskCreate":
		if l.created == nil {
			l.created = map[string]string{}
		}
		l.created[call.ID] = in.Subject
	case "TaskUpdate":
		l.items = slices.Clone(l.items)
		if i := slices.IndexFunc(l.items, func(t Todo) bool { return t.ID == in.TaskID }); i >= 0 {
			l.items[i].Text, l.items[i].Status = cmp.Or(in.Subject, l.items[i].Text), cmp.Or(in.Status, l.items[i].Status)
		}
		l.items = slices.DeleteFunc(l.items, func(t Todo) bool { return t.Status == "deleted" })
	}
}

func (l *todoList) ended(e claude.ToolEnded) {
	if subject, ok := l.created[e.ID]; ok && !e.Failed {
		l.items = append(slices.Clip(l.items), Todo{ID: e.TodoID, Text: subject, Status: "pending"})
	}
	delete(l.created, e.ID)
}

// dropIfDone keeps a finished list out of the next turn's status.
func (l *todoList) dropIfDone() {
	if !slices.ContainsFunc(l.items, func(t Todo) bool { return t.Status != "completed" }) {
		l.items = nil
	}
}

// ToolName is a tool's name for people: mcp__github__list_issues becomes "github: list_issues".
func ToolName(tool string) string {
	if rest, ok := strings.CutPrefix(tool, "mcp__"); ok {
		return strings.Replace(rest, "__", ": ", 1)
	}
	return tool
}

// Subject is what a tool call is about: its command, file, address or query.
func Subject(input json.RawMessage) string {
	subject, _ := subjectOf(input)
	return subject
}

// shortSubject is Subject for a tool line.
func (r *Router) shortSubject(input json.RawMessage) string {
	subject, isFile := subjectOf(input)
	if isFile {
		path := r.Redactor.Replace(subject)
		subject = filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
	}
	return r.excerpt(subject, 200)
}

func subjectOf(input json.RawMessage) (subject string, isFile bool) {
	var fields map[string]any
	_ = json.Unmarshal(input, &fields) // anything else has no subject
	for _, key := range []string{"command", "file_path", "notebook_path", "url", "query", "pattern", "skill", "description", "path", "name"} {
		if text, ok := fields[key].(string); ok && text != "" {
			return text, strings.HasSuffix(key, "path")
		}
	}
	return "", false
}
