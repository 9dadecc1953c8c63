package setup

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"conduit/channels/telegram"
	"conduit/cmd/conduit/cli"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/systemd"
)

// This file tries settings before a daemon is started on them, so that a typo does not end one that works.

// CheckRestart tries the settings as they now stand, for a daemon that runs on earlier ones.
func CheckRestart(ctx context.Context, executable string, running config.Config) error {
	next, err := parseEnvironment(os.Environ()).view()
	if err != nil {
		return err
	}
	if err := next.checkStart(executable, running.HTTP.Address()); err != nil {
		return err
	}
	if next.settings.Telegram.Token != "" {
		_, err = askWhoseToken(ctx, next.settings.Telegram)
	} else if running.Telegram.Token != "" {
		err = errors.New("the bot token is gone from config.toml")
	}
	return err
}

// checkStart fails for what on this machine would keep a daemon from working.
// Held is the address of the daemon that it would replace, if any.
func (v daemonView) checkStart(executable, held string) error {
	_, err := v.claude()
	err = errors.Join(err, v.checkMode())
	if !v.settings.Claude.WorkdirIsDefault {
		err = errors.Join(err, claude.CheckFolder(v.settings.Claude.Workdir))
	}
	if _, missing := os.Stat(executable); missing != nil {
		err = errors.Join(err, fmt.Errorf("find the conduit program: %w", missing))
	}
	return errors.Join(err, CheckWaysIn(v.settings), checkAddress(v.settings.HTTP, held))
}

// ClaudeProblems lists what is wrong with the Claude Code that a daemon has, if it has one.
func ClaudeProblems(ctx context.Context, environ []string, settings config.Config) []error {
	view := daemonView{env: parseEnvironment(environ), settings: settings}
	installation, missing := view.claude()
	if missing != nil {
		return nil
	}
	_, err := installation.Version(ctx)
	return slices.DeleteFunc([]error{err, view.checkMode(), view.checkProxy()}, func(err error) bool { return err == nil })
}

// checkAddress fails if a daemon could not listen where the settings say. The port of the
// held address counts as free, since the daemon that holds it would be replaced.
func checkAddress(settings config.HTTP, held string) error {
	if _, port, _ := net.SplitHostPort(held); port == strconv.Itoa(settings.Port) {
		settings.Port = 0
	}
	listener, err := cli.ListenTCP(settings)
	if err == nil {
		listener.Close()
	}
	return err
}

// runningDaemon gives nil if there is none. One that does not answer has a Problem, and
// is taken to hold the address in the settings.
func runningDaemon(ctx context.Context, m *cli.Machine, settings config.HTTP) *cli.Health {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var s cli.Status
	switch err := m.CallDaemon(ctx, http.MethodGet, "/status", nil, &s); {
	case errors.Is(err, cli.ErrNoDaemon):
		return nil
	case err != nil:
		return &cli.Health{Address: settings.Address(), Problem: err.Error()}
	}
	return s.Daemon
}

// checkService fails for what would keep a service down, in place of the one that is installed.
func checkService(ctx context.Context, manager *systemd.Manager, service systemd.Service) error {
	view, err := serviceEnvironment(service).view()
	if err != nil {
		return err
	}
	replaced := &cli.Machine{Paths: view.paths}
	if installed, err := manager.Recorded(); err == nil { // it may have another CONDUIT_HOME
		if replaced.Paths, err = config.FindPaths(serviceEnvironment(installed).get); err != nil {
			return err
		}
	}
	held, works := "", false
	if running := runningDaemon(ctx, replaced, view.settings.HTTP); running != nil {
		held, works = running.Address, running.Problem == ""
	}
	if err := view.checkStart(service.Executable, held); err != nil || view.settings.Telegram.Token == "" {
		return err
	}
	switch _, err := askWhoseToken(ctx, view.settings.Telegram); {
	case errors.Is(err, telegram.ErrBadToken):
		return err
	case err != nil && works: // else it is an outage, which a daemon waits out
		return fmt.Errorf("%w\nThe Conduit that is running now is healthy, so it is left alone. To go ahead all the same, run `conduit service stop` first", err)
	}
	return nil
}

// checkInstalled is checkService for the service as it is recorded.
func checkInstalled(ctx context.Context, m *cli.Machine, manager *systemd.Manager) error {
	service, err := manager.Recorded()
	if errors.Is(err, systemd.ErrNotInstalled) {
		return err
	}
	if other := checkNoOtherDaemon(ctx, m, manager); other != nil || err != nil {
		return other // a unit that cannot be read, such as one edited by hand, is started unchecked
	}
	return checkService(ctx, manager, service)
}

// checkNoOtherDaemon fails if a daemon runs in a terminal, beside which the service would restart without end.
func checkNoOtherDaemon(ctx context.Context, m *cli.Machine, manager *systemd.Manager) error {
	if !m.DaemonRuns(ctx) {
		return nil
	}
	state, err := manager.State(ctx)
	if err == nil && state.PID == 0 {
		err = errors.New("another Conduit is already running outside the service: stop it with Ctrl-C in its terminal, then try again")
	}
	return err
}

// CheckWaysIn fails for an edge or a tunnel that is set up wrongly or unsafely.
func CheckWaysIn(settings config.Config) error {
	return errors.Join(settings.Edge.Check(), settings.Tunnel.Check(settings.HTTP))
}
