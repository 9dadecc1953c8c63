package tui

import (
	"fmt"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"conduit/conduit/md"
)

// editor is where the next message is written.
type editor struct {
	textarea.Model
	pastes []string // pairs of a stand-in and the text that it stands for
	back   int      // how far into the history the text is from
	draft  string   // what was being written before that
}

func newEditor() editor {
	area := textarea.New()
	area.ShowLineNumbers, area.DynamicHeight, area.MinHeight, area.MaxContentHeight = false, true, 1, 10_000
	area.KeyMap.InsertNewline = key.NewBinding(key.WithKeys("alt+enter", "shift+enter", "ctrl+j"))
	area.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program, and bypass paste
	area.SetStyles(textarea.Styles{Cursor: textarea.CursorStyle{Shape: tea.CursorBar, Blink: true}})
	area.SetVirtualCursor(false)
	area.Focus()
	area.SetPromptFunc(2, func(p textarea.PromptInfo) string {
		if p.LineNumber == 0 {
			return cyan.on("> ")
		}
		return "  "
	})
	return editor{Model: area}
}

// paste puts a stand-in for text that is long, or that the text area would alter, as it does tabs.
func (e *editor) paste(text string) {
	const mostLines, mostBytes = 10, 1000
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if lines > mostLines || len(text) > mostBytes || displayable(text) != text {
		standIn := fmt.Sprintf("[paste %d: %s]", len(e.pastes)/2+1, md.Count(lines, "line"))
		e.pastes = append(e.pastes, standIn, text)
		text = standIn
	}
	e.Model, _ = e.Update(tea.PasteMsg{Content: text})
}

// text is the message, with its pastes in place.
func (e *editor) text() string { return strings.NewReplacer(e.pastes...).Replace(e.Value()) }

func (e *editor) clear() {
	e.Reset()
	e.pastes, e.back, e.draft = nil, 0, ""
}

// recall goes by entries back in the history, or forward if by is negative.
func (e *editor) recall(history []string, by int) {
	back := e.back + by
	if back < 0 || back > len(history) {
		return
	}
	if e.back == 0 {
		e.draft = e.Value()
	}
	e.back = back
	if back == 0 {
		e.SetValue(e.draft)
		return
	}
	e.Reset()
	e.paste(history[len(history)-back])
}

func (e *editor) onFirstRow() bool { return e.Line() == 0 && e.LineInfo().RowOffset == 0 }

func (e *editor) onLastRow() bool {
	info := e.LineInfo()
	return e.Line() == e.LineCount()-1 && info.RowOffset >= info.Height-1
}
