package edge

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"
	"golang.org/x/time/rate"
)

const (
	healthPath  = "/edge/health"
	maxRequests = 512       // passed on at once, WebSockets included
	largestBody = 128 << 20 // above any route's own limit
)

var errNotLinked = errors.New("no daemon is linked")

// Relay is the public end of the link. It stores nothing, and logs nothing that a visitor
// sends: a path may hold a view's id, and a query or a header a token.
type Relay struct {
	log       *slog.Logger
	expected  [sha256.Size]byte // of the daemon's Authorization header
	keepAlive keepAlive
	proxy     *httputil.ReverseProxy
	requests  chan struct{}
	refusals  rate.Sometimes // so that a stranger cannot fill the log

	mu      sync.Mutex
	daemon  *yamux.Session // nil while it is away
	started int64          // when that daemon started
}

// NewRelay makes a Relay for the daemon that knows secret.
func NewRelay(secret string, log *slog.Logger) *Relay {
	r := &Relay{
		log: log, expected: sha256.Sum256([]byte("Bearer " + secret)), keepAlive: defaultKeepAlive(),
		requests: make(chan struct{}, maxRequests), refusals: rate.Sometimes{Interval: time.Minute},
	}
	r.proxy = &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = "http", "daemon" },
		// A stream costs no round trip, so each request has its own, on the present link.
		// There is no limit on the wait for an answer: a hook's lasts until the owner decides.
		Transport:      &http.Transport{DialContext: r.openStream, DisableKeepAlives: true, DisableCompression: true},
		ModifyResponse: endTogether,
		ErrorHandler:   answerFailure,
		ErrorLog:       slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	return r
}

// ServeHTTP answers the edge's own two paths, and passes on the rest.
func (r *Relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch req.URL.Path {
	case linkPath:
		r.serveLink(w, req)
	case healthPath:
		w.WriteHeader(http.StatusOK)
	default:
		r.pass(w, req)
	}
}

func (r *Relay) pass(w http.ResponseWriter, req *http.Request) {
	if req.ContentLength > largestBody {
		answerFailure(w, req, &http.MaxBytesError{Limit: largestBody})
		return
	}
	select {
	case r.requests <- struct{}{}:
		defer func() { <-r.requests }()
		http.MaxBytesHandler(r.proxy, largestBody).ServeHTTP(w, req)
	default:
		unavailable(w, "The edge is busy. Try again in a moment.")
	}
}

func answerFailure(w http.ResponseWriter, _ *http.Request, err error) {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "The request is over "+strconv.Itoa(largestBody>>20)+" MiB.", http.StatusRequestEntityTooLarge)
		return
	}
	unavailable(w, "Conduit is not connected just now. Try again in a moment.")
}

func unavailable(w http.ResponseWriter, why string) {
	w.Header().Set("Retry-After", "5")
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, why, http.StatusServiceUnavailable)
}

func (r *Relay) openStream(context.Context, string, string) (net.Conn, error) {
	r.mu.Lock()
	daemon := r.daemon
	r.mu.Unlock()
	if daemon == nil {
		return nil, errNotLinked
	}
	conn, err := daemon.Open()
	if err != nil {
		return nil, err
	}
	return stream{conn}, nil
}

// endTogether drops a visitor's WebSocket when the daemon closes its end. The proxy would
// close only one direction, and let the visitor hold the other for ever.
func endTogether(resp *http.Response) error {
	if socket, ok := resp.Body.(io.ReadWriteCloser); ok && resp.StatusCode == http.StatusSwitchingProtocols {
		resp.Body = wholeSocket{socket}
	}
	return nil
}

type wholeSocket struct{ io.ReadWriteCloser }

func (s wholeSocket) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if errors.Is(err, io.EOF) {
		err = net.ErrClosed
	}
	return n, err
}

// serveLink holds a daemon's link until it dies or is replaced, or the edge stops.
func (r *Relay) serveLink(w http.ResponseWriter, req *http.Request) {
	// Hashed, so that not even the length shows in the time taken.
	given := sha256.Sum256([]byte(req.Header.Get("Authorization")))
	if subtle.ConstantTimeCompare(given[:], r.expected[:]) != 1 {
		r.refusals.Do(func() { r.log.Warn("refused a link with the wrong secret", "from", req.RemoteAddr) })
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "The secret is wrong.", http.StatusUnauthorized)
		return
	}
	started, _ := strconv.ParseInt(req.Header.Get(startedHeader), 10, 64) // with none, it is the oldest
	if r.heldByNewer(started) {
		http.Error(w, "Another Conduit started later, and is using this edge.", http.StatusConflict)
		return
	}
	conn, err := websocket.Accept(w, req, &websocket.AcceptOptions{Subprotocols: []string{linkProtocol}})
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // most often closed already
	if conn.Subprotocol() != linkProtocol {
		return // the daemon sees that too, and says so
	}
	session, older, err := r.attach(conn, started)
	if err != nil {
		r.log.Error("start a link", "error", err)
		return
	}
	defer r.detach(session)
	r.log.Info("Conduit has connected", "from", req.RemoteAddr, "replaces_a_link", older != nil)
	if older != nil {
		older.Close()
	}
	select {
	case <-session.CloseChan():
	case <-req.Context().Done():
	}
}

func (r *Relay) heldByNewer(started int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.daemon != nil && r.started > started
}

// attach starts the session under the lock, so that once it has answered the daemon's first
// ping no visitor can find the daemon away.
func (r *Relay) attach(conn *websocket.Conn, started int64) (session, older *yamux.Session, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if session, err = r.keepAlive.multiplex(conn, yamux.Client); err == nil {
		older, r.daemon, r.started = r.daemon, session, started
	}
	return session, older, err
}

func (r *Relay) detach(session *yamux.Session) {
	session.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.daemon == session {
		r.daemon = nil
		r.log.Info("Conduit has disconnected")
	}
}
