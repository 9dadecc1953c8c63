package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/retry"
)

const (
	agentLabel = "local.conduit"
	agentLog   = "Library/Logs/conduit.log"
	// exitNotLoaded is launchctl's status for a service that it does not know.
	exitNotLoaded = 113
)

// launchctl is the platform on macOS. A loaded agent is always kept alive, so
// stopping means unloading.
type launchctl struct{ Host }

func (l launchctl) path() string {
	return filepath.Join(l.Home, "Library/LaunchAgents", agentLabel+".plist")
}

func (l launchctl) logPath() string { return filepath.Join(l.Home, agentLog) }
func (l launchctl) domain() string  { return "gui/" + strconv.Itoa(l.UID) }
func (l launchctl) target() string  { return l.domain() + "/" + agentLabel }

func (l launchctl) render(s Service) (string, error) { return renderPlist(s, l.logPath()), nil }
func (launchctl) parse(text string) (Service, error) { return parsePlist(text) }

func (l launchctl) do(ctx context.Context, args ...string) error {
	_, err := l.output(ctx, "launchctl", args...)
	return err
}

func (l launchctl) reachable(ctx context.Context) error {
	if err := l.do(ctx, "print", l.domain()); err != nil {
		return fmt.Errorf("the service needs your desktop session: log in at the Mac's screen, then try again without sudo\n%w", err)
	}
	return nil
}

func (l launchctl) activate(ctx context.Context) (hint string, err error) {
	if err := l.createLog(); err != nil {
		return "", fmt.Errorf("create the service's log: %w", err)
	}
	if err := l.do(ctx, "enable", l.target()); err != nil {
		return "", err
	}
	return "Conduit runs while you are logged in and this Mac is awake.", l.restart(ctx)
}

// createLog gets there before launchd, which would let everyone read the file.
func (l launchctl) createLog() error {
	if err := os.MkdirAll(filepath.Dir(l.logPath()), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(l.logPath(), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (l launchctl) remove(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	if err := os.Remove(l.path()); err != nil {
		return fmt.Errorf("remove the service: %w", err)
	}
	return nil
}

// describe gives launchd's account of the agent, or nil if it is not loaded.
func (l launchctl) describe(ctx context.Context) (map[string]string, error) {
	said, err := l.output(ctx, "launchctl", "print", l.target())
	var exit interface{ ExitCode() int }
	switch {
	case errors.As(err, &exit) && exit.ExitCode() == exitNotLoaded:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return fields(said), nil
}

func (l launchctl) start(ctx context.Context) error {
	switch loaded, err := l.describe(ctx); {
	case err != nil:
		return err
	case loaded != nil:
		return l.do(ctx, "kickstart", l.target())
	}
	return l.do(ctx, "bootstrap", l.domain(), l.path())
}

// stop waits for the agent to go. bootout can return, even with an error, while
// the daemon is still finishing, and until it has, bootstrap fails.
func (l launchctl) stop(ctx context.Context) error {
	if loaded, err := l.describe(ctx); loaded == nil {
		return err
	}
	bootoutErr := l.do(ctx, "bootout", l.target())
	ctx, cancel := context.WithTimeout(ctx, (stopSeconds+10)*time.Second)
	defer cancel()
	for {
		if loaded, err := l.describe(ctx); loaded == nil && ctx.Err() == nil {
			return err
		}
		if !retry.Sleep(ctx, 200*time.Millisecond) {
			return fmt.Errorf("the service did not stop: %w", errors.Join(ctx.Err(), bootoutErr))
		}
	}
}

// restart unloads and loads, which unlike kickstart reads the file again.
func (l launchctl) restart(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	return l.start(ctx)
}

func (l launchctl) state(ctx context.Context) (State, error) {
	f, err := l.describe(ctx)
	if err != nil {
		return State{}, err
	}
	overrides, err := l.output(ctx, "launchctl", "print-disabled", l.domain())
	if err != nil {
		return State{}, err
	}
	// Its lines are `"label" => disabled`, or `=> true` before macOS 13.
	override := fields(strings.ReplaceAll(overrides, "=>", "="))[strconv.Quote(agentLabel)]
	state := State{Enabled: override != "disabled" && override != "true", Detail: "stopped"}
	if f != nil {
		status, _, _ := strings.Cut(f["last exit code"], ":")
		state.PID, _ = strconv.Atoi(f["pid"]) // zero if there is none
		state.Running = f["state"] == "running"
		state.BadSettings = !state.Running && status == strconv.Itoa(ExitBadSettings)
		state.Detail = f["state"]
	}
	return state, nil
}

func (l launchctl) logCommand(follow bool) []string {
	if follow {
		return []string{"tail", "-n", logLines, "-F", l.logPath()}
	}
	return []string{"tail", "-n", logLines, l.logPath()}
}
