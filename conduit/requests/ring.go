package requests

import (
	"errors"
	"fmt"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// A card that follows a tap is silent, since the owner is looking. They may have put the phone
// down with that tap, so a card that is then left open is followed by a ring: a short message
// that makes a sound, and is deleted once the request is answered.
const (
	attentive = 10 * time.Second // how long after a tap the owner counts as looking
	ringAfter = 30 * time.Second

	// ringsVar holds the rings. They are stored, as a card can still be answered after a restart.
	ringsVar = "rings"
)

// ring is due at one address of a request, or has been sent there.
type ring struct {
	Request string    `json:"request"`
	Address int       `json:"address"` // an index into the request's To
	Due     time.Time `json:"due"`
	Sent    bool      `json:"sent,omitempty"`
}

func (r ring) tag() string { return fmt.Sprint("ring:", r.Request, ":", r.Address) }

// NoteTap records that the owner has just pressed a button.
func (rs *Requests) NoteTap() {
	now := time.Now()
	rs.lastTap.Store(&now)
}

// isLooking says whether the owner has only just pressed a button.
func (rs *Requests) isLooking() bool {
	tapped := rs.lastTap.Load()
	return tapped != nil && time.Since(*tapped) < attentive
}

// scheduleRings records a ring for each address of a request from first on.
func (rs *Requests) scheduleRings(tx *store.Tx, q store.Request, first int) error {
	var rings []ring
	if err := tx.Var(ringsVar, &rings); err != nil {
		return err
	}
	for address := first; address < len(q.To); address++ {
		rings = append(rings, ring{Request: q.ID, Address: address, Due: time.Now().Add(ringAfter)})
	}
	tx.OnCommit(rs.wakeWatcher)
	return tx.SetVar(ringsVar, rings)
}

// clearRings forgets the rings of a request, and deletes those that were sent.
func (rs *Requests) clearRings(tx *store.Tx, q store.Request) error {
	var rings, kept []ring
	if err := tx.Var(ringsVar, &rings); err != nil {
		return err
	}
	for _, r := range rings {
		if r.Request != q.ID {
			kept = append(kept, r)
		} else if r.Sent {
			if err := rs.options.Outbox.Remove(tx, q.To[r.Address], r.tag()); err != nil {
				return err
			}
		}
	}
	if len(kept) == len(rings) {
		return nil
	}
	return tx.SetVar(ringsVar, kept)
}

// ringIfDue sends the rings that are due, and says how long it is until the next, up to longest.
func (rs *Requests) ringIfDue(longest time.Duration) (time.Duration, error) {
	var rings []ring
	if err := rs.options.DB.Var(ringsVar, &rings); err != nil {
		return longest, err
	}
	wait, isDue := longest, false
	for _, r := range rings {
		switch left := time.Until(r.Due); {
		case r.Sent:
		case left > 0:
			wait = min(wait, left)
		default:
			isDue = true
		}
	}
	if !isDue {
		return wait, nil
	}
	return wait, rs.options.DB.Update(rs.sendDueRings)
}

func (rs *Requests) sendDueRings(tx *store.Tx) error {
	var rings, kept []ring
	if err := tx.Var(ringsVar, &rings); err != nil {
		return err
	}
	for _, r := range rings {
		q, err := tx.Request(r.Request)
		if errors.Is(err, store.ErrNotFound) { // It lapsed long ago, and has been pruned.
			continue
		}
		if err != nil {
			return err
		}
		if !r.Sent && !time.Now().Before(r.Due) {
			if !rs.quietUntil(q).IsZero() { // The quiet hours have begun since the card came.
				continue
			}
			if err := rs.options.Outbox.Send(tx, q.To[r.Address], ringMessage(q, r)); err != nil {
				return err
			}
			r.Sent = true
		}
		kept = append(kept, r)
	}
	return tx.SetVar(ringsVar, kept)
}

// ringMessage takes a reply as the card would.
func ringMessage(q store.Request, r ring) outbox.Message {
	return outbox.Message{
		Text:     md.Join(" · ", md.Format("🔔 A card above is waiting for your answer"), md.Line(q.Source, 100)),
		Audience: q.Audience, Tag: r.tag(), Reply: replyTarget(q, NoCard),
	}
}
