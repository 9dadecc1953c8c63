package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"

	"conduit/cmd/conduit/cli"
	"conduit/conduit/httpserver"
)

// listen binds both listeners now, and has the router serve them once it has recovered.
func (d *daemon) listen() (closeAll func(), err error) {
	tcp, err := cli.ListenTCP(d.settings.HTTP)
	if err != nil {
		return nil, err
	}
	unix, err := listenSocket(d.machine.Paths.Socket())
	if err != nil {
		tcp.Close()
		return nil, fmt.Errorf("open the local socket: %w", err)
	}
	d.router.AddService(serveHTTP(tcp, d.public))
	d.router.AddService(serveHTTP(unix, d.local))
	return func() { tcp.Close(); unix.Close() }, nil
}

// listenSocket replaces any socket at path. The caller holds the lock, so that is a dead daemon's.
func listenSocket(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", path)
}

// serveHTTP gives requests a context that ends with intake, so that those that wait end too.
func serveHTTP(listener net.Listener, handler http.Handler) func(context.Context) error {
	return func(ctx context.Context) error {
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
			BaseContext: func(net.Listener) context.Context { return ctx },
		}
		return httpserver.Serve(ctx, server, listener)
	}
}
