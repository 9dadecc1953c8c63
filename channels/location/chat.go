package location

import (
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	hereButton = "here"
	namingHint = "To name it, say “call this place home”."
)

// Share is a location that the owner has sent in a chat.
type Share struct {
	Latitude, Longitude float64
	Accuracy            float64 // in metres; zero if the app gave none
	Time                time.Time
	Live                bool // updates may follow
	Update              bool // it moves a live location, and is not a new message

	Key     string // the same if it is delivered again
	From    store.Address
	Message string // the id of the owner's message
	Shared  bool   // others may be able to read From
}

// Take records a location from a chat, and answers it if it is a new message. Where
// others can read, it says nothing, and returns conduit.ErrPass for a new message.
func (t *Tracker) Take(s Share) error {
	f := store.Fix{At: s.Time, Point: store.Point{Latitude: s.Latitude, Longitude: s.Longitude}, Accuracy: s.Accuracy, Source: store.FromTelegram}
	if !s.Live && !s.Update && s.Accuracy == 0 {
		f.Source = store.FromPin
	}
	if s.Shared && !s.Update {
		if f.Source == store.FromPin { // meant for the others
			return conduit.ErrPass
		}
		// It stores no receipt, since the router would then drop the message as a repeat.
		if err := t.DB.Update(func(tx *store.Tx) error { return t.record(tx, &f) }); err != nil {
			return err
		}
		return conduit.ErrPass
	}
	return t.DB.Update(func(tx *store.Tx) error {
		if isNew, err := tx.AddReceipt(s.Key); err != nil || !isNew {
			return err
		}
		if err := t.record(tx, &f); err != nil || s.Update {
			return err
		}
		m, err := acknowledge(tx.Reader, f, s.Live)
		if err != nil {
			return err
		}
		m.Ends, m.Silent = []string{s.Message}, true
		return t.Outbox.Send(tx, s.From, m)
	})
}

func acknowledge(db store.Reader, f store.Fix, live bool) (outbox.Message, error) {
	if f.Source == store.FromPin {
		return outbox.Message{
			Text:    md.Format("📍 Got the pin. " + namingHint),
			Buttons: outbox.Row(outbox.NewButton("I am here", hereButton, f.ID)),
		}, nil
	}
	text := md.Format("📍 Got your location.")
	if live {
		text = md.Format("📍 Following your live location.")
	}
	places, err := db.Places()
	var at []store.Place
	for _, p := range places {
		if isAt(p, f) {
			at = append(at, p)
		}
	}
	if len(at) == 0 {
		return outbox.Message{Text: md.Format("%s "+namingHint, text)}, err
	}
	return outbox.Message{Text: md.Format("%s You are at %s.", text, names(at))}, nil
}

// pressHere takes a pin as the owner's position. Some apps send that with no accuracy too.
func (t *Tracker) pressHere(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		pin, err := tx.Fix(a.Params.ID(0))
		if errors.Is(err, store.ErrNotFound) || err == nil && (pin.Source != store.FromPin || t.now().Sub(pin.At) > freshFor) {
			a.Toast(md.Format("That pin is too old. Share your location again."))
			a.Disarm()
			return nil
		}
		if err != nil {
			return err
		}
		// Fixes come in whole seconds, so a finer time would put the next one out of order.
		f := store.Fix{At: t.now().Truncate(time.Second), Point: pin.Point, Source: store.FromTelegram}
		if err := t.record(tx, &f); err != nil {
			return err
		}
		m, err := acknowledge(tx.Reader, f, false)
		a.Revise(m)
		return err
	})
}
