package main

import (
	"errors"
	"time"

	"conduit/conduit/store"
)

// ringRow starts with two cards whose rings are due, of which a shared chat may hear only of its own.
func ringRow() leakRow {
	return leakRow{name: "ring", shows: "waiting for your answer", prepare: func(g *leakRig) {
		own := store.Request{
			ID: store.NewID(), Conversation: g.here.ID, Source: g.words(long), To: []store.Address{g.at}, Audience: g.here.Audience(),
			State: store.Lapsed, CreatedAt: time.Now(),
		}
		private := own
		private.ID, private.Source, private.Audience = store.NewID(), g.privateText(long), store.Owner
		g.update(func(tx *store.Tx) error {
			return errors.Join(tx.PutRequest(own), tx.PutRequest(private), tx.SetVar("rings", []object{{"request": own.ID}, {"request": private.ID}}))
		})
	}}
}
