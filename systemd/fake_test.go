package systemd

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
)

// A step is a command that must come next, and how it ends. In the command,
// "~" stands for the home folder.
type step struct {
	command string
	says    string
	err     error
}

type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
func (e exitStatus) ExitCode() int { return int(e) }

// A script stands in for the system's commands, and refuses any that is not next.
type script struct {
	t     *testing.T
	home  string
	steps []step
}

func newManager(t *testing.T, system string) (*Manager, *script) {
	t.Helper()
	s := &script{t: t, home: t.TempDir()}
	t.Cleanup(func() { s.expect() })
	m, err := NewManager(Host{OS: system, Home: s.home, UID: 501, Run: s.run})
	must(t, err)
	return m, s
}

// installed is newManager with the service's file in place.
func installed(t *testing.T, system string) (*Manager, *script) {
	t.Helper()
	m, s := newManager(t, system)
	s.expect(freshInstall(system)...)
	_, err := m.Install(t.Context(), awkwardService())
	must(t, err)
	return m, s
}

func (s *script) expect(steps ...step) {
	s.t.Helper()
	if len(s.steps) > 0 {
		s.t.Errorf("never ran %q", s.steps[0].command)
	}
	s.steps = steps
}

func (s *script) run(_ context.Context, output io.Writer, program string, args ...string) error {
	command := strings.ReplaceAll(program+" "+strings.Join(args, " "), s.home, "~")
	if len(s.steps) == 0 || s.steps[0].command != command {
		s.t.Fatalf("ran %q, want the first of %v", command, s.steps)
	}
	next := s.steps[0]
	s.steps = s.steps[1:]
	_, err := io.WriteString(output, next.says)
	must(s.t, err)
	return next.err
}

func awkwardService() Service {
	return Service{Executable: "/opt/my apps/100%/$x & <y>/conduit", Env: map[string]string{
		"CONDUIT_CLAUDE": `/home/o'neil/"a" \n %h %% $HOME é <&>/claude\`,
		"CONDUIT_HOME":   " /spaces = around ",
		"PATH":           strings.Repeat("/usr/local/bin:", 300) + "/bin",
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func wantAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("%s should not exist (%v)", path, err)
	}
}
