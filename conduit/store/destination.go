package store

import "time"

// Destination is a folder, and perhaps a session, that a button offers to move a conversation to.
type Destination struct {
	ID           string
	Conversation int64
	Audience     Audience // that of the conversation at the time
	Folder       string   // empty for the conversation's default
	Session      string   // empty for a new one
	Title        string   // the session's
	OfferedAt    time.Time
}

const destinationColumns = `id, conversation, shared, folder, session, title, offered_at`

func (d *Destination) fields() []any {
	return []any{&d.ID, &d.Conversation, &d.Audience, &d.Folder, &d.Session, &d.Title, millis{&d.OfferedAt}}
}

// PutDestination records d.
func (tx *Tx) PutDestination(d Destination) error {
	return tx.put("record a destination", "destinations", destinationColumns, d.fields())
}

// Destination finds one by id.
func (r Reader) Destination(id string) (Destination, error) {
	return one(r, "load a destination", (*Destination).fields, `SELECT `+destinationColumns+` FROM destinations WHERE id = ?`, id)
}

// DeleteDestination makes a destination's buttons stale.
func (tx *Tx) DeleteDestination(id string) error {
	return tx.exec("forget a destination", `DELETE FROM destinations WHERE id = ?`, id)
}

// PruneDestinations forgets those that were offered before cutoff.
func (tx *Tx) PruneDestinations(cutoff time.Time) error {
	return tx.exec("prune the destinations", `DELETE FROM destinations WHERE offered_at < ?`, cutoff.UnixMilli())
}
