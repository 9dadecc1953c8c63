// Package edge lets the daemon be reached from outside without opening a port.
//
// A Relay runs on a public host. The daemon's Dialler connects to it with one WebSocket,
// and the Relay passes each visitor's request down that link as a yamux stream. A Tunnel
// has cloudflared do the same job. Ways keeps track of which of the two is up.
package edge

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"conduit/conduit/retry"
)

// State is how one way in stands.
type State struct {
	Name    string    `json:"name"`
	Address string    `json:"address,omitempty"` // only while it is up
	Problem string    `json:"problem,omitempty"` // only while it is down
	Since   time.Time `json:"since"`             // when it went up or down
}

// longOutage is how long a way is down before the owner is told. Most breaks mend in seconds.
const longOutage = 15 * time.Minute

// Ways holds the state of each way in.
type Ways struct {
	log       *slog.Logger
	onAddress func(address string)
	onOutage  func(State)

	mu     sync.Mutex
	states []State
}

// NewWays calls onAddress with the best address that works, or "", after each change.
// onOutage is called once for a way that has long been down, and once more when it is back.
func NewWays(log *slog.Logger, onAddress func(address string), onOutage func(State)) *Ways {
	return &Ways{log: log, onAddress: onAddress, onOutage: onOutage}
}

// Add makes a way that is down, and is less preferred than those before it.
func (ws *Ways) Add(name string) *Way {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.states = append(ws.states, State{Name: name, Problem: "connecting", Since: time.Now()})
	return &Way{ways: ws, index: len(ws.states) - 1}
}

// States lists the ways in order of preference.
func (ws *Ways) States() []State {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Clone(ws.states)
}

// Way is where a Dialler or a Tunnel reports, from one goroutine at a time.
type Way struct {
	ways  *Ways
	index int
	told  bool // of its present outage
}

func (w *Way) up(address string) {
	s := w.set(address, "")
	if w.told {
		w.told = false
		w.ways.onOutage(s)
	}
}

func (w *Way) down(why error) {
	s := w.set("", why.Error())
	if !w.told && time.Since(s.Since) >= longOutage {
		w.told = true
		w.ways.onOutage(s)
	}
}

// set logs only changes, as an outage may last for weeks.
func (w *Way) set(address, problem string) State {
	ws := w.ways
	ws.mu.Lock()
	defer ws.mu.Unlock()
	s := &ws.states[w.index]
	switch {
	case s.Address != address && address != "":
		ws.log.Info("the "+s.Name+" is up", "address", address)
	case s.Problem != problem && problem != "":
		ws.log.Warn("the "+s.Name+" is down", "why", problem)
	}
	if s.Address != address {
		s.Since = time.Now()
	}
	s.Address, s.Problem = address, problem
	best := ""
	if i := slices.IndexFunc(ws.states, func(s State) bool { return s.Address != "" }); i >= 0 {
		best = ws.states[i].Address
	}
	ws.onAddress(best)
	return *s
}

// retryForever makes one attempt after another until ctx ends. An attempt returns why it is over.
func (w *Way) retryForever(ctx context.Context, firstPause, longestPause time.Duration, attempt func(context.Context) error) {
	const steady = time.Minute // an attempt that lasts this long starts the back-off afresh
	for failures := 1; ; failures++ {
		began := time.Now()
		err := attempt(ctx)
		if ctx.Err() != nil {
			w.set("", "") // turns that are still ending must not link to it
			return
		}
		w.down(err)
		if time.Since(began) > steady {
			failures = 1
		}
		if !retry.Sleep(ctx, retry.Backoff(failures, firstPause, longestPause)) {
			return
		}
	}
}
