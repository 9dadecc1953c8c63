package store

import "time"

// Fact is one thing that the memory holds.
type Fact struct {
	ID          int64
	Text        string
	Keywords    string // further words that it is found by
	SavedAt     time.Time
	ForgottenAt time.Time
}

const factColumns = `id, text, keywords, saved_at, forgotten_at`

func (f *Fact) fields() []any {
	return []any{&f.ID, &f.Text, &f.Keywords, millis{&f.SavedAt}, millis{&f.ForgottenAt}}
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

// AllFacts lists the remembered facts, oldest first.
func (r Reader) AllFacts() ([]Fact, error) {
	return all(r, "list the facts", (*Fact).fields, `SELECT `+factColumns+` FROM facts WHERE forgotten_at = 0 ORDER BY id`)
}

// MeasureFacts counts the remembered facts and the bytes of their text. It stops at limit facts.
func (r Reader) MeasureFacts(limit int) (count, size int, err error) {
	sums, err := one(r, "measure the facts", func(s *[2]int) []any { return []any{&s[0], &s[1]} },
		`SELECT count(*), ifnull(sum(octet_length(text)), 0) FROM (SELECT text FROM facts WHERE forgotten_at = 0 LIMIT ?)`, limit)
	return sums[0], sums[1], err
}

// ForgottenFacts picks those of ids that the memory no longer has.
func (r Reader) ForgottenFacts(ids []int64) ([]int64, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return all(r, "look for forgotten facts", scalar[int64],
		`SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM facts WHERE facts.id = value AND forgotten_at = 0) ORDER BY value`, asJSON{ids})
}

// AddFact stores f and sets its id.
func (tx *Tx) AddFact(f *Fact) error {
	if err := tx.insert("save a fact", "facts", factColumns, f.fields()); err != nil {
		return err
	}
	return tx.indexFact(*f)
}

// SetFactKeywords gives a remembered fact the keywords of f.
func (tx *Tx) SetFactKeywords(f Fact) error {
	if err := tx.exec("save a fact's keywords", `UPDATE facts SET keywords = ? WHERE id = ?`, f.Keywords, f.ID); err != nil {
		return err
	}
	if err := tx.unindexFact(f.ID); err != nil {
		return err
	}
	return tx.indexFact(f)
}

func (tx *Tx) indexFact(f Fact) error { return tx.index(FactIndex, f.ID, f.Text+" "+f.Keywords) }

func (tx *Tx) unindexFact(id int64) error {
	return tx.exec("forget a fact's words", `DELETE FROM fact_words WHERE rowid = ?`, id)
}

// ForgetFact takes a fact out of the memory. RestoreFact can bring it back until it is pruned.
func (tx *Tx) ForgetFact(id int64) error {
	n, err := tx.count("forget a fact", `UPDATE facts SET forgotten_at = ? WHERE id = ? AND forgotten_at = 0`, time.Now().UnixMilli(), id)
	if err != nil || n == 0 {
		return err
	}
	return tx.unindexFact(id)
}

// RestoreFact undoes ForgetFact.
func (tx *Tx) RestoreFact(f Fact) error {
	n, err := tx.count("restore a fact", `UPDATE facts SET forgotten_at = 0 WHERE id = ? AND forgotten_at != 0`, f.ID)
	if err != nil || n == 0 {
		return err
	}
	return tx.indexFact(f)
}

// PruneFacts deletes the facts that were forgotten before cutoff.
func (tx *Tx) PruneFacts(cutoff time.Time) error {
	return tx.exec("prune forgotten facts", `DELETE FROM facts WHERE forgotten_at != 0 AND forgotten_at < ?`, cutoff.UnixMilli())
}
