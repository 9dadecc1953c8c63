package e2e

import (
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// chatScreen is a subcommand in a pseudo-terminal, seen through a terminal emulator.
type chatScreen struct {
	*process
	w   *world
	pty *os.File
	raw lockedBuffer // all that it has written

	mu       sync.Mutex
	terminal *vt.Emulator
}

func (w *world) openScreen(args ...string) *chatScreen {
	w.Helper()
	outer, inner, err := pty.Open()
	w.must(err)
	defer inner.Close()
	s := &chatScreen{process: &process{Cmd: w.command(args...)}, w: w, pty: outer, terminal: vt.NewEmulator(80, 24)}
	s.resize(80, 24)
	s.Env = append(s.Env, "TERM=xterm-256color")
	s.Stdin, s.Stdout, s.Stderr, s.SysProcAttr = inner, inner, inner, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.launch(s.process)
	var output, answers sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(s, outer) })
	answers.Go(func() { _, _ = io.Copy(io.Discard, s.terminal) }) // a terminal need not answer queries
	w.Cleanup(func() {
		_ = s.Process.Signal(syscall.SIGTERM)
		w.wait(s.process)
		output.Wait()
		s.terminal.InputPipe().(io.Closer).Close()
		answers.Wait()
		outer.Close()
		if strings.Contains(s.raw.String(), "DATA RACE") {
			w.Errorf("the client has a race:\n%s", s.raw.String())
		}
	})
	return s
}

func (s *chatScreen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.raw.Write(p)
	return s.terminal.Write(p)
}

func (s *chatScreen) resize(columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.terminal.Resize(columns, rows)
	s.w.must(pty.Setsize(s.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}))
}

func (s *chatScreen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terminal.String()
}

func (s *chatScreen) keys(text string) {
	_, err := io.WriteString(s.pty, text)
	s.w.must(err)
}

func (s *chatScreen) until(what string, done func(screen string) bool) {
	s.w.Helper()
	for deadline := time.Now().Add(time.Minute); !done(s.text()); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.w.Fatalf("gave up waiting for %s on the screen:\n%s", what, s.text())
		}
	}
}

func (s *chatScreen) see(text string) {
	s.w.Helper()
	s.until(text, func(screen string) bool { return strings.Contains(screen, text) })
}

// pressUntil presses a key, at a person's pace, until the screen shows text: a card ignores
// a key that comes too soon.
func (s *chatScreen) pressUntil(key, text string) {
	s.w.Helper()
	var pressed time.Time
	s.until(text, func(screen string) bool {
		if strings.Contains(screen, text) {
			return true
		}
		if time.Since(pressed) > 500*time.Millisecond {
			s.keys(key)
			pressed = time.Now()
		}
		return false
	})
}
