package telegramtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-telegram/bot/models"
)

var leadingCommand = regexp.MustCompile(`^/\w{1,64}(@\w+)?`)

// An Option changes what the phone sends.
type Option func(*input)

type input struct {
	from, chat int64
	topic      int
	replyTo    *Message
	attach     func(*Server, *Message)
	changes    []func(*models.Message)
	extras     map[string]json.RawMessage
}

func newInput(options []Option) input {
	in := input{from: Owner, extras: map[string]json.RawMessage{}}
	for _, option := range options {
		option(&in)
	}
	return in
}

// From sets who writes or taps. The default is [Owner].
func From(user int64) Option { return func(in *input) { in.from = user } }

// InChat sets the chat. The default is the sender's private chat.
func InChat(chat int64) Option { return func(in *input) { in.chat = chat } }

// InTopic sets the topic, and opens it if it is new. General is 0.
func InTopic(topic int) Option { return func(in *input) { in.topic = topic } }

// ReplyTo replies to m, in its chat and topic.
func ReplyTo(m Message) Option {
	return func(in *input) { in.replyTo, in.chat, in.topic = &m, m.Chat, m.Topic }
}

// With makes any change to the message, after all other options.
func With(change func(*models.Message)) Option {
	return func(in *input) { in.changes = append(in.changes, change) }
}

// Field gives the message a field as JSON, which may be newer than the library.
func Field(name, value string) Option {
	return func(in *input) { in.extras[name] = json.RawMessage(value) }
}

// Rich makes the message a rich one, with that JSON list of blocks. Its text should be empty.
func Rich(blocks string) Option { return Field("rich_message", `{"blocks":`+blocks+`}`) }

// Anonymously posts the message as its group, in the name of the stand-in that all admins share.
func Anonymously() Option {
	return With(func(m *models.Message) {
		m.SenderChat = new(m.Chat)
		m.From = &models.User{ID: 1087968824, IsBot: true, FirstName: "Group", Username: "GroupAnonymousBot"}
	})
}

// Forwarded marks the message as first written by someone of that name.
func Forwarded(name string) Option {
	return With(func(m *models.Message) {
		m.ForwardOrigin = &models.MessageOrigin{
			Type:                    models.MessageOriginTypeHiddenUser,
			MessageOriginHiddenUser: &models.MessageOriginHiddenUser{Date: now(), SenderUserName: name},
		}
	})
}

// Album puts the message in the album with that id.
func Album(id string) Option { return With(func(m *models.Message) { m.MediaGroupID = id }) }

func attach(f func(*Server, *Message)) Option { return func(in *input) { in.attach = f } }

// Photo attaches a picture. The text becomes its caption.
func Photo(data []byte) Option {
	return attach(func(s *Server, m *Message) { s.attachPhoto(m, File{Data: data}) })
}

// Document attaches a file. The text becomes its caption.
func Document(name string, data []byte) Option {
	return attach(func(s *Server, m *Message) { s.attachDocument(m, File{Name: name, Data: data}) })
}

// Voice attaches a voice note. The text becomes its caption.
func Voice(data []byte) Option {
	return attach(func(s *Server, m *Message) { s.attachVoice(m, File{Data: data}) })
}

// RoundVideo makes the message a video message. Its text should be empty.
func RoundVideo(data []byte) Option {
	return attach(func(s *Server, m *Message) {
		id := s.keep(File{Data: data})
		m.wire.VideoNote = &models.VideoNote{FileID: id, FileUniqueID: "u" + id, Length: 384, Duration: 3, FileSize: len(data)}
	})
}

// Audio attaches an MP3 file, as the apps send music.
func Audio(name string, data []byte) Option {
	return attach(func(s *Server, m *Message) {
		m.File = &File{Name: name, Data: data}
		id := s.keep(*m.File)
		m.wire.Audio = &models.Audio{FileID: id, FileUniqueID: "u" + id, Duration: 3, FileName: name, MimeType: "audio/mpeg", FileSize: int64(len(data))}
	})
}

// Sticker makes the message a sticker. Its text should be empty.
func Sticker(emoji string) Option { return StickerOf([]byte(emoji), emoji) }

// StickerOf is [Sticker] with the picture that the bot can download.
func StickerOf(picture []byte, emoji string) Option {
	return attach(func(s *Server, m *Message) { s.attachSticker(m, picture, emoji) })
}

// Location makes the message a location, live if its period is not zero. Its text should be empty.
func Location(l models.Location) Option { return With(func(m *models.Message) { m.Location = &l }) }

