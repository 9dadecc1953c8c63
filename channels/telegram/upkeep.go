package telegram

import (
	"context"

	"github.com/go-telegram/bot"
)

// RemoveWebhook lets the bot be polled again. Updates that wait are kept.
func (a *API) RemoveWebhook(ctx context.Context) error {
	return a.call(ctx, func(ctx context.Context) error {
		_, err := a.bot.DeleteWebhook(ctx, nil)
		return err
	})
}

// SendTest sends plain text once, past the outbox, to show that the way to a chat is open.
func (a *API) SendTest(ctx context.Context, chat int64, text string) error {
	return a.call(ctx, func(ctx context.Context) error {
		_, err := a.bot.SendMessage(ctx, &bot.SendMessageParams{ChatID: chat, Text: text})
		return err
	})
}
