package telegram

import (
	"context"

	"github.com/go-telegram/bot"
)

// This file has the calls that only `conduit doctor` makes.

// Webhook is the address to which Telegram pushes the bot's updates, if any. Polling needs there to be none.
func (a *API) Webhook(ctx context.Context) (url string, err error) {
	err = a.call(ctx, func(ctx context.Context) error {
		info, err := a.bot.GetWebhookInfo(ctx)
		if err == nil {
			url = info.URL
		}
		return err
	})
	return url, err
}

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
