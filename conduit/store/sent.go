package store

import "time"

// Sent is a message that a chat shows.
type Sent struct {
	At      Address
	Message string
	Tag     string
	Reply   ReplyTarget
	SentAt  time.Time
}

const sentColumns = `channel, chat, thread, message, tag, conversation, route, sent_at`

func (s *Sent) fields() []any {
	return []any{&s.At.Channel, &s.At.Chat, &s.At.Thread, &s.Message, &s.Tag, &s.Reply.Conversation, &s.Reply.Route, millis{&s.SentAt}}
}

// PutSent records s. A tag names one message at a time.
func (tx *Tx) PutSent(s Sent) error {
	if err := tx.ForgetSent(s.Tag); err != nil {
		return err
	}
	return tx.put("record a sent message", "sent", sentColumns, s.fields())
}

// ForgetSent forgets the message under a tag.
func (tx *Tx) ForgetSent(tag string) error {
	return tx.exec("forget a sent message", `DELETE FROM sent WHERE tag = ? AND tag != ''`, tag)
}

// SentMessage finds a message by its id in a chat.
func (r Reader) SentMessage(at Address, message string) (Sent, error) {
	return one(r, "find a sent message", (*Sent).fields,
		`SELECT `+sentColumns+` FROM sent WHERE channel = ? AND chat = ? AND message = ?`, at.Channel, at.Chat, message)
}

// SentUnder finds the message under a tag.
func (r Reader) SentUnder(tag string) (Sent, error) {
	return one(r, "find a sent message", (*Sent).fields, `SELECT `+sentColumns+` FROM sent WHERE tag = ? AND tag != ''`, tag)
}
