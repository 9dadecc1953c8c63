package systemd

import (
	"context"
	"os"
	"path/filepath"
	"testing"
)

const (
	printAgent    = "launchctl print gui/501/local.conduit"
	printDisabled = "launchctl print-disabled gui/501"
)

var (
	session     = step{command: "launchctl print gui/501"}
	enableAgent = step{command: "launchctl enable gui/501/local.conduit"}
	bootstrap   = step{command: "launchctl bootstrap gui/501 ~/Library/LaunchAgents/local.conduit.plist"}
	bootout     = step{command: "launchctl bootout gui/501/local.conduit"}
	notLoaded   = step{printAgent, "Could not find service", exitStatus(113)}
	agentUp     = step{command: printAgent, says: "gui/501/local.conduit = {\n\tstate = running\n\tpid = 42\n\tlast exit code = 78: EX_CONFIG\n\tresource coalition = {\n\t\tstate = active\n\t}\n}\n"}
	agentFailed = step{command: printAgent, says: "gui/501/local.conduit = {\n\tstate = spawn scheduled\n\tlast exit code = 78: EX_CONFIG\n}\n"}
)

func TestAgentLifecycle(t *testing.T) {
	m, s := installed(t, "darwin")
	ctx := t.Context()
	log, err := os.Stat(filepath.Join(s.home, "Library/Logs/conduit.log"))
	must(t, err)
	same(t, log.Mode().Perm(), 0o600)

	// The old daemon is slow to go, and the new one must wait for it.
	s.expect(session, agentUp, step{bootout.command, "Operation now in progress", exitStatus(36)}, agentUp, notLoaded, notLoaded, bootstrap)
	must(t, m.Restart(ctx))

	s.expect(session, agentFailed, step{command: "launchctl kickstart gui/501/local.conduit"})
	must(t, m.Start(ctx))

	s.expect(session, notLoaded)
	must(t, m.Stop(ctx))

	s.expect(session, agentUp, bootout, notLoaded)
	must(t, m.Uninstall(ctx))
	wantAbsent(t, m.Path())
}

func TestAgentThatWillNotStop(t *testing.T) {
	m, s := installed(t, "darwin")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s.expect(session, agentUp, step{bootout.command, "Operation not permitted", exitStatus(1)}, agentUp)
	wantError(t, m.Uninstall(ctx), "Operation not permitted")
	_, err := m.Recorded()
	must(t, err)
}

func TestAgentNeedsADesktopSession(t *testing.T) {
	m, s := newManager(t, "darwin")
	s.expect(step{session.command, "Domain does not support specified action", exitStatus(125)})
	_, err := m.Install(t.Context(), awkwardService())
	wantError(t, err, "log in at the Mac's screen")
	wantAbsent(t, m.Path())
}

func TestAgentState(t *testing.T) {
	m, s := installed(t, "darwin")
	enabled := step{command: printDisabled, says: "disabled services = {\n\t\"other\" => disabled\n}\n"}
	disabled := step{command: printDisabled, says: "disabled services = {\n\t\"local.conduit\" => disabled\n}\n"}
	for want, steps := range map[State][]step{
		{Enabled: true, Running: true, PID: 42, Detail: "running"}:    {session, agentUp, enabled},
		{Enabled: true, BadSettings: true, Detail: "spawn scheduled"}: {session, agentFailed, enabled},
		{Detail: "stopped"}: {session, notLoaded, disabled},
	} {
		s.expect(steps...)
		got, err := m.State(t.Context())
		must(t, err)
		same(t, got, want)
	}
}
