package telegram_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/store"
)

const (
	pastedBlocks = `[{"type":"heading","size":1,"text":"Trip"},{"type":"collage","blocks":[
		{"type":"photo","photo":[{"file_id":"small","width":9,"height":9},{"file_id":"large","width":90,"height":90}],"caption":{"text":"the lake"}},
		{"type":"document","document":{"file_id":"plan","file_name":"plan.pdf"}}]}]`
	pastedText = "# Trip\n\n[attached: photo]\n\nthe lake\n\n[attached: document]"
)

func refs(in store.Input) (ids []string) {
	for _, a := range in.Attachments {
		ids = append(ids, a.Ref)
	}
	return ids
}

// onEachPath runs a test for messages that go straight in, and for those that are stored until
// Telegram says who can read their group.
func onEachPath(t *testing.T, test func(d *rig, say func(string, ...tg.Option) store.Input)) {
	for name, waits := range map[string]bool{"at once": false, "after a wait": true} {
		t.Run(name, func(t *testing.T) {
			d := newRig(t)
			d.run()
			test(d, func(text string, options ...tg.Option) store.Input {
				if waits {
					d.phone.Outage(tg.Scope{Method: "getChatMemberCount", Times: 1}, 502)
				}
				return d.input(d.phone.Say(text, append(options, tg.InChat(tg.Group))...))
			})
		})
	}
}

func TestARichMessageArrivesWithItsFiles(t *testing.T) {
	onEachPath(t, func(d *rig, say func(string, ...tg.Option) store.Input) {
		if in := say("", tg.Rich(pastedBlocks)); in.Text != pastedText || !slices.Equal(refs(in), []string{"large", "plan"}) {
			d.Errorf("the paste became %+v", in.Content)
		}
		in := say("", tg.Rich(pastedBlocks), tg.Forwarded("Ann"))
		if in.Text != "" || in.Material[0].Text != pastedText || in.Attachments[1].Source != "forwarded from Ann" {
			d.Errorf("the forward became %+v", in.Content)
		}
		in = say("where?", tg.Field("reply_to_message", `{"message_id":1,"rich_message":{"blocks":`+pastedBlocks+`}}`))
		if in.Material[0].Text != pastedText || len(in.Attachments) != 2 {
			d.Errorf("the reply became %+v", in.Content)
		}
	})
}

func TestAChecklistIsTheOwnersWordsUnlessOthersCanAddToIt(t *testing.T) {
	const tasks = `"title":"Shop","tasks":[{"id":1,"text":"milk","completion_date":5},
		{"id":2,"text":"red wine","text_entities":[{"type":"strikethrough","offset":0,"length":3}]}]`
	const want = "A checklist: Shop\n- [x] milk\n- [ ] ~~red~~ wine"
	onEachPath(t, func(d *rig, say func(string, ...tg.Option) store.Input) {
		if in := say("", tg.Field("checklist", `{`+tasks+`}`)); in.Text != want {
			d.Errorf("the owner's list became %+v", in.Content)
		}
		if in := say("", tg.Field("checklist", `{"others_can_add_tasks":true,`+tasks+`}`)); in.Text != "" || in.Material[0].Text != want {
			d.Errorf("the open list became %+v", in.Content)
		}
		in := say("which?", tg.Field("reply_to_message", `{"message_id":1,"checklist":{`+tasks+`}}`), tg.Field("reply_to_checklist_task_id", "2"))
		if in.Material[0].Text != want+"\n\nThe owner replies to this part:\n> ~~red~~ wine" {
			d.Errorf("the reply to a task became %+v", in.Content)
		}
	})
}

func TestAPartialQuoteComesWithItsMessage(t *testing.T) {
	onEachPath(t, func(d *rig, say func(string, ...tg.Option) store.Input) {
		theirs := d.phone.Say("Monday or not Friday", tg.InChat(tg.Group), tg.From(tg.Stranger))
		in := say("this", tg.ReplyTo(theirs), tg.Field("quote", `{"text":"not Friday","entities":[{"type":"bold","offset":0,"length":3}]}`))
		if in.Material[0].Text != "Monday or not Friday\n\nThe owner replies to this part:\n> **not** Friday" {
			d.Errorf("it became %+v", in.Content)
		}
	})
}

