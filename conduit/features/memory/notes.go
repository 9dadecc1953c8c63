package memory

import (
	"slices"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// notesItem is the name of Claude Code's notes among the items that a session knows.
const notesItem = "notes"

// addClaudeNotes gives each session the index of the memory files that the owner's own sessions
// keep for its folder. Claude Code does not, since that memory is off in a child.
func (m *memory) addClaudeNotes(p *conduit.Prompt, known []string) error {
	if p.Joins || slices.Contains(known, notesItem) {
		return nil
	}
	path, text, err := claude.ReadMemoryIndex(p.Folder, m.ChildEnv)
	if err != nil || text == "" {
		return err
	}
	text = "From " + path + ". You may read the files beside it, but save with the remember tool.\n\n" + text
	p.Recalled = append(p.Recalled, store.Material{Source: "notes from the owner's terminal sessions", Text: text})
	p.OnReceived(func(tx *store.Tx, c store.Conversation) error {
		return tx.ChangeKnownItems(c, []string{notesItem}, nil)
	})
	return nil
}
