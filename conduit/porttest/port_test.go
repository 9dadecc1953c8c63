package porttest

import (
	"fmt"
	"net"
	"testing"
)

func listen(t *testing.T, port int) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestNoOtherListenerIsGivenAReservedPort(t *testing.T) {
	reserved := map[int]bool{}
	for range 100 {
		reserved[Reserve(t)] = true
	}
	for range 2000 {
		listener := listen(t, 0)
		listener.Close()
		if port := listener.Addr().(*net.TCPAddr).Port; reserved[port] {
			t.Fatalf("port %d was handed out again", port)
		}
	}
}

func TestAServerCanBindAReservedPortAgainAndAgain(t *testing.T) {
	port := Reserve(t)
	for range 2 {
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			conn.Close()
			t.Fatal("something listens before the server has started")
		}
		listen(t, port).Close()
	}
}
