package edge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"

	"conduit/conduit/config"
)

var errExposed = errors.New("the secret would leave this machine unencrypted: give edge.url as https://")

// Dialler is the daemon's end of the link.
type Dialler struct {
	settings  config.Edge
	way       *Way
	serve     func(context.Context, net.Listener) error
	started   time.Time
	transport *http.Transport
	keepAlive keepAlive
	pause     time.Duration // before the first retry
}

// NewDialler has serve called for each link, with the visitors that come down it. Serve
// returns when its context ends or its listener fails.
func NewDialler(settings config.Edge, way *Way, serve func(context.Context, net.Listener) error) *Dialler {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if !strings.HasPrefix(settings.URL, "https://") {
		// Judged by the address that is really dialled, whatever name led to it.
		dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkLoopback(address) }}
		transport = &http.Transport{DialContext: dialer.DialContext}
	}
	transport.DisableKeepAlives = true
	return &Dialler{settings: settings, way: way, serve: serve, started: time.Now(), transport: transport, keepAlive: defaultKeepAlive(), pause: time.Second}
}

func checkLoopback(address string) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || !peer.Addr().IsLoopback() {
		return errExposed
	}
	return nil
}

// Run keeps the link up until ctx ends. It never fails: the daemon is of use without its edge.
func (d *Dialler) Run(ctx context.Context) error {
	d.way.retryForever(ctx, d.pause, 30*d.pause, d.link)
	return nil
}

func (d *Dialler) link(ctx context.Context) error {
	conn, err := d.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.CloseNow() //nolint:errcheck // most often closed already
	session, err := d.keepAlive.multiplex(conn, yamux.Server)
	if err != nil {
		return fmt.Errorf("start the connection to the edge: %w", err)
	}
	defer session.Close()

	// Once the edge answers a ping, it sends its visitors here.
	abandon := context.AfterFunc(ctx, func() { session.Close() })
	_, err = session.Ping()
	abandon()
	if err != nil {
		return fmt.Errorf("start the connection to the edge: %w", err)
	}
	d.way.up(d.settings.URL)

	ctx, cancel := context.WithCancel(ctx) // requests end with their link
	defer cancel()
	open, shut := context.WithCancel(context.Background())
	defer shut()
	if err := d.serve(ctx, streamListener{session, open, shut}); errors.Is(err, yamux.ErrKeepAliveTimeout) {
		return errors.New("the edge stopped answering")
	}
	return errors.New("the connection to the edge was closed")
}

func (d *Dialler) dial(ctx context.Context) (*websocket.Conn, error) {
	// Long enough for a new edge to get its first certificate.
	ctx, cancel := context.WithTimeout(ctx, 45*time.Second)
	defer cancel()
	conn, resp, err := websocket.Dial(ctx, d.settings.URL+linkPath, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: &http.Client{
			Transport: d.transport,
			// A redirect could take the secret to plain HTTP, or to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		HTTPHeader:   http.Header{"Authorization": {"Bearer " + d.settings.Secret}, startedHeader: {strconv.FormatInt(d.started.UnixNano(), 10)}},
		Subprotocols: []string{linkProtocol},
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("connect to %s: %w", d.settings.URL, dialFailure(resp, err))
	case conn.Subprotocol() != linkProtocol:
		_ = conn.CloseNow() // it is of no use
		return nil, errors.New("the edge runs another version of Conduit: install the same version on both machines")
	}
	return conn, nil
}

func dialFailure(resp *http.Response, err error) error {
	if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err
	}
	switch {
	case resp == nil:
		return err
	case resp.StatusCode == http.StatusUnauthorized:
		return errors.New("the secret was refused: give Conduit and the edge the same EDGE_API_SECRET")
	case resp.StatusCode == http.StatusConflict:
		return errors.New("another Conduit with the same secret started later, and is using the edge: stop one of the two")
	case resp.StatusCode == http.StatusUpgradeRequired:
		return errors.New("the proxy in front of the edge does not pass WebSocket traffic")
	case resp.StatusCode/100 == 3:
		return errors.New("it redirects, and the secret is not sent on: set edge.url to the final address")
	}
	return fmt.Errorf("no edge answers there (status %d)", resp.StatusCode)
}

// streamListener is a session as a listener. Closing it leaves the session open, so that a daemon
// that is stopping can finish its answers.
type streamListener struct {
	*yamux.Session
	open context.Context
	shut func()
}

func (l streamListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptStreamWithContext(l.open)
	if err != nil {
		// Wrapped, as net/http would take a time-out to be temporary, and try again for ever.
		return nil, fmt.Errorf("read the link: %w", err)
	}
	return stream{conn}, nil
}

func (l streamListener) Close() error {
	l.shut()
	return nil
}
