package conduit_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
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

// joinedGroup is a conversation that others can read.
func (g *rig) joinedGroup() store.Address {
	g.Helper()
	group := store.Address{Channel: "test", Chat: "group"}
	g.chat.Share(group)
	_, err := g.Conversations.At(conduit.Origin{From: group, Audience: store.Group})
	g.must(err)
	return group
}

func (g *rig) sayIn(at store.Address, audience store.Audience, in conduit.Inbound) {
	g.Helper()
	in.Origin = conduittest.From(at)
	in.Audience = audience
	g.must(g.Receive(g.Context(), in))
}

func TestWhatWaitedInPrivateIsNotOfferedToTheGroupsSession(t *testing.T) {
	g := newRig(t)
	g.run()
	group := store.Address{Channel: "test", Chat: "group"}
	g.sayIn(group, store.Owner, conduit.Inbound{Text: g.model.Script("running", claudetest.Pause(nil))})
	g.model.WaitSaw(t, claudetest.Mark("running"))
	g.sayIn(group, store.Owner, conduit.Inbound{Text: "my diagnosis"})
	g.joinedGroup()
	if notice := g.see("fresh session"); notice.Buttons != nil {
		t.Errorf("the group is offered %v", notice.Buttons)
	}
	if told := conduittest.Find(t, g.chat.Sent, "", "my diagnosis"); told.To != g.here {
		t.Errorf("%v was told what did not run", told.To)
	}
	if backlogs, err := g.DB.Backlogs(); len(backlogs) > 0 || err != nil {
		t.Errorf("%+v can still run (%v)", backlogs, err)
	}
}

func TestATurnThatRunsInPrivateAnswersInPrivate(t *testing.T) {
	g := newRig(t)
	preparing, release := make(chan struct{}), make(chan struct{})
	g.AddPromptSource(conduit.PromptSource{InShared: true, Prepare: func(context.Context, *conduit.Prompt) error {
		close(preparing)
		<-release
		return nil
	}})
	g.run()
	group := g.joinedGroup()
	g.sayIn(group, store.Group, conduit.Inbound{Text: claudetest.Mark("a")})
	<-preparing
	_, err := g.Conversations.At(conduit.Origin{From: group, Audience: store.Owner}) // the others have left, and are back unnoticed
	g.must(err)
	close(release)
	if answer := conduittest.Find(t, g.chat.Sent, "", claudetest.Answer("a")); answer.To != g.here {
		t.Errorf("a child with the owner's instructions answered in %v", answer.To)
	}
}

func TestAReplyInPrivateStaysOutOfAGroupsSession(t *testing.T) {
	g := newRig(t)
	g.run()
	shared, err := g.DB.ConversationAt(g.joinedGroup())
	g.must(err)
	diverted := outbox.Message{Text: md.Text("from the group"), Reply: store.ReplyTarget{Conversation: shared.ID}}
	g.must(g.DB.Update(func(tx *store.Tx) error { return g.Outbox.Send(tx, g.here, diverted) }))
	g.sayIn(g.here, store.Owner, conduit.Inbound{Text: claudetest.Mark("a"), ReplyTo: conduittest.Find(t, g.chat.Sent, "", "from the group").ID})
	g.see(claudetest.Answer("a"))
	if shared, err = g.DB.Conversation(shared.ID); shared.Session != "" || err != nil {
		t.Errorf("the group's session has run (%v)", err)
	}
}
