package telegram

import (
	"errors"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/store"
)

// TopicsHelp says how to turn topics on. It reads well as Markdown and as plain text.
const TopicsHelp = "Each topic is its own conversation, and they run side by side. Make a group with only you and the bot, " +
	"turn on Topics in its settings, and make the bot an admin. If you use Threaded Mode in @BotFather instead, do not let users " +
	"create topics, or Telegram Desktop opens a new conversation for each message that you type in its All view."

// title names the group or topic of a message. It is empty where the message does not tell, or
// the conversation knows better: a message carries its topic's first name, however often that has changed since.
func (c *Channel) title(m *models.Message) (string, error) {
	switch {
	case !m.IsTopicMessage:
		return m.Chat.Title, nil
	case m.ForumTopicEdited != nil:
		return m.ForumTopicEdited.Name, nil
	case m.ForumTopicCreated != nil && m.ForumTopicCreated.IsNameImplicit:
		return "", c.noteUnnamed(addressOf(m))
	case m.ForumTopicCreated != nil:
		return m.ForumTopicCreated.Name, nil
	case m.ReplyToMessage == nil || m.ReplyToMessage.ForumTopicCreated == nil:
		return "", nil
	}
	known, err := c.DB.ConversationAt(addressOf(m))
	if known.Title != "" || err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	if m.ReplyToMessage.ForumTopicCreated.IsNameImplicit {
		return "", c.noteUnnamed(addressOf(m))
	}
	return m.ReplyToMessage.ForumTopicCreated.Name, nil
}

// namesTopic is true of what Telegram posts when a topic is made or renamed.
func namesTopic(m *models.Message) bool {
	return m.IsTopicMessage && (m.ForumTopicCreated != nil || m.ForumTopicEdited != nil)
}
