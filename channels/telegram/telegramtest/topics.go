package telegramtest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

const maxTopicName = 128

// TopicAdmin is a Server whose bot may manage topics.
type TopicAdmin struct {
	// URL takes the place of the Server's.
	URL string

	s      *Server
	topics []MadeTopic
}

// MadeTopic is a topic that the bot has made.
type MadeTopic struct {
	Chat            int64
	ID              int
	Name            string
	Closed, Deleted bool
}

// AllowTopics serves the methods that make, close and delete topics, beside all the others.
func (s *Server) AllowTopics() *TopicAdmin {
	a := &TopicAdmin{s: s}
	methods := map[string]func(*request) (any, error){
		"createForumTopic": a.create, "closeForumTopic": a.setClosed(true), "reopenForumTopic": a.setClosed(false), "deleteForumTopic": a.remove,
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, hr *http.Request) {
		method := strings.TrimPrefix(hr.URL.Path, "/bot"+Token+"/")
		if methods[method] == nil {
			s.serve(w, hr)
			return
		}
		r, err := readRequest(hr)
		r.call = &Call{Method: method, Params: r.params, Chat: r.number("chat_id")}
		var result any
		if err == nil {
			s.change(func() { result, err = s.run(r, methods[method]) })
		}
		respond(w, hr, result, err)
	}))
	s.t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	a.URL = web.URL
	return a
}

// Topics lists those that the bot has made, oldest first.
func (a *TopicAdmin) Topics() []MadeTopic {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	return append([]MadeTopic(nil), a.topics...)
}

// create takes a private chat to have Threaded Mode once it has a topic, as getMe does.
func (a *TopicAdmin) create(r *request) (any, error) {
	c, err := a.s.target(r)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSpace(r.params["name"])
	switch {
	case !c.info.IsForum && (c.info.Type != models.ChatTypePrivate || len(c.topics) == 0):
		return nil, badRequest("the chat is not a forum")
	case name == "" || len(utf16.Encode([]rune(name))) > maxTopicName:
		return nil, badRequest("TOPIC_TITLE_EMPTY")
	}
	id := c.lastID + 1
	created := &c.topic(id).created
	created.From, created.ForumTopicCreated.Name = user(BotID), name
	a.topics = append(a.topics, MadeTopic{Chat: c.info.ID, ID: id, Name: name})
	return models.ForumTopic{MessageThreadID: id, Name: name}, nil
}

func (a *TopicAdmin) named(r *request) (*MadeTopic, error) {
	for i, t := range a.topics {
		if t.Chat == r.call.Chat && int64(t.ID) == r.number("message_thread_id") && !a.s.chats[t.Chat].topics[t.ID].deleted {
			return &a.topics[i], nil
		}
	}
	return nil, badRequest("TOPIC_ID_INVALID")
}

func (a *TopicAdmin) setClosed(isClosed bool) func(*request) (any, error) {
	return func(r *request) (any, error) {
		t, err := a.named(r)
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

func (a *TopicAdmin) remove(r *request) (any, error) {
	t, err := a.named(r)
	if err != nil {
		return nil, err
	}
	t.Deleted, a.s.chats[t.Chat].topics[t.ID].deleted = true, true
	return true, nil
}
