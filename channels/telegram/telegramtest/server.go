// Package telegramtest is a strict fake of the Telegram Bot API, with a phone
// in front of it.
//
// The code under test talks to [Server.URL] with [Token]. The test plays the
// person ([Server.Say], [Server.Tap]), reads the chat ([Server.WaitText],
// [Server.Shown]) and breaks things (see [Fault]).
//
// The fake refuses what Telegram refuses, in Telegram's words. Where Telegram
// would silently drop something (entities past 100, buttons past a row's
// limit), it refuses too. Nothing expires by the clock, so that a slow machine
// changes no result. Methods that can fail the test, which are the phone's and
// the waits, must be called from the test's goroutine.
package telegramtest

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-telegram/bot/models"

	"conduit/conduit/waittest"
)

// The bot, the people and the chats that every Server starts with. A user's id
// is also the id of their private chat.
const (
	Token       = "7000000001:AAFakeTokenForTestsOnly_0123456789x"
	BotUsername = "conduit_test_bot"

	BotID    int64 = 7000000001
	Owner    int64 = 5000000001 // has started the bot
	Stranger int64 = 5000000002 // has not, until they say something

	Group      int64 = -4000000001    // a basic group of the owner and the bot
	Supergroup int64 = -1004000000002 // the same, as a supergroup without topics
	Forum      int64 = -1004000000003 // the same, with topics
)

// Server is one bot's view of Telegram. It is safe for concurrent use.
type Server struct {
	// URL is the API's base address, such as http://127.0.0.1:1234.
	URL string

	t       testing.TB
	closing chan struct{}

	mu       sync.Mutex
	changes  waittest.Changes
	chats    map[int64]*chat
	messages []*Message
	calls    []*Call
	files    map[string]*file
	taps     []*Tap
	faults   []*Fault
	commands []models.BotCommand
	queue    updateQueue

	madeTopics []MadeTopic
}

// Call is one request to the API.
type Call struct {
	Method string            // "file" for a download
	Params map[string]string // objects are JSON
	Chat   int64
	Time   time.Time // of arrival
	Done   bool      // false while a poll waits or a call hangs
	Status int       // 0 if no answer was sent
	Error  string    // the refusal or fault, if any
}

// New starts a Server on loopback and stops it when the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		t:       t,
		closing: make(chan struct{}),
		chats:   initialChats(),
		files:   map[string]*file{},
		queue:   updateQueue{next: firstUpdateID, extras: map[*models.Update]map[string]json.RawMessage{}},
	}
	web := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = web.URL
	t.Cleanup(func() {
		close(s.closing)
		web.Close()
	})
	return s
}

// Error is a refusal, as the Bot API words it.
type Error struct {
	Code        int
	Description string

	parameters map[string]int64
}

func (e *Error) Error() string { return e.Description }

func badRequest(why string) error {
	return &Error{Code: http.StatusBadRequest, Description: "Bad Request: " + why}
}

// method returns the handler of an API method, whose name has no case.
// Handlers run with the lock held.
func (s *Server) method(name string) (string, func(*request) (any, error)) {
	for known, handler := range map[string]func(*request) (any, error){
		"getMe":                  s.getMe,
		"getUpdates":             s.getUpdates,
		"getWebhookInfo":         s.getWebhookInfo,
		"deleteWebhook":          s.deleteWebhook,
		"setMyCommands":          s.setMyCommands,
		"getChat":                s.getChat,
		"getChatMemberCount":     s.getChatMemberCount,
		"sendMessage":            s.sendMessage,
		"sendDocument":           s.sendDocument,
		"sendVoice":              s.sendVoice,
		"sendPhoto":              s.sendPhoto,
		"editMessageText":        s.editMessageText,
		"editMessageCaption":     s.editMessageCaption,
		"editMessageReplyMarkup": s.editMessageReplyMarkup,
		"deleteMessage":          s.deleteMessage,
		"sendChatAction":         s.sendChatAction,
		"setMessageReaction":     s.setMessageReaction,
		"answerCallbackQuery":    s.answerCallbackQuery,
		"getFile":                s.getFile,
		"createForumTopic":       s.createForumTopic,
		"editForumTopic":         s.editForumTopic,
		"closeForumTopic":        s.setTopicClosed(true),
		"reopenForumTopic":       s.setTopicClosed(false),
		"deleteForumTopic":       s.deleteForumTopic,
	} {
		if strings.EqualFold(known, name) {
			return known, handler
		}
	}
	return name, func(*request) (any, error) {
		return nil, &Error{Code: http.StatusNotFound, Description: "Not Found: method not found"}
	}
}

func (s *Server) serve(w http.ResponseWriter, hr *http.Request) {
	path, isFile := strings.CutPrefix(hr.URL.Path, "/file")
	path, isBot := strings.CutPrefix(path, "/bot")
	token, name, _ := strings.Cut(path, "/")
	method, handler := s.method(name)
	if isFile {
		method, handler = "file", func(*request) (any, error) { return s.download(name) }
	}

	r, err := readRequest(hr)
	switch {
	case !isBot || !strings.Contains(token, ":"):
		err = &Error{Code: http.StatusNotFound, Description: "Not Found"}
	case token != Token:
		err = &Error{Code: http.StatusUnauthorized, Description: "Unauthorized"}
	}
	r.call = &Call{Method: method, Params: r.params, Chat: r.number("chat_id"), Time: time.Now()}

	s.mu.Lock()
	s.calls = append(s.calls, r.call)
	s.changes.Signal()
	var result any
	if err == nil {
		result, err = s.run(r, handler)
	}
	r.call.finish(err)
	s.changes.Signal()
	s.mu.Unlock()

	respond(w, hr, result, err)
}

// run carries out a call, unless a fault gets in its way.
func (s *Server) run(r *request, handler func(*request) (any, error)) (any, error) {
	if err := s.trip(r, beforeEffect); err != nil {
		return nil, err
	}
	result, err := handler(r)
	if err != nil {
		return nil, err
	}
	return result, s.trip(r, afterEffect)
}

func (c *Call) finish(err error) {
	c.Done = true
	if err == nil {
		c.Status = http.StatusOK
		return
	}
	c.Error = err.Error()
	if refusal, ok := errors.AsType[*Error](err); ok {
		c.Status = refusal.Code
	}
}

func respond(w http.ResponseWriter, hr *http.Request, result any, err error) {
	if data, ok := result.([]byte); ok && err == nil {
		_, _ = w.Write(data)
		return
	}
	status, body := http.StatusOK, map[string]any{"ok": true, "result": result}
	if err != nil {
		refusal, ok := errors.AsType[*Error](err)
		if !ok {
			resetConnection(w)
			return
		}
		if refusal.Code >= http.StatusInternalServerError {
			writeProxyPage(w, hr, refusal)
			return
		}
		status = refusal.Code
		body = map[string]any{"ok": false, "error_code": status, "description": refusal.Description}
		if refusal.parameters != nil {
			body["parameters"] = refusal.parameters
		}
		if seconds, ok := refusal.parameters["retry_after"]; ok {
			w.Header().Set("Retry-After", strconv.FormatInt(seconds, 10))
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may be gone
}

// change runs f under the lock, and signals.
func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changes.Signal()
}

// pause lets go of the lock until something changes. It returns errReset if
// the caller has hung up or the server is closing.
func (s *Server) pause(r *request, timeout <-chan time.Time) (timedOut bool, err error) {
	changed := s.changes.Next()
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return false, nil
	case <-timeout:
		return true, nil
	case <-r.gone:
	case <-s.closing:
	}
	return false, errReset
}
