package edge

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"conduit/conduit/httpserver"
)

const (
	maxConnections = 1024
	maxFromOnePeer = 64
	largestHeader  = 32 << 10
	headerWait     = 10 * time.Second // also for the TLS handshake
	requestWait    = 5 * time.Minute  // for the whole of a request to arrive
	idleTimeout    = time.Minute      // with a visitor that is idle, or takes no data
)

// Serve answers on listener until ctx ends. With no TLS settings it speaks plain HTTP.
func (r *Relay) Serve(ctx context.Context, listener net.Listener, secure *tls.Config) error {
	limited := newLimitListener(listener)
	defer limited.open.Wait()
	listener = limited
	if secure != nil {
		listener = tls.NewListener(limited, secure)
	}
	// Ending this ends the link and the WebSockets, which the server has let go of.
	serving, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	server := &http.Server{
		Handler: r, MaxHeaderBytes: largestHeader, ReadHeaderTimeout: headerWait, ReadTimeout: requestWait, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return serving },
		ErrorLog:    slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // strangers' failed handshakes, without end
	}
	return httpserver.Serve(ctx, server, listener)
}

// limitListener is a listener that turns away connections past its limits.
type limitListener struct {
	net.Listener
	open sync.WaitGroup

	mu    sync.Mutex
	total int
	peers map[netip.Prefix]int
}

func newLimitListener(listener net.Listener) *limitListener {
	return &limitListener{Listener: listener, peers: map[netip.Prefix]int{}}
}

func (l *limitListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if peer := peerOf(conn.RemoteAddr()); l.enter(peer) {
			return &countedConn{conn, sync.OnceFunc(func() { l.leave(peer) })}, nil
		}
		conn.Close()
	}
}

// peerOf is an IPv4 address or an IPv6 network. It is the zero Prefix for a loopback or
// private address, which may be a proxy that all visitors come through.
func peerOf(address net.Addr) netip.Prefix {
	from, _ := netip.ParseAddrPort(address.String())
	ip := from.Addr().Unmap()
	if ip.IsLoopback() || ip.IsPrivate() {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(ip, min(ip.BitLen(), 64)).Masked()
}

func (l *limitListener) enter(peer netip.Prefix) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total >= maxConnections || peer.IsValid() && l.peers[peer] >= maxFromOnePeer {
		return false
	}
	l.total++
	l.peers[peer]++
	l.open.Add(1)
	return true
}

func (l *limitListener) leave(peer netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total--
	l.peers[peer]--
	if l.peers[peer] == 0 {
		delete(l.peers, peer)
	}
	l.open.Done()
}

// countedConn is a connection that a limitListener has counted.
type countedConn struct {
	net.Conn
	leave func()
}

// Write has a deadline each time. One for the whole answer would cut those that wait for the owner.
func (c *countedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *countedConn) Close() error {
	defer c.leave()
	return c.Conn.Close()
}
