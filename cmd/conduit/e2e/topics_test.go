package e2e

import (
	"testing"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestOnlyATopicWithNoNameOfItsOwnIsNamedAfterItsFirstMessage(t *testing.T) {
	w := newWorld(t)
	w.start()
	open := func(topic int, created models.ForumTopicCreated) telegramtest.Option {
		w.phone.Say("", telegramtest.InTopic(topic), telegramtest.With(func(m *models.Message) { m.ForumTopicCreated = &created }))
		return telegramtest.InTopic(topic)
	}
	named, unnamed := open(5, models.ForumTopicCreated{Name: "Garden"}), open(6, models.ForumTopicCreated{Name: "New Chat", IsNameImplicit: true})
	w.chat("named", named)
	w.replyTo("/status", "Idle", unnamed)
	w.phone.Say("Why does the\nshopping cart round the taxes wrongly? "+claudetest.Mark("first"), unnamed)
	w.answered("first")
	w.phone.WaitCalls("editForumTopic", 1)
	w.chat("second", unnamed)
	const name = "Why does the shopping cart round the…"
	w.contains(w.replyTo("/sessions", "Done").Text, "Garden", name)
	renames := w.phone.Calls("editForumTopic")
	if len(renames) != 1 || renames[0].Error != "" || renames[0].Params["message_thread_id"] != "6" || renames[0].Params["name"] != name {
		t.Errorf("the renames were %+v", renames)
	}
}
