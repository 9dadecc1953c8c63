package telegram_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram"
	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// failCounts has Telegram not say how many are in any group.
func (d *rig) failCounts() *tg.Fault {
	return d.phone.Outage(tg.Scope{Method: "getChatMemberCount"}, 502)
}

// stored is the waiting list as the database has it.
func (d *rig) stored() (list []json.RawMessage) {
	d.Helper()
	d.must(d.core.DB.Var("telegram.waiting", &list))
	return list
}

func (d *rig) waitUntilNothingWaits() {
	d.Helper()
	conduittest.Until(d.T, "the waiting list to empty", func() bool { return len(d.stored()) == 0 })
}

// inputAt is what a message became, in the chat that its group has by now.
func (d *rig) inputAt(chat int64, m tg.Message) store.Input {
	d.Helper()
	m.Chat = chat
	return d.input(m)
}

func (d *rig) expectNoConversationAt(chat int64) {
	d.Helper()
	if c, err := d.core.DB.ConversationAt(telegram.Address(chat)); !errors.Is(err, store.ErrNotFound) {
		d.Errorf("something reached %+v (%v)", c, err)
	}
}

func TestOneFailedCountDoesNotChangeWhereAMessageRuns(t *testing.T) {
	for members, shared := range map[int]bool{2: false, 3: true} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			d := newRig(t)
			d.phone.SetMemberCount(tg.Supergroup, members)
			d.phone.Outage(tg.Scope{Method: "getChatMemberCount", Times: 1}, 502)
			d.run()
			c, err := d.core.DB.Conversation(d.input(d.phone.Say("hello", tg.InChat(tg.Supergroup))).Conversation)
			d.must(err)
			if c.Shared != shared || d.said("is waiting") != 0 {
				t.Errorf("it reached %+v\n%s", c, d.phone.Transcript())
			}
		})
	}
}

func TestALongWaitIsToldOnceHoldsUpNobodyAndOutlastsARestart(t *testing.T) {
	d := newRig(t)
	limit := d.phone.RateLimit(tg.Scope{Method: "getChatMemberCount", Chat: tg.Supergroup}, 300)
	d.run()
	first := d.phone.Say("first", tg.InChat(tg.Supergroup))
	d.arrival(tg.Owner, "What you sent in Supergroup is waiting")
	album := d.phone.Say("second", tg.InChat(tg.Supergroup), tg.Album("1"), tg.Photo([]byte("one")))
	d.phone.Say("", tg.InChat(tg.Supergroup), tg.Album("1"), tg.Photo([]byte("two")))
	d.phone.Say("/stop")
	d.arrival(tg.Owner, "Nothing is running")
	d.input(d.phone.Say("in another group", tg.InChat(tg.Group)))
	d.expectNoConversationAt(tg.Supergroup)
	if limit.Early() != 0 {
		t.Errorf("Telegram was asked %d times during its wait", limit.Early())
	}

	d.stop()
	d.runAgain(tg.Owner)
	limit.WaitHits(2)
	if n := d.said("is waiting"); n != 1 {
		t.Errorf("the owner was told %d times", n)
	}
	d.stop()
	limit.Clear()
	d.runAgain(tg.Owner)
	if one, two := d.input(first), d.input(album); one.ID > two.ID || two.Text != "second" || len(two.Attachments) != 2 {
		t.Errorf("they became %+v and %+v", one, two)
	}
	d.waitUntilNothingWaits()
}

func TestTapsEditsAndTopicsWaitInOrder(t *testing.T) {
	d := newRig(t)
	pressed := make(chan *conduit.Action, 2)
	d.core.AddButton(conduit.Button{Name: "test", Run: func(_ context.Context, a *conduit.Action) error {
		pressed <- a
		return nil
	}})
	d.run()
	d.post(tg.Forum, outbox.Message{Text: md.Format("a card"), Buttons: outbox.Row(outbox.NewButton("Go", "test"))})
	card := d.phone.WaitButton("Go")
	m := d.phone.Say("first", tg.InChat(tg.Forum))
	d.input(m)
	outage := d.failCounts()
	tap := d.phone.Tap(card, "Go")
	d.phone.Edit(m, "second")
	d.phone.Edit(m, "third")
	d.phone.Redeliver(tap.Update)
	rename := d.phone.Say("", tg.InChat(tg.Forum), tg.InTopic(topicID), tg.With(func(m *models.Message) { m.ForumTopicEdited = &models.ForumTopicEdited{Name: "Garden"} }))
	d.phone.WaitConfirmed(rename.Update)
	if in := d.input(m); in.Text != "first" || len(pressed) > 0 {
		t.Errorf("meanwhile the message became %+v, and there were %d presses", in.Content, len(pressed))
	}

	outage.Clear()
	d.waitUntilNothingWaits()
	if in := d.input(m); in.Text != "third" || d.topic().Title != "Garden" || len(pressed) != 1 {
		t.Fatalf("the message became %+v, the topic %+v, and there were %d presses", in.Content, d.topic(), len(pressed))
	}
	if a := <-pressed; a.Message != strconv.Itoa(card.ID) {
		t.Errorf("the tap was on message %q", a.Message)
	}
}

