package outbox_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestOnlyWhatWasWidenedReachesAChatThatOthersRead(t *testing.T) {
	withRig(t, func(g *rig) {
		var reported []store.Address
		g.Observe(outbox.Observer{ChatShared: func(chat store.Address) error {
			reported = append(reported, chat)
			return nil
		}})
		g.say(group, "before")
		g.shows(time.Second, "group before")
		g.setReaders(othersRead)
		g.send(group, outbox.Message{Text: md.Text("public"), Audience: store.Group})
		g.say(group, "private")
		g.shows(time.Second, "group before", "group public", "home private")
		if note := g.after(0)[2].Part.Note; !strings.Contains(note, "others can now read") || len(reported) != 1 || reported[0] != group {
			t.Errorf("the note is %q, and %v were reported", note, reported)
		}
	})
}

func TestTheAudienceIsCheckedAgainAfterAChatHasMoved(t *testing.T) {
	withRig(t, func(g *rig) {
		g.setReaders(func(chat string) (store.Audience, error) {
			if chat == "supergroup" {
				return store.Group, nil
			}
			return store.Owner, nil
		})
		g.setFailure(func(d outbox.Delivery) error {
			if d.To == group {
				return &outbox.MovedError{Chat: "supergroup"}
			}
			return nil
		})
		g.send(group, outbox.Message{Text: md.Text("public"), Audience: store.Group})
		g.say(group, "private")
		g.shows(time.Second, "supergroup public", "home private")
	})
}

func TestAMessageWaitsForAsLongAsItsAudienceIsUnknown(t *testing.T) {
	withRig(t, func(g *rig) {
		g.setReaders(func(string) (store.Audience, error) { return store.Owner, outbox.ErrUncertain })
		g.say(group, "a", "b")
		g.ShowStatus(group, outbox.Status{Progress: outbox.Progress{Turn: "t", State: "Working"}})
		g.shows(time.Hour)
		g.EndStatus(group, "t")
		g.setReaders(nil)
		g.shows(time.Minute, "group a", "group b")
		for _, d := range g.after(0) {
			if d.Part.Note != "" {
				t.Errorf("a message has the note %q", d.Part.Note)
			}
		}
	})
}

func TestAPrivateStatusStopsOnceOthersRead(t *testing.T) {
	withRig(t, func(g *rig) {
		status := outbox.Status{Progress: outbox.Progress{Turn: "t", State: "Working", Text: "before"}}
		g.ShowStatus(group, status)
		g.shows(time.Second, "group ⏸")
		g.setReaders(othersRead)
		status.Text = "private"
		g.ShowStatus(group, status)
		g.shows(time.Minute, "group ⏸")
	})
}

func TestAPrivateMessageIsNotEditedInFrontOfOthers(t *testing.T) {
	withRig(t, func(g *rig) {
		buttons := outbox.Row(outbox.NewButton("Allow", "tool"))
		g.send(group, outbox.Message{Text: md.Text("card"), Tag: "card", Buttons: buttons})
		g.shows(time.Second, "group card")
		g.setReaders(othersRead)
		g.send(group, outbox.Message{Text: md.Text("redrawn"), Tag: "card", Buttons: buttons})
		g.shows(time.Second, "group card", "home redrawn")
		if d := g.after(0)[1]; d.To != group || d.Message != "1" || d.Part.Buttons != nil {
			t.Errorf("the old card was not disarmed, but got %+v", d)
		}
	})
}

func TestAPrivateMessageIsKeptWhereThereIsNoPrivateChat(t *testing.T) {
	withRig(t, func(g *rig) {
		g.SetHome(group)
		g.setReaders(othersRead)
		g.say(group, "private")
		g.shows(time.Minute)
		if queues, err := g.db.ChatQueues(); len(queues) != 1 || queues[0].Failed != 1 {
			t.Errorf("the outbox holds %+v (%v)", queues, err)
		}
	})
}

func TestNoDeliveryHoldsAPartOfASecret(t *testing.T) {
	withRig(t, func(g *rig) {
		pad := func(n int) string { return strings.Repeat("x", n) }
		g.send(home, outbox.Message{
			Text:    md.Paragraphs(md.Head(pad(5)+secret, 10), md.Markdown(secret[:6]+"**"+secret[6:]+"**")),
			Buttons: outbox.Row(outbox.NewButton(md.Line(pad(5)+secret, 10), "name"), outbox.NewButton(secret, "name")),
			File:    &store.File{Name: secret + ".txt", Data: []byte("token=" + secret)},
		})
		g.ShowStatus(home, outbox.Status{Progress: outbox.Progress{
			Turn: "t", State: "Working", Text: secret + pad(290) + secret[:9],
			Todos: []outbox.Todo{{Text: pad(55) + secret}},
			Tools: []outbox.ToolLine{{Tool: pad(35) + secret, Subject: pad(75) + secret}, {Tool: "Read", Subject: "/a/" + pad(195) + secret, IsPath: true}},
		}})
		deliveries := g.after(time.Second)
		if len(deliveries) != 3 {
			t.Fatalf("%d deliveries were made", len(deliveries))
		}
		shown := fmt.Sprint(deliveries, deliveries[2].Progress, deliveries[1].Part.File.Name, string(deliveries[1].Part.File.Data), g.ProgressOutside(0, group))
		if strings.Contains(shown, "QQ") {
			t.Errorf("a part of the secret is in %s", shown)
		}
	})
}

// A group that the owner has left has as few members as one that only they are in.
func TestAChatStaysSharedUntilTheOwnerIsSeenAloneInIt(t *testing.T) {
	withRig(t, func(g *rig) {
		g.must(g.db.Update(func(tx *store.Tx) error {
			return tx.AddConversation(&store.Conversation{Address: group, Bound: true, Shared: true})
		}))
		g.say(group, "private")
		g.shows(time.Second, "home private")
	})
}
