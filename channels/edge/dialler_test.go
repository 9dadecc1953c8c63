package edge

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
)

func TestANewerDaemonTakesTheEdgeAndTheOlderWaitsItsTurn(t *testing.T) {
	e := startEdge(t, nil)
	older := startDaemon(t, e.url, says("older"), func(d *Dialler) { d.started = d.started.Add(-time.Hour) })
	older.waitUp()
	newer := startDaemon(t, e.url, says("newer"))
	newer.waitUp()
	older.waitDown("started later")
	expect(t, e.url, http.StatusOK, "newer")
	if log := newer.log.String(); strings.Contains(log, "down") {
		t.Errorf("the newer daemon was disturbed:\n%s", log)
	}
	newer.stop()
	older.waitUp()
	expect(t, e.url, http.StatusOK, "older")
}

// deadLink connects as a daemon, and then neither reads nor writes.
func deadLink(t *testing.T, e *testEdge, started time.Time) {
	d := NewDialler(config.Edge{URL: e.url, Secret: secret}, nil, nil)
	d.started = started
	conn, err := d.dial(t.Context())
	conduittest.Must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conduittest.Until(t, "the link", func() bool { return strings.Contains(e.logged.String(), "Conduit has connected") })
}

func TestADaemonReplacesItsOwnDeadLinkAtOnce(t *testing.T) {
	e, started := startEdge(t, nil), time.Now()
	deadLink(t, e, started)
	d := startDaemon(t, e.url, says("back"), func(d *Dialler) { d.started = started })
	d.waitUp()
	expect(t, e.url, http.StatusOK, "back")
	if log := d.log.String(); strings.Contains(log, "down") {
		t.Errorf("it had to wait:\n%s", log)
	}
}

func TestTheEdgeNoticesADeadLink(t *testing.T) {
	e := startEdge(t, nil, func(r *Relay) { r.keepAlive = keepAlive{10 * time.Millisecond, 100 * time.Millisecond} })
	deadLink(t, e, time.Now())
	expect(t, e.url, http.StatusServiceUnavailable, "not connected")
	conduittest.Until(t, "the edge to give up", func() bool { return strings.Contains(e.logged.String(), "Conduit has disconnected") })
}

func TestTheDaemonNoticesADeadLink(t *testing.T) {
	// This edge answers the first ping, a yamux header with its flag changed from SYN to ACK, and no other.
	mute := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		conn, err := websocket.Accept(w, req, &websocket.AcceptOptions{Subprotocols: []string{linkProtocol}})
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // most often closed already
		kind, ping, err := conn.Read(req.Context())
		if err == nil {
			ping[3] = 2
			err = conn.Write(req.Context(), kind, ping)
		}
		for err == nil {
			_, _, err = conn.Read(req.Context())
		}
	}))
	t.Cleanup(mute.Close)
	d := startDaemon(t, mute.URL, says(""), func(d *Dialler) { d.keepAlive = keepAlive{200 * time.Millisecond, 200 * time.Millisecond} })
	d.waitDown("stopped answering")
}

func TestEachRefusalIsExplained(t *testing.T) {
	e := startEdge(t, nil)
	startDaemon(t, e.url, says(""), func(d *Dialler) { d.settings.Secret += "0" }).waitDown("the secret was refused")

	var followed atomic.Bool
	for why, handler := range map[string]http.HandlerFunc{
		"no edge answers there (status 404)": http.NotFound,
		"another version":                    echoOnce,
		"does not pass WebSocket": func(w http.ResponseWriter, req *http.Request) {
			req.Header.Del("Upgrade")
			e.ServeHTTP(w, req)
		},
		"it redirects": func(w http.ResponseWriter, req *http.Request) {
			followed.Store(followed.Load() || req.URL.Path != linkPath)
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
		},
	} {
		server := httptest.NewServer(handler)
		d := startDaemon(t, server.URL, says(""))
		d.waitDown(why)
		d.stop()
		server.Close()
	}
	if followed.Load() {
		t.Error("the secret followed a redirect")
	}
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	for address, want := range map[string]error{
		"127.0.0.1:80": nil, "[::1]:80": nil, "192.0.2.1:80": errExposed, "192.168.1.1:80": errExposed, "[2001:db8::1]:80": errExposed,
	} {
		if err := checkLoopback(address); !errors.Is(err, want) {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestTheBestWayThatIsUpGivesTheAddress(t *testing.T) {
	var learnt []string
	ways := NewWays(slog.New(slog.DiscardHandler), func(address string) { learnt = append(learnt, address) }, func(State) {})
	first, second := ways.Add("edge"), ways.Add("tunnel")
	second.up("b")
	first.up("a")
	second.up("c")
	first.down(errNotLinked)
	second.down(errNotLinked)
	if want := []string{"b", "a", "a", "c", ""}; !slices.Equal(learnt, want) {
		t.Errorf("the addresses were %q, not %q", learnt, want)
	}
}
