package telegram_test

import (
	"io"
	"testing"
	"time"

	"conduit/channels/telegram"
	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
)

func TestScenario03APollThatHangsIsGivenUpAndShowsInHealth(t *testing.T) {
	phone := telegramtest.New(t)
	core := conduittest.NewCore(t, conduittest.Options{})
	channel, err := telegram.New(core.Router, core.Deps, telegram.Options{
		Commands: core.Commands,
		Telegram: config.Telegram{Token: telegramtest.Token, OwnerID: telegramtest.Owner, APIURL: phone.URL}, Console: io.Discard, PollWait: time.Second,
	})
	conduittest.Must(t, err)
	t.Cleanup(channel.Close)
	core.AddChannel(telegram.Name, channel, telegram.Pace())
	conduittest.Run(t, core.Router)

	phone.WaitPolling()
	hang := phone.Hang(telegramtest.Scope{Method: "getUpdates"})
	phone.Say("/help")
	hang.WaitHits(2) // only a deadline can have made the second
	conduittest.Until(t, "it to be unhealthy, but alive", func() bool { return channel.Healthy() != nil && channel.Alive() == nil })
	hang.Clear()
	phone.WaitText("/clear")
	conduittest.Until(t, "health to return", func() bool { return channel.Healthy() == nil })
}
