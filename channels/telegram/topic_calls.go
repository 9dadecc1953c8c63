package telegram

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-telegram/bot"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// This file makes, closes and deletes topics.

// OpenTopic makes a topic in the chat of an address. The message says how to get there.
func (a *API) OpenTopic(ctx context.Context, beside store.Address, title, _ string) (store.Address, outbox.Message, error) {
	type topic struct {
		ID int `json:"message_thread_id"`
	}
	var made topic
	err := retryAfterRateLimits(ctx, func() (err error) {
		made, err = callFor[topic](ctx, a, callLimit, func(ctx context.Context) error {
			_, err := a.bot.CreateForumTopic(ctx, &bot.CreateForumTopicParams{ChatID: beside.Chat, Name: title})
			return err
		})
		return err
	})
	switch {
	case refusedFor(err, "not enough rights", "CHAT_ADMIN_REQUIRED"):
		err = errors.New("the bot may not make topics here: in the group's settings, make it an admin with the right to Manage Topics")
	case refusedFor(err, "FORUM", "forum") && isGroup(beside):
		err = errors.New("this group has no topics: turn on Topics in its settings, and make the bot an admin with the right to Manage Topics")
	case refusedFor(err, "FORUM", "forum"):
		err = fmt.Errorf("each task needs a topic, and this chat has none yet.\n\n%s", TopicsHelp)
	case errors.Is(err, outbox.ErrRefused):
		err = fmt.Errorf("no topic could be made (%w).\n\n%s", err, TopicsHelp)
	case err != nil:
		err = fmt.Errorf("make a topic: %w", err)
	}
	if err != nil {
		return store.Address{}, outbox.Message{}, err
	}
	beside.Thread = strconv.Itoa(made.ID)
	directions := outbox.Message{Text: md.Format("It has a topic of its own.")}
	if link := LinkTo(beside); link != "" {
		directions.Buttons = outbox.Row(outbox.Button{Label: md.Format("Open the topic"), URL: link})
	}
	return beside, directions, nil
}

// SetTopicClosed closes or reopens a topic of a group. One of a private chat cannot be closed.
func (a *API) SetTopicClosed(ctx context.Context, topic store.Address, isClosed bool) error {
	if !isGroup(topic) {
		return nil
	}
	err := retryAfterRateLimits(ctx, func() error {
		return a.call(ctx, func(ctx context.Context) (err error) {
			if isClosed {
				_, err = a.bot.CloseForumTopic(ctx, &bot.CloseForumTopicParams{ChatID: topic.Chat, MessageThreadID: number(topic.Thread)})
			} else {
				_, err = a.bot.ReopenForumTopic(ctx, &bot.ReopenForumTopicParams{ChatID: topic.Chat, MessageThreadID: number(topic.Thread)})
			}
			return err
		})
	})
	if refusedFor(err, "TOPIC_NOT_MODIFIED") {
		return nil
	}
	return err
}

// DeleteTopic deletes a topic with all its messages.
func (a *API) DeleteTopic(ctx context.Context, topic store.Address) error {
	return retryAfterRateLimits(ctx, func() error {
		return a.call(ctx, func(ctx context.Context) error {
			_, err := a.bot.DeleteForumTopic(ctx, &bot.DeleteForumTopicParams{ChatID: topic.Chat, MessageThreadID: number(topic.Thread)})
			return err
		})
	})
}

// retryAfterRateLimits makes a call again after each wait that Telegram asks for, until ctx ends.
func retryAfterRateLimits(ctx context.Context, call func() error) error {
	for {
		err := call()
		if wait, ok := errors.AsType[*outbox.WaitError](err); !ok || !retry.Sleep(ctx, wait.For) {
			return err
		}
	}
}
