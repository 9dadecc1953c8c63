package websocket

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"conduit/channels/websocket/protocol"
	"conduit/conduit/store"
)

// A client that takes no data, or answers no ping, for this long has gone.
const clientTimeout = time.Minute

var errTooLarge = errors.New("the message is too large")

// session is one socket.
type session struct {
	c    *Channel
	conn *websocket.Conn

	// Set by authentication.
	at           store.Address // with a thread, the client is a script that sees only its own
	conversation int64
	attached     bool // to a conversation that lives in another channel

	news       chan struct{} // the transcript or the running turn has changed
	missed     chan struct{} // the conversation has had a turn in its own chat
	written    chan struct{} // entries have gone to the socket
	infoWanted chan struct{}
	replaced   chan struct{}

	given  atomic.Int64 // the last entry written to the socket
	marked int64        // the last that the client is known to have read
}

func newSession(c *Channel, conn *websocket.Conn) *session {
	conn.SetReadLimit(-1) // read has its own, which leaves the socket open to say why
	return &session{
		c: c, conn: conn, news: make(chan struct{}, 1), missed: make(chan struct{}, 1),
		written: make(chan struct{}, 1), infoWanted: make(chan struct{}, 1), replaced: make(chan struct{}, 1),
	}
}

// run serves until the client leaves or daemon ends.
func (s *session) run(daemon context.Context) {
	// The socket outlives daemon for a moment, to say goodbye.
	ctx, drop := context.WithCancel(context.WithoutCancel(daemon))
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer drop()
	authenticated := make(chan struct{})
	tasks.Go(func() {
		if code, reason := s.awaitReasonToClose(ctx, daemon, authenticated); code != 0 {
			s.hangUp(code, reason, drop)
		}
	})

	cursor, err := s.authenticate(ctx)
	if err != nil {
		code := websocket.StatusInternalError
		if why, ok := errors.AsType[refusal](err); ok {
			code = protocol.CloseRefused
			_ = s.write(ctx, protocol.Out{Type: protocol.AuthFail, Text: string(why)}) // the code says it too
		}
		s.hangUp(code, "not authenticated", drop)
		return
	}
	close(authenticated)
	s.c.join(s)
	defer s.c.leave(s)
	if s.greet(ctx) != nil {
		return
	}
	for _, task := range []func(context.Context) error{
		func(ctx context.Context) error { return s.feed(ctx, cursor) }, s.keepAlive, s.serveInfo,
	} {
		tasks.Go(func() {
			s.c.Log.Debug("stop writing to a terminal client", "chat", s.at.Chat, "error", task(ctx))
			drop()
		})
	}
	err = s.takeInput(ctx, daemon)
	given := s.given.Load()
	if store.IsFault(err) { // what was not acknowledged is sent again
		s.hangUp(websocket.StatusInternalError, "Conduit cannot save its state", drop)
	}
	drop()
	tasks.Wait()
	if status := websocket.CloseStatus(err); status == websocket.StatusNormalClosure || status == websocket.StatusNoStatusRcvd {
		s.markRead(given)
	}
}

// awaitReasonToClose says why the client must go, or gives zero if it went by itself.
func (s *session) awaitReasonToClose(ctx, daemon context.Context, authenticated <-chan struct{}) (websocket.StatusCode, string) {
	late := time.After(s.c.options.AuthWithin)
	for {
		select {
		case <-authenticated:
			authenticated, late = nil, nil
		case <-late:
			return protocol.CloseRefused, "no auth message came in time"
		case <-s.replaced:
			return protocol.CloseReplaced, "another client has taken this conversation"
		case <-daemon.Done():
			return websocket.StatusGoingAway, "Conduit is stopping"
		case <-ctx.Done():
			return 0, ""
		}
	}
}

// hangUp waits only a moment for the client to agree.
func (s *session) hangUp(code websocket.StatusCode, reason string, drop func()) {
	defer time.AfterFunc(time.Second, drop).Stop()
	_ = s.conn.Close(code, reason) // it is closed either way
	drop()
}

// read returns one message. After errTooLarge, rest is what remains of it.
func (s *session) read(ctx context.Context, limit int64) (data []byte, rest io.Reader, err error) {
	if _, rest, err = s.conn.Reader(ctx); err != nil {
		return nil, nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(rest, limit+1)); err == nil && int64(len(data)) > limit {
		return nil, rest, errTooLarge
	}
	return data, nil, err
}

func decode(data []byte) (in protocol.In, ok bool) {
	err := json.Unmarshal(data, &in)
	return in, err == nil
}

func (s *session) write(ctx context.Context, out protocol.Out) error {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	return wsjson.Write(ctx, s.conn, out)
}

// keepAlive pings now and then, and after entries: the pong shows that they have been read.
func (s *session) keepAlive(ctx context.Context) error {
	tick := time.NewTicker(protocol.PingEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.written:
		case <-tick.C:
			if err := s.write(ctx, protocol.Out{Type: protocol.Ping}); err != nil {
				return err
			}
		}
		given := s.given.Load()
		limited, cancel := context.WithTimeout(ctx, clientTimeout)
		err := s.conn.Ping(limited)
		cancel()
		if err != nil {
			return err
		}
		s.markRead(given)
	}
}

func (s *session) markRead(seq int64) {
	if seq <= s.marked || s.at.Thread != "" {
		return
	}
	if err := s.c.DB.Update(func(tx *store.Tx) error { return tx.AdvanceReadMark(s.at.Chat, seq) }); err != nil {
		s.c.Log.Warn("note what a terminal client has read", "error", err) // at worst it is sent again
		return
	}
	s.marked = seq
}
