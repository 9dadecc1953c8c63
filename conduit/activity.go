package conduit

import (
	"cmp"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/outbox"
)

// activity is what a turn has done and written so far.
type activity struct {
	tools     []outbox.ToolLine          // the latest few
	running   map[string]outbox.ToolLine // by id, also those that are not shown
	commands  []*liveCommand             // those whose output the status follows
	streaming strings.Builder
	written   []string // finished text blocks since the last tool call
	brief     []string // the remarks that were too brief to send at once
	aside     string   // the last remark, if it was brief
	retrying  string
	compacts  bool
}

func (a *activity) called(e claude.ToolCalled) {
	if a.running == nil {
		a.running = map[string]outbox.ToolLine{}
	}
	line := outbox.ToolLine{ID: e.ID, Tool: claude.ToolName(e.Tool), Subagent: e.Subagent}
	line.Subject, line.IsPath = claude.SubjectOf(e.Input)
	a.running[e.ID] = line
	switch e.Tool {
	case "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "ToolSearch":
		return // bookkeeping
	}
	a.addLine(line)
}

func (a *activity) addLine(line outbox.ToolLine) {
	const shown = 5
	a.tools = append(slices.Clone(a.tools), line)
	if len(a.tools) > shown {
		// The oldest that has ended makes room, so that a long command stays in sight beside quick calls.
		oldest := max(0, slices.IndexFunc(a.tools, func(t outbox.ToolLine) bool { return t.Ended }))
		a.tools = slices.Delete(a.tools, oldest, oldest+1)
	}
}

func (a *activity) ended(e claude.ToolEnded) {
	delete(a.running, e.ID)
	a.changeLine(e.ID, func(line *outbox.ToolLine) { line.Ended, line.Failed, line.Output = true, e.Failed, "" })
}

// runningLine finds the line of a call that has not ended, or returns -1.
func (a *activity) runningLine(call string) int {
	return slices.IndexFunc(a.tools, func(t outbox.ToolLine) bool { return t.ID == call && !t.Ended })
}

// changeLine changes a running call's line in a copy of the lines, since a snapshot shares them.
func (a *activity) changeLine(call string, change func(*outbox.ToolLine)) {
	if i := a.runningLine(call); i >= 0 {
		a.tools = slices.Clone(a.tools)
		change(&a.tools[i])
	}
}

// takeRemark returns what Claude wrote before a tool call, if it is more than "Let me check".
func (a *activity) takeRemark() string {
	const slight = 160
	text := strings.TrimSpace(strings.Join(a.written, "\n\n"))
	a.written = nil
	if len(text) <= slight && !strings.Contains(text, "\n") {
		if text != "" {
			a.brief, a.aside = append(a.brief, text), text
		}
		return ""
	}
	a.aside = ""
	a.streaming.Reset()
	return text
}

// closingText is all of the closing text: a result holds only its last block.
func (a *activity) closingText(result string) string {
	blocks := slices.Compact(append(slices.Clone(a.written), result))
	return cmp.Or(strings.TrimSpace(strings.Join(blocks, "\n\n")), a.aside)
}
