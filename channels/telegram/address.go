package telegram

import (
	"strconv"
	"strings"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/store"
)

// Address is a chat, outside any topic.
func Address(chat int64) store.Address {
	return store.Address{Channel: Name, Chat: strconv.FormatInt(chat, 10)}
}

// isGroup goes by the id, which only for a group is negative.
func isGroup(chat store.Address) bool { return strings.HasPrefix(chat.Chat, "-") }

// addressOf heeds a thread id only in a topic: replies in plain groups carry one too.
func addressOf(m *models.Message) store.Address {
	a := Address(m.Chat.ID)
	if m.IsTopicMessage {
		a.Thread = strconv.Itoa(m.MessageThreadID)
	}
	return a
}

// number reads an id that this package wrote. Empty is zero.
func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}
