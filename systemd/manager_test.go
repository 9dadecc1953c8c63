package systemd

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func freshInstall(system string) []step {
	if system == "darwin" {
		return []step{session, enableAgent, notLoaded, notLoaded, bootstrap}
	}
	return []step{bus, enableUnit, reload, noLinger, {command: enableLinger}, {command: restartUnit}}
}

func onBoth(t *testing.T, test func(t *testing.T, system string)) {
	for _, system := range []string{"linux", "darwin"} {
		t.Run(system, func(t *testing.T) { test(t, system) })
	}
}

func TestInstallRecordsWhereClaudeIs(t *testing.T) {
	onBoth(t, func(t *testing.T, system string) {
		m, _ := installed(t, system)
		got, err := m.Recorded()
		must(t, err)
		same(t, got, awkwardService())

		must(t, os.WriteFile(m.Path(), []byte("ExecStart=/bin/other\n"), 0o644))
		_, err = m.Recorded()
		wantError(t, err, "write it afresh")
	})
}

func TestInstallRefuses(t *testing.T) {
	onBoth(t, func(t *testing.T, system string) {
		m, _ := newManager(t, system)
		for want, s := range map[string]Service{
			"full path":       {Executable: "bin/conduit"},
			"like a secret":   {"/conduit", map[string]string{"TELEGRAM_BOT_TOKEN": "x"}},
			"line break":      {"/conduit", map[string]string{"PATH": "/bin\nExecStartPre=/x"}},
			"variable's name": {"/conduit", map[string]string{"A=B": "x"}},
		} {
			_, err := m.Install(t.Context(), s)
			wantError(t, err, want)
		}
		wantAbsent(t, m.Path())
	})
	_, err := NewManager(Host{OS: "freebsd"})
	wantError(t, err, "conduit serve")
}

func TestNotInstalled(t *testing.T) {
	onBoth(t, func(t *testing.T, system string) {
		m, _ := newManager(t, system)
		ctx := t.Context()
		_, recordedErr := m.Recorded()
		for i, err := range []error{m.Start(ctx), m.Stop(ctx), m.Restart(ctx), m.Logs(ctx, io.Discard, false), recordedErr} {
			if !errors.Is(err, ErrNotInstalled) {
				t.Errorf("call %d gave %v", i, err)
			}
		}
		must(t, m.Uninstall(ctx))
		state, err := m.State(ctx)
		must(t, err)
		same(t, state, State{})
	})
}

func TestLogs(t *testing.T) {
	for system, commands := range map[string][2]string{
		"linux":  {"journalctl --user-unit=conduit.service --lines=200 --no-pager", "journalctl --user-unit=conduit.service --lines=200 --no-pager --follow"},
		"darwin": {"tail -n 200 ~/Library/Logs/conduit.log", "tail -n 200 -F ~/Library/Logs/conduit.log"},
	} {
		m, s := installed(t, system)
		s.expect(step{commands[0], "old\n", exitStatus(1)}, step{commands[1], "new\n", exitStatus(-1)})
		var log strings.Builder
		wantError(t, m.Logs(t.Context(), &log, false), "read the log")
		interrupted, cancel := context.WithCancel(t.Context())
		cancel()
		must(t, m.Logs(interrupted, &log, true))
		same(t, log.String(), "old\nnew\n")
	}
}

func TestExec(t *testing.T) {
	said, err := Host{Run: Exec}.output(t.Context(), "sh", "-c", "echo out; echo err >&2; exit 3")
	same(t, said, "out\nerr")
	wantError(t, err, "out\nerr (exit status 3)")
}
