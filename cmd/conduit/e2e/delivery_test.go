package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

func TestScenario01MessagesAreHandledOnceAndInOrderThroughACrash(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("warm")
	w.waitDelivered() // its status, if it had one, is gone
	w.ask("running", claudetest.Pause(nil))
	w.model.WaitSaw(t, claudetest.Mark("running"))
	status := w.card("Stop", "")
	queued := w.ask("queued")
	// The chat's one sender reacts only after it has recorded the status.
	w.phone.WaitChange(queued, "a reaction", func(m telegramtest.Message) bool { return len(m.Reactions) > 0 })
	w.phone.WaitConfirmed(queued.Update)
	w.crash()
	w.ask("down")
	w.phone.Redeliver(queued.Update)
	w.start()
	w.answered("down")
	w.phone.WaitChange(status, "the stale status to go", func(m telegramtest.Message) bool { return m.Deleted })
	w.chat("last")
	seen := w.model.WaitSaw(t, claudetest.Mark("last"))
	if !slices.Equal(seen.Marks, []string{"warm", "running", "queued", "down", "last"}) || strings.Count(seen.Whole, claudetest.Mark("queued")) != 1 {
		t.Errorf("the model saw:\n%s", seen.Whole)
	}
	for _, name := range []string{"running", "queued", "down"} {
		w.see(claudetest.Answer(name))
		if strings.Count(seen.Said, claudetest.Answer(name)) != 1 {
			t.Errorf("%s was not answered exactly once", name)
		}
	}
}

func TestScenario02ConfirmedPartsAreNeverResent(t *testing.T) {
	w := newWorld(t)
	var text string
	for i := range 4 {
		text += fmt.Sprintf("PART%d %s\n\n", i, strings.Repeat("word ", 600))
	}
	delete(w.env, "TELEGRAM_OWNER_ID") // so that the chat gets nothing but these parts
	w.start()
	w.stop()
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			for _, part := range strings.SplitAfter(strings.TrimSpace(text), "\n\n") {
				to := store.Address{Channel: "telegram", Chat: fmt.Sprint(telegramtest.Owner)}
				if err := tx.AddOutgoing(&store.Outgoing{To: to, Part: store.Part{Body: part, Plain: part}}); err != nil {
					return err
				}
			}
			return nil
		})
	})
	// The second part arrives but its answer is lost.
	w.phone.ResetAfter(telegramtest.Scope{Method: "sendMessage", Skip: 1, Times: 1})
	w.start()
	w.see("PART3")
	for part, want := range map[string]int{"PART0": 1, "PART1": 2, "PART2": 1, "PART3": 1} {
		if got := len(w.shown(part)); got != want {
			t.Errorf("%s arrived %d times, not %d", part, got, want)
		}
	}
	if marked := w.shown("may be a repeat"); len(marked) != 1 || !strings.Contains(marked[0].Text, "PART1") {
		t.Errorf("marked as repeats: %v", marked)
	}
}

func TestScenario02AReplyInFlightAtACrashIsSentAgainMarked(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("warm")
	w.waitDelivered()
	hang := w.phone.Hang(telegramtest.Scope{Method: "sendMessage"})
	w.phone.Say("/help")
	hang.WaitHits(1)
	w.crash()
	hang.Clear()
	w.start()
	w.contains(w.see("/clear").Text, "may be a repeat")
	if n := len(w.shown(claudetest.Answer("warm"))); n != 1 {
		t.Errorf("a confirmed answer arrived %d times", n)
	}
}

func TestScenario04ADuplicateExitsAndARivalIsWarnedOfOnce(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.contains(w.refused("serve"), "already running")
	for range 2 {
		w.phone.WaitPolling()
		w.phone.RivalPoll()
		w.see("Another program is polling")
		w.phone.WaitConfirmed(w.phone.Say("/status").Update)
	}
	w.chat("a")
	if n := len(w.shown("Another program")); n != 1 {
		t.Errorf("the owner was warned %d times", n)
	}
}

func TestScenario04AWebhookIsNamedAndLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.phone.SetWebhook("https://example.com/hook")
	w.start()
	w.see("has a webhook")
	if status := w.health(); status != http.StatusServiceUnavailable || len(w.phone.Calls("deleteWebhook")) > 0 {
		t.Errorf("health is %d:\n%s", status, w.phone.Transcript())
	}
	w.phone.SetWebhook("")
	w.chat("a")
	w.until("health to return", func() bool { return w.health() == http.StatusOK })
}

func TestScenario05AFloodWaitIsObeyedAndTheCardGoesFirst(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.ask("a", claudetest.Together(claudetest.Pause(release), claudetest.Bash("touch file")))
	w.card("Stop", "")
	flood := w.phone.RateLimit(telegramtest.Scope{Chat: telegramtest.Owner}, 5)
	w.ask("b") // changes the status
	flood.WaitHits(1)
	close(release)
	w.chat("other", telegramtest.InChat(telegramtest.Supergroup)) // another chat is not held up
	w.card("Allow", "touch file")
	var after []telegramtest.Call
	for _, call := range w.phone.Calls() {
		if call.Chat == telegramtest.Owner && (call.Status == http.StatusTooManyRequests || after != nil) {
			after = append(after, call)
		}
	}
	if flood.Early() > 0 {
		t.Errorf("%d calls were made during the wait", flood.Early())
	}
	// On a slow machine the wait may be over before there is a card to send.
	w.withStore(func(db *store.DB) error {
		pending, err := db.Requests(store.Pending)
		if err == nil && pending[0].CreatedAt.Before(after[0].Time.Add(4*time.Second)) && !strings.Contains(after[1].Params["text"], "touch file") {
			t.Errorf("the first call after the wait was %v", after[1])
		}
		return err
	})
}

