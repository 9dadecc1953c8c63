package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/store"
)

const keysHelp = "**Keys**\n```" + `
Enter              send
!COMMAND           run it in the shell; begin with \! for a plain "!"
Alt+Enter, Ctrl+J  new line
Up, Down           earlier messages, unless begun with a space
Tab                complete a command or an @path, or go to a card's buttons
Esc, Ctrl+X        stop the turn
Ctrl+S             send what is queued into the running turn
PgUp, PgDn, wheel  scroll; Ctrl+Home and Ctrl+End go to either end
Ctrl+L             clear the screen
Ctrl+C             clear the editor; twice, leave
Ctrl+D             leave; Claude carries on
` + "```\nType / to see the commands."

// ownCommand is one that the daemon never sees.
type ownCommand struct {
	protocol.CommandHelp
	run func(*model) tea.Cmd
}

func ownCommands() []ownCommand {
	own := func(name, help string, run func(*model) tea.Cmd) ownCommand {
		return ownCommand{protocol.CommandHelp{Name: name, Help: help}, run}
	}
	return []ownCommand{
		own("keys", "List the keys", (*model).showKeys),
		own("copy", "Copy the last answer", (*model).copyAnswer),
		own("mouse", "Let the mouse select text, or scroll again", (*model).toggleMouse),
		own("exit", "Leave; Claude carries on", func(*model) tea.Cmd { return tea.Quit }),
	}
}

func (m *model) showKeys() tea.Cmd {
	m.transcript.apply(protocol.Out{ID: store.NewID(), Kind: protocol.KindNotice, Text: keysHelp})
	m.top = nil
	return nil
}

func (m *model) copyAnswer() tea.Cmd {
	answer := m.transcript.lastAnswer()
	if answer == "" {
		m.flash = "There is no answer to copy."
		return nil
	}
	m.flash = "Sent the last answer to the terminal's clipboard."
	return tea.SetClipboard(clean(answer))
}

func (m *model) toggleMouse() tea.Cmd {
	m.flash = "The wheel scrolls."
	m.mouseOff = !m.mouseOff
	if m.mouseOff {
		m.flash = "The mouse selects text. PgUp and PgDn scroll."
	}
	return nil
}

// completions are the commands and skills that begin with what has been typed. One that is typed in full comes first.
func (m *model) completions() []protocol.CommandHelp {
	typed, ok := strings.CutPrefix(strings.ToLower(m.editor.Value()), "/")
	if !ok || m.editor.back > 0 {
		return nil
	}
	all := append(slices.Clone(m.commands), protocol.CommandHelp{Name: "compact", Help: "Have Claude shorten the history"})
	for _, c := range ownCommands() {
		all = append(all, c.CommandHelp)
	}
	for _, skill := range m.conversation.Skills {
		// Typing the name of a command never reaches a skill that has it too.
		if !slices.ContainsFunc(all, func(c protocol.CommandHelp) bool { return strings.EqualFold(c.Name, skill.Name) }) {
			all = append(all, skill)
		}
	}
	var found []protocol.CommandHelp
	for _, c := range all {
		if name := strings.ToLower(c.Name); name == typed {
			found = slices.Insert(found, 0, c)
		} else if strings.HasPrefix(name, typed) {
			found = append(found, c)
		}
	}
	return found
}

// completionKey says whether the list of completions has used up a key.
func (m *model) completionKey(name string) bool {
	found := m.completions()
	if len(found) == 0 {
		return false
	}
	chosen := "/" + found[m.completion%len(found)].Name
	switch name {
	case "tab":
		m.editor.SetValue(chosen + " ")
	case "enter":
		// Half a name is only completed: a guess could be /clear.
		if strings.EqualFold(m.editor.Value(), chosen) {
			return false
		}
		m.editor.SetValue(chosen + " ")
	case "esc":
		m.editor.clear()
	default:
		return m.moveInCompletions(name, len(found))
	}
	return true
}

// moveInCompletions says whether a key is one that moves in a list of some length.
func (m *model) moveInCompletions(name string, length int) bool {
	switch name {
	case "up", "shift+tab":
		m.completion = (m.completion + length - 1) % length
	case "down":
		m.completion = (m.completion + 1) % length
	default:
		return false
	}
	return true
}
