package conduit_test

import (
	"slices"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// sendNow taps that button of the running turn, and returns the toast.
func (g *rig) sendNow() string {
	g.Helper()
	turns, err := g.DB.OpenTurns()
	g.must(err)
	toast, err := g.Press(g.Context(), conduit.Tap{Origin: conduittest.From(g.here), Data: outbox.Route("now", turns[0].Conversation, turns[0].ID)})
	g.must(err)
	return toast
}

func TestSendNowLeavesWhatNeedsATurnOfItsOwn(t *testing.T) {
	for name, in := range map[string]store.Input{
		"its answer goes elsewhere": {From: store.Address{Channel: "test", Chat: "2"}},
		"it is a late approval":     {From: store.Address{Channel: "test", Chat: "1"}, Content: store.Content{Continuation: true, Grant: &store.Grant{}}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			g.run()
			g.say(g.model.Script("a", claudetest.Bash("touch file")))
			g.see("touch file")
			conversation, err := g.DB.ConversationAt(g.here)
			g.must(err)
			in.Conversation, in.Text = conversation.ID, claudetest.Mark("b")
			g.must(g.DB.Update(func(tx *store.Tx) error { return g.Conversations.Enqueue(tx, in) }))
			if toast := g.sendNow(); !strings.Contains(toast, "goes next") {
				t.Errorf("the tap got %q", toast)
			}
			g.press("Deny", "touch file")
			g.see(claudetest.Answer("b"))
		})
	}
}

func TestWordsThatSendNowGivesToACardEndWithTheAnswer(t *testing.T) {
	g := newRig(t)
	g.run()
	g.say(g.model.Script("a", claudetest.Bash("touch file")))
	g.see("touch file")
	g.must(g.Receive(g.Context(), conduit.Inbound{Origin: conduittest.From(g.here), Message: "words", Text: "not that"}))
	g.sendNow()
	if ends := g.see(claudetest.Answer("a")).Ends; !slices.Contains(ends, "words") {
		t.Errorf("the answer ends %q", ends)
	}
}
