package claude

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
)

// machine is a scratch home in which the pinned Claude Code runs against a scripted model.
type machine struct {
	*testing.T
	api      *claudetest.API
	launcher *Launcher
	home     string
	folder   string // relative to home
	env      map[string]string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	// The path of t.TempDir is too long to hold a socket.
	home, err := os.MkdirTemp("/tmp", "home")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	home, err = filepath.EvalSymlinks(home)
	if err != nil {
		t.Fatal(err)
	}
	launcher, err := NewLauncher(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{T: t, api: claudetest.New(t), launcher: launcher, home: home, folder: "work"}
	t.Cleanup(m.launcher.Close)
	m.env = m.api.Env(home)
	m.env["XDG_RUNTIME_DIR"] = home
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }

// write makes files under the home, whose path replaces $HOME in their text.
func (m *machine) write(files map[string]string) {
	m.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(m.path(name)), 0o700); err != nil {
			m.Fatal(err)
		}
		if err := os.WriteFile(m.path(name), []byte(strings.ReplaceAll(text, "$HOME", m.home)), 0o600); err != nil {
			m.Fatal(err)
		}
	}
}

// options completes o for this machine.
func (m *machine) options(o Options) Options {
	m.Helper()
	o.Program, o.Dir, o.Env, o.Mode = claudetest.Program(m), m.path(m.folder), claudetest.Environ(m.env), ModeDefault
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		m.Fatal(err)
	}
	return o
}

func (m *machine) start(o Options) *Child {
	m.Helper()
	child, err := m.launcher.Start(m.options(o))
	if err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() { stopAndWait(child) })
	return child
}

func stopAndWait(child *Child) {
	child.Stop()
	for range child.Events() {
	}
}

// The fates of a tool call.
const (
	ran     = "ran"
	asked   = "asked"
	refused = "refused"
)

// playedTurn is what a child did with one input.
type playedTurn struct {
	session   string
	screened  []string // the tools that the PreToolUse callback saw
	fates     []string // of each call, in order
	compacted bool
}

// play runs one turn, which must succeed. It screens nothing out, and approves whatever asks.
func (m *machine) play(child *Child, text string) playedTurn {
	m.Helper()
	var turn playedTurn
	askedFor := map[string]bool{}
	child.Send(Input{UUID: rand.Text(), Blocks: []Block{TextBlock(text)}, Command: strings.HasPrefix(text, "/")})
	for event := range child.Events() {
		switch e := event.(type) {
		case TurnBegan:
			turn.session = e.Session
		case Compacting:
			turn.compacted = true
		case ToolStarting:
			turn.screened = append(turn.screened, e.Tool)
			child.Send(Screen{RequestID: e.RequestID, Screening: Pass})
		case PermissionAsked:
			askedFor[e.ID] = true
			child.Send(Allow{RequestID: e.RequestID})
		case ToolEnded:
			turn.fates = append(turn.fates, fate(e, askedFor[e.ID]))
		case Result:
			if e.Failed {
				m.Fatalf("the turn failed: %s", e.Text)
			}
			return turn
		case Exited:
			m.Fatalf("the child ended: %v: %s", e.Err, e.Stderr)
		}
	}
	return turn
}

func fate(end ToolEnded, wasAsked bool) string {
	switch {
	case end.Failed && strings.Contains(end.Output, "denied"):
		return refused
	case end.Failed:
		return "failed: " + end.Output
	case wasAsked:
		return asked
	}
	return ran
}

func (m *machine) read(name string) claudetest.Step {
	return claudetest.Tool("Read", object{"file_path": m.path(name)})
}

// shown is all that the model has been given so far.
func (m *machine) shown() string {
	var all strings.Builder
	for _, r := range m.api.Requests() {
		all.WriteString(r.System + r.Whole + strings.Join(r.Tools, " "))
	}
	return all.String()
}
