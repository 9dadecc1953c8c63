package store

// Note is something that a conversation's Claude is told with its next turn.
type Note struct {
	ID           int64
	Conversation int64
	Audience     Audience   // who could read the conversation when it happened
	Text         string     // Conduit's own words
	Material     []Material // outside text that goes with them
}

const noteColumns = `id, conversation, audience, text, material`

func (n *Note) fields() []any {
	return []any{&n.ID, &n.Conversation, &n.Audience, &n.Text, asJSON{&n.Material}}
}

// AddNote stores n. Only a conversation's latest 20 are kept, so that they cannot crowd a prompt.
func (tx *Tx) AddNote(n Note) error {
	if err := tx.insert("add a note", "notes", noteColumns, n.fields()); err != nil {
		return err
	}
	return tx.exec("drop old notes",
		`DELETE FROM notes WHERE id IN (SELECT id FROM notes WHERE conversation = ? ORDER BY id DESC LIMIT -1 OFFSET 20)`, n.Conversation)
}

// Notes lists those that a conversation may be told, oldest first.
func (r Reader) Notes(c Conversation) ([]Note, error) {
	return all(r, "read the notes", (*Note).fields,
		`SELECT `+noteColumns+` FROM notes WHERE conversation = ? AND audience >= ? ORDER BY id`, c.ID, c.Audience())
}

// DeleteNotes deletes a conversation's notes up to an id.
func (tx *Tx) DeleteNotes(conversation, upTo int64) error {
	return tx.exec("delete notes", `DELETE FROM notes WHERE conversation = ? AND id <= ?`, conversation, upTo)
}
