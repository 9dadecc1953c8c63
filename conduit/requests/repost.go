package requests

import (
	"errors"

	"conduit/conduit/store"
)

// Repost puts an open request's cards at the end of a chat, even if they are further up in it
// already. Every copy can be answered.
func (rs *Requests) Repost(tx *store.Tx, id string, to store.Address) error {
	q, err := tx.Request(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !q.State.Open() {
		return ErrSettled
	}
	if err != nil {
		return err
	}
	q.To = append(q.To, to)
	return rs.post(tx, q, len(q.To)-1)
}
