// Package httpserver runs an HTTP server for as long as a context lasts.
package httpserver

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Serve runs server until ctx ends, and then gives the requests under way a moment to finish.
func Serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	defer server.Close()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return fmt.Errorf("serve %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // what is left is closed
	<-ended                    //nolint:errcheck // it only says that the server was shut down
	return nil
}
