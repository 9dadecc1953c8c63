package edge

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"
)

// This file has what the two ends of the link agree on.

const (
	linkPath = "/edge/link"
	// linkProtocol changes when an old end could no longer talk to a new one.
	linkProtocol = "conduit-edge.1"
	// startedHeader says when the daemon started, in Unix nanoseconds. With it, two daemons
	// that share a secret do not take the edge from each other for ever.
	startedHeader = "Conduit-Started"
)

// keepAlive is how each end notices a link that has died without a word.
type keepAlive struct{ every, timeout time.Duration }

func defaultKeepAlive() keepAlive {
	return keepAlive{every: 15 * time.Second, timeout: 30 * time.Second}
}

// multiplex runs yamux.Client or yamux.Server over conn, which closes with the session.
func (k keepAlive) multiplex(conn *websocket.Conn, side func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) (*yamux.Session, error) {
	c := yamux.DefaultConfig()
	c.KeepAliveInterval, c.ConnectionWriteTimeout = k.every, k.timeout
	c.LogOutput = io.Discard // what matters comes back as an error
	return side(websocket.NetConn(context.Background(), conn, websocket.MessageBinary), c)
}

// stream closes as net/http expects. Yamux closes only the writing half, and would leave
// a reader waiting on the other end's good will.
type stream struct{ net.Conn }

func (s stream) Close() error {
	_ = s.SetReadDeadline(time.Now()) // cannot fail
	return s.Conn.Close()
}
