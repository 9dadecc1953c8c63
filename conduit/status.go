package conduit

import (
	"fmt"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Progress is a snapshot of a running turn. It shares nothing that changes.
type Progress struct {
	Conversation int64
	Turn         string
	Since        time.Time
	State        string // a few words
	Busy         bool   // Claude is working, not waiting
	Tools        []ToolLine
	Todos        []Todo
	Text         string // the block being written
	Queued       int
}

// ToolLine is one tool call, in short.
type ToolLine struct {
	ID       string
	Tool     string
	Subject  string // the file, command, query or subagent
	Subagent bool
	Ended    bool
	Failed   bool
}

// Todo is an item of Claude's to-do list.
type Todo struct {
	ID     string
	Text   string
	Status string // pending, in_progress or completed
}

func (p Progress) markdown(now time.Time) string {
	head := "⏸ " + md.Bold(p.State)
	if p.Busy {
		head = "⏳ " + md.Bold(p.State) + " · " + Elapsed(now.Sub(p.Since))
	}
	if p.Queued > 0 {
		head += fmt.Sprintf(" · %d queued", p.Queued)
	}
	return md.Paragraphs(head, p.toolLines(), p.todoLines(), md.Quote(md.Tail(strings.TrimSpace(p.Text), 300)))
}

func (p Progress) toolLines() string {
	var lines []string
	for _, t := range p.Tools {
		line := "▸ "
		if t.Failed {
			line = "✗ "
		} else if t.Ended {
			line = "✓ "
		}
		if t.Subagent {
			line += "↳ "
		}
		line += md.Text(md.Line(t.Tool, 40))
		if t.Subject != "" {
			line += " " + md.Code(md.Line(t.Subject, 80))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (p Progress) todoLines() string {
	const most = 8
	todos := p.Todos
	for len(todos) > most && todos[0].Status == "completed" {
		todos = todos[1:]
	}
	var lines []string
	for _, todo := range todos[:min(len(todos), most)] {
		switch text := md.Line(todo.Text, 60); todo.Status {
		case "completed":
			lines = append(lines, "☑ "+md.Text(text))
		case "in_progress":
			lines = append(lines, "☐ "+md.Bold(text))
		default:
			lines = append(lines, "☐ "+md.Text(text))
		}
	}
	if len(todos) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(todos)-most))
	}
	return strings.Join(lines, "\n")
}

func (p Progress) buttons() [][]store.Button {
	row := []store.Button{stopButton(p.Conversation, p.Turn)}
	if p.Queued > 0 {
		row = append(row, Button("Send now", "now", turnArgs(p.Conversation, p.Turn)))
	}
	return Row(row...)
}

// Elapsed is a duration as people say it: 45s, 3m 05s, 2h 10m or 3d.
func Elapsed(d time.Duration) string {
	switch s := int(d.Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd", s/86400)
	}
}
