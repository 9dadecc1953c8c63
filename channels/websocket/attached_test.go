package websocket_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"conduit/channels/websocket/protocol"
	"conduit/conduit"
	"conduit/conduit/store"
)

func TestAnAttachedClientIsShownOnlyWhatThePhoneWas(t *testing.T) {
	g := newRig(t)
	home := store.Address{Channel: "phone", Chat: "1"}
	g.core.Outbox.SetHome(home)
	row, err := g.core.Conversations.At(conduit.Origin{From: home})
	g.must(err)
	began := time.Now().Add(-time.Minute)
	had := func(asked store.Content, outcome store.Outcome, answer string) {
		began = began.Add(time.Second)
		turn := store.Turn{ID: store.NewID(), Conversation: row.ID, To: home, Outcome: outcome, Answer: answer, StartedAt: began}
		g.must(g.core.DB.Update(func(tx *store.Tx) error {
			in := store.Input{Conversation: row.ID, From: home, Content: asked, State: store.Done, Turn: turn.ID, ReceivedAt: began}
			return errors.Join(tx.PutTurn(turn), tx.AddInput(&in))
		}))
	}
	had(store.Content{Text: "one"}, store.Answered, "Pick.<tag>")
	had(store.Content{Text: "mend it", Continuation: true, Job: &store.Job{Feature: "memory"}}, store.Answered, "unseen")
	had(store.Content{Text: "two " + g.channel.Token()}, store.Interrupted, "")
	had(store.Content{Text: "carry on", Continuation: true}, store.Answered, "The last.")

	c := g.join(protocol.In{Attach: protocol.AttachHome})
	var got []string
	for !slices.Contains(got, "The last.") {
		got = append(got, c.next().Text)
	}
	if want := []string{"one", "Pick.", "two ‹secret›", "Claude did not finish a message sent from Telegram. That chat says why.", "The last."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
