package terminal

import (
	"slices"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// recentMessages reads the last messages of a Claude Code transcript, oldest first. They are
// only context, so a transcript that cannot be read has none.
func recentMessages(path string) []store.Said {
	const most, tail = 10, 512 << 10
	var recent []store.Said
	for m := range claude.LastWords(path, tail) {
		recent = append(recent, store.Said{Role: m.Role, Text: m.Text})
		if len(recent) == most {
			break
		}
	}
	slices.Reverse(recent)
	return recent
}

// lastFew is the last n messages, less the middle of any long one: a card shows only a start or an end.
func lastFew(renderer *md.Renderer, messages []store.Said, n int) (few []store.Said) {
	for _, said := range messages[max(0, len(messages)-n):] {
		if len(said.Text) > 8000 {
			said.Text = renderer.Plain(md.Join("", md.Head(said.Text, 300), md.Tail(said.Text, 1300)))
		}
		few = append(few, said)
	}
	return few
}