func TestWhatWaitsFollowsAMigrationAndStaysAhead(t *testing.T) {
	d := newRig(t)
	d.phone.RateLimit(tg.Scope{Method: "getChatMemberCount", Chat: tg.Group}, 300)
	d.run()
	d.phone.Say("hi", tg.InChat(tg.Group), tg.From(tg.Stranger)) // so that the next has an id that the supergroup has yet to use
	d.phone.Say("hi", tg.InChat(tg.Group), tg.From(tg.Stranger))
	before := d.phone.Say("before", tg.InChat(tg.Group))
	d.phone.WaitConfirmed(before.Update)
	d.phone.SetMemberCount(tg.Group, 3)
	supergroup := d.phone.Migrate(tg.Group)
	after := d.phone.Say("after", tg.InChat(supergroup))
	one, two := d.inputAt(supergroup, before), d.input(after)
	c, err := d.core.DB.Conversation(one.Conversation)
	d.must(err)
	if one.Text != "before" || one.ID > two.ID || one.Conversation != two.Conversation || !c.Shared {
		t.Errorf("they became %+v and %+v, in %+v", one, two, c)
	}
}

func TestATapFromBeforeAMigrationNamesNoMessageOfTheSupergroup(t *testing.T) {
	d := newRig(t)
	pressed := make(chan *conduit.Action, 1)
	d.core.AddButton(conduit.Button{Name: "test", InShared: true, Run: func(_ context.Context, a *conduit.Action) error {
		pressed <- a
		return nil
	}})
	d.run()
	d.post(tg.Group, outbox.Message{Text: md.Format("a card"), Buttons: outbox.Row(outbox.NewButton("Go", "test"))})
	card := d.phone.WaitButton("Go")
	outage := d.failCounts()
	tap := d.phone.Tap(card, "Go")
	d.phone.WaitConfirmed(tap.Update)
	supergroup := d.migrateUnheard()
	outage.Clear()
	tap.Toast()
	if len(pressed) == 0 {
		t.Fatal("the handler did not run")
	}
	if a := <-pressed; a.From != telegram.Address(supergroup) || a.Message != "" {
		t.Errorf("the tap came from %+v, on message %q", a.From, a.Message)
	}
}

func TestWhatWaitsHoldsNoSecretAndKeepsItsMarks(t *testing.T) {
	d := newRig(t)
	const password = `made<up>"password`
	d.core.Renderer.AddSecrets(password)
	outage := d.failCounts()
	d.run()
	contact := d.phone.Say("", tg.InChat(tg.Supergroup), tg.From(tg.Stranger), tg.With(func(m *models.Message) { m.Contact = &models.Contact{FirstName: password} }))
	m := d.phone.Say(tg.Token+" then ls", tg.ReplyTo(contact), tg.With(func(m *models.Message) {
		m.Entities = []models.MessageEntity{{Type: models.MessageEntityTypeCode, Offset: len(tg.Token + " then "), Length: 2}}
	}))
	d.phone.WaitConfirmed(m.Update)
	conduittest.Lacks(t, string(d.stored()[0]), tg.Token[12:], "password")
	outage.Clear()
	if in := d.input(m); in.Text != "‹secret› then `ls`" || !strings.Contains(in.Material[0].Text, "A contact: ‹secret›") {
		t.Errorf("it became %+v", in.Content)
	}
}

func TestAMessageFromAGroupThatRemovedTheBotIsNotRun(t *testing.T) {
	d := newRig(t)
	d.phone.Say("hello", tg.InChat(tg.Supergroup))
	d.phone.Block(tg.Supergroup)
	d.run()
	d.arrival(tg.Owner, "What you sent in Supergroup was not run")
	d.waitUntilNothingWaits()
	d.expectNoConversationAt(tg.Supergroup)
}

func TestAFullWaitingListRefusesInTheOwnersChat(t *testing.T) {
	d := newRig(t)
	d.phone.RateLimit(tg.Scope{Method: "getChatMemberCount"}, 300)
	for range 201 {
		d.phone.Say("hello", tg.InChat(tg.Supergroup))
	}
	d.run()
	d.arrival(tg.Owner, "200 others are waiting there already")
	if n := len(d.stored()); n != 200 || d.said("was not run") != 1 {
		t.Errorf("%d are waiting\n%s", n, d.phone.Transcript())
	}
}

func TestWhatAnEarlierOwnerLeftWaitingIsNotRun(t *testing.T) {
	d := newRig(t)
	outage := d.failCounts()
	d.run()
	old := d.phone.Say("hello", tg.InChat(tg.Supergroup))
	d.phone.WaitConfirmed(old.Update)
	d.stop()
	outage.Clear()
	d.runAgain(tg.Stranger)
	d.input(d.phone.Say("mine now", tg.InChat(tg.Supergroup), tg.From(tg.Stranger)))
	if in, err := d.core.DB.WaitingInput(telegram.Address(tg.Supergroup), strconv.Itoa(old.ID)); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("it became %+v (%v)", in, err)
	}
}