func TestAReplyToAnotherChatBringsWhatABotCanSeeOfIt(t *testing.T) {
	const origin = `"origin":{"type":"channel","date":1,"message_id":3,"chat":{"id":-1009,"type":"channel","title":"Garden news"}}`
	onEachPath(t, func(d *rig, say func(string, ...tg.Option) store.Input) {
		in := say("what is it", tg.Field("external_reply", `{`+origin+`,"photo":[{"file_id":"plant"}]}`), tg.Field("quote", `{"text":"In bloom"}`))
		if !slices.Equal(refs(in), []string{"plant"}) || !strings.Contains(in.Attachments[0].Source, "Garden news") || !strings.Contains(in.Material[0].Text, "In bloom") {
			d.Errorf("the reply to a photo became %+v", in.Content)
		}
		if in := say("where is it", tg.Field("reply_to_story", `{"id":1}`)); !strings.Contains(in.Material[0].Text, "cannot see") {
			d.Errorf("the reply to a story became %+v", in.Content)
		}
	})
}

func TestAStyledCommandIsStillACommandAfterAWait(t *testing.T) {
	d := newRig(t)
	d.phone.Outage(tg.Scope{Method: "getChatMemberCount", Times: 1}, 502)
	d.run()
	d.phone.Say("/stop", tg.InChat(tg.Group), tg.With(func(m *models.Message) {
		m.Entities = slices.Insert(m.Entities, 0, models.MessageEntity{Type: models.MessageEntityTypeBold, Length: 5})
	}))
	d.arrival(tg.Group, "Nothing is running")
}

func TestAnOldForwardHasItsDateAndItsButtons(t *testing.T) {
	d := newRig(t)
	d.run()
	in := d.input(d.phone.Say("Sale ends tomorrow", tg.Field("forward_origin", `{"type":"hidden_user","date":1700049600,"sender_user_name":"Shop"}`),
		tg.Field("reply_markup", `{"inline_keyboard":[[{"text":"Buy","url":"https://shop.invalid"}]]}`)))
	if got := in.Material[0]; !strings.Contains(got.Source, "Nov 2023") || got.Text != "Sale ends tomorrow\n\n[button: Buy](https://shop.invalid)" {
		t.Errorf("it became %+v", got)
	}
}

func TestAMovingStickerIsShownByItsThumbnail(t *testing.T) {
	d := newRig(t)
	d.run()
	in := d.input(d.phone.Say("", tg.Field("sticker", `{"file_id":"film","is_video":true,"emoji":"🎉","thumbnail":{"file_id":"still"}}`)))
	if !slices.Equal(refs(in), []string{"still"}) || in.Material[0].Text != "A sticker 🎉" {
		t.Errorf("it became %+v", in.Content)
	}
}

func TestServiceMessagesDrawNoReplyAndUnknownContentDoes(t *testing.T) {
	d := newRig(t)
	d.run()
	for _, field := range []string{"checklist_tasks_done", "gift", "chat_owner_changed", "managed_bot_created", "something_new_happened"} {
		d.phone.Say("", tg.Field(field, `{}`))
	}
	if n := d.said("cannot read"); n != 0 {
		t.Errorf("they drew %d replies", n)
	}
	d.phone.Say("", tg.Field("hologram", `{}`))
	d.phone.Say("hello", tg.Field("entities", `"of a type that the library cannot read"`))
	if n := d.said("cannot read"); n != 2 {
		t.Errorf("what cannot be read drew %d replies", n)
	}
}

func TestAnAnonymousPostIsNotServedAndGetsOnePrivateHint(t *testing.T) {
	d := newRig(t)
	d.run()
	d.phone.Say("/status", tg.InChat(tg.Supergroup))
	d.arrival(tg.Supergroup, "Idle")
	d.phone.Say("news", tg.InChat(tg.Forum), tg.Anonymously(), tg.Field("is_automatic_forward", "true"))
	if n := d.said("anonymous post"); n != 0 {
		t.Errorf("a linked channel's post got %d hints", n)
	}
	for _, chat := range []int64{tg.Supergroup, tg.Supergroup, -1005, -1006} {
		d.phone.Say("/clear", tg.InChat(chat), tg.Anonymously())
	}
	if d.said("anonymous post in Supergroup") != 1 || d.said("anonymous post in a group") != 1 || len(d.phone.Shown(tg.Supergroup)) != 1 {
		t.Error(d.phone.Transcript())
	}
	d.expectNoConversationAt(-1005)
}
