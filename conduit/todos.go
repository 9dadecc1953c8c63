package conduit

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/outbox"
)

// todoList follows Claude's to-do tools. It outlasts a turn.
type todoList struct {
	items   []outbox.Todo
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
			l.items = append(l.items, outbox.Todo{Text: todo.Content, Status: todo.Status})
		}
	case "TaskCreate":
		if l.created == nil {
			l.created = map[string]string{}
		}
		l.created[call.ID] = in.Subject
	case "TaskUpdate":
		l.items = slices.Clone(l.items)
		if i := slices.IndexFunc(l.items, func(t outbox.Todo) bool { return t.ID == in.TaskID }); i >= 0 {
			l.items[i].Text, l.items[i].Status = cmp.Or(in.Subject, l.items[i].Text), cmp.Or(in.Status, l.items[i].Status)
		}
		l.items = slices.DeleteFunc(l.items, func(t outbox.Todo) bool { return t.Status == "deleted" })
	}
}

func (l *todoList) ended(e claude.ToolEnded) {
	if subject, ok := l.created[e.ID]; ok && !e.Failed {
		l.items = append(slices.Clip(l.items), outbox.Todo{ID: e.TodoID, Text: subject, Status: "pending"})
	}
	delete(l.created, e.ID)
}

// dropIfDone keeps a finished list out of the next turn's status.
func (l *todoList) dropIfDone() {
	if !slices.ContainsFunc(l.items, func(t outbox.Todo) bool { return t.Status != "completed" }) {
		l.items = nil
	}
}
