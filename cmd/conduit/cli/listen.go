package cli

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"conduit/conduit/config"
)

// ListenTCP binds the daemon's TCP address. Its errors say how to mend the settings.
func ListenTCP(settings config.HTTP) (net.Listener, error) {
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
