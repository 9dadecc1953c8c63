package store

import "time"

// Outcome is how a turn ended. It is empty while the turn runs.
type Outcome string

// A Retried turn has put its work back in the queue; the others are final.
const (
	Answered    Outcome = "answered"
	Stopped     Outcome = "stopped"
	Interrupted Outcome = "interrupted"
	Failed      Outcome = "failed"
	Retried     Outcome = "retried"
)

// Usage is what turns consumed. Cost is in US dollars, at list prices.
type Usage struct {
	Input  int64   `json:"input_tokens"`
	Cached int64   `json:"cached_tokens"`
	Output int64   `json:"output_tokens"`
	Cost   float64 `json:"cost_usd"`
}

// Turn is one attempt to answer some inputs, or work that Claude took up by itself.
type Turn struct {
	ID           string
	Conversation int64
	To           Address
	Outcome      Outcome
	// LastTool is committed before the tool runs. Once it is set, the turn is never replayed.
	LastTool  string
	Answer    string
	Usage     Usage
	StartedAt time.Time
}

const turnColumns = `id, conversation, channel, chat, thread, outcome, last_tool, answer, input_tokens, cached_tokens, output_tokens, cost, started_at`

func (t *Turn) fields() []any {
	return []any{
		&t.ID, &t.Conversation, &t.To.Channel, &t.To.Chat, &t.To.Thread, &t.Outcome, &t.LastTool, &t.Answer,
		&t.Usage.Input, &t.Usage.Cached, &t.Usage.Output, &t.Usage.Cost, millis{&t.StartedAt},
	}
}

// PutTurn stores t.
func (tx *Tx) PutTurn(t Turn) error { return tx.put("save a turn", "turns", turnColumns, t.fields()) }

// Turn finds a turn by its id.
func (r Reader) Turn(id string) (Turn, error) {
	return one(r, "find a turn", (*Turn).fields, `SELECT `+turnColumns+` FROM turns WHERE id = ?`, id)
}

// IsLatestTurn says whether no turn has begun in t's conversation since t, and no input waits for one.
func (r Reader) IsLatestTurn(t Turn) (bool, error) {
	return one(r, "look for a later turn", scalar[bool],
		`SELECT NOT EXISTS (SELECT 1 FROM turns WHERE conversation = ?1 AND started_at >= ?2 AND id != ?3)
		 AND NOT EXISTS (SELECT 1 FROM inbox WHERE state = 'queued' AND conversation = ?1)`, t.Conversation, millis{&t.StartedAt}, t.ID)
}

// HasAnswerAfter says whether a later turn of t's conversation has been answered.
func (r Reader) HasAnswerAfter(t Turn) (bool, error) {
	return one(r, "look for a later answer", scalar[bool],
		`SELECT EXISTS (SELECT 1 FROM turns WHERE conversation = ? AND started_at > ? AND outcome = ?)`, t.Conversation, millis{&t.StartedAt}, Answered)
}

// OpenTurns lists the turns that have not ended.
func (r Reader) OpenTurns() ([]Turn, error) {
	return all(r, "list the open turns", (*Turn).fields, `SELECT `+turnColumns+` FROM turns WHERE outcome = '' ORDER BY started_at`)
}

// UsageSince adds up a conversation's turns, or all turns for conversation 0.
func (r Reader) UsageSince(conversation int64, since time.Time) (Usage, error) {
	return one(r, "add up the usage", func(u *Usage) []any { return []any{&u.Input, &u.Cached, &u.Output, &u.Cost} },
		`SELECT ifnull(sum(input_tokens), 0), ifnull(sum(cached_tokens), 0), ifnull(sum(output_tokens), 0), total(cost)
		 FROM turns WHERE started_at >= ? AND ? IN (0, conversation)`, millis{&since}, conversation)
}