func TestAnOutageDelaysTheAnswerAndShowsInHealth(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.ask("a", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	outage := w.phone.Outage(telegramtest.Scope{}, http.StatusBadGateway)
	close(release)
	w.until("the answer to wait in the outbox", func() bool { return strings.Contains(w.cli("status"), "UNDELIVERED") })
	w.until("a poll to fail", func() bool { return w.health() != http.StatusOK })
	if status, body := w.fetch(http.MethodGet, "/health", ""); status != http.StatusServiceUnavailable || body != "" {
		t.Errorf("/health gave %d %q", status, body)
	}
	outage.Clear()
	if answer := w.answered("a"); strings.Contains(answer.Text, "repeat") {
		t.Errorf("what never arrived was marked as a repeat: %v", answer)
	}
}

func TestScenario19RefusedMarkupFallsBackToPlainTextAndThenAFile(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.RefuseMarkup(telegramtest.Scope{})
	w.ask("a", claudetest.Say("**Use** Vec<T> & `x<y`"))
	if m := w.see("Use Vec<T> & x<y"); m.HTML != "" {
		t.Errorf("it came as %v", m)
	}
	w.phone.RefuseText(telegramtest.Scope{})
	w.ask("b")
	w.phone.WaitMessage("the answer as a file", func(m telegramtest.Message) bool {
		return m.File != nil && strings.HasSuffix(string(m.File.Data), claudetest.Answer("b"))
	})
}

func TestWhatABlockedChatRefusesIsKeptAndItsCardDenied(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.ask("a", claudetest.Together(claudetest.Pause(release), claudetest.Bash("touch unseen")))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	block := w.phone.Block(telegramtest.Owner)
	close(release)
	w.model.WaitSaw(t, "could not be delivered")
	w.chat("other", telegramtest.InChat(telegramtest.Supergroup))
	w.contains(w.cli("status"), "blocked")
	block.Clear()
	w.phone.Say("/help")
	w.answered("a")
	if w.exists("unseen") {
		t.Error("a call whose card nobody saw was run")
	}
}

func TestAGroupThatBecomesASupergroupKeepsItsConversation(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.phone.Say(w.model.Script("a", claudetest.After(release)), telegramtest.InChat(telegramtest.Group))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	moved := w.phone.Migrate(telegramtest.Group)
	close(release)
	if answer := w.answered("a"); answer.Chat != moved {
		t.Errorf("the answer went to %d, not %d", answer.Chat, moved)
	}
	w.chat("b", telegramtest.InChat(moved))
	if marks := w.model.WaitSaw(t, claudetest.Mark("b")).Marks; len(marks) != 2 {
		t.Errorf("the model saw %v", marks)
	}
}

func TestADayOfDowntimeIsToldAndACrashLoopOnlyOnce(t *testing.T) {
	w := newWorld(t)
	w.withStore(func(db *store.DB) error {
		return db.Update(func(tx *store.Tx) error {
			return tx.SetVar("telegram.contact", map[string]any{"polled_at": time.Now().Add(-25 * time.Hour)})
		})
	})
	w.start()
	w.see("may have dropped")
	for range 3 {
		w.waitDelivered()
		w.crash()
		w.start()
	}
	w.chat("a")
	if len(w.shown("has restarted")) != 1 || len(w.shown("may have dropped")) != 1 {
		t.Errorf("each should be said once:\n%s", w.phone.Transcript())
	}
}

func TestScenario18ALongReplyArrivesWholeInValidParts(t *testing.T) {
	w := newWorld(t)
	w.configure("[views]\nlong_replies = false\n")
	w.start()
	code := strings.Repeat("if a < b && c { 👩\u200d🔬 }\n", 400)
	table := "| Name | Note |\n|-|-|\n| first | " + strings.Repeat("wide ", 20) + "|"
	w.ask("a", claudetest.Say(strings.Repeat("🙂", 5000)+"\n\n```go\n"+code+"```\n\n"+table+"\n\nTHE-END"))
	last := w.see("THE-END")
	var whole string
	for _, m := range w.phone.Shown(telegramtest.Owner) {
		if _, isStatus := m.Button("Stop"); isStatus {
			continue
		}
		// The fake refuses what is too long or badly formed, which would then come with no HTML.
		whole += m.Text
		if m.HTML == "" || m.Silent == (m.ID == last.ID) || strings.Contains(m.Text, "if a") != strings.Contains(m.HTML, "language-go") {
			t.Errorf("a part came as %v", m)
		}
	}
	for piece, want := range map[string]int{"🙂": 5000, "if a < b && c { 👩\u200d🔬 }": 400, "wide": 20, "|": 0} {
		if got := strings.Count(whole, piece); got != want {
			t.Errorf("%q arrived %d times, not %d", piece, got, want)
		}
	}
}
