package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"conduit/conduit"
	"conduit/conduit/config"
)

// listen binds both listeners now, and has the router serve them once it has recovered.
func (d *daemon) listen() (closeAll func(), err error) {
	tcp, err := listenTCP(d.settings.HTTP)
	if err != nil {
		return nil, err
	}
	// We hold the lock, so any socket here is a dead daemon's.
	if err = os.Remove(d.paths.Socket()); err == nil || errors.Is(err, fs.ErrNotExist) {
		var unix net.Listener
		if unix, err = net.Listen("unix", d.paths.Socket()); err == nil {
			d.router.AddService(serveHTTP(tcp, d.public))
			d.router.AddService(serveHTTP(unix, d.local))
			return func() { tcp.Close(); unix.Close() }, nil
		}
	}
	tcp.Close()
	return nil, fmt.Errorf("open the local socket: %w", err)
}

func listenTCP(settings config.HTTP) (net.Listener, error) {
	listener, err := net.Listen("tcp", settings.Address())
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %d is taken by another program: choose another with http.port in config.toml, or VIEW_PORT", settings.Port)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("this machine has no address %s: bring that network up, or change http.listen in config.toml", settings.Listen)
	case err != nil:
		return nil, fmt.Errorf("listen on %s: %w", settings.Address(), err)
	}
	return listener, nil
}

// serveHTTP gives requests a context that ends with intake, so that those that wait end too.
func serveHTTP(listener net.Listener, handler http.Handler) func(context.Context) error {
	return func(ctx context.Context) error {
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
			BaseContext: func(net.Listener) context.Context { return ctx },
		}
		return conduit.Serve(ctx, server, listener)
	}
}
