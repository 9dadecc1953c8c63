package views

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const privateReply = "# Private plans\n\n"

// inSolo sends a long reply with a form to a group that only the owner reads.
func (g *rig) inSolo() []message {
	g.Helper()
	return g.send(solo, outbox.Message{Text: md.Markdown(privateReply + longReply(40) + "\n\n<action id=\"go\">Go on</action>")})
}

// allTo fails unless there are messages, and all went to one chat.
func (g *rig) allTo(chat store.Address, messages []message) {
	g.Helper()
	if len(messages) == 0 || slices.ContainsFunc(messages, func(m message) bool { return m.to != chat }) {
		g.Fatalf("not all went to %v: %+v", chat, messages)
	}
}

func TestWhatWasMadeInPrivateClosesWhenOthersJoin(t *testing.T) {
	g := newRig(t)
	g.address = public
	sent := g.inSolo()
	g.join(solo)
	g.say(solo, "/views", "")

	added, _ := g.tap(sent[0], "Show the rest")
	if len(added) != 1 || strings.Contains(added[0].Body, "THE-END") {
		t.Errorf("the group got %+v", added)
	}
	_, toast := g.tap(sent[1], "Go on")
	g.holds(toast, "closed")
	status := g.post(g.viewID(sent[0]), "", map[string][]string{"go": {"Go on"}})
	if inputs := g.inputs(solo); status != http.StatusConflict || len(inputs) > 0 {
		t.Errorf("the page answered %d, and Claude was given %+v", status, inputs)
	}
}

func TestAPrivateFormClosesInAGroupThatHasMovedAndBeenJoined(t *testing.T) {
	g := newRig(t)
	g.address = public
	id := g.viewID(g.inSolo()[0])
	moved := store.Address{Channel: solo.Channel, Chat: "-1008"}
	g.must(g.Outbox.MoveChat(solo, moved.Chat))
	g.join(moved)
	g.say(moved, "/views", "")
	status := g.post(id, g.signed(), map[string][]string{"go": {"Go on"}})
	if inputs := g.inputs(moved); status != http.StatusConflict || len(inputs) > 0 {
		t.Errorf("the page answered %d, and Claude was given %+v", status, inputs)
	}
}

func TestAPrivateReplyToASharedGroupMakesAPrivateView(t *testing.T) {
	g := newRig(t)
	g.address = public
	sent := g.send(group, outbox.Message{Text: md.Markdown(privateReply + longReply(40))})
	g.allTo(private, sent)
	g.holds(g.say(group, "/views", "")[0].Body, "no pages")
	added, _ := g.tapData(message{to: group}, g.button(sent[0], "Show the rest").Data)
	g.holds(added[0].Body, "Others can read this chat")
	added, _ = g.tap(sent[0], "Show the rest")
	g.allTo(private, added)
	g.holds(added[0].Body, "THE-END")
}

func TestAPrivateViewStaysPrivateIfOthersJoinBeforeDelivery(t *testing.T) {
	g := newRig(t)
	g.address = public
	opening := g.inSolo()[0]
	g.join(solo)
	added := g.during(func() {
		// The tap was made, and its origin checked, just before they joined.
		_, err := g.router.Press(g.Context(), conduit.Tap{Origin: conduittest.From(solo), Message: opening.id, Data: g.button(opening, "Show the rest").Data})
		g.must(err)
	})
	g.allTo(private, slices.DeleteFunc(added, func(m message) bool { return !strings.Contains(m.Body, "THE-END") }))
	if labels := g.latest(opening).labels(); labels != nil {
		t.Errorf("the group still has %q", labels)
	}
}

func TestAGroupsOwnViewWorksInTheGroup(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.address = public
	all := g.during(func() {
		sent := g.send(group, outbox.Message{Text: md.Markdown(longReply(40) + "\n\n" + survey), Audience: store.Group})
		opening, fields := sent[0], sent[1]
		g.tap(opening, "Show the rest")
		g.tap(fields, "Staging")
		g.holds(strings.Join(slices.Concat(g.latest(opening).labels(), g.latest(fields).labels()), ","), "📄 Open,💬 ● Staging")
		prompt, _ := g.tap(fields, "Anything to add?")
		g.holds(g.say(group, "Fixes the login", prompt[0].id)[0].Body, "Noted")
		proposal := g.during(func() { g.post(g.viewID(opening), "", map[string][]string{"env": {"Production"}}) })
		g.allTo(group, proposal)
		g.tap(proposal[0], "Send now")
	})
	g.allTo(group, all)
	g.holds(all[len(all)-1].Body, "You answered", "Production")
}

func TestOneGroupsPageIsNotSentToAnother(t *testing.T) {
	g := newRig(t)
	g.send(group, outbox.Message{Text: md.Markdown("# For all\n\n" + wideReply), Audience: store.Group})
	list := g.say(solo, "/views", "")[0]
	g.join(solo)
	added, _ := g.tap(list, "For all")
	if last := added[len(added)-1]; last.File != nil || !strings.Contains(last.Body, "Others can read this chat") {
		t.Errorf("the other group got %+v", last)
	}
}
