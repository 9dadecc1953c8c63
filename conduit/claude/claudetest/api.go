// Package claudetest lets tests run the real Claude Code against a scripted Messages API.
//
// A prompt names itself with a mark such as {{a}}. While the script of a mark in the
// conversation has steps left, each request gets the next step. After that the model
// says Answer(name) for every mark that it has not answered, or has just been given again.
package claudetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"conduit/conduit/waittest"
)

// API is the scripted model. It is safe for concurrent use.
type API struct {
	URL    string
	server *httptest.Server
	closed chan struct{}

	mu       sync.Mutex
	scripts  map[string][]Step
	always   Step
	requests []Request
	changes  waittest.Changes
}

// Start serves an API on loopback until Close.
func Start() *API {
	a := &API{scripts: map[string][]Step{}, closed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", a.messages)
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"input_tokens": 100})
	})
	a.server = httptest.NewServer(mux)
	a.URL = a.server.URL
	return a
}

// New is Start for the length of a test.
func New(t testing.TB) *API {
	a := Start()
	t.Cleanup(a.Close)
	return a
}

// Close ends the requests that wait, and stops serving.
func (a *API) Close() {
	close(a.closed)
	a.server.Close()
}

// Mark is what a prompt holds to name itself.
func Mark(name string) string { return "{{" + name + "}}" }

// Answer is what the model says to a mark once its script has run out.
func Answer(name string) string { return "answer-" + name + "." }

// Script replaces the steps of a name, and returns its mark.
func (a *API) Script(name string, steps ...Step) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.scripts[name] = steps
	return Mark(name)
}

// Always answers every request with step, whatever the scripts say, until it is given nil.
func (a *API) Always(step Step) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.always = step
}

// Requests lists what the agent's loop has asked so far, oldest first.
func (a *API) Requests() []Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Saw returns the first request whose conversation holds text.
func (a *API) Saw(text string) (Request, bool) {
	for _, r := range a.Requests() {
		if strings.Contains(r.Whole, text) {
			return r, true
		}
	}
	return Request{}, false
}

// WaitSaw waits until Saw finds text.
func (a *API) WaitSaw(t testing.TB, text string) (r Request) {
	t.Helper()
	if !waittest.Until(a.changes.Next, func() (saw bool) {
		r, saw = a.Saw(text)
		return saw
	}) {
		t.Fatalf("the model was never shown %q", text)
	}
	return r
}

func (a *API) messages(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // the child was killed
	}
	if req.Header.Get("X-Api-Key")+req.Header.Get("Authorization") == "" {
		writeError(w, http.StatusUnauthorized, "authentication_error", "x-api-key header is required")
		return
	}
	r, err := parseRequest(req.Header, body)
	if err != nil {
		writeError(w, http.StatusBadRequest, "invalid_request_error", err.Error())
		return
	}
	if !strings.HasPrefix(r.Model, "claude-") {
		writeError(w, http.StatusNotFound, "not_found_error", "model: "+r.Model)
		return
	}
	reply := &Reply{Request: r, Body: body, w: w, gone: req.Context().Done(), closed: a.closed}
	a.nextStep(r)(reply)
	reply.finish()
}

func (a *API) nextStep(r Request) Step {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A call with no tools is made on the side, such as checking a model.
	if len(r.Tools) > 0 {
		a.requests = append(a.requests, r)
		a.changes.Signal()
	}
	switch {
	case a.always != nil:
		return a.always
	case len(r.Tools) == 0:
		return Say("ok")
	}
	for _, name := range r.Marks {
		if steps := a.scripts[name]; len(steps) > 0 {
			a.scripts[name] = steps[1:]
			return steps[0]
		}
	}
	return Default
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the child has gone
}

func writeError(w http.ResponseWriter, status int, kind, message string) {
	writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}
