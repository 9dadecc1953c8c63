package store

import "time"

// LoggedDecision is a line of the decision log.
type LoggedDecision struct {
	ID      int64     `json:"-"`
	At      time.Time `json:"at"`
	Source  string    `json:"source"`
	Tool    string    `json:"tool"`
	Summary string    `json:"summary"`
	Outcome string    `json:"outcome"`
	By      string    `json:"by"`
}

const decisionColumns = `id, decided_at, source, tool, summary, outcome, decided_by`

func (d *LoggedDecision) fields() []any {
	return []any{&d.ID, millis{&d.At}, &d.Source, &d.Tool, &d.Summary, &d.Outcome, &d.By}
}

// LogDecision adds d to the log, dated now.
func (tx *Tx) LogDecision(d LoggedDecision) error {
	d.At = time.Now()
	return tx.insert("log a decision", "decisions", decisionColumns, d.fields())
}

// Decisions lists the latest decisions, oldest first.
func (r Reader) Decisions(limit int) ([]LoggedDecision, error) {
	return all(r, "read the decision log", (*LoggedDecision).fields,
		`SELECT * FROM (SELECT `+decisionColumns+` FROM decisions ORDER BY id DESC LIMIT ?) ORDER BY id`, limit)
}
