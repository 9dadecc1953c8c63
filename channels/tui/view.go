package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/md"
)

const (
	spinEvery = 120 * time.Millisecond
	widest    = 120 // longer lines are hard to read
)

// View is the transcript, a rule with a hint in it, the editor, and then the status bar or the completions.
func (m *model) View() tea.View {
	view := tea.View{AltScreen: true, ReportFocus: true}
	if !m.mouseOff {
		view.MouseMode = tea.MouseModeCellMotion
	}
	if m.width == 0 {
		return view
	}
	p := m.page()
	var lines []string
	if m.restoreUntil == 0 { // a card that is being restored may have been settled since
		lines, _ = p.from(m.topOf(p))
	}
	lines = append(lines, make([]string, p.height-len(lines))...)
	lines = append(lines, m.rule())
	if cursor := m.editor.Cursor(); cursor != nil && m.focus.item == nil {
		cursor.Y += len(lines)
		view.Cursor = cursor
	}
	view.Content = strings.Join(slices.Concat(lines, []string{m.editor.View()}, m.footer()), "\n")
	return view
}

// page has a block for each item, and a last one for what is happening now.
func (m *model) page() page {
	items, width := m.transcript.items, min(m.width, widest)
	return page{blocks: len(items) + 1, height: max(1, m.height-1-m.editor.Height()-len(m.footer())), lines: func(i int) []string {
		if i == len(items) {
			return m.liveLines(width)
		}
		lines := items[i].lines(width, items[i] == m.focus.item, m.focus.selected)
		if items[i].Kind == kindTool && i > 0 && items[i-1].Kind != kindTool {
			return slices.Insert(lines, 0, "")
		}
		return lines
	}}
}

func (m *model) liveLines(width int) (lines []string) {
	add := func(more []string) {
		if len(more) > 0 {
			lines = append(append(lines, ""), more...)
		}
	}
	if m.turn != nil {
		add(append(todoLines(m.turn.Todos, width), fit(m.turnLine(), width)))
	}
	for _, in := range m.unconfirmed() {
		add(hang(faint.on("> "), "  ", ownLines(in.Text, width-2, faint)))
		if m.socket == nil {
			lines = append(lines, yellow.on(fit("  waiting for the connection", width)))
		}
	}
	if len(lines)+len(m.transcript.items) == 0 {
		add(faint.onEach(hang("  ", "  ", wrap("Write to talk to Claude Code. Type / for the commands, or /keys for the keys.", width-2))))
	}
	return lines
}

func (m *model) turnLine() string {
	elapsed := m.now().Sub(m.turnBegan)
	line, notes := yellow.on("… ")+m.turnState, ""
	if m.turn.Busy {
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		line = cyan.on(string(frames[int(max(elapsed, 0)/spinEvery)%len(frames)])) + " " + m.turnState
		notes = " · " + md.Elapsed(elapsed)
	}
	if m.turn.Queued > 0 {
		notes += fmt.Sprintf(" · %d queued, Ctrl+S sends now", m.turn.Queued)
	}
	if m.focus.item == nil && m.replyTo == nil && m.top == nil {
		notes += " · Esc stops"
	}
	return line + faint.on(notes)
}

func todoLines(todos []protocol.Todo, width int) (lines []string) {
	const most = 8
	for len(todos) > most && todos[0].Status == "completed" {
		todos = todos[1:]
	}
	for _, todo := range todos[:min(len(todos), most)] {
		box, s := "☐ ", plain
		switch todo.Status {
		case "completed":
			box, s = "☑ ", faint
		case "in_progress":
			s = bold
		}
		lines = append(lines, s.on(fit("  "+box+oneLine(todo.Text), width)))
	}
	return lines
}

func (m *model) rule() string {
	hint, s := m.hint()
	if hint == "" {
		return faint.on(strings.Repeat("─", m.width))
	}
	hint = fit(hint, m.width-4)
	return faint.on("─ ") + s.on(hint) + faint.on(" "+strings.Repeat("─", m.width-3-ansi.StringWidth(hint)))
}

// hint says what the keys will do next.
func (m *model) hint() (string, style) {
	cards, others := m.transcript.targets()
	switch it := m.focus.item; {
	case m.flash != "":
		return m.flash, yellow
	case m.restoreUntil > 0:
		return "", plain
	case it != nil && it.waits() && !m.buttonsInView():
		return "There is more: Space goes on · End goes to the buttons · Esc back", cyan
	case it != nil && it.approves():
		return "y yes · n no · a number, or ← → Enter · r reply · Tab next · Esc back", cyan
	case it != nil:
		return "A number, or ← → Enter · r reply · Tab next · Esc back", cyan
	case m.replyTo != nil:
		return "Your reply (Esc cancels) to: " + oneLine(plainText(md.Head(m.replyTo.Text, 200).Unredacted())), cyan
	case m.runsInShell():
		return `Enter runs this in the shell · begin with \! to send it to Claude`, magenta
	case len(cards) > 0:
		return "Tab to answer · " + md.Count(len(cards), "card") + " waiting", yellow
	case m.top != nil:
		return "Scrolled back · Esc goes to the end", cyan
	case len(others) > 0 && others[0] == m.transcript.items[len(m.transcript.items)-1]:
		return "Tab goes to the buttons", faint
	}
	return "", plain
}

func (m *model) footer() (lines []string) {
	found, sign := m.completions(), "/"
	for _, path := range m.pathChoices() {
		found, sign = append(found, protocol.CommandHelp{Name: path}), "@"
	}
	if len(found) == 0 {
		return []string{m.statusBar()}
	}
	chosen, most := m.completion%len(found), max(1, min(8, m.height/3))
	from := max(0, chosen-most+1)
	for i, c := range found[from:min(len(found), from+most)] {
		name := fmt.Sprintf("%s%-11s", sign, oneLine(c.Name))
		if from+i == chosen {
			name = reversed.on(name)
		}
		lines = append(lines, fit("  "+name+" "+faint.on(oneLine(c.Help)), m.width))
	}
	return lines
}

func (m *model) statusBar() string {
	const separator = " · "
	state := green.on("● ") + "connected"
	if m.socket == nil {
		state = red.on("○ ") + "connecting"
		if wait := m.retryAt.Sub(m.now()); wait > 0 {
			state = red.on("○ ") + "offline, retry in " + md.Elapsed(wait+time.Second)
		}
	}
	c := m.conversation
	if c.Name == "" {
		return state
	}
	parts := []string{oneLine(md.Line(c.Name, 20).Unredacted()), oneLine(c.Model) + " model"}
	if c.Shared {
		parts[0] += " (shared)"
	}
	if c.Mode != "default" {
		parts = append(parts, oneLine(c.Mode))
	}
	if c.ContextMax > 0 {
		parts = append(parts, fmt.Sprintf("context %d%%", 100*c.ContextUsed/c.ContextMax))
	}
	rest, folder := separator+strings.Join(parts, separator)+separator, oneLine(c.Folder)
	if over := ansi.StringWidth(state+rest+folder) - m.width; over > 0 { // its end tells most
		folder = ansi.TruncateLeft(folder, over+1, "…")
	}
	return fit(state+faint.on(rest+folder), m.width)
}
