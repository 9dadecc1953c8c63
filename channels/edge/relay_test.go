package edge

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"conduit/conduit/conduittest"
)

func TestRequestsPassUnchangedAndLeaveNoTrace(t *testing.T) {
	e := startEdge(t, nil)
	expect(t, e.url+"/view/private-id", http.StatusServiceUnavailable, "not connected")
	expect(t, e.url+"/edge/health", http.StatusOK, "")

	d := startDaemon(t, e.url, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/view/private-broken" {
			_, _ = io.WriteString(w, strings.Repeat("private", 10000))
			panic(http.ErrAbortHandler)
		}
		body, _ := io.ReadAll(req.Body)
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, "%s %s%s %s [%s] %s", req.Method, req.Host, req.RequestURI, req.Header.Get("Authorization"), req.Header.Get("X-Forwarded-For"), body)
	})
	d.waitUp()
	body := strings.Repeat("0123456789", 500_000) // many times a stream's window
	status, got := fetch(t, http.MethodPost, e.url+"/view/private%2Fid?token=private", strings.NewReader(body),
		"Authorization", "Bearer private", "X-Forwarded-For", "forged")
	if want := "POST " + e.address + "/view/private%2Fid?token=private Bearer private [] " + body; status != http.StatusAccepted || got != want {
		t.Errorf("the daemon answered %d %.200q", status, got)
	}
	resp, err := http.Get(e.url + "/view/private-broken")
	conduittest.Must(t, err)
	defer resp.Body.Close()
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("half an answer passed for a whole one")
	}

	d.stop()
	conduittest.Until(t, "the edge to miss the daemon", func() bool { return strings.Contains(e.logged.String(), "Conduit has disconnected") })
	expect(t, e.url+"/health", http.StatusServiceUnavailable, "not connected")
	if log := e.logged.String(); strings.Contains(log, "private") || strings.Contains(log, secret) {
		t.Errorf("the edge logged:\n%s", log)
	}
}

func echoOnce(w http.ResponseWriter, req *http.Request) {
	conn, err := websocket.Accept(w, req, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // most often closed already
	conn.SetReadLimit(-1)
	if kind, data, err := conn.Read(req.Context()); err == nil && conn.Write(req.Context(), kind, data) == nil {
		_ = conn.Close(4002, "done")
	}
}

func TestAWebSocketPassesWithItsCloseCode(t *testing.T) {
	e := startEdge(t, nil)
	startDaemon(t, e.url, echoOnce).waitUp()
	conn, _, err := websocket.Dial(t.Context(), e.url+"/ws", nil) //nolint:bodyclose // Dial closes it
	conduittest.Must(t, err)
	defer conn.CloseNow() //nolint:errcheck // most often closed already
	conn.SetReadLimit(-1)
	sent := bytes.Repeat([]byte("x"), 4<<20)
	conduittest.Must(t, conn.Write(t.Context(), websocket.MessageText, sent))
	if _, got, err := conn.Read(t.Context()); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes came back: %v", len(got), err)
	}
	if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != 4002 {
		t.Errorf("it ended with %v", err)
	}
}

// rawRequest leaves the connection open, whatever the answer.
func rawRequest(t *testing.T, address, request string) int {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	conduittest.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	conduittest.Must(t, err)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // it goes with the connection
	conduittest.Must(t, err)
	return resp.StatusCode
}

func TestASocketThatTheDaemonClosesFreesItsPlace(t *testing.T) {
	e := startEdge(t, nil, func(r *Relay) { r.requests = make(chan struct{}, 1) })
	dismiss := make(chan struct{})
	startDaemon(t, e.url, func(w http.ResponseWriter, req *http.Request) {
		if conn, err := websocket.Accept(w, req, nil); err == nil {
			<-dismiss
			_ = conn.CloseNow()
		}
	}).waitUp()
	status := rawRequest(t, e.address, "GET /ws HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n")
	if status != http.StatusSwitchingProtocols {
		t.Errorf("the status was %d", status)
	}
	expect(t, e.url+"/health", http.StatusServiceUnavailable, "busy")
	close(dismiss)
	conduittest.Until(t, "the place to be free", func() bool { return len(e.requests) == 0 })
}

func TestAVisitorWhoLeavesEndsTheDaemonsWait(t *testing.T) {
	e := startEdge(t, nil)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	ended := make(chan struct{})
	startDaemon(t, e.url, func(_ http.ResponseWriter, req *http.Request) {
		leave()
		<-req.Context().Done()
		close(ended)
	}).waitUp()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+"/hook", nil)
	conduittest.Must(t, err)
	if resp, err := http.DefaultClient.Do(req); err == nil {
		resp.Body.Close()
		t.Fatal("it was answered")
	}
	<-ended
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	e := startEdge(t, nil)
	startDaemon(t, e.url, says("taken")).waitUp()
	for request, want := range map[string]int{
		fmt.Sprintf("POST /hook HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n", largestBody+1):  http.StatusRequestEntityTooLarge,
		"GET / HTTP/1.1\r\nHost: x\r\nCookie: " + strings.Repeat("x", 2*largestHeader) + "\r\n\r\n": http.StatusRequestHeaderFieldsTooLarge,
	} {
		if status := rawRequest(t, e.address, request); status != want {
			t.Errorf("%.30q gave %d, not %d", request, status, want)
		}
	}
}

func TestOnlyTheSecretOpensTheLink(t *testing.T) {
	e := startEdge(t, nil)
	for _, header := range []string{"", "Bearer", "Bearer " + secret[1:], "Bearer " + secret + "0", secret} {
		if status, _ := fetch(t, http.MethodGet, e.url+linkPath, nil, "Authorization", header); status != http.StatusUnauthorized {
			t.Errorf("%q gave %d", header, status)
		}
	}
	if log := e.logged.String(); strings.Count(log, "wrong secret") != 1 || strings.Contains(log, secret[1:]) {
		t.Errorf("the edge logged:\n%s", log)
	}
}

func TestTheDoorCountsByPeerAndInAll(t *testing.T) {
	peer := func(address string) netip.Prefix {
		return peerOf(net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(address), 1)))
	}
	d := newLimitListener(nil)
	fill := func(address string) (n int) {
		for d.enter(peer(address)) {
			n++
		}
		return n
	}
	for _, step := range []struct {
		address string
		room    int
	}{
		{"192.0.2.1", maxFromOnePeer}, {"::ffff:192.0.2.1", 0}, {"192.0.2.2", maxFromOnePeer},
		{"2001:db8::1", maxFromOnePeer}, {"2001:db8::2", 0},
		{"127.0.0.1", maxConnections - 3*maxFromOnePeer}, {"192.0.2.3", 0},
	} {
		if room := fill(step.address); room != step.room {
			t.Errorf("%s had room for %d, not %d", step.address, room, step.room)
		}
	}
	d.leave(peer("192.0.2.1"))
	if room := fill("192.0.2.1"); room != 1 {
		t.Errorf("one left, and made room for %d", room)
	}
}
