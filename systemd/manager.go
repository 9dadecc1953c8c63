package systemd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// logLines is how much history Logs starts with.
const logLines = "200"

// ErrNotInstalled is returned by whatever needs the service when there is none.
var ErrNotInstalled = errors.New("the service is not installed: run `conduit service install`")

// State is how the service stands.
type State struct {
	Enabled     bool // it starts by itself
	Lingering   bool // it runs while the user is logged out, which macOS does not offer
	Running     bool
	PID         int
	BadSettings bool   // it is down, and last exited with ExitBadSettings
	Detail      string // the service manager's own word, such as "failed"
}

// A platform is one system's service manager.
type platform interface {
	path() string
	render(Service) (string, error)
	parse(text string) (Service, error)
	// reachable fails, with the fix, if the service manager cannot be used.
	reachable(context.Context) error
	// activate makes the newly written file take effect, now and from now on.
	activate(context.Context) (hint string, err error)
	// remove stops the service and deletes its file.
	remove(context.Context) error
	start(context.Context) error
	stop(context.Context) error
	restart(context.Context) error
	state(context.Context) (State, error)
	logCommand(follow bool) []string
}

// A Manager installs and controls the service.
type Manager struct {
	platform platform
	run      Runner
}

// NewManager fails on a system other than Linux or macOS.
func NewManager(host Host) (*Manager, error) {
	switch host.OS {
	case "linux":
		return &Manager{systemctl{host}, host.Run}, nil
	case "darwin":
		return &Manager{launchctl{host}, host.Run}, nil
	}
	return nil, fmt.Errorf("there is no service for %s: run `conduit serve` under a supervisor of your own", host.OS)
}

// Path is where the unit or agent file goes.
func (m *Manager) Path() string { return m.platform.path() }

// Install writes the service, enables it, and starts or restarts it. The hint,
// if there is one, is something that the owner should still do or know.
func (m *Manager) Install(ctx context.Context, s Service) (hint string, err error) {
	if err := s.check(); err != nil {
		return "", err
	}
	text, err := m.platform.render(s)
	if err != nil {
		return "", err
	}
	if err := m.platform.reachable(ctx); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(m.Path()), 0o700); err != nil {
		return "", fmt.Errorf("write the service: %w", err)
	}
	if err := renameio.WriteFile(m.Path(), []byte(text), 0o644); err != nil {
		return "", fmt.Errorf("write the service: %w", err)
	}
	return m.platform.activate(ctx)
}

// Uninstall stops the service and removes it, if it is there. It leaves
// lingering on, since other services may rely on it.
func (m *Manager) Uninstall(ctx context.Context) error {
	if err := m.whenInstalled(ctx, m.platform.remove); !errors.Is(err, ErrNotInstalled) {
		return err
	}
	return nil
}

// Start starts the service, unless it is running.
func (m *Manager) Start(ctx context.Context) error { return m.whenInstalled(ctx, m.platform.start) }

// Stop stops the service until it is next started, by hand or with the machine.
func (m *Manager) Stop(ctx context.Context) error { return m.whenInstalled(ctx, m.platform.stop) }

// Restart stops the service if it is running, and starts it.
func (m *Manager) Restart(ctx context.Context) error { return m.whenInstalled(ctx, m.platform.restart) }

// State gives the zero State if the service is not installed.
func (m *Manager) State(ctx context.Context) (State, error) {
	var state State
	err := m.whenInstalled(ctx, func(ctx context.Context) (err error) {
		state, err = m.platform.state(ctx)
		return err
	})
	if errors.Is(err, ErrNotInstalled) {
		return State{}, nil
	}
	return state, err
}

// Logs writes the end of the service's log. With follow, it goes on until ctx ends.
func (m *Manager) Logs(ctx context.Context, w io.Writer, follow bool) error {
	if _, err := m.read(); err != nil {
		return err
	}
	command := m.platform.logCommand(follow)
	if err := m.run(ctx, w, command[0], command[1:]...); err != nil && ctx.Err() == nil {
		return fmt.Errorf("read the log with %s: %w", command[0], err)
	}
	return nil
}

// Recorded reads back what Install wrote. It does not see systemd drop-ins.
func (m *Manager) Recorded() (Service, error) {
	text, err := m.read()
	if err != nil {
		return Service{}, err
	}
	s, err := m.platform.parse(text)
	if err != nil {
		return Service{}, fmt.Errorf("read %s: %w; run `conduit service install` to write it afresh", m.Path(), err)
	}
	return s, nil
}

// IsOutdated says whether Install would now write what is recorded in another way.
func (m *Manager) IsOutdated() bool {
	installed, readErr := m.read()
	s, parseErr := m.platform.parse(installed)
	wanted, renderErr := m.platform.render(s)
	return errors.Join(readErr, parseErr, renderErr) == nil && wanted != installed
}

func (m *Manager) read() (string, error) {
	data, err := os.ReadFile(m.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return "", ErrNotInstalled
	}
	if err != nil {
		return "", fmt.Errorf("read the service: %w", err)
	}
	return string(data), nil
}

func (m *Manager) whenInstalled(ctx context.Context, act func(context.Context) error) error {
	if _, err := m.read(); err != nil {
		return err
	}
	if err := m.platform.reachable(ctx); err != nil {
		return err
	}
	return act(ctx)
}
