package outbox

import (
	"strings"
	"unicode"

	"conduit/conduit/store"
)

// styleOf colours the buttons that decide something. It goes by the label, less any icon before
// it, so that a word has the same colour on every card.
func styleOf(label string) store.ButtonStyle {
	switch strings.TrimLeftFunc(label, isIcon) {
	case "Allow", "Allow and continue", "Approve", "Approve and accept edits", "Merge":
		return store.Success
	case "Deny", "Stop", "Discard", "Remove", "Delete", "Delete from history", "Undo files", "Undo files and chat":
		return store.Danger
	case "Continue", "Retry", "Submit", "Submit the page's answer", "Open PR":
		return store.Primary
	}
	return ""
}

func isIcon(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
