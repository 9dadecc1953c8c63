package outbox

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Progress is a snapshot of a running turn. Its slices are never changed once it has been made.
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
	IsPath   bool   // whether Subject is a path, of which only the end is shown
	Subagent bool
	Ended    bool
	Failed   bool
	Output   string // the last lines that a running command has printed
}

// Todo is an item of Claude's to-do list.
type Todo struct {
	ID     string
	Text   string
	Status string // pending, in_progress or completed
}

// StatusPace says how soon and how often a status can change at an address, if it can be shown there.
func (o *Outbox) StatusPace(at store.Address) (Pace, bool) {
	channel, ok := o.channels[at.Channel]
	return channel.Pace, ok
}

// rendered is the snapshot as a channel may have it.
func (p Progress) rendered(r *md.Renderer) Progress {
	p.Text = r.Plain(md.Draft(p.Text))
	p.Todos, p.Tools = slices.Clone(p.Todos), slices.Clone(p.Tools)
	for i, todo := range p.Todos {
		p.Todos[i].Text = r.Redact(todo.Text)
	}
	for i, tool := range p.Tools {
		subject := r.Redact(tool.Subject)
		if tool.IsPath {
			subject = filepath.Join(filepath.Base(filepath.Dir(subject)), filepath.Base(subject))
		}
		p.Tools[i].Tool = r.Redact(tool.Tool)
		p.Tools[i].Subject = r.Plain(md.Line(subject, 200))
		p.Tools[i].Output = r.Redact(tool.Output)
	}
	return p
}

func (p Progress) doc(now time.Time) md.Doc {
	head := md.Format("⏸ %s", md.Bold(p.State))
	if p.Busy {
		head = md.Format("⏳ %s · %s", md.Bold(p.State), md.Elapsed(now.Sub(p.Since)))
	}
	if p.Queued > 0 {
		head = md.Format("%s · %d queued", head, p.Queued)
	}
	return md.Paragraphs(head, p.toolLines(), p.todoLines(), md.Quote(md.Tail(strings.TrimSpace(p.Text), 300)))
}

func (p Progress) toolLines() md.Doc {
	var lines []md.Doc
	for _, t := range p.Tools {
		mark := "▸"
		if t.Failed {
			mark = "✗"
		} else if t.Ended {
			mark = "✓"
		}
		if t.Subagent {
			mark += " ↳"
		}
		line := md.Format("%s %s", mark, md.Line(t.Tool, 40))
		if t.Subject != "" {
			line = md.Format("%s %s", line, md.Code(md.Line(t.Subject, 80)))
		}
		lines = append(lines, line)
		if t.Output != "" {
			lines = append(lines, md.Block("", t.Output))
		}
	}
	return md.Lines(lines...)
}

func (p Progress) todoLines() md.Doc {
	const most = 8
	todos := p.Todos
	for len(todos) > most && todos[0].Status == "completed" {
		todos = todos[1:]
	}
	var lines []md.Doc
	for _, todo := range todos[:min(len(todos), most)] {
		text := md.Line(todo.Text, 60)
		switch todo.Status {
		case "completed":
			lines = append(lines, md.Format("☑ %s", text))
		case "in_progress":
			lines = append(lines, md.Format("☐ %s", md.Bold(text)))
		default:
			lines = append(lines, md.Format("☐ %s", text))
		}
	}
	if len(todos) > most {
		lines = append(lines, md.Format("and %d more", len(todos)-most))
	}
	return md.Lines(lines...)
}
