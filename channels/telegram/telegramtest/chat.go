package telegramtest

import (
	"net/http"
	"time"

	"github.com/go-telegram/bot/models"
)

// generalTopic is the thread id that a forum's General topic does not take.
const generalTopic = 1

type chat struct {
	info       models.Chat
	members    int
	started    bool // a bot cannot write first to a user
	migratedTo int64
	topics     map[int]*topic
	lastID     int // message ids count per chat
}

type topic struct {
	created models.Message
	deleted bool
}

func initialChats() map[int64]*chat {
	chats := map[int64]*chat{}
	for _, id := range []int64{Owner, Stranger, Group, Supergroup, Forum} {
		chats[id] = newChat(id)
	}
	chats[Stranger].started = false
	chats[Forum].info.IsForum = true
	return chats
}

// newChat tells the kind of chat from its id, as Telegram's id ranges do.
func newChat(id int64) *chat {
	c := &chat{members: 2, started: true, topics: map[int]*topic{}, lastID: generalTopic}
	switch {
	case id > 0:
		c.info = models.Chat{ID: id, Type: models.ChatTypePrivate, FirstName: user(id).FirstName}
	case id > -1e12:
		c.info = models.Chat{ID: id, Type: models.ChatTypeGroup, Title: "Group"}
	default:
		c.info = models.Chat{ID: id, Type: models.ChatTypeSupergroup, Title: "Supergroup"}
	}
	return c
}

func user(id int64) *models.User {
	switch id {
	case BotID:
		return &models.User{ID: id, IsBot: true, FirstName: "Conduit", Username: BotUsername}
	case Owner:
		return &models.User{ID: id, FirstName: "Owner", Username: "owner"}
	}
	return &models.User{ID: id, FirstName: "Stranger"}
}

// chat returns a chat for the phone, which may open a new one.
func (s *Server) chat(id int64) *chat {
	if s.chats[id] == nil {
		s.chats[id] = newChat(id)
	}
	return s.chats[id]
}

// topic returns a topic for the phone, which may open a new one.
func (c *chat) topic(id int) *topic {
	if c.topics[id] == nil {
		c.info.IsForum = c.info.Type == models.ChatTypeSupergroup
		c.lastID = max(c.lastID, id)
		c.topics[id] = &topic{created: models.Message{
			ID: id, MessageThreadID: id, IsTopicMessage: true, Chat: c.info, From: user(Owner), Date: now(),
			ForumTopicCreated: &models.ForumTopicCreated{Name: "Topic"},
		}}
	}
	return c.topics[id]
}

// target returns the chat that a call names, if the bot can reach it.
func (s *Server) target(r *request) (*chat, error) {
	c := s.chats[r.call.Chat]
	switch {
	case r.params["chat_id"] == "":
		return nil, badRequest("chat_id is empty")
	case c == nil:
		return nil, badRequest("chat not found")
	case !c.started:
		return nil, &Error{Code: http.StatusForbidden, Description: "Forbidden: bot can't initiate conversation with a user"}
	case c.migratedTo != 0:
		return nil, &Error{
			Code:        http.StatusBadRequest,
			Description: "Bad Request: group chat was upgraded to a supergroup chat",
			parameters:  map[string]int64{"migrate_to_chat_id": c.migratedTo},
		}
	}
	return c, nil
}

// thread returns the topic that a message sent with this thread id lands in.
func (c *chat) thread(id int) (int, error) {
	if id == 0 || c.info.Type != models.ChatTypePrivate && !c.info.IsForum {
		return 0, nil
	}
	if t := c.topics[id]; t == nil || t.deleted || id == generalTopic {
		return 0, badRequest("message thread not found")
	}
	return id, nil
}

// AddTopic opens a topic without a message in it. [InTopic] also opens one.
func (s *Server) AddTopic(chat int64, topic int) {
	s.change(func() { s.chat(chat).topic(topic).deleted = false })
}

// DeleteTopic deletes a topic and its messages. The bot is not told.
func (s *Server) DeleteTopic(chat int64, topic int) {
	s.change(func() {
		s.chat(chat).topic(topic).deleted = true
		for _, m := range s.messages {
			if m.Chat == chat && m.Topic == topic {
				m.Deleted = true
			}
		}
	})
}

// SetPublicLink gives a supergroup a username, of which the bot is not told.
func (s *Server) SetPublicLink(chat int64, username string) {
	s.change(func() { s.chat(chat).info.Username = username })
}

// SetMemberCount sets the size of a group, the bot included. It starts at 2.
func (s *Server) SetMemberCount(chat int64, members int) {
	s.change(func() { s.chat(chat).members = members })
}

// Migrate turns a basic group into a supergroup, and returns its new id. Both
// chats get their service message, and calls to the old id are refused.
func (s *Server) Migrate(group int64) int64 {
	supergroup := group - 1e12
	s.Say("", InChat(group), With(func(m *models.Message) { m.MigrateToChatID = supergroup }))
	s.change(func() {
		s.chat(group).migratedTo = supergroup
		s.chat(supergroup).members = s.chat(group).members
	})
	s.Say("", InChat(supergroup), With(func(m *models.Message) { m.MigrateFromChatID = group }))
	return supergroup
}

func now() int { return int(time.Now().Unix()) }
