package telegramtest

import (
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

const maxTopicName = 128

// MadeTopic is a topic that the bot has made.
type MadeTopic struct {
	Chat            int64
	ID              int
	Name            string
	Closed, Deleted bool
}

// Topics lists those that the bot has made, oldest first.
func (s *Server) Topics() []MadeTopic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]MadeTopic(nil), s.madeTopics...)
}

// createForumTopic takes a private chat to have Threaded Mode once it has a topic, as getMe does.
func (s *Server) createForumTopic(r *request) (any, error) {
	c, err := s.target(r)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSpace(r.params["name"])
	switch {
	case !c.info.IsForum && (c.info.Type != models.ChatTypePrivate || len(c.topics) == 0):
		return nil, badRequest("the chat is not a forum")
	case !isTopicName(name):
		return nil, badRequest("TOPIC_TITLE_EMPTY")
	}
	id := c.lastID + 1
	created := &c.topic(id).created
	created.From, created.ForumTopicCreated.Name = user(BotID), name
	s.madeTopics = append(s.madeTopics, MadeTopic{Chat: c.info.ID, ID: id, Name: name})
	return models.ForumTopic{MessageThreadID: id, Name: name}, nil
}

func isTopicName(name string) bool {
	return name != "" && len(utf16.Encode([]rune(name))) <= maxTopicName
}

// editForumTopic takes a topic whoever has made it. The new names are in [Server.Calls].
func (s *Server) editForumTopic(r *request) (any, error) {
	c, err := s.target(r)
	if err != nil {
		return nil, err
	}
	if t := c.topics[int(r.number("message_thread_id"))]; t == nil || t.deleted {
		return nil, badRequest("TOPIC_ID_INVALID")
	}
	if !isTopicName(strings.TrimSpace(r.params["name"])) {
		return nil, badRequest("TOPIC_TITLE_EMPTY")
	}
	return true, nil
}

func (s *Server) madeTopic(r *request) (*MadeTopic, error) {
	for i, t := range s.madeTopics {
		if t.Chat == r.call.Chat && int64(t.ID) == r.number("message_thread_id") && !s.chats[t.Chat].topics[t.ID].deleted {
			return &s.madeTopics[i], nil
		}
	}
	return nil, badRequest("TOPIC_ID_INVALID")
}

func (s *Server) setTopicClosed(isClosed bool) func(*request) (any, error) {
	return func(r *request) (any, error) {
		t, err := s.madeTopic(r)
		switch {
		case err != nil:
			return nil, err
		case t.Chat > 0:
			return nil, badRequest("the chat is not a supergroup")
		case t.Closed == isClosed:
			return nil, badRequest("TOPIC_NOT_MODIFIED")
		}
		t.Closed = isClosed
		return true, nil
	}
}

func (s *Server) deleteForumTopic(r *request) (any, error) {
	t, err := s.madeTopic(r)
	if err != nil {
		return nil, err
	}
	t.Deleted, s.chats[t.Chat].topics[t.ID].deleted = true, true
	return true, nil
}
