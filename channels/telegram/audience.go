package telegram

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit/store"
)

const (
	audienceLimit = 5 * time.Second
	// pollAudienceLimit is shorter, because every chat waits while the poll loop asks.
	pollAudienceLimit = 2 * time.Second
)

// Audience finds out who can read a chat. Others can if it is a group with a public link, or
// with any member besides the owner and the bot. Telegram need not tell a bot of either, so
// nothing is remembered.
func (a *API) Audience(ctx context.Context, chat store.Address) (store.Audience, error) {
	if !isGroup(chat) {
		return store.Owner, nil
	}
	var members int
	var link string
	var countErr, linkErr error
	var asking sync.WaitGroup
	asking.Go(func() { members, countErr = a.memberCount(ctx, chat.Chat) })
	asking.Go(func() { link, linkErr = a.publicLink(ctx, chat.Chat) })
	asking.Wait()
	if members > 2 || link != "" { // either settles it, whatever became of the other question
		return store.Group, nil
	}
	if err := errors.Join(countErr, linkErr); err != nil {
		return store.Group, fmt.Errorf("ask who can read a group: %w", err)
	}
	return store.Owner, nil
}

func (a *API) memberCount(ctx context.Context, group string) (int, error) {
	return callFor[int](ctx, a, audienceLimit, func(ctx context.Context) error {
		_, err := a.bot.GetChatMemberCount(ctx, &bot.GetChatMemberCountParams{ChatID: group})
		return err
	})
}

// publicLink is the username under which a group can be read without joining, if it has one.
func (a *API) publicLink(ctx context.Context, group string) (string, error) {
	chat, err := callFor[struct{ Username string }](ctx, a, audienceLimit, func(ctx context.Context) error {
		_, err := a.bot.GetChat(ctx, &bot.GetChatParams{ChatID: group})
		return err
	})
	return chat.Username, err
}

// audienceOf is Audience for the chat of an update that has just been polled.
func (a *API) audienceOf(ctx context.Context, chat models.Chat) (store.Audience, error) {
	if chat.Username != "" && chat.Type != models.ChatTypePrivate {
		return store.Group, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pollAudienceLimit)
	defer cancel()
	return a.Audience(ctx, Address(chat.ID))
}

// noteJoining ends a group's private sessions as soon as somebody joins. It may fail to find
// out, because the question is asked again before anything goes in or out.
func (c *Channel) noteJoining(ctx context.Context, chat models.Chat) error {
	if c.isWaiting(Address(chat.ID)) {
		return nil
	}
	audience, err := c.audienceOf(ctx, chat)
	if err != nil {
		c.Log.Warn("follow a change of members", "chat", chat.ID, "error", err)
		return nil
	}
	if audience == store.Owner {
		return nil
	}
	return c.router.Conversations.MarkShared(Address(chat.ID))
}
