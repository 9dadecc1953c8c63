package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestAMessageThatWaitedAtTelegramKeepsItsTime(t *testing.T) {
	w := newWorld(t)
	w.env["TZ"] = "UTC"
	w.start()
	sent := time.Now().Add(-20 * time.Hour).UTC()
	w.chat("a", tg.With(func(m *models.Message) { m.Date = int(sent.Unix()) }))
	w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Latest, "waited since "+sent.Format("Monday 2006-01-02 15:04"))
}

func TestAStickerIsConversationEvenIfItsPictureIsLost(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.Say("", tg.StickerOf(w.filesPicture(8), "🎉"))
	if images := w.model.WaitSaw(t, "A sticker 🎉").Images; images != 1 {
		t.Errorf("Claude saw %d pictures", images)
	}
	w.phone.Outage(tg.Scope{Method: "file"}, 502)
	w.phone.Say("", tg.Sticker("😴"))
	w.model.WaitSaw(t, "A sticker 😴")
	w.chat("a")
	if len(w.shown("⚠️")) > 0 || w.exists(".conduit-files") {
		t.Errorf("a sticker left a notice or a file:\n%s", w.phone.Transcript())
	}
}

func TestAReactionAnswersAQuestionAndOtherwiseWaitsForTheNextTurn(t *testing.T) {
	w := newWorld(t)
	w.start()
	inTopic := []tg.Option{tg.InChat(tg.Forum), tg.InTopic(7)}
	plain := w.chat("a", inTopic...)
	w.phone.React(plain, "💩", tg.From(tg.Stranger))
	liked := w.phone.React(plain, "🔥")
	w.phone.WaitConfirmed(liked)
	w.phone.Redeliver(liked)
	w.phone.React(plain, "")

	w.phone.Say(w.model.Script("b", claudetest.Say("Shall I deploy?")), inTopic...)
	question := w.see("Shall I deploy?")
	told := w.model.WaitSaw(t, claudetest.Mark("b")).Latest
	if strings.Count(told, "reacted with") != 1 || !strings.Contains(told, "🔥 to your last answer") {
		t.Errorf("the next turn was told %q", told)
	}

	w.phone.React(question, "👍")
	w.model.WaitSaw(t, "(My reaction to your last answer.) 👍")
	w.phone.WaitMessage("an answer in the topic", func(m tg.Message) bool { return m.ID > question.ID && m.Topic == 7 && !m.Silent })

	w.phone.React(question, "👎") // the question has had its answer
	w.chat("c", inTopic...)
	w.contains(w.model.WaitSaw(t, claudetest.Mark("c")).Latest, "👎 to your answer in the turn that began on")
}

func TestAReactionDoesNotSettleACard(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch file"))
	card := w.card("Allow", "touch file")
	w.phone.WaitConfirmed(w.phone.React(card, "👍"))
	allow, _ := card.Button("Allow")
	deny, _ := card.Button("Deny")
	if allow.Style != "success" || deny.Style != "danger" {
		t.Errorf("the card's buttons are %+v", card.Buttons)
	}
	w.press("Deny", "touch file")
	w.answered("a")
	if w.exists("file") {
		t.Error("the command ran")
	}
}
