package telegramtest

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-telegram/bot/models"
)

// Message is a snapshot of one message. [Server.Latest] takes a newer one.
type Message struct {
	ID     int
	Chat   int64
	Topic  int // 0 outside topics, and in General
	From   int64
	Time   time.Time
	Update int64 // for the phone's messages, the update that carried it or its last edit

	Text     string // as shown; the caption, with a file
	HTML     string // the source, if it was sent as HTML
	Entities []models.MessageEntity
	Buttons  [][]Button
	File     *File

	ReplyTo     int
	Silent      bool
	ForceReply  bool
	LinkPreview bool // the bot's last send or edit of the text left previews on
	Reactions   []string
	Edits       int
	Deleted     bool

	wire        models.Message
	reactionsBy map[int64][]models.ReactionType // those of people; Reactions has the bot's
}

// File is what a message has attached.
type File struct {
	Name  string
	Data  []byte
	Photo bool
	Voice bool
}

// FromBot reports whether the bot sent m.
func (m Message) FromBot() bool { return m.From == BotID }

// Button finds a button by its label, with or without a leading emoji.
func (m Message) Button(label string) (Button, bool) {
	buttons := slices.Concat(m.Buttons...)
	i := slices.IndexFunc(buttons, func(b Button) bool { return b.Label == label })
	if i < 0 {
		i = slices.IndexFunc(buttons, func(b Button) bool { return withoutEmoji(b.Label) == label })
	}
	if i < 0 {
		return Button{}, false
	}
	return buttons[i], true
}

// Labels lists the buttons' labels in reading order, less any leading emoji.
func (m Message) Labels() []string {
	var labels []string
	for _, b := range slices.Concat(m.Buttons...) {
		labels = append(labels, withoutEmoji(b.Label))
	}
	return labels
}

func withoutEmoji(label string) string {
	rest := strings.TrimLeftFunc(label, func(r rune) bool {
		return r == ' ' || r == 'ℹ' || r > unicode.MaxASCII && unicode.In(r, unicode.S, unicode.M, unicode.Cf)
	})
	if rest == "" {
		return label
	}
	return rest
}

// Messages returns every message of every chat, oldest first, the phone's and
// deleted ones included.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages := make([]Message, len(s.messages))
	for i, m := range s.messages {
		messages[i] = *m
	}
	return messages
}

// Shown returns the bot's messages that a chat shows now, oldest first.
func (s *Server) Shown(chat int64) []Message {
	return slices.DeleteFunc(s.Messages(), func(m Message) bool {
		return m.Chat != chat || !m.FromBot() || m.Deleted
	})
}

// Latest returns m as it is now.
func (s *Server) Latest(m Message) Message {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	return *s.stored(m)
}

// Calls returns the calls to the given methods, or to all, oldest first.
func (s *Server) Calls(methods ...string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	var calls []Call
	for _, c := range s.calls {
		if len(methods) == 0 || slices.Contains(methods, c.Method) {
			calls = append(calls, *c)
		}
	}
	return calls
}

func (s *Server) find(chat int64, id int) *Message {
	for _, m := range slices.Backward(s.messages) {
		if m.Chat == chat && m.ID == id {
			return m
		}
	}
	return nil
}

// stored returns the message behind a test's snapshot.
func (s *Server) stored(snapshot Message) *Message {
	s.t.Helper()
	m := s.find(snapshot.Chat, snapshot.ID)
	if m == nil {
		s.t.Fatalf("telegramtest: chat %d has no message %d", snapshot.Chat, snapshot.ID)
	}
	return m
}

// draft starts a message. It has no id until it is posted.
func (c *chat) draft(from int64, topic int, replyTo *Message) *Message {
	m := &Message{Chat: c.info.ID, Topic: topic, From: from, Time: time.Now(), reactionsBy: map[int64][]models.ReactionType{}}
	if topic != 0 {
		m.wire.ReplyToMessage = new(c.topic(topic).created)
		m.wire.MessageThreadID, m.wire.IsTopicMessage = topic, true
	}
	if c.info.Type == models.ChatTypePrivate {
		m.wire.ReplyToMessage = nil
	}
	if replyTo != nil {
		m.ReplyTo = replyTo.ID
		m.wire.ReplyToMessage = new(replyTo.wire)
		m.wire.ReplyToMessage.ReplyToMessage = nil
		// Replies in a plain supergroup carry a thread id too, and are no topic.
		if c.info.Type == models.ChatTypeSupergroup && !c.info.IsForum {
			m.wire.MessageThreadID = replyTo.ID
		}
	}
	m.wire.Chat, m.wire.From, m.wire.Date = c.info, user(from), now()
	return m
}

func (s *Server) post(m *Message) {
	c := s.chats[m.Chat]
	c.lastID++
	m.ID, m.wire.ID = c.lastID, c.lastID
	s.messages = append(s.messages, m)
}

// setText sets the text, or the caption of a message with a file.
func (m *Message) setText(p Parsed) {
	m.Text, m.Entities = p.Text, p.Entities
	if m.File != nil {
		m.wire.Caption, m.wire.CaptionEntities = p.Text, p.Entities
	} else {
		m.wire.Text, m.wire.Entities = p.Text, p.Entities
	}
}
