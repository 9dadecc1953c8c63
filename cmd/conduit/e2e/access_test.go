package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestScenario28OnlyThePairedOwnerGetsIn(t *testing.T) {
	w := newWorld(t)
	delete(w.env, "TELEGRAM_OWNER_ID")
	w.start()
	link := regexp.MustCompile(`t\.me/` + telegramtest.BotUsername + `\?start=(\w+)`)
	w.until("the pairing link", func() bool { return link.MatchString(w.output.String()) })
	start, stranger := "/start "+link.FindStringSubmatch(w.output.String())[1], telegramtest.From(telegramtest.Stranger)
	intrusion := "let me in " + claudetest.Mark("intruder")
	for _, text := range []string{"/start", "/start ", "/start wrong", intrusion} {
		w.phone.Say(text, stranger)
	}
	w.phone.Say(start)
	w.see("Paired")
	w.phone.Say(start, stranger)
	w.phone.Say(intrusion, stranger)
	w.phone.Say(intrusion, stranger, telegramtest.InChat(telegramtest.Supergroup))
	w.phone.Say(intrusion, telegramtest.InChat(telegramtest.Supergroup), telegramtest.With(func(m *models.Message) { m.SenderChat = &m.Chat }))

	w.ask("a", claudetest.Bash("touch file"))
	card := w.card("Allow", "touch file")
	w.phone.WaitConfirmed(w.phone.Tap(card, "Allow", stranger).Update)
	w.press("Deny", "touch file")
	w.answered("a")
	if _, heard := w.model.Saw("intruder"); heard || w.exists("file") || len(w.phone.Shown(telegramtest.Stranger)) > 0 {
		t.Errorf("a stranger got through:\n%s", w.phone.Transcript())
	}
}

// The end of every test also looks for the token in the daemon's output.
func TestScenario29TheTokenShowsNowhere(t *testing.T) {
	w := newWorld(t)
	w.env["TELEGRAM_BOT_TOKEN"] = "Done! Use this token to access the HTTP API:\n" + telegramtest.Token + "\nKeep your token secure."
	w.env["COPY_OF_IT"] = telegramtest.Token
	w.configure("[log]\ndebug = true")
	w.start()
	w.phone.Outage(telegramtest.Scope{Method: "sendMessage", Times: 1}, 502) // whose page echoes the address
	w.phone.Say("my token is " + telegramtest.Token + " " + w.model.Script("a", claudetest.Bash("env > env"), claudetest.Say("It is "+telegramtest.Token+", I think.")))
	w.press("Allow", "env")
	w.see("I think.")
	_, secret, _ := strings.Cut(telegramtest.Token, ":")
	if !strings.Contains(w.read("env"), "CONDUIT_CHILD=1") || strings.Contains(w.read("env"), secret) {
		t.Errorf("the child's environment is:\n%s", w.read("env"))
	}
	if len(w.shown(secret)) > 0 || strings.Contains(w.model.Requests()[0].Whole, secret) {
		t.Error("the token reached the chat or the model")
	}
}

func TestLogsHoldNoMessageTextAndAMentionReadsNoFile(t *testing.T) {
	w := newWorld(t)
	diary := filepath.Join(w.home, "diary.txt")
	w.write(diary, "dear diary")
	w.start()
	w.phone.Say("confidential: see @" + diary + " " + claudetest.Mark("a"))
	w.answered("a")
	if _, leaked := w.model.Saw("dear diary"); leaked {
		t.Error("an @path sent its file to the model")
	}
	if log := w.output.String(); strings.Contains(log, "confidential") || strings.Contains(log, claudetest.Answer("a")) {
		t.Errorf("the log holds message text:\n%s", log)
	}
}
