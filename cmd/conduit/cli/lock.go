package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/gofrs/flock"
)

// ErrDaemonRuns refuses a second daemon.
var ErrDaemonRuns = errors.New("another Conduit is already running with this state folder: see `conduit status`")

// Lock makes this the only daemon on its state.
func (m *Machine) Lock() (unlock func(), err error) {
	if err := m.Paths.Create(); err != nil {
		return nil, err
	}
	lock := flock.New(m.Paths.Lock())
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	if !locked {
		return nil, ErrDaemonRuns
	}
	return func() { _ = lock.Close() }, nil
}

// LockOutDaemon takes the lock for a change that a running daemon would not notice. A daemon that
// is only waiting for its database to be repaired need not stop, since it restarts afterwards.
func (m *Machine) LockOutDaemon(ctx context.Context) (unlock func(), err error) {
	if m.DaemonRuns(ctx) && !m.daemonStandsBy(ctx) {
		return nil, errors.New("this cannot be done while Conduit is running: stop it first, with `conduit service stop` or Ctrl-C")
	}
	return m.Lock()
}
