package telegram

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"conduit/conduit"
)

// sentBy is false for whatever is posted as a group or channel: its sender is a stand-in that all admins share.
func sentBy(m *models.Message, user int64) bool {
	return m != nil && m.From != nil && m.SenderChat == nil && m.From.ID == user && user != 0
}

// handle takes one update, or the pieces of one message. It lets only the owner through.
func (c *Channel) handle(ctx context.Context, updates []models.Update) error {
	m, tap := updates[0].Message, updates[0].CallbackQuery
	switch {
	case tap != nil && tap.From.ID == c.pairing.Owner && c.pairing.Owner != 0:
		return c.press(ctx, tap)
	case m == nil || m.From == nil:
		return nil
	case m.MigrateToChatID != 0: // Telegram's own word, whoever caused it
		return c.router.Moved(Address(m.Chat.ID), strconv.FormatInt(m.MigrateToChatID, 10))
	case c.pairing.Owner == 0:
		return c.pair(m)
	case !sentBy(m, c.pairing.Owner) || isService(m):
		return nil
	}
	var fresh []*models.Message
	for _, update := range updates {
		// After a crash, pieces that were stored may come again with others behind them.
		seen, err := c.router.DB.Received(c.key(update.Message))
		if err != nil {
			return err
		}
		if !seen {
			fresh = append(fresh, update.Message)
		}
	}
	if len(fresh) == 0 || c.forAnotherBot(fresh[0]) {
		return nil
	}
	in := c.inbound(fresh)
	in.Audience = c.audience(ctx, m.Chat)
	return c.router.Receive(ctx, in)
}

// key does not use the update's id, as those may start again after an idle week.
func (c *Channel) key(m *models.Message) string {
	return fmt.Sprint("telegram:", c.me.ID, ":", m.Chat.ID, ":", m.ID)
}

// audience is asked for each message, since Telegram need not tell a bot who joins.
func (c *Channel) audience(ctx context.Context, chat models.Chat) conduit.Audience {
	if chat.Type == models.ChatTypePrivate {
		return conduit.Private
	}
	var members int
	err := c.callWithin(ctx, 5*time.Second, func(ctx context.Context) (err error) {
		members, err = c.bot.GetChatMemberCount(ctx, &bot.GetChatMemberCountParams{ChatID: chat.ID})
		return err
	})
	switch {
	case err != nil:
		c.log.Warn("count a group's members", "chat", chat.ID, "error", err)
		return conduit.UnknownAudience
	case members > 2:
		return conduit.Shared
	}
	return conduit.Private
}

func (c *Channel) press(ctx context.Context, q *models.CallbackQuery) error {
	m := q.Message.Message
	if old := q.Message.InaccessibleMessage; m == nil && old != nil {
		m = &models.Message{ID: old.MessageID, Chat: old.Chat}
	}
	if m == nil {
		return nil
	}
	origin := conduit.Origin{Keys: []string{"telegram:tap:" + q.ID}, From: addressOf(m), Audience: conduit.UnknownAudience}
	if m.Chat.Type == models.ChatTypePrivate {
		origin.Audience = conduit.Private
	}
	toast, err := c.router.Press(ctx, conduit.Tap{Origin: origin, Message: strconv.Itoa(m.ID), Data: q.Data})
	if err != nil {
		return err
	}
	c.errands.Go(func() {
		// This only stops the button's spinner. The press counts even if it is too late for that.
		_ = c.callWithin(ctx, 10*time.Second, func(ctx context.Context) error {
			_, err := c.bot.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID, Text: toast})
			return err
		})
	})
	return nil
}
