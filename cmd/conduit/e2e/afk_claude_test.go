package e2e

import (
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// terminalSession is the real interactive Claude Code, in a pseudo-terminal.
type terminalSession struct {
	*world
	keyboard io.Writer
	screen   lockedBuffer
	read     int // how much of the screen has been waited past
}

// skipOnboarding must come before the daemon starts: its first child writes the same file, and could undo this.
func (w *world) skipOnboarding() {
	w.Helper()
	onboarded, err := json.Marshal(map[string]any{
		"hasCompletedOnboarding": true,
		"projects":               map[string]any{w.work: map[string]bool{"hasTrustDialogAccepted": true}},
		"customApiKeyResponses":  map[string][]string{"approved": {w.env["ANTHROPIC_API_KEY"]}},
	})
	w.must(err)
	w.write(filepath.Join(w.home, ".claude.json"), string(onboarded))
}

func (w *world) openTerminalSession() *terminalSession {
	w.Helper()
	cmd := exec.Command(claudetest.Program(w), "--permission-mode", "default")
	// It gets none of Conduit's variables: the installed hooks must find the daemon by themselves.
	cmd.Dir, cmd.Env = w.work, append(claudetest.Environ(w.model.Env(w.home)), "TERM=xterm-256color", "GORACE=atexit_sleep_ms=0")
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 160})
	w.must(err)
	d := &terminalSession{world: w, keyboard: tty}
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(&d.screen, tty) // ends with the terminal
		close(copied)
	}()
	w.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		tty.Close()
		<-copied
		if w.Failed() {
			w.Logf("the terminal:\n%s", ansi.Strip(d.screen.String()))
		}
	})
	d.shows("for shortcuts")
	return d
}

// shows waits for text that is drawn after what it last waited for. Spaces are drawn as cursor moves, so they do not count.
func (d *terminalSession) shows(text string) {
	d.Helper()
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	d.until("the terminal to show "+text, func() bool {
		screen := squeeze(ansi.Strip(d.screen.String()))
		at := strings.Index(screen[min(d.read, len(screen)):], squeeze(text))
		if at >= 0 {
			d.read += at + len(squeeze(text))
		}
		return at >= 0
	})
}

func (d *terminalSession) key(keys string) {
	d.Helper()
	_, err := io.WriteString(d.keyboard, keys)
	d.must(err)
}

// enter waits for the echo first, or Enter would count as part of a paste.
func (d *terminalSession) enter(line string) {
	d.Helper()
	d.key(line)
	d.shows(line)
	d.key("\r")
}

func TestATerminalSessionIsAnsweredFromThePhoneOrTheDesk(t *testing.T) {
	w := newWorld(t)
	w.configure("[afk]\ngate = 'Read'\nwait_at_start = true\n[approvals]\nshow_results = true\n")
	w.write(filepath.Join(w.work, "notes.txt"), "gated words")
	w.skipOnboarding()
	w.start()
	w.contains(w.cli("afk"), "Mode: remote", "keyboard back", "Installed in")
	d := w.openTerminalSession()

	// Its first instruction comes from the phone.
	w.phone.Say("begin "+claudetest.Mark("first"), telegramtest.ReplyTo(w.card("Finish", "Session started")))
	w.card("Finish", claudetest.Answer("first"))
	w.phone.Say("/afk off")
	w.see("Mode: local")
	d.shows(claudetest.Answer("first"))
	d.enter("/afk on")
	d.shows("this session is remote")

	question := map[string]any{"questions": []any{map[string]any{"question": "Which colour?", "header": "Colour", "multiSelect": false,
		"options": []any{map[string]string{"label": "Red", "description": "warm"}, map[string]string{"label": "Blue", "description": "cold"}}}}}
	typed := make(chan struct{})
	d.enter("go " + w.model.Script("a", claudetest.Bash("touch tapped; exit 3"), claudetest.Bash("touch typed"),
		claudetest.Together(claudetest.Pause(typed), claudetest.Bash("touch refused")),
		claudetest.Tool("Read", map[string]string{"file_path": filepath.Join(w.work, "notes.txt")}), claudetest.Tool("AskUserQuestion", question)))

	// The tap comes first, while the dialog is live.
	d.shows("Do you want to proceed?")
	w.contains(w.press("Context", "touch tapped").Text, "project")
	w.see("You: go {{a}}")
	w.decided(w.press("Allow", "touch tapped"), "It failed with exit code 3.")

	// The desk comes first. A dialog ignores keys for a moment after it opens.
	card := w.card("Allow", "touch typed")
	w.phone.Say("/msg mind the gap")
	w.see("Queued for project")
	d.shows("Do you want to proceed?")
	w.until("the desk's Yes to count", func() bool { d.key("\r"); return w.exists("typed") })
	w.phone.WaitChange(card, "the card to close", func(m telegramtest.Message) bool { return strings.Contains(m.Text, "Withdrawn by the terminal") })
	w.model.WaitSaw(t, "mind the gap")
	close(typed)

	w.phone.Say("not that one", telegramtest.ReplyTo(w.card("Allow", "touch refused")))
	w.model.WaitSaw(t, "not that one")
	w.press("Allow", "notes.txt")
	w.model.WaitSaw(t, "gated words")
	w.press("2. Blue", "Which colour?")
	w.model.WaitSaw(t, `"Which colour?"="Blue"`)
	if !w.exists("tapped") || w.exists("refused") {
		t.Errorf("tapped ran: %v, refused ran: %v", w.exists("tapped"), w.exists("refused"))
	}

	// A reply is the next instruction.
	plan := w.model.Script("b", claudetest.Tool("EnterPlanMode", map[string]any{}), claudetest.Tool("ExitPlanMode", map[string]any{}),
		claudetest.Tool("Write", map[string]string{"file_path": filepath.Join(w.work, "planned"), "content": "x"}))
	w.phone.Say("now "+plan, telegramtest.ReplyTo(w.card("Finish", claudetest.Answer("a"))))
	w.press("Approve and accept edits", "Plan")
	card = w.card("Finish", claudetest.Answer("b"))
	if !w.exists("planned") {
		t.Error("the plan's approval did not accept edits")
	}

	// Esc gives the keyboard back.
	d.key("\x1b")
	w.phone.WaitChange(card, "the notice to close", func(m telegramtest.Message) bool { return len(m.Labels()) == 0 })
	d.enter("/afk:off")
	d.shows("this session is local")
	for _, request := range w.model.Requests() {
		if strings.Contains(request.Whole, "should have handled this command") {
			t.Fatal("/afk reached the model")
		}
	}
}
