package store

import "conduit/conduit/claude"

// Child is the record of a running Claude Code process.
type Child struct {
	Family     claude.Family
	To         Address // where to say that its background work was lost
	Background []claude.BackgroundTask
}

const childColumns = `mark, family, address, jobs`

func (c *Child) fields() []any {
	return []any{&c.Family.Mark, asJSON{&c.Family}, asJSON{&c.To}, asJSON{&c.Background}}
}

// PutChild records c.
func (tx *Tx) PutChild(c Child) error {
	return tx.put("record a Claude Code process", "children", childColumns, c.fields())
}

// DeleteChild forgets a child that has ended.
func (tx *Tx) DeleteChild(c Child) error {
	return tx.exec("forget a Claude Code process", `DELETE FROM children WHERE mark = ?`, c.Family.Mark)
}

// Children lists the recorded children.
func (r Reader) Children() ([]Child, error) {
	return all(r, "list the recorded Claude Code processes", (*Child).fields, `SELECT `+childColumns+` FROM children`)
}
