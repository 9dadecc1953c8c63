// Package porttest gives a test a port for a program that binds it later.
package porttest

import (
	"net"
	"testing"
)

// Reserve gives a loopback port on which nothing listens. Until the test ends, only a
// program that asks for it by number gets it.
//
// The system hands a port that is merely free to the next listener or connection of any
// process. It does not while a connection has the port, so one is kept open. Servers can
// still bind it, since they set SO_REUSEADDR.
func Reserve(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("find a free port: %v", err)
	}
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatalf("connect to the free port: %v", err)
	}
	t.Cleanup(func() { dialled.Close() })
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatalf("accept the connection that keeps the port: %v", err)
	}
	t.Cleanup(func() { accepted.Close() })
	return listener.Addr().(*net.TCPAddr).Port
}
