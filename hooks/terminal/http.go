package terminal

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

// An answer that takes long is preceded by spaces. They tell the client that the daemon
// lives, and keep proxies from closing an idle connection.
const (
	firstHeartbeat = time.Second
	heartbeatEvery = 15 * time.Second
)

const tokenVar = "hook_token"

// Token is the token for POST /hook on TCP. It is generated when first asked for, and until
// then that route is closed. renew replaces a generated one.
func Token(tx *store.Tx, settings config.AFK, renew bool) (string, error) {
	token, err := currentToken(tx.Reader, settings)
	if token != "" && !renew || err != nil {
		return token, err
	}
	token = rand.Text()
	return token, tx.SetVar(tokenVar, token)
}

func currentToken(db store.Reader, settings config.AFK) (token string, err error) {
	if settings.Token != "" {
		return settings.Token, nil
	}
	err = db.Var(tokenVar, &token)
	return token, err
}

// HideToken has the present token hidden in logs and chats. Call it at the start, and after Token.
func (s *Service) HideToken() error {
	token, err := currentToken(s.DB.Reader, s.settings)
	s.Renderer.AddSecrets(token)
	return err
}

// ServeLocal is POST /hook on the socket, which only the owner can open.
func (s *Service) ServeLocal(w http.ResponseWriter, req *http.Request) { s.serve(w, req, false) }

// ServeRemote is POST /hook on TCP. Whatever arrives there counts as from another machine.
func (s *Service) ServeRemote(w http.ResponseWriter, req *http.Request) {
	token, err := currentToken(s.DB.Reader, s.settings)
	scheme, given, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	if err != nil || token == "" || !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) != 1 {
		w.Header().Set("WWW-Authenticate", "Bearer")
		_ = reply(w, http.StatusUnauthorized, failure{Error: "the hook token is missing or wrong: `conduit hooks token` shows it, on the machine where Conduit runs"})
		return
	}
	s.serve(w, req, true)
}

func (s *Service) serve(w http.ResponseWriter, req *http.Request, remote bool) {
	c := new(call)
	err := Decode(req.Body, &c.Event)
	if err == nil {
		err = c.normalize(s.Renderer, remote)
	}
	if err != nil {
		_ = reply(w, http.StatusBadRequest, failure{Error: err.Error()})
		return
	}
	var answer any
	began := withHeartbeat(w, func() { answer, err = s.answer(req.Context(), c) })

	status := http.StatusOK
	switch {
	case errors.Is(err, context.Canceled):
		status, answer = http.StatusServiceUnavailable, failure{Error: "there is no answer, because Conduit stopped", Retry: true}
	case store.IsFault(err):
		status, answer = http.StatusServiceUnavailable, failure{Error: "Conduit cannot save its state"}
	case err != nil:
		s.Log.Warn("answer a hook", "event", c.Name, "error", err)
		status, answer = http.StatusBadRequest, failure{Error: err.Error()}
	}
	if began {
		status = 0
	}
	listening := req.Context().Err() == nil
	s.settleClaimed(c, reply(w, status, answer) == nil && listening && err == nil)
}

// withHeartbeat runs work, and says whether the response has begun meanwhile.
func withHeartbeat(w http.ResponseWriter, work func()) (began bool) {
	done := make(chan struct{})
	hasBegun := make(chan bool)
	go func() {
		for wait := firstHeartbeat; ; wait = heartbeatEvery {
			select {
			case <-done:
				hasBegun <- wait != firstHeartbeat
				return
			case <-time.After(wait):
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, " ") // if the client has gone, its request's context ends
			_ = http.NewResponseController(w).Flush()
		}
	}()
	defer func() {
		close(done)
		began = <-hasBegun
	}()
	work()
	return false
}

// reply takes a status of zero for a response that has begun.
func reply(w http.ResponseWriter, status int, answer any) error {
	if status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
	}
	if err := json.NewEncoder(w).Encode(answer); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
