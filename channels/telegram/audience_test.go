package telegram_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram"
	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestAudience(t *testing.T) {
	d := newRig(t)
	audience := func(chat int64) (store.Audience, error) {
		return d.channel.Audience(t.Context(), telegram.Address(chat))
	}
	expect := func(what string, chat int64, want store.Audience) {
		t.Helper()
		if got, err := audience(chat); got != want || err != nil {
			t.Errorf("%s gave %v, %v", what, got, err)
		}
	}
	outage := d.phone.Outage(tg.Scope{}, 502)
	expect("the private chat, in an outage,", tg.Owner, store.Owner)
	outage.Clear()
	expect("a group of two", tg.Forum, store.Owner)
	for _, method := range []string{"getChat", "getChatMemberCount"} {
		d.phone.Outage(tg.Scope{Method: method, Times: 1}, 502)
		if _, err := audience(tg.Forum); err == nil || errors.Is(err, outbox.ErrRefused) || strings.Contains(err.Error(), tg.Token) {
			t.Errorf("a failure of %s gave %v", method, err)
		}
	}
	d.phone.SetMemberCount(tg.Forum, 3)
	expect("a third member", tg.Forum, store.Group)
	d.phone.SetPublicLink(tg.Supergroup, "open")
	expect("a public link", tg.Supergroup, store.Group)

	supergroup := d.phone.Migrate(tg.Group)
	_, err := audience(tg.Group)
	if moved, ok := errors.AsType[*outbox.MovedError](err); !ok || moved.Chat != telegram.Address(supergroup).Chat {
		t.Errorf("a migration gave %v", err)
	}
	d.phone.RateLimit(tg.Scope{Method: "getChat"}, 300)
	_, err = audience(supergroup)
	if wait, ok := errors.AsType[*outbox.WaitError](err); !ok || wait.For != 300*time.Second {
		t.Errorf("a rate limit gave %v", err)
	}
}

// migrateUnheard turns the basic group into a supergroup of three while the bot gets no
// updates, so that only the sender can find out.
func (d *rig) migrateUnheard() (supergroup int64) {
	d.phone.Hang(tg.Scope{Method: "getUpdates"}).WaitHits(1)
	asking := d.phone.Outage(tg.Scope{Method: "getChat*"}, 502) // no question falls between the next two steps
	supergroup = d.phone.Migrate(tg.Group)
	d.phone.SetMemberCount(supergroup, 3)
	asking.Clear()
	return supergroup
}

func TestAnAnswerBegunInPrivateDoesNotFollowItsGroupToOthers(t *testing.T) {
	model, release := claudetest.New(t), make(chan struct{})
	d := newRigWith(t, conduittest.Options{Model: model})
	d.run()
	question := model.Script("pills", claudetest.After(release))
	d.phone.Say(question, tg.InChat(tg.Group))
	model.WaitSaw(t, question)
	supergroup := d.migrateUnheard()
	close(release)
	d.arrival(tg.Owner, claudetest.Answer("pills"))
	d.neverOffered(supergroup, claudetest.Answer("pills"))
}

func TestARowQueuedBeforeAMigrationDoesNotFollowItsGroupToOthers(t *testing.T) {
	for _, heard := range []bool{true, false} {
		t.Run(fmt.Sprint("heard=", heard), func(t *testing.T) {
			d := newRig(t)
			d.run()
			d.input(d.phone.Say("hello", tg.InChat(tg.Group)))
			conduittest.Flush(t, d.core.DB)
			outage := d.phone.Outage(tg.Scope{Method: "sendMessage", Chat: tg.Group}, 502)
			d.post(tg.Group, outbox.Message{Text: md.Format("take the pills")})
			outage.WaitHits(1) // it has been found private once
			var supergroup int64
			if heard {
				asking := d.phone.Outage(tg.Scope{Method: "getChat*"}, 502)
				supergroup = d.phone.Migrate(tg.Group)
				d.phone.SetMemberCount(supergroup, 3)
				d.phone.WaitConfirmed(d.phone.Say("/status").Update)
				asking.Clear()
			} else {
				supergroup = d.migrateUnheard()
			}
			outage.Clear()
			d.arrival(tg.Owner, "others can now read the chat that it was meant for.\ntake the pills")
			d.neverOffered(supergroup, "pills")
		})
	}
}

