package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-telegram/bot"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file names a topic that Telegram opened for a message, and that has no name of its own.

// unnamedKey is the receipt that marks such a topic.
func unnamedKey(topic store.Address) string {
	return fmt.Sprint(Name, ":unnamed:", topic.Chat, ":", topic.Thread)
}

// noteUnnamed records that a topic's name is only Telegram's stand-in.
func (c *Channel) noteUnnamed(topic store.Address) error {
	return c.DB.Update(func(tx *store.Tx) error {
		_, err := tx.AddReceipt(unnamedKey(topic))
		return err
	})
}

// topicName is a name that a conversation's topic is to get.
type topicName struct {
	conversation int64
	name         string
}

// WireTopicNames has each such topic named after the first words that Claude gets in it. It comes
// after the feature that transcribes voice notes. A name that is lost on the way is made again
// from the next message.
func (c *Channel) WireTopicNames() {
	names := make(chan topicName, 64)
	c.router.AddPromptSource(conduit.PromptSource{InShared: true, Prepare: func(_ context.Context, p *conduit.Prompt) error {
		if name := c.nameFor(p); name != "" {
			select {
			case names <- topicName{p.Conversation.ID, name}:
			default: // The turn must not wait for Telegram.
			}
		}
		return nil
	}})
	c.router.AddService(func(ctx context.Context) error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case wanted := <-names:
				if err := c.nameTopic(ctx, wanted); err != nil {
					c.Log.Warn("name a topic", "conversation", wanted.conversation, "error", err)
				}
			}
		}
	})
}

// nameFor is empty unless the prompt has words that the owner wrote in a topic with no known name.
func (c *Channel) nameFor(p *conduit.Prompt) string {
	const longest = 40
	topic := p.Conversation.Address
	i := slices.IndexFunc(p.Inputs, func(in store.Input) bool {
		return in.From == topic && in.Job == nil && !in.Continuation && strings.TrimSpace(in.Text) != ""
	})
	if topic.Channel != Name || topic.Thread == "" || p.Conversation.Title != "" || i < 0 {
		return ""
	}
	name := c.Renderer.Plain(md.Line(strings.TrimSpace(p.Inputs[i].Text), longest))
	if space := strings.LastIndex(name, " "); strings.HasSuffix(name, "…") && space > len(name)/2 {
		name = name[:space] + "…"
	}
	return name
}

func (c *Channel) nameTopic(ctx context.Context, wanted topicName) error {
	row, err := c.DB.Conversation(wanted.conversation)
	if err != nil || row.Title != "" {
		return err
	}
	if isUnnamed, err := c.DB.Received(unnamedKey(row.Address)); !isUnnamed {
		return err
	}
	err = c.call(ctx, func(ctx context.Context) error {
		params := bot.EditForumTopicParams{ChatID: row.Address.Chat, MessageThreadID: number(row.Address.Thread), Name: wanted.name}
		_, err := c.bot.EditForumTopic(ctx, &params)
		return err
	})
	// If the bot may not rename it, trying again cannot help, and the name still serves in lists.
	if err != nil && !errors.Is(err, outbox.ErrRefused) {
		return err
	}
	return c.DB.Update(func(tx *store.Tx) error {
		_, err := c.router.Conversations.Change(tx, row.ID, func(row *store.Conversation) { row.Title = cmp.Or(row.Title, wanted.name) })
		return err
	})
}
