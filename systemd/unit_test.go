package systemd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// verify has the real systemd load the unit, offline, and gives what it says.
func verify(t *testing.T, s Service, logLevel string) (string, error) {
	t.Helper()
	analyze, err := exec.LookPath("systemd-analyze")
	if err != nil {
		t.Skip("systemd-analyze is not installed, so the unit is not verified")
	}
	text, err := renderUnit(s)
	must(t, err)
	dir := t.TempDir()
	path := filepath.Join(dir, unitName)
	must(t, os.WriteFile(path, []byte(text), 0o644))
	cmd := exec.Command(analyze, "--user", "verify", path)
	cmd.Env = []string{"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "SYSTEMD_LOG_TARGET=console", "SYSTEMD_LOG_LEVEL=" + logLevel}
	var log strings.Builder
	cmd.Stderr = &log // apart, or it lands in the middle of long lines
	dump, err := cmd.Output()
	return string(dump) + log.String(), err
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	s := awkwardService()
	s.Executable = filepath.Join(t.TempDir(), "my 100%h $HOME ${x} é;conduit")
	said, err := verify(t, s, "warning")
	if err == nil || !strings.Contains(said, s.Executable) {
		t.Fatalf("systemd did not miss the program: %v\n%s", err, said)
	}

	must(t, os.WriteFile(s.Executable, []byte("#!/bin/sh\n"), 0o755))
	// A line that systemd cannot read is only a warning, so look at the text too.
	if said, err := verify(t, s, "warning"); err != nil || strings.Contains(said, unitName) {
		t.Fatalf("systemd objects to the unit: %v\n%s", err, said)
	}

	// At this level it prints the unit as it understood it.
	dump, err := verify(t, s, "debug")
	must(t, err)
	want := []string{"Type: notify", "Restart: always", "KillMode: mixed", "WatchdogSec: 2min", "TimeoutStopSec: 30s", "OOMPolicy: continue"}
	for name, value := range s.Env {
		want = append(want, "Environment: "+name+"="+value)
	}
	for _, line := range want {
		if !strings.Contains(dump, line+"\n") {
			t.Errorf("systemd did not read %q", line)
		}
	}
}