// Say sends a message, by default from the owner in their private chat.
func (s *Server) Say(text string, options ...Option) Message {
	s.t.Helper()
	in := newInput(options)
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.chat(cmp.Or(in.chat, in.from))
	c.started = true
	if in.replyTo != nil {
		in.replyTo = s.stored(*in.replyTo)
	}
	m := c.draft(in.from, in.topic, in.replyTo)
	if in.attach != nil {
		in.attach(s, m)
	}
	m.setText(typed(text))
	s.post(m)
	for _, change := range in.changes {
		change(&m.wire)
	}
	update := &models.Update{Message: new(m.wire)}
	s.queue.extras[update] = in.extras
	m.Update = s.queue.push(models.AllowedUpdateMessage, update)
	s.changes.Signal()
	return *m
}

// Edit changes the text or caption of one of the phone's messages.
func (s *Server) Edit(message Message, text string) Message {
	s.t.Helper()
	return s.revise(message, func(m *Message) { m.setText(typed(text)) })
}

// Move updates one of the phone's live locations.
func (s *Server) Move(message Message, to models.Location) Message {
	s.t.Helper()
	return s.revise(message, func(m *Message) { m.wire.Location = &to })
}

func (s *Server) revise(message Message, change func(*Message)) Message {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.stored(message)
	change(m)
	m.Edits++
	m.wire.EditDate = now()
	m.Update = s.queue.push(models.AllowedUpdateEditedMessage, &models.Update{EditedMessage: new(m.wire)})
	s.changes.Signal()
	return *m
}

// React puts an emoji on any message in place of the last one, or with "" takes that back. It
// returns the id of the update, which names no topic. Of the options, only [From] counts.
func (s *Server) React(message Message, emoji string, options ...Option) int64 {
	s.t.Helper()
	if emoji != "" && !slices.Contains(strings.Fields(reactions), emoji) {
		s.t.Fatalf("telegramtest: %q is no reaction", emoji)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m, from := s.stored(message), newInput(options).from
	reaction := &models.MessageReactionUpdated{Chat: m.wire.Chat, MessageID: m.ID, User: user(from), Date: now(), OldReaction: m.reactionsBy[from]}
	if emoji != "" {
		reaction.NewReaction = []models.ReactionType{{Type: models.ReactionTypeTypeEmoji, ReactionTypeEmoji: &models.ReactionTypeEmoji{Emoji: emoji}}}
	}
	m.reactionsBy[from] = reaction.NewReaction
	defer s.changes.Signal()
	return s.queue.push(models.AllowedUpdateMessageReaction, &models.Update{MessageReaction: reaction})
}

// Delete removes any message from the chat. The bot is not told.
func (s *Server) Delete(m Message) {
	s.t.Helper()
	s.change(func() { s.stored(m).Deleted = true })
}

// typed marks a leading command, as the apps do.
func typed(text string) Parsed {
	p := Parsed{Text: text}
	if command := leadingCommand.FindString(text); command != "" {
		p.Entities = []models.MessageEntity{{Type: models.MessageEntityTypeBotCommand, Length: len(command)}}
	}
	return p
}

// Tap is one press of a button.
type Tap struct {
	// Update is the id of the update that carries the press.
	Update int64

	s                 *Server
	answered, expired bool
	toast             string
}

// Tap presses a button of the snapshot m. An old snapshot is a phone that has
// not caught up. Of the options, only [From] counts.
func (s *Server) Tap(m Message, label string, options ...Option) *Tap {
	s.t.Helper()
	button, _ := m.Button(label)
	if button.Data == "" {
		s.t.Fatalf("telegramtest: message %d has no callback button %q\n%s", m.ID, label, s.Transcript())
	}
	return s.TapData(m, button.Data, options...)
}

// TapData sends any data as a press on m, as a modified app can.
func (s *Server) TapData(m Message, data string, options ...Option) *Tap {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.stored(m)
	on := models.MaybeInaccessibleMessage{Message: new(current.wire)}
	if current.Deleted {
		on = models.MaybeInaccessibleMessage{
			Type:                models.MaybeInaccessibleMessageTypeInaccessibleMessage,
			InaccessibleMessage: &models.InaccessibleMessage{Chat: current.wire.Chat, MessageID: m.ID},
		}
	}
	query := &models.CallbackQuery{
		From: *user(newInput(options).from), Message: on, ChatInstance: strconv.FormatInt(m.Chat, 10), Data: data,
	}
	tap := &Tap{s: s, Update: s.queue.push(models.AllowedUpdateCallbackQuery, &models.Update{CallbackQuery: query})}
	query.ID = strconv.FormatInt(tap.Update, 10)
	s.taps = append(s.taps, tap)
	s.changes.Signal()
	return tap
}

// Toast waits until the bot answers the press, and returns the answer's text.
func (t *Tap) Toast() string {
	t.s.t.Helper()
	t.s.WaitFor(fmt.Sprintf("the answer to the press in update %d", t.Update), t.Answered)
	return t.toast // never written again once answered
}

// Answered reports whether the bot has answered the press.
func (t *Tap) Answered() bool {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return t.answered
}

// Expire makes it too late to answer the press. The press is still delivered.
func (t *Tap) Expire() { t.s.change(func() { t.expired = true }) }
