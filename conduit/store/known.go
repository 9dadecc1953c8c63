package store

// KnownItems lists what a conversation's session has been given of the memory. A session that
// is yet to begin has nothing, and so has a copy, which may leave out the end of its original.
func (r Reader) KnownItems(c Conversation) ([]string, error) {
	if c.Session == "" || c.Fork {
		return nil, nil
	}
	return all(r, "list what a session knows", scalar[string], `SELECT item FROM known_items WHERE conversation = ? AND session = ?`, c.ID, c.Session)
}

// ChangeKnownItems records what a conversation's session has been given, and what it has been
// told is gone. It drops the record of any earlier session.
func (tx *Tx) ChangeKnownItems(c Conversation, given, gone []string) error {
	err := tx.exec("drop what a session knew",
		`DELETE FROM known_items WHERE conversation = ? AND (session != ? OR item IN (SELECT value FROM json_each(?)))`, c.ID, c.Session, asJSON{append([]string{}, gone...)})
	if err != nil || len(given) == 0 {
		return err
	}
	return tx.exec("record what a session knows",
		`INSERT OR REPLACE INTO known_items SELECT ?, value, ? FROM json_each(?)`, c.ID, c.Session, asJSON{given})
}

// ClearKnownItems records that a conversation's session may have lost all that it was given.
func (tx *Tx) ClearKnownItems(conversation int64) error {
	return tx.exec("drop what a session knew", `DELETE FROM known_items WHERE conversation = ?`, conversation)
}
