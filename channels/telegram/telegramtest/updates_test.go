package telegramtest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
)

// poll returns at once.
func poll(t *testing.T, s *tg.Server, offset int64) (updates []models.Update) {
	t.Helper()
	result, refusal := call(t, s, "getUpdates", map[string]any{"offset": offset})
	if err := json.Unmarshal(result, &updates); err != nil {
		t.Fatal(refusal, err)
	}
	return updates
}

// longPoll opens a poll, and returns a function that waits for its outcome.
func longPoll(t *testing.T, s *tg.Server) (outcome func() string) {
	t.Helper()
	done := make(chan string, 1)
	go func() {
		result, refusal := call(t, s, "getUpdates", map[string]any{"timeout": 50})
		done <- string(result) + refusal
	}()
	s.WaitPolling()
	return func() string { return <-done }
}

func TestOffsetConfirmsUpdates(t *testing.T) {
	s := tg.New(t)
	first, second := s.Say("one"), s.Say("two")
	if got := poll(t, s, 0); len(got) != 2 || s.Confirmed(first.Update) {
		t.Fatalf("a first poll gave %d updates, or confirmed one", len(got))
	}
	if got := poll(t, s, second.Update+100); len(got) != 2 {
		t.Fatalf("an offset far ahead left %d updates", len(got))
	}
	if got := poll(t, s, second.Update); len(got) != 1 || !s.Confirmed(first.Update) || s.Confirmed(second.Update) {
		t.Fatalf("confirming the first update left %d", len(got))
	}
	s.Redeliver(first.Update)
	if got := poll(t, s, second.Update+1); len(got) != 1 || got[0].ID != first.Update {
		t.Fatalf("redelivery gave %+v", got)
	}
}

func TestAllowedUpdatesStick(t *testing.T) {
	s := tg.New(t)
	call(t, s, "getUpdates", map[string]any{"allowed_updates": []string{"edited_message"}})
	poll(t, s, 0)
	s.Edit(s.Say("one"), "two")
	if got := poll(t, s, 1); len(got) != 1 || got[0].EditedMessage.Text != "two" {
		t.Errorf("got %+v, want only the edit", got)
	}
}

func TestWaitingPollEnds(t *testing.T) {
	for want, event := range map[string]func(*tg.Server){
		"hello":                          func(s *tg.Server) { s.Say("hello") },
		"terminated by other getUpdates": func(s *tg.Server) { poll(t, s, 0) },
		"only one bot instance":          func(s *tg.Server) { s.RivalPoll() },
		"terminated by setWebhook":       func(s *tg.Server) { s.SetWebhook("https://example.com") },
		"Unauthorized":                   func(s *tg.Server) { s.Refuse(tg.Scope{}, 401, "Unauthorized") },
	} {
		s := tg.New(t)
		outcome := longPoll(t, s)
		event(s)
		if got := outcome(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWebhookBlocksPollsUntilDeleted(t *testing.T) {
	s := tg.New(t)
	s.SetWebhook("https://example.com")
	s.Say("kept")
	if _, refusal := call(t, s, "getUpdates", nil); !strings.Contains(refusal, "webhook is active") {
		t.Errorf("got %q", refusal)
	}
	call(t, s, "deleteWebhook", nil)
	if got := poll(t, s, 0); len(got) != 1 {
		t.Errorf("got %d updates, want 1", len(got))
	}
}

func TestReactionsComeOnlyOnceTheyAreAskedFor(t *testing.T) {
	s := tg.New(t)
	m := s.Say("one")
	s.React(m, "👍")
	call(t, s, "getUpdates", map[string]any{"allowed_updates": []string{"message_reaction"}})
	s.React(m, "👎")
	got := poll(t, s, m.Update+1)
	if len(got) != 1 || got[0].MessageReaction.OldReaction[0].ReactionTypeEmoji.Emoji != "👍" {
		t.Errorf("got %+v, want only the second reaction", got)
	}
}
