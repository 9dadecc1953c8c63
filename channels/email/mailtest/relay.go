package mailtest

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Relay stands for the network in front of a server.
type Relay struct {
	address string
	bytes   atomic.Int64

	mu          sync.Mutex
	down        bool
	connections []net.Conn
	accepted    int
}

func (s *Servers) newRelay(target string) *Relay {
	listener := s.listen()
	r := &Relay{address: listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server := r.connect(client, target); server != nil {
				running.Go(func() { r.copy(client, server) })
				running.Go(func() { r.copy(server, client) })
			}
		}
	})
	s.t.Cleanup(func() {
		listener.Close()
		r.SetDown(true)
		running.Wait()
	})
	return r
}

func (r *Relay) connect(client net.Conn, target string) net.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accepted++
	if !r.down {
		if server, err := net.Dial("tcp", target); err == nil {
			r.connections = append(r.connections, client, server)
			return server
		}
	}
	client.Close()
	return nil
}

func (r *Relay) copy(to, from net.Conn) {
	_, _ = io.Copy(to, io.TeeReader(from, counter{&r.bytes})) // it ends when either side does
	to.Close()
	from.Close()
}

type counter struct{ total *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return len(p), nil
}

// Bytes counts what has passed, both ways.
func (r *Relay) Bytes() int64 { return r.bytes.Load() }

// Accepted counts the connections that were tried.
func (r *Relay) Accepted() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted
}

// Drop ends the present connections.
func (r *Relay) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.connections {
		conn.Close()
	}
	r.connections = nil
}

// SetDown begins or ends an outage.
func (r *Relay) SetDown(down bool) {
	r.mu.Lock()
	r.down = down
	r.mu.Unlock()
	if down {
		r.Drop()
	}
}