func TestAStatusDoesNotFollowItsGroupToOthers(t *testing.T) {
	d := newRig(t)
	d.run()
	show := func(chat int64, turn, text string, audience store.Audience) {
		d.core.Outbox.ShowStatus(telegram.Address(chat), outbox.Status{Audience: audience, Progress: outbox.Progress{Turn: turn, State: "Working", Text: text}})
	}
	show(tg.Group, "private", "while alone", store.Owner)
	d.arrival(tg.Group, "while alone")
	supergroup := d.migrateUnheard()
	show(tg.Group, "private", "take the pills", store.Owner)
	show(supergroup, "private", "take the pills", store.Owner) // as a turn does that has followed its chat
	show(supergroup, "shared", "in front of them", store.Group)
	d.arrival(supergroup, "in front of them") // a chat's statuses are tried in order
	d.neverOffered(supergroup, "pills")
}

func TestAReplyCarriesOnAPrivateConversationOnlyInPrivate(t *testing.T) {
	d := newRig(t)
	d.run()
	group := telegram.Address(tg.Supergroup)
	private := store.Conversation{Address: group, ActiveAt: time.Now()}
	d.must(d.core.DB.Update(func(tx *store.Tx) error {
		err := tx.AddConversation(&private)
		return errors.Join(err, d.core.Outbox.Send(tx, group, outbox.Message{Text: md.Format("a task's result"), Reply: store.ReplyTarget{Conversation: private.ID}}))
	}))
	result := d.phone.WaitText("a task's result")
	if in := d.input(d.phone.Say("go on", tg.ReplyTo(result))); in.Conversation != private.ID {
		t.Errorf("in private, the reply reached conversation %d, not %d", in.Conversation, private.ID)
	}
	d.phone.SetMemberCount(tg.Supergroup, 3)
	reached, err := d.core.DB.Conversation(d.input(d.phone.Say("and again", tg.ReplyTo(result))).Conversation)
	d.must(err)
	if !reached.Shared {
		t.Errorf("where others read, the reply reached %+v", reached)
	}
}

func TestWhatWasQueuedInPrivateAvoidsAGroupThatOthersJoinedUnannounced(t *testing.T) {
	d := newRig(t)
	d.run()
	d.input(d.phone.Say("hello", tg.InChat(tg.Supergroup)))
	d.post(tg.Supergroup, outbox.Message{Text: md.Format("while alone")})
	d.arrival(tg.Supergroup, "while alone")

	d.phone.SetMemberCount(tg.Supergroup, 3)
	outage := d.phone.Outage(tg.Scope{Method: "getChatMemberCount"}, 504)
	d.post(tg.Supergroup, outbox.Message{Text: md.Format("take the pills")})
	outage.WaitHits(1) // it waits for a count, and is not marked as a repeat for that
	outage.Clear()
	d.arrival(tg.Owner, "others can now read the chat that it was meant for.\ntake the pills")
	d.post(tg.Supergroup, outbox.Message{Text: md.Format("in front of them"), Audience: store.Group})
	d.arrival(tg.Supergroup, "in front of them")
	if d.said("take the pills") != 1 || d.said("a repeat") != 0 {
		t.Error(d.phone.Transcript())
	}
}

func TestAPublicLinkIsNoticedBeforeTheNextMessageGoesOut(t *testing.T) {
	d := newRig(t)
	d.run()
	d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Supergroup)).Update)
	d.phone.SetPublicLink(tg.Supergroup, "open")
	d.must(d.core.DB.Update(func(tx *store.Tx) error {
		return d.core.Outbox.Send(tx, telegram.Address(tg.Supergroup), outbox.Message{Text: md.Format("take the pills")})
	}))
	if m := d.phone.WaitText("take the pills"); m.Chat != tg.Owner {
		t.Errorf("anybody can read %s", m)
	}
}

// A task's run is bound to no chat, so it goes on when others join the one that has its card.
func TestAPrivateConversationAddsNothingToItsMessageInAJoinedGroup(t *testing.T) {
	d := newRig(t)
	d.run()
	group := telegram.Address(tg.Supergroup)
	d.input(d.phone.Say("hello", tg.InChat(tg.Supergroup)))
	run := store.Conversation{Address: group, ActiveAt: time.Now()}
	d.must(d.core.DB.Update(func(tx *store.Tx) error { return tx.AddConversation(&run) }))
	show := func(text string) {
		card := outbox.Message{Text: md.Text(text), Tag: "card", Reply: store.ReplyTarget{Conversation: run.ID}}
		d.must(d.core.DB.Update(func(tx *store.Tx) error { return d.core.Outbox.Send(tx, group, card) }))
		conduittest.Flush(t, d.core.DB)
	}
	show("the command")
	d.phone.SetMemberCount(tg.Supergroup, 3)
	d.phone.WaitConfirmed(d.phone.Say("/status", tg.InChat(tg.Supergroup)).Update)
	show("the command and its output")
	if slices.ContainsFunc(d.phone.Shown(tg.Supergroup), func(m tg.Message) bool { return strings.Contains(m.Text, "its output") }) {
		t.Error(d.phone.Transcript())
	}
}
