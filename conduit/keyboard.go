package conduit

import "conduit/conduit/store"

// SetButtons replaces the buttons of a message that has been sent, and leaves its text.
func (o *Outbox) SetButtons(tx *store.Tx, at store.Address, message string, buttons [][]store.Button) error {
	return o.add(tx, store.Outgoing{To: at, Message: message, Part: store.Part{Buttons: buttons}})
}
