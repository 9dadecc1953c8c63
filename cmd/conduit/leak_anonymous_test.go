package main

import (
	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
)

// anonymousRow posts as a group whose name holds the secret.
func anonymousRow() leakRow {
	return leakRow{name: "anonymous post", shows: "anonymous post", play: func(g *leakRig) {
		g.phone.Say(g.words(long), telegramtest.InChat(telegramtest.Group), telegramtest.Anonymously(),
			telegramtest.With(func(m *models.Message) { m.Chat.Title = g.words(400) }))
	}}
}
