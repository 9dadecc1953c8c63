package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
	"golang.org/x/sync/errgroup"

	"conduit/conduit"
	"conduit/conduit/store"
)

// TopicsHelp says how to turn topics on. It reads well as Markdown and as plain text.
const TopicsHelp = "Each topic is its own conversation, and they run side by side. For topics in this chat, open the bot's " +
	"settings in @BotFather and turn on Threaded Mode. Or make a group, turn on Topics in its settings, and add the bot as an admin."

// origin is where a message came from. It has no keys yet.
func (c *Channel) origin(ctx context.Context, m *models.Message) (o conduit.Origin, err error) {
	o = conduit.Origin{From: addressOf(m), Title: m.Chat.Title}
	if m.Chat.IsForum {
		c.forums.Store(o.From.Chat, true)
	}
	if m.IsTopicMessage {
		if o.Title, err = c.topicName(m); err != nil {
			return o, err
		}
	}
	o.Audience, err = c.audience(ctx, m.Chat)
	return o, err
}

// topicName is empty where the message does not tell, or the conversation knows better: a
// message carries its topic's first name, however often that has changed since.
func (c *Channel) topicName(m *models.Message) (string, error) {
	switch {
	case m.ForumTopicEdited != nil:
		return m.ForumTopicEdited.Name, nil
	case m.ForumTopicCreated != nil:
		return m.ForumTopicCreated.Name, nil
	case m.ReplyToMessage == nil || m.ReplyToMessage.ForumTopicCreated == nil:
		return "", nil
	}
	known, err := c.router.DB.ConversationAt(addressOf(m))
	if known.Title != "" || err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	return m.ReplyToMessage.ForumTopicCreated.Name, nil
}

// nameTopic follows the owner as they make or rename a topic.
func (c *Channel) nameTopic(ctx context.Context, m *models.Message) error {
	if !m.IsTopicMessage || m.ForumTopicCreated == nil && m.ForumTopicEdited == nil {
		return nil
	}
	o, err := c.origin(ctx, m)
	if err == nil {
		_, err = c.router.ConversationAt(o)
	}
	return err
}

// audience is asked for each message and tap, since Telegram need not tell a bot who joins.
func (c *Channel) audience(ctx context.Context, chat models.Chat) (conduit.Audience, error) {
	if chat.Type == models.ChatTypePrivate {
		return conduit.Private, nil
	}
	if chat.Username == "" { // one with a public link can be read without joining
		switch others, err := c.hasOthers(ctx, chat.ID); {
		case err != nil:
			c.log.Warn("count a group's members", "chat", chat.ID, "error", err)
			return conduit.UnknownAudience, nil
		case !others:
			return conduit.Private, nil
		}
	}
	return conduit.Shared, c.share(chat.ID)
}

// hasOthers says whether a group has any member besides the owner and the bot.
func (c *Channel) hasOthers(ctx context.Context, group int64) (bool, error) {
	var members int
	err := c.callWithin(ctx, 5*time.Second, func(ctx context.Context) (err error) {
		members, err = c.bot.GetChatMemberCount(ctx, &bot.GetChatMemberCountParams{ChatID: group})
		return err
	})
	return members > 2, err
}

// hasPublicLink reads the answer for itself, as the library fails on any field that it cannot decode.
func (c *Channel) hasPublicLink(ctx context.Context, group int64) (bool, error) {
	var answer bytes.Buffer
	err := c.callWithin(context.WithValue(ctx, answerKey{}, &answer), 5*time.Second, func(ctx context.Context) error {
		_, err := c.bot.GetChat(ctx, &bot.GetChatParams{ChatID: group})
		return err
	})
	var got struct {
		OK     bool
		Result struct{ Username string }
	}
	if json.Unmarshal(answer.Bytes(), &got) != nil || !got.OK {
		return false, err
	}
	return got.Result.Username != "", nil
}

// share makes a group shared in all its topics, as work may be going on in any.
func (c *Channel) share(group int64) error {
	conversations, err := c.router.DB.Conversations()
	for _, known := range conversations {
		at := known.Address
		at.Thread = ""
		if err == nil && known.Bound && !known.Shared && at == Address(group) {
			_, err = c.router.ConversationAt(conduit.Origin{From: known.Address, Audience: conduit.Shared})
		}
	}
	return err
}

// Send makes one delivery, but not of what was meant for the owner alone to a group that others
// have joined. A reminder or a slow answer comes long after the owner's last message had them counted.
func (c *Channel) Send(ctx context.Context, d conduit.Delivery) (string, error) {
	chat, _ := strconv.ParseInt(d.To.Chat, 10, 64) // only a group's is negative
	if d.Part.Private && chat < 0 {
		var others, public bool
		var asking errgroup.Group
		asking.Go(func() (err error) {
			others, err = c.hasOthers(ctx, chat)
			return err
		})
		asking.Go(func() (err error) {
			public, err = c.hasPublicLink(ctx, chat)
			return err
		})
		err := asking.Wait()
		if others || public {
			err = c.share(chat)
		}
		if errors.Is(err, conduit.ErrUncertain) { // only the question is: nothing has been sent
			err = errors.New("ask who can read a group: Telegram did not answer")
		}
		if err != nil {
			return "", err
		}
		switch there, err := c.router.DB.ConversationAt(d.To); {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return "", err
		case there.Shared:
			return "", conduit.ErrJoined
		}
	}
	return c.API.Send(ctx, d)
}
