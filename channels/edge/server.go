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
	mostConnections = 1024
	mostFromOnePeer = 64
	largestHeader   = 32 << 10
	headerWait      = 10 * time.Second // also for the TLS handshake
	requestWait     = 5 * time.Minute  // for the whole of a request to arrive
	patience        = time.Minute      // with a visitor that is idle, or takes no data
)

// Serve answers on listener until ctx ends. With no TLS settings it speaks plain HTTP.
func (r *Relay) Serve(ctx context.Context, listener net.Listener, secure *tls.Config) error {
	door := newDoor(listener)
	defer door.inside.Wait()
	listener = door
	if secure != nil {
		listener = tls.NewListener(door, secure)
	}
	// Ending this ends the link and the WebSockets, which the server has let go of.
	serving, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	server := &http.Server{
		Handler: r, MaxHeaderBytes: largestHeader, ReadHeaderTimeout: headerWait, ReadTimeout: requestWait, IdleTimeout: patience,
		BaseContext: func(net.Listener) context.Context { return serving },
		ErrorLog:    slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // strangers' failed handshakes, without end
	}
	return httpserver.Serve(ctx, server, listener)
}

// door is a listener that turns away connections past its limits.
type door struct {
	net.Listener
	inside sync.WaitGroup

	mu    sync.Mutex
	total int
	peers map[netip.Prefix]int
}

func newDoor(listener net.Listener) *door {
	return &door{Listener: listener, peers: map[netip.Prefix]int{}}
}

func (d *door) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if peer := peerOf(conn.RemoteAddr()); d.enter(peer) {
			return &visit{conn, sync.OnceFunc(func() { d.leave(peer) })}, nil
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

func (d *door) enter(peer netip.Prefix) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.total >= mostConnections || peer.IsValid() && d.peers[peer] >= mostFromOnePeer {
		return false
	}
	d.total++
	d.peers[peer]++
	d.inside.Add(1)
	return true
}

func (d *door) leave(peer netip.Prefix) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total--
	d.peers[peer]--
	if d.peers[peer] == 0 {
		delete(d.peers, peer)
	}
	d.inside.Done()
}

// visit is a connection that the door has counted.
type visit struct {
	net.Conn
	leave func()
}

// Write has a deadline each time. One for the whole answer would cut those that wait for the owner.
func (v *visit) Write(p []byte) (int, error) {
	if err := v.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return v.Conn.Write(p)
}

func (v *visit) Close() error {
	defer v.leave()
	return v.Conn.Close()
}
