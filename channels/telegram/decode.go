package telegram

import (
	"bytes"
	"encoding/json"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/lazy"
)

// decodeUpdate puts an update in the form that the rest of this package reads. Rich messages have
// become text, and of a service message that Conduit has no use for only the update's id is left.
func decodeUpdate(raw json.RawMessage) models.Update {
	var fields object
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // what is no object is of no use below either
	for _, kind := range []string{"message", "edited_message"} {
		message, _ := fields[kind].(object)
		if isNeedlessService(message) {
			return models.Update{ID: numberOf(fields["update_id"])}
		}
		repliedTo, _ := message["reply_to_message"].(object)
		flattenRich(message)
		flattenRich(repliedTo)
	}
	var update models.Update
	if flat, err := json.Marshal(fields); err == nil && json.Unmarshal(flat, &update) == nil {
		return update
	}
	return decodeEnvelope(raw)
}

// decodeEnvelope keeps the envelope of a message that the library cannot read, so that
// the owner is told and not ignored.
func decodeEnvelope(raw json.RawMessage) models.Update {
	var envelope struct {
		ID      int64 `json:"update_id"`
		Message struct {
			ID         int          `json:"message_id"`
			Thread     int          `json:"message_thread_id"`
			InTopic    bool         `json:"is_topic_message"`
			From       *models.User `json:"from"`
			SenderChat *models.Chat `json:"sender_chat"`
			Chat       models.Chat  `json:"chat"`
		} `json:"message"`
	}
	_ = json.Unmarshal(raw, &envelope) // fills in what it can
	m := envelope.Message
	return models.Update{ID: envelope.ID, Message: &models.Message{
		ID: m.ID, MessageThreadID: m.Thread, IsTopicMessage: m.InTopic, From: m.From, SenderChat: m.SenderChat, Chat: m.Chat,
	}}
}

var (
	// serviceField matches the field that makes a message one which Telegram posts in a member's
	// name. Nothing marks these, and each version adds some. Nearly all are named for what has
	// happened, such as boost_added, so the ending also covers those that are yet to come.
	serviceField = lazy.Regexp(`(ed|hidden|_set|_sent|_left|_done|_paid|_payment|_transfer|_data|gift)$` +
		`|^(new_chat_|left_chat_|delete_chat_|migrate_|pinned_|connected_)`)
	// flagField matches a field that only describes a message, whatever its ending.
	flagField = lazy.Regexp(`^(is|has|show)_`)
	// usedServiceField matches the service messages that Conduit acts on.
	usedServiceField = lazy.Regexp(`^(new_chat_members|migrate_to_chat_id|forum_topic_(created|edited))$`)
)

// isNeedlessService is true of a message such as "pinned a message", which must draw no reply.
func isNeedlessService(message object) bool {
	isService := false
	for name := range message {
		if usedServiceField().MatchString(name) || isContentField(name) {
			return false
		}
		isService = isService || serviceField().MatchString(name) && !flagField().MatchString(name)
	}
	return isService
}

// isContentField keeps a new field with a misleading name from costing the owner a message.
func isContentField(name string) bool {
	switch name {
	case "text", "caption", "rich_message", "forward_origin", "photo", "document", "voice", "audio", "video", "video_note",
		"sticker", "checklist", "poll", "contact", "location":
		return true
	}
	return false
}
