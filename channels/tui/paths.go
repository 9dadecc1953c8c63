package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/lazy"
)

// This file completes a path that is typed after an @.

// mention is an @ that begins a word, with what follows it. A path with spaces is in quotes.
var mention = lazy.Regexp(`(?:^|\s)(@(?:"([^"]*)|([^\s"]*)))$`)

// pathCompletions is the daemon's answer for the path that was being typed when it was asked.
type pathCompletions struct {
	asked bool
	typed string
	paths []string
}

// mentionAtCursor gives the mention that ends at the cursor, if there is one, and the path in it.
func (e *editor) mentionAtCursor() (whole, path string) {
	line := []rune(strings.Split(e.Value(), "\n")[e.Line()])
	match := mention().FindStringSubmatch(string(line[:min(e.Column(), len(line))]))
	if match == nil || e.back > 0 {
		return "", ""
	}
	return match[1], match[2] + match[3]
}

// askForPaths follows each edit. The last answer stays in sight until the next comes.
func (m *model) askForPaths() {
	whole, typed := m.editor.mentionAtCursor()
	switch {
	case whole == "" || m.socket == nil || m.runsInShell():
		m.paths = pathCompletions{}
	case !m.paths.asked || typed != m.paths.typed:
		m.paths.asked, m.paths.typed = true, typed
		m.socket.send(protocol.In{Type: protocol.Complete, Text: typed})
	}
}

func (m *model) takePaths(e protocol.Out) {
	if m.paths.asked && e.Text == m.paths.typed {
		m.paths.paths, m.completion = e.Paths, 0
	}
}

// pathChoices leaves out those of an earlier answer that no longer fit what has been typed.
func (m *model) pathChoices() (paths []string) {
	whole, typed := m.editor.mentionAtCursor()
	for _, path := range m.paths.paths {
		if whole != "" && path != typed && strings.HasPrefix(strings.ToLower(path), strings.ToLower(typed)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// pathKey says whether the list of paths has used up a key. Enter sends the message as it is,
// unless the owner has moved in the list.
func (m *model) pathKey(name string) bool {
	paths := m.pathChoices()
	switch {
	case len(paths) == 0:
		return false
	case name == "tab", name == "enter" && m.completion > 0:
		m.completePath(paths[m.completion%len(paths)])
	case name == "esc":
		m.paths.paths = nil
	default:
		return m.moveInCompletions(name, len(paths))
	}
	return true
}

// completePath leaves a folder open for more.
func (m *model) completePath(path string) {
	whole, _ := m.editor.mentionAtCursor()
	for range []rune(whole) {
		m.editor.Model, _ = m.editor.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
	quote := ""
	if strings.Contains(path, " ") {
		quote = `"`
	}
	text := "@" + quote + oneLine(path)
	if !strings.HasSuffix(path, "/") {
		text += quote + " "
	}
	m.editor.InsertString(text)
	m.completion = 0
}
