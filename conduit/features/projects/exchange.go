package projects

import (
	"slices"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
)

// lastExchange shows the last prompt of a session, and Claude's last words after it. It is empty
// for a session that cannot be read.
func (h history) lastExchange(id string) md.Doc {
	const lastBytes = 8 << 20 // A long turn has many results of tools after its prompt.
	transcripts := h.transcripts()
	i := slices.IndexFunc(transcripts, func(t transcript) bool { return t.id == id })
	if i < 0 {
		return md.Doc{}
	}
	var answer string
	for m := range claude.LastWords(transcripts[i].path, lastBytes) {
		if m.Role == "user" {
			return conduit.Exchange(m.Text, answer)
		}
		if answer == "" {
			answer = m.Text
		}
	}
	return conduit.Exchange("", answer)
}
