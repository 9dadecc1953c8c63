package tui

import "strings"

// Only the editor takes "!COMMAND" for "/sh COMMAND". A script's text is sent as it is, and so is
// any other client's.

// runsInShell goes by what the editor shows, so a "!" that a paste's stand-in hides starts no
// command. Nor does one in a reply.
func (m *model) runsInShell() bool {
	return m.replyTo == nil && strings.HasPrefix(strings.TrimLeft(m.editor.Value(), " "), "!")
}

// message is what Enter sends. A backslash before a leading "!" makes that plain text.
func (m *model) message() string {
	text := m.editor.text()
	switch {
	case m.runsInShell():
		return strings.Replace(text, "!", "/sh ", 1)
	case strings.HasPrefix(strings.TrimLeft(m.editor.Value(), " "), `\!`):
		return strings.Replace(text, `\!`, "!", 1)
	}
	return text
}

// asTyped is what to write in the editor to send a message again. Without it, Up would make a
// command of plain text.
func asTyped(message string) string {
	if strings.HasPrefix(strings.TrimLeft(message, " "), "!") {
		return strings.Replace(message, "!", `\!`, 1)
	}
	return message
}
