package systemd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

const (
	unitName      = "conduit.service"
	lingerCommand = "`sudo loginctl enable-linger $USER`"
)

// systemctl is the platform on Linux.
type systemctl struct{ Host }

// path ignores XDG_CONFIG_HOME, which is often set in a shell but not for
// systemd. Enabling the unit by its path links it in if systemd looks elsewhere.
func (s systemctl) path() string { return filepath.Join(s.Home, ".config/systemd/user", unitName) }

func (systemctl) render(s Service) (string, error)   { return renderUnit(s) }
func (systemctl) parse(text string) (Service, error) { return parseUnit(text) }

func (s systemctl) do(ctx context.Context, args ...string) error {
	_, err := s.output(ctx, "systemctl", append([]string{"--user"}, args...)...)
	return err
}

func (s systemctl) reachable(ctx context.Context) error {
	switch err := s.do(ctx, "show", "--property=Version"); {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("this machine has no systemd: run `conduit serve` under a supervisor of your own")
	case err != nil:
		return fmt.Errorf("your user's systemd is not reachable from here: log in as this user directly, not through su or sudo, or run %s and `export XDG_RUNTIME_DIR=/run/user/%d`; where systemd is not running, as in a container, use `conduit serve`\n%w",
			lingerCommand, s.UID, err)
	}
	return nil
}

func (s systemctl) activate(ctx context.Context) (hint string, err error) {
	if err := s.do(ctx, "enable", s.path()); err != nil {
		return "", err
	}
	if err := s.do(ctx, "daemon-reload"); err != nil {
		return "", err
	}
	if !s.lingering(ctx) {
		if _, err := s.output(ctx, "loginctl", "--no-ask-password", "enable-linger", strconv.Itoa(s.UID)); err != nil {
			hint = "Conduit will stop when you log out, because systemd did not allow it to run without a login. To keep it running, run " + lingerCommand + "."
		}
	}
	return hint, s.restart(ctx)
}

// lingering is false on an error too: loginctl fails for a user who neither
// lingers nor is logged in.
func (s systemctl) lingering(ctx context.Context) bool {
	said, err := s.output(ctx, "loginctl", "show-user", strconv.Itoa(s.UID), "--property=Linger")
	return err == nil && fields(said)["Linger"] == "yes"
}

func (s systemctl) remove(ctx context.Context) error {
	if err := s.do(ctx, "disable", "--now", unitName); err != nil {
		return err
	}
	if err := os.Remove(s.path()); err != nil {
		return fmt.Errorf("remove the service: %w", err)
	}
	return s.do(ctx, "daemon-reload")
}

func (s systemctl) start(ctx context.Context) error   { return s.launch(ctx, "start") }
func (s systemctl) restart(ctx context.Context) error { return s.launch(ctx, "restart") }
func (s systemctl) stop(ctx context.Context) error    { return s.do(ctx, "stop", unitName) }

// launch returns when the daemon has said that it is ready, or has failed.
func (s systemctl) launch(ctx context.Context, verb string) error {
	err := s.do(ctx, verb, unitName)
	if err == nil {
		return nil
	}
	if state, _ := s.state(ctx); state.BadSettings {
		return errors.New("the service did not start because of its settings: `conduit service logs` shows which")
	}
	return fmt.Errorf("the service did not start: `conduit service logs` shows why\n%w", err)
}

func (s systemctl) state(ctx context.Context) (State, error) {
	said, err := s.output(ctx, "systemctl", "--user", "show", unitName, "--property=ActiveState,SubState,UnitFileState,MainPID,ExecMainStatus")
	if err != nil {
		return State{}, err
	}
	f := fields(said)
	pid, _ := strconv.Atoi(f["MainPID"]) // zero if there is none
	return State{
		Enabled:     f["UnitFileState"] == "enabled",
		Lingering:   s.lingering(ctx),
		Running:     f["ActiveState"] == "active",
		PID:         pid,
		BadSettings: pid == 0 && f["ExecMainStatus"] == strconv.Itoa(ExitBadSettings),
		Detail:      f["SubState"],
	}, nil
}

func (systemctl) logCommand(follow bool) []string {
	command := []string{"journalctl", "--user-unit=" + unitName, "--lines=" + logLines, "--no-pager"}
	if follow {
		return append(command, "--follow")
	}
	return command
}
