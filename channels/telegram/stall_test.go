package telegram_test

import (
	"io"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"conduit/channels/telegram"
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

func TestScenario03APollThatHangsIsGivenUpAndShowsInHealth(t *testing.T) {
	phone, dir := telegramtest.New(t), t.TempDir()
	db, err := store.Open(filepath.Join(dir, "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	// The settings name no Claude Code, which /help does not need.
	router := conduit.New(conduit.Setup{DB: db, Paths: config.Paths{Home: dir}, Log: slog.New(slog.DiscardHandler)})
	channel, err := telegram.New(router, telegram.Options{
		Telegram: config.Telegram{Token: telegramtest.Token, OwnerID: telegramtest.Owner, APIURL: phone.URL}, Console: io.Discard, PollWait: time.Second,
	})
	if err != nil {
		t.Fatal(err)
	}
	router.AddChannel(telegram.Name, channel, telegram.Pace())
	done := make(chan error)
	go func() { done <- router.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
		channel.Close()
	})

	phone.WaitPolling()
	hang := phone.Hang(telegramtest.Scope{Method: "getUpdates"})
	phone.Say("/help")
	hang.WaitHits(2) // only a deadline can have made the second
	if channel.Healthy() == nil || channel.Alive() != nil {
		t.Errorf("during the hang, health is %v and life is %v", channel.Healthy(), channel.Alive())
	}
	hang.Clear()
	phone.WaitText("/clear")
	phone.WaitFor("health to return", func() bool { return channel.Healthy() == nil })
}
