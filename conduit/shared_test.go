package conduit_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestAPrivateConversationSaysNothingInAChatThatOthersHaveJoined(t *testing.T) {
	g := newRig(t)
	g.run()
	group := store.Address{Channel: "test", Chat: "group"}
	private := store.Conversation{Address: group, ActiveAt: time.Now()} // as of a task's run
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.AddConversation(&private) }))
	reply := func(text string) {
		g.must(g.DB.Update(func(tx *store.Tx) error {
			return g.Conversations.Enqueue(tx, store.Input{Conversation: private.ID, From: group, Content: store.Content{Text: text}})
		}))
	}
	release := make(chan struct{})
	reply(g.model.Script("running", claudetest.Together(claudetest.Pause(release), claudetest.Say("secret\nremark"), claudetest.Bash("ls"))))
	g.model.WaitSaw(t, claudetest.Mark("running"))
	reply(claudetest.Mark("queued"))
	g.chat.Share(group)
	close(release)
	for _, text := range []string{"secret", claudetest.Answer("running"), claudetest.Answer("queued")} {
		g.see(text)
		if slices.ContainsFunc(g.chat.Sent(), func(d conduittest.Sent) bool { return d.To != g.here && strings.Contains(d.Body, text) }) {
			t.Errorf("the group was told %q", text)
		}
	}
}
