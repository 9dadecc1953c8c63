package requests

import (
	"errors"
	"fmt"
	"time"

	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	// ReplyRoute names the route of a reply to a card. Its parameters are the request's id and the card's index.
	ReplyRoute = "request"
	// NoCard is the index for words that reply to none of a request's cards.
	NoCard = -1
)

// Presenter shows one kind of request. Its methods must not block.
type Presenter interface {
	// Draw makes the request's messages from its row alone. Those that change are edited in
	// place, and one that becomes empty is removed.
	Draw(q store.Request) []outbox.Message
	// Reply takes the owner's words, typed in reply to one of those messages or to NoCard.
	Reply(q *store.Request, card int, words string) error
	// Resume tells Claude of an answer that came after the request had lapsed. Empty means say nothing.
	Resume(q store.Request) string
}

// draw gives nothing for a kind whose feature has been switched off.
func (rs *Requests) draw(q store.Request) []outbox.Message {
	if p := rs.presenters[q.Kind]; p != nil {
		return p.Draw(q)
	}
	return nil
}

// post queues a request's cards for the first time, at the addresses from first on.
func (rs *Requests) post(tx *store.Tx, q store.Request, first int) error {
	silent := rs.staysSilent(q)
	if !silent && rs.isLooking() {
		silent = true
		if err := rs.scheduleRings(tx, q, first); err != nil {
			return err
		}
	}
	return errors.Join(rs.show(tx, q, nil, first, silent), tx.PutRequest(q))
}

// postAt queues a request's cards at one more address.
func (rs *Requests) postAt(tx *store.Tx, q store.Request, to store.Address) error {
	q.To = append(q.To, to)
	return rs.post(tx, q, len(q.To)-1)
}

// save stores a request that has changed, and redraws its cards.
func (rs *Requests) save(tx *store.Tx, q store.Request, drawn []outbox.Message) error {
	return errors.Join(rs.show(tx, q, drawn, 0, rs.staysSilent(q) || rs.isLooking()), tx.PutRequest(q))
}

// show queues each card that differs from how it was drawn before, at the addresses from first on.
func (rs *Requests) show(tx *store.Tx, q store.Request, drawn []outbox.Message, first int, silent bool) error {
	out := rs.options.Outbox
	for i, card := range rs.draw(q) {
		var before outbox.Message
		if i < len(drawn) {
			before = drawn[i]
		}
		if out.Same(card, before) {
			continue
		}
		card.Audience, card.Kind = q.Audience, store.Card
		card.Silent = card.Silent || silent
		card.Reply = replyTarget(q, i)
		for j, to := range q.To[first:] {
			card.Tag = cardTag(q, i, first+j)
			var err error
			if card.IsEmpty() {
				err = out.Remove(tx, to, card.Tag)
			} else {
				err = out.SendCard(tx, to, q.ID, card)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func cardTag(q store.Request, card, address int) string {
	return fmt.Sprint("request:", q.ID, ":", card, ":", address)
}

// PendingAt lists the pending requests that an audience may see, and whose first card has arrived at an address.
func (rs *Requests) PendingAt(at store.Address, audience store.Audience) ([]store.Request, error) {
	pending, err := rs.options.DB.Requests(store.Pending)
	if err != nil {
		return nil, err
	}
	var here []store.Request
	for _, q := range pending {
		if q.Audience == store.Owner && audience != store.Owner {
			continue
		}
		// A card may have been passed on from its own address.
		for address := range q.To {
			isShown, err := rs.options.Outbox.IsShownAt(at, cardTag(q, 0, address))
			if err != nil {
				return nil, err
			}
			if isShown {
				here = append(here, q)
				break
			}
		}
	}
	return here, nil
}

func replyTarget(q store.Request, card int) store.ReplyTarget {
	return store.ReplyTarget{Conversation: q.Conversation, Route: outbox.Route(ReplyRoute, q.ID, card)}
}

// staysSilent says whether a request's cards make no sound, wherever the owner is.
func (rs *Requests) staysSilent(q store.Request) bool {
	return q.State != store.Pending || !rs.quietUntil(q).IsZero()
}

// quietUntil is zero unless the request is an unattended job's, and these are the quiet hours.
func (rs *Requests) quietUntil(q store.Request) time.Time {
	if q.Call.Job == "" {
		return time.Time{}
	}
	return rs.options.QuietUntil(time.Now())
}
