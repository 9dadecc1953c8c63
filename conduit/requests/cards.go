package requests

import (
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

	// A card that follows a tap this closely is silent, since the owner is looking.
	attentive = 10 * time.Second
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

// NoteTap records that the owner has just pressed a button.
func (rs *Requests) NoteTap() {
	now := time.Now()
	rs.lastTap.Store(&now)
}

// draw gives nothing for a kind whose feature has been switched off.
func (rs *Requests) draw(q store.Request) []outbox.Message {
	if p := rs.presenters[q.Kind]; p != nil {
		return p.Draw(q)
	}
	return nil
}

// show queues each card that differs from how it was drawn before, at the addresses from first on.
func (rs *Requests) show(tx *store.Tx, q store.Request, drawn []outbox.Message, first int) error {
	out, silent := rs.options.Outbox, rs.isSilent(q)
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
		card.Reply = store.ReplyTarget{Conversation: q.Conversation, Route: outbox.Route(ReplyRoute, q.ID, i)}
		for j, to := range q.To[first:] {
			card.Tag = fmt.Sprint("request:", q.ID, ":", i, ":", first+j)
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

func (rs *Requests) isSilent(q store.Request) bool {
	tapped := rs.lastTap.Load()
	isLooking := tapped != nil && time.Since(*tapped) < attentive
	return q.State != store.Pending || isLooking || !rs.quietUntil(q).IsZero()
}

// quietUntil is zero unless the request is an unattended job's, and these are the quiet hours.
func (rs *Requests) quietUntil(q store.Request) time.Time {
	if q.Call.Job == "" {
		return time.Time{}
	}
	return rs.options.QuietUntil(time.Now())
}
