package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
)

func (m *model) key(k tea.KeyPressMsg) tea.Cmd {
	now, isSecondCtrlC := m.now(), m.pressedCtrlC
	alone := now.Sub(m.lastKey) >= keyGap
	m.lastKey, m.flash, m.pressedCtrlC = now, "", false
	if m.focus.item != nil {
		if cmd, taken := m.focusKey(k.String(), alone); taken {
			return cmd
		}
		m.leaveFocus()
	}
	if m.completionKey(k.String()) || m.pathKey(k.String()) {
		return nil
	}
	switch name := k.String(); {
	case name == "enter":
		return m.enter()
	case name == "tab", name == "shift+tab":
		m.cycleFocus(name == "tab", alone)
	case name == "esc" && m.replyTo != nil:
		m.replyTo = nil
	case name == "esc" && m.top != nil:
		m.top = nil
	case name == "esc" && (m.turn != nil || len(m.journal.Unsent) > 0), name == "ctrl+x":
		m.sendNow(protocol.In{Type: protocol.Cancel})
	case name == "ctrl+s":
		m.joinTurn()
	case name == "ctrl+c" && m.editor.Value() != "":
		m.journal.remember(m.editor.text())
		m.editor.clear()
	case name == "ctrl+c" && !isSecondCtrlC:
		m.pressedCtrlC, m.flash = true, "Press Ctrl+C again to leave."
	case name == "ctrl+c", name == "ctrl+d" && m.editor.Value() == "":
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+l":
		m.transcript.forget(len(m.transcript.items))
		m.top = nil
		return tea.ClearScreen
	case m.scrollKey(name):
	case (name == "up" || name == "ctrl+p") && m.editor.onFirstRow():
		m.editor.recall(m.journal.typed, 1)
	case (name == "down" || name == "ctrl+n") && m.editor.onLastRow():
		m.editor.recall(m.journal.typed, -1)
	default:
		var cmd tea.Cmd
		m.editor.Model, cmd = m.editor.Update(k)
		m.completion = 0
		return cmd
	}
	return nil
}

func (m *model) scrollKey(name string) bool {
	screenful := max(1, m.page().height-2)
	switch name {
	case "pgup":
		m.scroll(-screenful)
	case "pgdown":
		m.scroll(screenful)
	case "ctrl+home":
		m.scrollTo(place{})
	case "ctrl+end":
		m.top = nil
	default:
		return false
	}
	return true
}

func (m *model) scroll(lines int) {
	p := m.page()
	m.scrollTo(p.move(m.topOf(p), lines))
}

func (m *model) scrollTo(top place) {
	m.top = &top
	if !top.before(m.page().last()) {
		m.top = nil
	}
}

func (m *model) topOf(p page) place {
	if last := p.last(); m.top == nil || last.before(*m.top) {
		return last
	}
	return *m.top
}

func (m *model) enter() tea.Cmd {
	text := m.editor.text()
	if len(text) > conduit.MaxInput {
		m.flash = "Not sent, as " + errTooLarge().Error() + "."
		return nil
	}
	word := strings.TrimSpace(text)
	if word == "" {
		m.top = nil
		return nil
	}
	message := m.message()
	if m.runsInShell() {
		m.journal.remember(text)
	} else {
		m.journal.remember(asTyped(message))
	}
	m.editor.clear()
	m.completion = 0
	if strings.EqualFold(word, "/quit") {
		word = "/exit"
	}
	for _, c := range ownCommands() {
		if strings.EqualFold(word, "/"+c.Name) {
			return c.run(m)
		}
	}
	m.submit(message)
	return nil
}

// joinTurn presses the status's Send now.
func (m *model) joinTurn() {
	if m.turn != nil {
		if i := slices.IndexFunc(m.turn.Actions, func(a protocol.Action) bool { return strings.HasSuffix(a.Label, "Send now") }); i >= 0 {
			m.sendNow(protocol.In{Type: protocol.Press, Data: m.turn.Actions[i].Data})
			return
		}
	}
	m.flash = "Nothing is queued."
}
