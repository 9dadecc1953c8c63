package systemd

import (
	"os/exec"
	"strings"
	"testing"
)

const (
	showLinger   = "loginctl show-user 501 --property=Linger"
	enableLinger = "loginctl --no-ask-password enable-linger 501"
	restartUnit  = "systemctl --user restart conduit.service"
	showUnit     = "systemctl --user show conduit.service --property=ActiveState,SubState,UnitFileState,MainPID,ExecMainStatus"
)

var (
	bus        = step{command: "systemctl --user show --property=Version", says: "Version=252\n"}
	enableUnit = step{command: "systemctl --user enable ~/.config/systemd/user/conduit.service"}
	reload     = step{command: "systemctl --user daemon-reload"}
	noLinger   = step{command: showLinger, says: "Linger=no\n"}
	lingers    = step{command: showLinger, says: "Linger=yes\n"}
	unitUp     = step{command: showUnit, says: "MainPID=42\nExecMainStatus=0\nActiveState=active\nSubState=running\nUnitFileState=enabled\n"}
	unitFailed = step{command: showUnit, says: "MainPID=0\nExecMainStatus=78\nActiveState=failed\nSubState=failed\nUnitFileState=disabled\n"}
)

func TestUnitLifecycle(t *testing.T) {
	m, s := installed(t, "linux")
	ctx := t.Context()

	s.expect(bus, enableUnit, reload, lingers, step{command: restartUnit})
	hint, err := m.Install(ctx, Service{Executable: "/new/conduit"})
	must(t, err)
	same(t, hint, "")
	recorded, err := m.Recorded()
	must(t, err)
	same(t, recorded, Service{"/new/conduit", map[string]string{}})

	s.expect(bus, step{command: "systemctl --user stop conduit.service"}, bus, step{command: "systemctl --user start conduit.service"})
	must(t, m.Stop(ctx))
	must(t, m.Start(ctx))

	s.expect(bus, step{command: "systemctl --user disable --now conduit.service"}, reload)
	must(t, m.Uninstall(ctx))
	wantAbsent(t, m.Path())
}

func TestRefusedLingeringStillStarts(t *testing.T) {
	m, s := newManager(t, "linux")
	s.expect(bus, enableUnit, reload, noLinger, step{enableLinger, "Could not enable linger: Access denied", exitStatus(1)}, step{command: restartUnit})
	hint, err := m.Install(t.Context(), awkwardService())
	must(t, err)
	if !strings.Contains(hint, "sudo loginctl enable-linger") {
		t.Errorf("the hint %q lacks the fix", hint)
	}
}

func TestUnitCannotBeInstalled(t *testing.T) {
	m, s := newManager(t, "linux")
	for want, probe := range map[string]step{
		"XDG_RUNTIME_DIR=/run/user/501": {bus.command, "Failed to connect to bus: No medium found", exitStatus(1)},
		"has no systemd":                {bus.command, "", &exec.Error{Name: "systemctl", Err: exec.ErrNotFound}},
	} {
		s.expect(probe)
		_, err := m.Install(t.Context(), awkwardService())
		wantError(t, err, want)
	}
	_, err := m.Install(t.Context(), Service{Executable: "/home/o'neil/conduit"})
	wantError(t, err, "a quote or a backslash")
	wantAbsent(t, m.Path())
}

func TestUnitFailsToStart(t *testing.T) {
	m, s := installed(t, "linux")
	failure := step{restartUnit, "Job for conduit.service failed", exitStatus(1)}
	s.expect(bus, failure, unitFailed, lingers)
	wantError(t, m.Restart(t.Context()), "because of its settings")
	s.expect(bus, failure, step{command: showUnit, says: "MainPID=0\nExecMainStatus=1\n"}, lingers)
	wantError(t, m.Restart(t.Context()), "Job for conduit.service failed")
}

func TestUnitState(t *testing.T) {
	m, s := installed(t, "linux")
	for want, steps := range map[State][]step{
		{Enabled: true, Lingering: true, Running: true, PID: 42, Detail: "running"}: {bus, unitUp, lingers},
		{BadSettings: true, Detail: "failed"}:                                       {bus, unitFailed, noLinger},
	} {
		s.expect(steps...)
		got, err := m.State(t.Context())
		must(t, err)
		same(t, got, want)
	}
}
