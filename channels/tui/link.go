package tui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/retry"
)

// finalError is a failure that connecting again cannot mend.
type finalError struct{ error }

// What a link reports, besides each protocol.Out.
type (
	connected struct {
		socket *socket
		hello  protocol.Out
	}
	disconnected struct{ retryAt time.Time }
)

// link keeps a client connected, and resumes each time where it left off.
type link struct {
	daemon   Daemon
	auth     protocol.In
	retryNow chan struct{} // cuts a back-off short
}

func newLink(daemon Daemon, auth protocol.In) *link {
	auth.Type = protocol.Auth
	return &link{daemon: daemon, auth: auth, retryNow: make(chan struct{}, 1)}
}

// socket is one connection. What it has not written when it breaks is dropped.
type socket struct {
	conn   *websocket.Conn
	queued chan struct{}

	mu    sync.Mutex
	queue []protocol.In
}

// send never waits.
func (s *socket) send(in protocol.In) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, in)
	signal(s.queued)
}

func (s *socket) write(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.queued:
		}
		s.mu.Lock()
		queue := s.queue
		s.queue = nil
		s.mu.Unlock()
		for _, in := range queue {
			if wsjson.Write(ctx, s.conn, in) != nil {
				return // the reader fails too
			}
		}
	}
}

func (l *link) dial(ctx context.Context) (connected, error) {
	// Room for the largest file that a chat can carry, in base64.
	const largest = 128 << 20
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	auth := l.auth
	var err error
	if auth.Token, err = l.daemon.Token(ctx); err != nil {
		return connected{}, err
	}
	conn, resp, err := websocket.Dial(ctx, l.daemon.URL, &websocket.DialOptions{HTTPClient: l.daemon.Client}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return connected{}, fmt.Errorf("connect to %s: %w", l.daemon.URL, dialFailure(resp, err))
	}
	conn.SetReadLimit(largest)
	var hello protocol.Out
	if err = wsjson.Write(ctx, conn, auth); err == nil {
		err = wsjson.Read(ctx, conn, &hello)
	}
	if err == nil && hello.Type == protocol.AuthOK {
		return connected{&socket{conn: conn, queued: make(chan struct{}, 1)}, hello}, nil
	}
	_ = conn.CloseNow() // it is of no more use
	if err != nil {
		return connected{}, fmt.Errorf("sign in to Conduit: %w", err)
	}
	return connected{}, finalError{errors.New(clean(hello.Text))}
}

func dialFailure(resp *http.Response, err error) error {
	if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err
	}
	switch {
	case errors.Is(err, errExposed):
		return errExposed
	case resp == nil:
		return err
	case resp.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("the address answers, but Conduit is not running behind it (status %d)", resp.StatusCode)
	}
	return fmt.Errorf("what answers there is not Conduit (status %d): check the address", resp.StatusCode)
}

// run reports what happens from a first connection on, until ctx ends or a failure is final.
func (l *link) run(ctx context.Context, c connected, report func(any)) error {
	for {
		report(c)
		err := l.listen(ctx, c.socket, report)
		for failures := 1; err != nil; failures++ {
			if _, final := errors.AsType[finalError](err); final {
				return err
			}
			if ctx.Err() != nil {
				return nil
			}
			delay := retry.Backoff(failures, time.Second, 30*time.Second)
			report(disconnected{time.Now().Add(delay)})
			select {
			case <-ctx.Done():
			case <-l.retryNow:
			case <-time.After(delay):
			}
			c, err = l.dial(ctx)
		}
	}
}

// listen returns why the connection broke.
func (l *link) listen(ctx context.Context, s *socket, report func(any)) error {
	ctx, cancel := context.WithCancel(ctx)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer s.conn.CloseNow() //nolint:errcheck // most often closed already
	defer cancel()
	writer.Go(func() { s.write(ctx) })
	for {
		var out protocol.Out
		limited, done := context.WithTimeout(ctx, 3*protocol.PingEvery)
		err := wsjson.Read(limited, s.conn, &out)
		done()
		if websocket.CloseStatus(err) == protocol.CloseReplaced {
			return finalError{errors.New("this conversation was opened in another terminal: for one of its own, use `conduit chat --name NAME`")}
		}
		if err != nil {
			return err
		}
		if out.Seq > 0 {
			l.auth.After = new(out.Seq)
		}
		report(out)
	}
}

// signal wakes whoever waits on ch, which has room for one.
func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
