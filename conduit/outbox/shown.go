package outbox

import (
	"errors"

	"conduit/conduit/store"
)

// IsShownAt says whether the message under a tag has been delivered to an address.
func (o *Outbox) IsShownAt(at store.Address, tag string) (bool, error) {
	sent, err := o.db.SentUnder(tag)
	if errors.Is(err, store.ErrNotFound) {
		o.waitForRecord(at) // The owner's answer may have overtaken the record of the message.
		sent, err = o.db.SentUnder(tag)
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return sent.At == at, err
}
