package store

// This file has what the board reads of each conversation.

// LastTurn is the turn that a conversation began last, less those that only put their work back in the queue.
func (r Reader) LastTurn(conversation int64) (Turn, error) {
	return one(r, "find the last turn", (*Turn).fields,
		`SELECT `+turnColumns+` FROM turns WHERE conversation = ? AND outcome != ? ORDER BY started_at DESC LIMIT 1`, conversation, Retried)
}

// LastAsked is the first input of the latest turn that had any other than a continuation.
func (r Reader) LastAsked(conversation int64) (Input, error) {
	return one(r, "find what was asked last", (*Input).fields, `SELECT `+inputColumns+` FROM inbox INDEXED BY inbox_turn WHERE turn = (
		SELECT t.id FROM turns t WHERE t.conversation = ?1 AND EXISTS (
			SELECT 1 FROM inbox i INDEXED BY inbox_turn WHERE i.turn = t.id AND i.content ->> 'continuation' IS NULL)
		ORDER BY t.started_at DESC LIMIT 1) AND content ->> 'continuation' IS NULL ORDER BY id LIMIT 1`, conversation)
}

// LatestRun is the conversation of a task's latest run.
type LatestRun struct {
	Conversation int64
	Prompt       string
}

// LatestRuns has an entry for each task that has run.
func (r Reader) LatestRuns() ([]LatestRun, error) {
	return all(r, "list the tasks' latest runs", func(l *LatestRun) []any { return []any{&l.Conversation, &l.Prompt} },
		`SELECT r.conversation, t.settings ->> 'prompt' FROM tasks t JOIN task_runs r ON r.id = (SELECT max(id) FROM task_runs WHERE task = t.id)`)
}
