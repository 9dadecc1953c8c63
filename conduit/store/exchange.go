package store

import "time"

// PastExchange is what was asked and answered in one turn, as it is kept for searching.
type PastExchange struct {
	ID            int64
	Source        string // the conversation's name
	ByTask        bool
	BeganAt       time.Time
	Asked, Answer string
}

const (
	exchangeColumns = `id, source, by_task, began_at, asked, answer`
	lastIndexedVar  = "last_indexed_exchange"
)

func (e *PastExchange) fields() []any {
	return []any{&e.ID, &e.Source, &e.ByTask, millis{&e.BeganAt}, &e.Asked, &e.Answer}
}

// AddExchange stores e and sets its id. Its words are left for IndexExchanges, so that
// no answer waits for them.
func (tx *Tx) AddExchange(e *PastExchange) error {
	return tx.insert("save an exchange", "exchanges", exchangeColumns, e.fields())
}

// IndexExchanges makes those that were added since it last ran searchable.
func (tx *Tx) IndexExchanges() error {
	var last int64
	if err := tx.Var(lastIndexedVar, &last); err != nil {
		return err
	}
	for {
		batch, err := all(tx.Reader, "list the new exchanges", (*PastExchange).fields,
			`SELECT `+exchangeColumns+` FROM exchanges WHERE id > ? ORDER BY id LIMIT 100`, last)
		if err != nil || len(batch) == 0 {
			return err
		}
		for _, e := range batch {
			if err := tx.index(ExchangeIndex, e.ID, e.Asked+"\n"+e.Answer); err != nil {
				return err
			}
			last = e.ID
		}
		if err := tx.SetVar(lastIndexedVar, last); err != nil {
			return err
		}
	}
}

// Exchanges loads those of ids that exist, in the order given.
func (r Reader) Exchanges(ids []int64) ([]PastExchange, error) {
	return byIDs(r, "load exchanges", (*PastExchange).fields, "exchanges", exchangeColumns, ids)
}

// DeleteExchange deletes one, if it exists.
func (tx *Tx) DeleteExchange(id int64) error {
	return tx.exec("delete an exchange", `DELETE FROM exchanges WHERE id = ?`, id)
}

// PruneExchanges deletes the tasks' exchanges, or all others, that began before cutoff.
func (tx *Tx) PruneExchanges(byTask bool, cutoff time.Time) error {
	return tx.exec("prune exchanges", `DELETE FROM exchanges WHERE by_task = ? AND began_at < ?`, byTask, cutoff.UnixMilli())
}
