package telegramtest_test

import (
	"errors"
	"testing"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	tg "conduit/channels/telegram/telegramtest"
)

func send(t *testing.T, b *bot.Bot, chat int64) error {
	_, err := b.SendMessage(t.Context(), &bot.SendMessageParams{ChatID: chat, Text: "a", ParseMode: models.ParseModeHTML})
	return err
}

func TestFaultsHitOneChatUntilCleared(t *testing.T) {
	scope := tg.Scope{Method: "send*", Chat: tg.Owner}
	for name, c := range map[string]struct {
		inject    func(*tg.Server) *tg.Fault
		want      string
		delivered int
	}{
		"outage":       {func(s *tg.Server) *tg.Fault { return s.Outage(scope, 502) }, tg.Token, 0},
		"reset before": {func(s *tg.Server) *tg.Fault { return s.ResetBefore(scope) }, "error do request", 0},
		"reset after":  {func(s *tg.Server) *tg.Fault { return s.ResetAfter(scope) }, "error do request", 1},
		"blocked":      {func(s *tg.Server) *tg.Fault { return s.Block(tg.Owner) }, "bot was blocked by the user", 0},
		"markup":       {func(s *tg.Server) *tg.Fault { return s.RefuseMarkup(scope) }, "can't parse entities", 0},
		"text":         {func(s *tg.Server) *tg.Fault { return s.RefuseText(scope) }, "message is too long", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s, b := start(t)
			fault := c.inject(s)
			wantError(t, send(t, b, tg.Owner), c.want)
			if got := len(s.Shown(tg.Owner)); got != c.delivered {
				t.Errorf("%d messages arrived, want %d", got, c.delivered)
			}
			check(t, send(t, b, tg.Group))
			fault.Clear()
			check(t, send(t, b, tg.Owner))
		})
	}
}

func TestScopeCountsCalls(t *testing.T) {
	s, b := start(t)
	s.Outage(tg.Scope{Skip: 1, Times: 1}, 500)
	check(t, send(t, b, tg.Owner))
	wantError(t, send(t, b, tg.Owner), "Internal Server Error")
	check(t, send(t, b, tg.Owner))
}

func TestRateLimitCountsEarlyCalls(t *testing.T) {
	s, b := start(t)
	limit := s.RateLimit(tg.Scope{Chat: tg.Owner}, 3600)
	if e, ok := errors.AsType[*bot.TooManyRequestsError](send(t, b, tg.Owner)); !ok || e.RetryAfter != 3600 {
		t.Errorf("got %v", e)
	}
	wantError(t, send(t, b, tg.Owner), "retry after")
	if limit.Early() != 1 {
		t.Errorf("%d early calls, want 1", limit.Early())
	}
}

func TestHungPollDeliversNothing(t *testing.T) {
	s := tg.New(t)
	outcome := longPoll(t, s)
	hang := s.Hang(tg.Scope{Method: "getUpdates"})
	said := s.Say("hello")
	hang.WaitHits(1)
	hang.Clear()
	outcome()
	if hung := s.Calls("getUpdates")[0]; hung.Status != 0 {
		t.Errorf("the poll was answered: %v", hung)
	}
	if got := poll(t, s, 0); len(got) != 1 || got[0].ID != said.Update {
		t.Errorf("the next poll gave %+v", got)
	}
}

func TestMigratedGroupNamesItsSuccessor(t *testing.T) {
	s, b := start(t)
	s.SetMemberCount(tg.Group, 5)
	supergroup := s.Migrate(tg.Group)
	if e, ok := errors.AsType[*bot.MigrateError](send(t, b, tg.Group)); !ok || int64(e.MigrateToChatID) != supergroup {
		t.Errorf("got %v", e)
	}
	if n, err := b.GetChatMemberCount(t.Context(), &bot.GetChatMemberCountParams{ChatID: supergroup}); n != 5 {
		t.Errorf("got %d members, %v", n, err)
	}
}
