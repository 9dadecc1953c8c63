package store

import "time"

// Fact is one thing that the memory holds.
type Fact struct {
	ID          int64
	Text        string
	SavedAt     time.Time
	ForgottenAt time.Time
}

const factColumns = `id, text, saved_at, forgotten_at`

func (f *Fact) fields() []any {
	return []any{&f.ID, &f.Text, millis{&f.SavedAt}, millis{&f.ForgottenAt}}
}

// Fact finds one by id, even if it has been forgotten.
func (r Reader) Fact(id int64) (Fact, error) {
	return one(r, "load a fact", (*Fact).fields, `SELECT `+factColumns+` FROM facts WHERE id = ?`, id)
}

// FactSaying finds the remembered fact with this text.
func (r Reader) FactSaying(text string) (Fact, error) {
	return one(r, "look for a fact", (*Fact).fields,
		`SELECT `+factColumns+` FROM facts WHERE forgotten_at = 0 AND text = ? COLLATE NOCASE LIMIT 1`, text)
}

// Facts loads those of ids that exist, in the order given.
func (r Reader) Facts(ids []int64) ([]Fact, error) {
	return byIDs(r, "load facts", (*Fact).fields, "facts", factColumns, ids)
}

// AddFact stores f and sets its id.
func (tx *Tx) AddFact(f *Fact) error {
	if err := tx.insert("save a fact", "facts", factColumns, f.fields()); err != nil {
		return err
	}
	return tx.index(FactIndex, f.ID, f.Text)
}

// ForgetFact takes a fact out of the memory. RestoreFact can bring it back until it is pruned.
func (tx *Tx) ForgetFact(id int64) error {
	n, err := tx.count("forget a fact", `UPDATE facts SET forgotten_at = ? WHERE id = ? AND forgotten_at = 0`, time.Now().UnixMilli(), id)
	if err != nil || n == 0 {
		return err
	}
	return tx.exec("forget a fact's words", `DELETE FROM fact_words WHERE rowid = ?`, id)
}

// RestoreFact undoes ForgetFact.
func (tx *Tx) RestoreFact(f Fact) error {
	n, err := tx.count("restore a fact", `UPDATE facts SET forgotten_at = 0 WHERE id = ? AND forgotten_at != 0`, f.ID)
	if err != nil || n == 0 {
		return err
	}
	return tx.index(FactIndex, f.ID, f.Text)
}

// PruneFacts deletes the facts that were forgotten before cutoff.
func (tx *Tx) PruneFacts(cutoff time.Time) error {
	return tx.exec("prune forgotten facts", `DELETE FROM facts WHERE forgotten_at != 0 AND forgotten_at < ?`, cutoff.UnixMilli())
}
