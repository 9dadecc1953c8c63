package requests_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// soundsAfter lets time pass, and lists the new messages so far that made a sound.
func (g *rig) soundsAfter(d time.Duration) (sounds []conduittest.Sent) {
	time.Sleep(d)
	synctest.Wait()
	seen := map[string]bool{}
	for _, sent := range g.chat.Sent() {
		if !seen[sent.ID] && !sent.Silent {
			sounds = append(sounds, sent)
		}
		seen[sent.ID] = true
	}
	return sounds
}

func (g *rig) wasRemoved(message conduittest.Sent) bool {
	return slices.ContainsFunc(g.chat.Sent(), func(sent conduittest.Sent) bool { return sent.Op == outbox.Remove && sent.ID == message.ID })
}

func TestACardThatFollowedATapRingsOnceIfItIsLeft(t *testing.T) {
	withRig(t, func(g *rig) {
		g.NoteTap()
		id, _ := g.open(store.Request{Source: "shop"})
		if early := g.soundsAfter(29 * time.Second); len(early) > 0 {
			t.Fatalf("it rang early: %+v", early)
		}
		if onTime, later := g.soundsAfter(time.Second), g.soundsAfter(time.Hour); len(onTime) != 1 || len(later) != 1 {
			t.Fatalf("it rang %d times in 30 seconds, and %d times in an hour", len(onTime), len(later))
		}
		ring := g.soundsAfter(0)[0]
		conduittest.Holds(t, ring.Body, "waiting for your answer", "shop")
		conduittest.Must(t, g.reply(id, "no"))
		if !g.wasRemoved(ring) {
			t.Error("the ring outlived the answer")
		}
	})
}

func TestOnlyASilentCardThatIsStillOpenRings(t *testing.T) {
	withRig(t, func(g *rig) {
		g.open(store.Request{Source: "loud"})
		g.NoteTap()
		id, _ := g.open(store.Request{Source: "answered"})
		conduittest.Must(t, g.reply(id, "no"))
		time.Sleep(time.Hour)
		g.shows("home: loud is pending", "home: answered is pending", "home: answered is denied")
	})
}

func TestACardThatIsPassedOnAfterATapRingsOnlyThere(t *testing.T) {
	withRig(t, func(g *rig) {
		id, _ := g.open(store.Request{To: []store.Address{group}})
		g.NoteTap()
		conduittest.Must(t, g.db.Update(func(tx *store.Tx) error { return g.ShowAt(tx, id, home) }))
		if sounds := g.soundsAfter(30 * time.Second); len(sounds) != 2 || sounds[1].To != home {
			t.Errorf("the sounds are %+v", sounds)
		}
	})
}

func TestAJobsCardDoesNotRingInTheQuietHours(t *testing.T) {
	withRig(t, func(g *rig) {
		g.NoteTap()
		g.open(store.Request{Source: "before", Call: store.ToolCall{Job: "nightly"}})
		g.stop()
		g.quietEnd = time.Now().Add(8 * time.Hour)
		g.watch()
		g.open(store.Request{Source: "during", Call: store.ToolCall{Job: "nightly"}})
		g.open(store.Request{Source: "attended"})
		sounds := g.soundsAfter(time.Hour)
		if len(sounds) != 1 {
			t.Fatalf("the sounds are %+v", sounds)
		}
		conduittest.Holds(t, sounds[0].Body, "attended")
	})
}

func TestARingKeepsTheAudienceOfItsRequest(t *testing.T) {
	for audience, want := range map[store.Audience]store.Address{store.Owner: home, store.Group: group} {
		withRig(t, func(g *rig) {
			g.chat.Share(group)
			g.NoteTap()
			id, _ := g.open(store.Request{Audience: audience, To: []store.Address{group}})
			sounds := g.soundsAfter(time.Minute)
			conduittest.Must(t, g.reply(id, "no"))
			if len(sounds) != 1 || sounds[0].To != want || !g.wasRemoved(sounds[0]) {
				t.Errorf("for the audience %v, the chats got %+v", audience, g.chat.Sent())
			}
		})
	}
}

func TestRingsOutliveARestartIfTheirCardsDo(t *testing.T) {
	withRig(t, func(g *rig) {
		g.NoteTap()
		childs, _ := g.open(store.Request{Source: "child", Conversation: 1})
		g.open(store.Request{Source: "script"})
		for range 2 {
			g.stop()
			g.start()
			time.Sleep(time.Minute)
		}
		sounds := g.soundsAfter(0)
		conduittest.Must(t, g.reply(childs, "no"))
		if len(sounds) != 1 || !g.wasRemoved(sounds[0]) {
			t.Fatalf("the chat got %+v", g.chat.Sent())
		}
		conduittest.Holds(t, sounds[0].Body, "child")
	})
}
