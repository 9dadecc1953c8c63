package store

// CairnSession is the id under which Cairn knows a conversation.
func (r Reader) CairnSession(conversation int64) (string, error) {
	return one(r, "read a Cairn session", scalar[string], `SELECT session FROM cairn_sessions WHERE conversation = ?`, conversation)
}

// PutCairnSession sets that id.
func (tx *Tx) PutCairnSession(conversation int64, session string) error {
	return tx.put("save a Cairn session", "cairn_sessions", "conversation, session", []any{conversation, session})
}
