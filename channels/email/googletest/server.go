// Package googletest is a strict stand-in for Google's OAuth, Gmail and Calendar servers.
// It pages, expires cursors, throttles and refuses as the API schemas say that they do.
package googletest

import (
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/api/calendar/v3"
	"google.golang.org/api/gmail/v1"

	"conduit/conduit/waittest"
)

// Owner is the address of the one account.
const Owner = "owner@example.com"

// Server is safe for concurrent use.
type Server struct {
	URL string
	t   testing.TB
	key func() *rsa.PrivateKey

	mu       sync.Mutex
	changes  waittest.Changes
	serial   int
	calls    []string
	fault    func(call string) *Fault
	pageSize int

	codes    map[string]consent
	grants   map[string]string // refresh token to scopes
	accesses map[string]string // access token to scopes

	grantLasts time.Duration // zero for ever

	mails   []*Mail
	labels  []*gmail.Label
	history []*gmail.History
	latest  uint64 // history id
	oldest  uint64 // the least that is still a valid cursor
	topic   string

	events []*calendar.Event
	told   []string
}

type object = map[string]any

// Fault is an API's refusal.
type Fault struct {
	Status     int // zero drops the connection
	Reason     string
	RetryAfter int // seconds
	// Late lets the call take effect first.
	Late    bool
	message string
}

func refuse(status int, reason, message string) *Fault {
	return &Fault{Status: status, Reason: reason, message: message}
}

func invalid(message string) *Fault { return refuse(http.StatusBadRequest, "invalidArgument", message) }
func notFound() *Fault {
	return refuse(http.StatusNotFound, "notFound", "Requested entity was not found.")
}

// New serves on loopback for the length of a test.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, key: sync.OnceValue(NewKey), pageSize: 500, latest: 1000,
		codes: map[string]consent{}, grants: map[string]string{}, accesses: map[string]string{},
	}
	for name := range strings.FieldsSeq("INBOX UNREAD SENT DRAFT SPAM TRASH STARRED IMPORTANT") {
		s.labels = append(s.labels, &gmail.Label{Id: name, Name: name, Type: "system"})
	}
	mux := http.NewServeMux()
	s.routeOAuth(mux)
	s.routeGmail(mux)
	s.routeCalendar(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		t.Errorf("Google has no %s %s%s", req.Method, req.Host, req.URL.Path)
		http.NotFound(w, req)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// locked runs f under the lock, and wakes those who wait.
func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	s.changes.Signal()
}

// Wait returns once done is true. It is tried after each request.
func (s *Server) Wait(what string, done func() bool) {
	s.t.Helper()
	if !waittest.Until(s.changes.Next, done) {
		s.t.Fatalf("gave up waiting for %s", what)
	}
}

// Fail has choose say how each call fails, if it does. Calls are named as in "messages.get".
// It runs under the server's lock. Nil ends it.
func (s *Server) Fail(choose func(call string) *Fault) { s.locked(func() { s.fault = choose }) }

// FailNext makes the next n calls of one kind fail.
func (s *Server) FailNext(call string, n int, fault Fault) {
	s.Fail(func(made string) *Fault {
		if made != call || n == 0 {
			return nil
		}
		n--
		return &fault
	})
}

// SetPageSize shortens all pages, as the real servers may.
func (s *Server) SetPageSize(n int) { s.locked(func() { s.pageSize = n }) }

// Calls counts the calls whose names start with prefix.
func (s *Server) Calls(prefix string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) }))
}

func (s *Server) newID() string {
	s.serial++
	return fmt.Sprintf("19a%013x", s.serial*7919)
}

// method is one call of an API. It takes only the query parameters that it lists.
type method struct {
	pattern, name, params string
	serve                 func(*http.Request) (any, *Fault)
}

func (s *Server) route(mux *http.ServeMux, host, scope string, methods ...method) {
	for _, m := range methods {
		mux.HandleFunc(strings.Replace(m.pattern, " ", " "+host, 1), func(w http.ResponseWriter, req *http.Request) {
			var body []byte
			var fault *Fault
			s.locked(func() {
				var answer any
				answer, fault = s.call(m, scope, req)
				if answer != nil {
					body, _ = json.Marshal(answer) // the client library's own types
				}
			})
			switch {
			case fault != nil:
				fault.write(w)
			case body == nil:
				w.WriteHeader(http.StatusNoContent)
			default:
				writeJSON(w, http.StatusOK, json.RawMessage(body))
			}
		})
	}
}

func (s *Server) call(m method, scope string, req *http.Request) (any, *Fault) {
	s.calls = append(s.calls, m.name)
	scopes, known := s.accesses[strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")]
	if !known {
		return nil, refuse(http.StatusUnauthorized, "authError", "Request had invalid authentication credentials.")
	}
	if !slices.Contains(strings.Fields(scopes), scopePrefix+scope) {
		return nil, refuse(http.StatusForbidden, "insufficientPermissions", "Request had insufficient authentication scopes.")
	}
	for name := range req.URL.Query() {
		if !slices.Contains(strings.Fields("alt prettyPrint "+m.params), name) {
			return nil, invalid("Cannot bind query parameter " + name)
		}
	}
	var fault *Fault
	if s.fault != nil {
		fault = s.fault(m.name)
	}
	if fault == nil {
		return m.serve(req)
	}
	if fault.Late {
		_, _ = m.serve(req) // its answer is what gets lost
	}
	return nil, fault
}

func (f *Fault) write(w http.ResponseWriter) {
	if f.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(f.RetryAfter))
	}
	message := f.message
	if message == "" {
		message = http.StatusText(f.Status)
	}
	writeJSON(w, f.Status, object{"error": object{"code": f.Status, "message": message, "errors": []object{{"reason": f.Reason, "message": message}}}})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has gone
}

func decode(req *http.Request, v any) *Fault {
	decoder := json.NewDecoder(req.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		return invalid(err.Error())
	}
	return nil
}

// page cuts out the page that a request asks for.
func page[T any](s *Server, req *http.Request, items []T, usual int) (_ []T, next string, _ *Fault) {
	size, from := usual, 0
	if asked, err := strconv.Atoi(req.FormValue("maxResults")); err == nil {
		size = asked
	}
	if token := req.FormValue("pageToken"); token != "" {
		if _, err := fmt.Sscanf(token, "page%d", &from); err != nil || from > len(items) {
			return nil, "", invalid("Invalid pageToken")
		}
	}
	to := min(from+min(size, s.pageSize), len(items))
	if to < len(items) {
		next = fmt.Sprint("page", to)
	}
	return items[from:to], next, nil
}
