package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/conduit/claude/claudetest"
)

func (w *world) refuseHistoryWith(text string) {
	w.model.Always(func(r *claudetest.Reply) {
		if strings.Contains(r.Whole, text) {
			claudetest.Fail(http.StatusBadRequest, "invalid_request_error", "messages.3: that cannot be read")(r)
			return
		}
		claudetest.Default(r)
	})
}

func (w *world) lastMarks() []string {
	requests := w.model.Requests()
	return requests[len(requests)-1].Marks
}

func TestARefusedHistoryCanBeGoneBackOn(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	w.ask("b", claudetest.Together(claudetest.Say("Looking."), claudetest.Bash("ls")))
	w.answered("b")
	w.refuseHistoryWith(claudetest.Answer("b"))
	w.ask("c")
	first := w.card("Go back a turn", claudetest.Mark("c"))
	w.ask("d")
	w.waitTranscript(claudetest.Mark("d"))
	w.press("Go back a turn", claudetest.Mark("d"))
	once := w.press("Go back a turn", "previous answer")
	w.until("the second step back", func() bool { return len(w.shown("previous answer")) == 2 })
	twice := w.shown("previous answer")[1]
	w.phone.Tap(twice, "Retry")
	w.answered("d")
	if marks := w.lastMarks(); !slices.Equal(marks, []string{"a", "d"}) || once.ID == twice.ID {
		t.Errorf("the history has %v", marks)
	}
	w.phone.Tap(first, "Start afresh")
	w.see("has moved on")
}

func TestARefusedHistoryCanBeLeftForAFreshOne(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	w.refuseHistoryWith(claudetest.Mark("a"))
	w.ask("b")
	w.press("Start afresh", "refuses this conversation")
	w.see("Started a new session")
	w.press("Retry", "refuses this conversation")
	w.answered("b")
}

func TestALateApprovalBringsTheMessageThatTheHistoryHasLost(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch x"))
	w.card("Allow", "touch x")
	w.waitDelivered()
	w.crash()
	for _, child := range w.children() {
		child.Family.End()
	}
	w.must(os.RemoveAll(filepath.Join(w.home, ".claude", "projects")))
	w.start()
	w.press("Allow and continue", "touch x")
	w.contains(w.model.WaitSaw(t, "now approved").Whole, "please "+claudetest.Mark("a"))
}

func TestAHaltedOrInvisibleAnswerIsExplained(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".claude/settings.json"),
		`{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "echo '{\"continue\": false, \"stopReason\": \"The linter is unhappy\"}'"}]}]}}`)
	w.start()
	w.ask("a", claudetest.Bash("ls"))
	w.contains(w.press("Continue", "The linter is unhappy").Text, "PostToolUse:Bash")
	w.answered("a")
	w.ask("b", claudetest.Say("\u200b \u2800\ufeff"))
	w.see("finished without a reply")
}

func TestARenamedFolderIsMendedWithCd(t *testing.T) {
	w := newWorld(t)
	shop, store := filepath.Join(w.home, "shop"), filepath.Join(w.home, "store")
	w.must(os.Mkdir(shop, 0o700))
	w.start()
	moveTo := func(folder string) {
		w.phone.Say("/cd " + folder)
		w.press("Allow", folder)
	}
	moveTo(shop)
	w.chat("a")
	w.must(os.Rename(shop, store))
	w.ask("b")
	notice := w.card("Retry", "choose another with /cd")
	moveTo(store)
	w.phone.Tap(notice, "Retry")
	w.answered("b")
}

func TestAModeThatAPausedChildNeverConfirmedIsCertainAllTheSame(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("warm")
	paused := w.childProcesses()[0].PID
	w.must(syscall.Kill(paused, syscall.SIGSTOP))
	w.phone.Say("/mode acceptEdits")
	w.see("The mode is now")
	w.waitGone(paused)
	w.ask("a", claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(w.work, "x"), "content": "1"}))
	w.answered("a")
	w.holds("x", "1")
}

func TestAPauseOfTheMachineIsNoHang(t *testing.T) {
	w := newWorld(t)
	w.configure("[claude]\nhang_after = \"4s\"\n")
	w.start()
	w.chat("warm")
	release := make(chan struct{})
	w.ask("a", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	daemon, child := w.daemon.Process.Pid, w.childProcesses()[0].PID
	w.must(syscall.Kill(child, syscall.SIGSTOP))
	w.must(syscall.Kill(daemon, syscall.SIGSTOP))
	time.Sleep(9 * time.Second) // This is the pause itself, of over twice the limit.
	w.must(syscall.Kill(daemon, syscall.SIGCONT))
	w.until("the daemon to wake", func() bool { return w.health() != 0 })
	w.must(syscall.Kill(child, syscall.SIGCONT))
	close(release)
	w.answered("a")
	if now := w.childProcesses()[0].PID; now != child {
		t.Errorf("the child was replaced:\n%s", w.phone.Transcript())
	}
}
