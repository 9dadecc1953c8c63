package conduit

import (
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has what features need to list work side by side, as /sessions does.

// Stage is the heading under which the board lists a row.
type Stage int

// The stages, in the board's order.
const (
	NeedsYou Stage = iota
	Running
	Done
)

// BoardRow is a conversation, a task's run or a terminal session, as /sessions lists it.
type BoardRow struct {
	Stage               Stage
	Name, Asked, Result string
	State               md.Doc    // a few words
	Folder              string    // whose branch is shown; empty if it is on another machine
	Since               time.Time // when it entered its stage
	Request             string    // the open request that it waits on, if any
	// Button is for a row with no Request. Its label is a verb, to which the board adds the row's number.
	Button outbox.Button
}

// DescribeAsk is the State of a row that waits for the owner to decide a call.
func DescribeAsk(renderer *md.Renderer, call store.ToolCall) md.Doc {
	switch call.Tool {
	case "AskUserQuestion":
		return md.Format("Has a question")
	case "ExitPlanMode":
		return md.Format("Has a plan for you")
	}
	return md.Format("Asks: %s", md.Join(" ", md.Line(claude.ToolName(renderer.Redact(call.Tool)), 60), md.Line(claude.Subject(call.Input), 60)))
}

// Exchange shows the start of what was asked and of what Claude answered. Either may be empty.
func Exchange(asked, answer string) md.Doc {
	var quotes []md.Doc
	if asked != "" {
		quotes = append(quotes, md.Quote(md.Format("You: %s", md.Head(asked, 300))))
	}
	if answer != "" {
		quotes = append(quotes, md.Quote(md.Format("Claude: %s", md.Head(answer, 1000))))
	}
	return md.Paragraphs(quotes...)
}
