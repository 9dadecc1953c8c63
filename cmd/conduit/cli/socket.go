package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"
)

// ErrNoDaemon means that nothing listens on the daemon's socket.
var ErrNoDaemon = errors.New("Conduit is not running: start it with `conduit service start`, or `conduit serve`") //nolint:staticcheck // It begins with a name.

// SocketClient reaches the local daemon, whatever host a URL names.
func (m *Machine) SocketClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", m.Paths.Socket())
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
				err = ErrNoDaemon
			}
			return conn, err
		},
	}}
}

// CallDaemon sends body and decodes the answer into result. Either may be nil.
func (m *Machine) CallDaemon(ctx context.Context, method, path string, body, result any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://conduit"+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	resp, err := m.SocketClient().Do(req)
	if errors.Is(err, ErrNoDaemon) {
		return ErrNoDaemon
	}
	if err != nil {
		return fmt.Errorf("reach the running Conduit: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= 300 {
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 4096))
		return errors.New(strings.TrimSpace(string(reason)))
	}
	if result == nil {
		return nil
	}
	return json.NewDecoder(resp.Body).Decode(result)
}

// Nudge tells the daemon that its database has been changed. With no daemon there is nobody to tell.
func (m *Machine) Nudge(ctx context.Context, path string) error {
	if err := m.CallDaemon(ctx, http.MethodPost, path, nil, nil); !errors.Is(err, ErrNoDaemon) {
		return err
	}
	return nil
}

// DaemonRuns says whether anything listens on the socket, healthy or not.
func (m *Machine) DaemonRuns(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return !errors.Is(m.CallDaemon(ctx, http.MethodGet, "/health", nil, nil), ErrNoDaemon)
}

func (m *Machine) daemonStandsBy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var s Status
	return m.CallDaemon(ctx, http.MethodGet, "/status", nil, &s) == nil && s.Daemon != nil && s.Daemon.IsStandingBy
}
