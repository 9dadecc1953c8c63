package telegram

import (
	"errors"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/store"
)

// These say how to turn topics on. They read well as Markdown and as plain text.
const (
	// TopicsHelp is for an owner who has not used topics before.
	TopicsHelp = "Topics are threads inside a Telegram chat. Each is a conversation of its own, so Claude can do several things at once.\n\n" +
		"To get them, make a group with only you and this bot, turn on Topics in its settings, and make the bot an admin that may manage topics. " +
		"Then send /cd there to choose your project, and /work with a task.\n\n" +
		"You can also have topics in your private chat with the bot, which Telegram calls Threaded Mode. " +
		"Open @BotFather's mini app, choose the bot, and turn that on under Bot Settings, but do not let users create topics."
	// UserTopicsWarning is for a bot whose users may create topics in their private chat.
	UserTopicsWarning = "Your bot lets users create topics, so Telegram Desktop starts a new conversation for each message that you type in its All view. " +
		"To stop that, open @BotFather's mini app, choose the bot, and turn that off under Bot Settings."
)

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
