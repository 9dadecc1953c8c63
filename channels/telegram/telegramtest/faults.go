package telegramtest

import (
	"errors"
	"fmt"
	"html"
	"math"
	"net"
	"net/http"
	"path"
	"time"
)

// errReset ends a call with no answer.
var errReset = errors.New("connection reset")

// Scope says which calls a fault hits. The zero Scope hits all, until cleared.
type Scope struct {
	Method string // a name, or a pattern such as "edit*"; downloads are "file"
	Chat   int64
	Skip   int // let this many calls through first
	Times  int // end after this many hits
}

// Fault is a failure that has been switched on. It also hits a poll that is
// already waiting.
type Fault struct {
	s       *Server
	scope   Scope
	phase   phase
	applies func(*request) bool // nil for every call in scope
	effect  func(*request) error
	skipped int
	hits    int
	cleared bool
}

type phase int

const (
	beforeEffect phase = iota
	afterEffect
)

// Clear switches the fault off.
func (f *Fault) Clear() { f.s.change(func() { f.cleared = true }) }

// Hits counts the calls that the fault has hit.
func (f *Fault) Hits() int {
	f.s.mu.Lock()
	defer f.s.mu.Unlock()
	return f.hits
}

// WaitHits waits until the fault has hit n calls.
func (f *Fault) WaitHits(n int) {
	f.s.t.Helper()
	f.s.WaitFor(fmt.Sprintf("a fault to hit %d calls", n), func() bool { return f.Hits() >= n })
}

func (s *Server) inject(f *Fault) *Fault {
	f.s = s
	s.change(func() { s.faults = append(s.faults, f) })
	return f
}

// trip returns the error of the oldest fault that hits r.
func (s *Server) trip(r *request, when phase) error {
	for _, f := range s.faults {
		if f.phase != when || r.excused[f] || !f.covers(r) {
			continue
		}
		if f.skipped < f.scope.Skip {
			f.skipped++
			r.excused[f] = true
			continue
		}
		f.hits++
		s.changes.Signal()
		return f.effect(r)
	}
	return nil
}

func (f *Fault) covers(r *request) bool {
	named, _ := path.Match(f.scope.Method, r.call.Method)
	return !f.cleared &&
		(f.scope.Times == 0 || f.hits < f.scope.Times) &&
		(f.scope.Method == "" || named) &&
		(f.scope.Chat == 0 || f.scope.Chat == r.call.Chat) &&
		(f.applies == nil || f.applies(r))
}

func always(err error) func(*request) error { return func(*request) error { return err } }

// Refuse answers calls with an API error, such as 401 "Unauthorized".
func (s *Server) Refuse(scope Scope, code int, description string) *Fault {
	return s.inject(&Fault{scope: scope, effect: always(&Error{Code: code, Description: description})})
}

// Outage answers calls with a 5xx status and a proxy's HTML page, which echoes
// the path and so the token.
func (s *Server) Outage(scope Scope, status int) *Fault {
	return s.Refuse(scope, status, http.StatusText(status))
}

// ResetBefore resets the connection of calls, which have no effect.
func (s *Server) ResetBefore(scope Scope) *Fault {
	return s.inject(&Fault{scope: scope, effect: always(errReset)})
}

// ResetAfter lets calls take effect, then resets the connection unanswered.
func (s *Server) ResetAfter(scope Scope) *Fault {
	return s.inject(&Fault{scope: scope, phase: afterEffect, effect: always(errReset)})
}

// Hang leaves calls unanswered and without effect until the client gives up.
// Clearing the fault resets those that still hang.
func (s *Server) Hang(scope Scope) *Fault {
	f := &Fault{scope: scope}
	f.effect = func(r *request) error {
		for !f.cleared {
			if _, err := s.pause(r, nil); err != nil {
				break
			}
		}
		return errReset
	}
	return s.inject(f)
}

// Block acts as a user who blocks the bot, or a group that removes it.
func (s *Server) Block(chat int64) *Fault {
	why := "bot was blocked by the user"
	if chat < 0 {
		why = fmt.Sprintf("bot was kicked from the %s chat", newChat(chat).info.Type)
	}
	return s.Refuse(Scope{Chat: chat}, http.StatusForbidden, "Forbidden: "+why)
}

// RefuseMarkup refuses calls that have a parse mode, however good the markup.
func (s *Server) RefuseMarkup(scope Scope) *Fault {
	return s.inject(&Fault{
		scope:   scope,
		applies: func(r *request) bool { return r.params["parse_mode"] != "" },
		effect:  always(entityError("Unexpected end tag at byte offset 0")),
	})
}

// RefuseText refuses every sendMessage, plain or not. Files still go through.
func (s *Server) RefuseText(scope Scope) *Fault {
	scope.Method = "sendMessage"
	return s.inject(&Fault{scope: scope, effect: always(badRequest(tooLongToSend))})
}

// RateLimit answers the next call with 429 and a wait of that many seconds,
// and so every call until the wait is over. Then it ends. Hits past the first
// are therefore calls made during the wait; see [Fault.Early].
func (s *Server) RateLimit(scope Scope, seconds int) *Fault {
	var until time.Time
	return s.inject(&Fault{
		scope:   scope,
		applies: func(*request) bool { return until.IsZero() || time.Now().Before(until) },
		effect: func(*request) error {
			if until.IsZero() {
				until = time.Now().Add(time.Duration(seconds) * time.Second)
			}
			left := max(1, int64(math.Ceil(time.Until(until).Seconds())))
			return &Error{
				Code:        http.StatusTooManyRequests,
				Description: fmt.Sprintf("Too Many Requests: retry after %d", left),
				parameters:  map[string]int64{"retry_after": left},
			}
		},
	})
}

// Early counts the calls made while a rate limit said to wait.
func (f *Fault) Early() int { return max(0, f.Hits()-1) }

func writeProxyPage(w http.ResponseWriter, hr *http.Request, e *Error) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(e.Code)
	_, _ = fmt.Fprintf(w, "<html><body><h1>%d %s</h1><p>No answer for %s</p></body></html>\n",
		e.Code, html.EscapeString(e.Description), html.EscapeString(hr.URL.Path))
}

func resetConnection(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // makes Close send RST
	}
	_ = conn.Close()
}
