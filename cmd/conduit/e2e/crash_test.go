package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

// pidIn waits for a command to write its pid to a file in the project.
func (w *world) pidIn(name string) (pid int) {
	w.Helper()
	w.until("a pid in "+name, func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(w.read(name)))
		return pid > 0
	})
	return pid
}

// waitGone counts a zombie as gone, since a container's init may never collect it.
func (w *world) waitGone(pid int) {
	w.Helper()
	w.until("process "+strconv.Itoa(pid)+" to end", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return len(state) == 0 || strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
	})
}

func (w *world) signalChild(signal syscall.Signal) {
	w.Helper()
	children := w.childProcesses()
	if len(children) != 1 {
		w.Fatalf("the children are %v", children)
	}
	w.must(syscall.Kill(children[0].PID, signal))
}

// waitTranscript waits for Claude Code to have written text to disk, which it does a moment late.
func (w *world) waitTranscript(text string) {
	w.Helper()
	w.until("the transcript to hold "+text, func() bool {
		paths, _ := filepath.Glob(filepath.Join(w.home, ".claude", "projects", "*", "*.jsonl"))
		return slices.ContainsFunc(paths, func(path string) bool {
			data, _ := os.ReadFile(path)
			return strings.Contains(string(data), text)
		})
	})
}

func TestScenario08ATurnThatRanAToolIsContinuedAndNeverReplayed(t *testing.T) {
	for name, die := range map[string]func(*world){
		"the child is killed":   func(w *world) { w.signalChild(syscall.SIGKILL) },
		"the daemon is killed":  func(w *world) { w.crash(); w.start() },
		"the daemon is stopped": func(w *world) { w.stop(); w.start() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.ask("a", claudetest.Bash("echo once >> runs; echo $$ > pid; sleep 600"))
			w.press("Allow", "sleep 600")
			pid := w.pidIn("pid")
			w.waitTranscript("sleep 600")
			w.phone.WaitConfirmed(w.ask("behind").Update)
			w.waitDelivered()
			die(w)

			notice := w.card("Continue", "Interrupted")
			w.contains(notice.Text, "sleep 600")
			w.waitGone(pid)
			w.answered("behind")
			w.phone.Tap(notice, "Continue")
			resumed := w.model.WaitSaw(t, "was cut short")
			if strings.Count(resumed.Whole, claudetest.Mark("a")) != 1 || w.read("runs") != "once\n" {
				t.Errorf("the input or the command was replayed:\n%s", resumed.Whole)
			}
		})
	}
}

func TestAFirstTurnCutShortBeforeAnyToolIsSimplyRunAgain(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Pause(nil))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	w.signalChild(syscall.SIGKILL)
	w.answered("a")
	if len(w.shown("⚠️"))+len(w.shown("history")) > 0 {
		t.Errorf("the owner was troubled:\n%s", w.phone.Transcript())
	}
}

func TestScenario09AMessageThatBreaksThreeAttemptsIsSetAside(t *testing.T) {
	w := newWorld(t)
	// The stand-in kills the CLI whenever it is handed the word, until the project holds a cure.
	w.wrapClaude(`exec 3<&0; exec "$real" "$@" < <(while IFS= read -r line <&3; do
		if [[ $line == *poison* && ! -e cure ]]; then echo >> attempts; kill -9 $$; exit; fi
		printf '%s\n' "$line"
	done)`)
	w.start()
	release := make(chan struct{})
	w.ask("first", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("first"))
	w.ask("poison")
	w.phone.WaitConfirmed(w.ask("innocent").Update) // merged with it, at first
	close(release)
	notice := w.card("Retry", "set aside after 3 attempts")
	w.answered("innocent")
	if w.read("attempts") != "\n\n\n" || len(w.shown("⚠️")) != 1 {
		t.Errorf("there were %d attempts:\n%s", len(w.read("attempts")), w.phone.Transcript())
	}
	w.write(filepath.Join(w.work, "cure"), "")
	w.phone.Tap(notice, "Retry")
	w.answered("poison")
}

func TestScenario09StopAndClearWorkOnAFrozenChild(t *testing.T) {
	w := newWorld(t)
	w.start()
	for _, command := range []string{"/stop", "/clear"} {
		name := command[1:]
		w.ask(name, claudetest.Pause(nil))
		w.model.WaitSaw(t, claudetest.Mark(name))
		frozen := w.childProcesses()[0].PID
		w.signalChild(syscall.SIGSTOP)
		w.phone.Say(command)
		w.chat("after" + name)
		w.waitGone(frozen)
	}
}

func TestScenario10OnlyARealHangEndsATurn(t *testing.T) {
	w := newWorld(t)
	w.configure("[claude]\nhang_after = \"4s\"")
	w.start()
	warm := w.chat("warm") // on a busy machine, a child's start may itself be taken for a hang
	w.ask("quiet", claudetest.Bash("touch began; sleep 9"))
	w.card("Stop", "Waiting for your answer")
	w.press("Allow", "sleep 9")
	w.card("Stop", "▸ Bash")
	w.answered("quiet")
	if slices.ContainsFunc(w.phone.Messages(), func(m telegramtest.Message) bool { return m.ID > warm.ID && strings.Contains(m.Text, "hung") }) {
		t.Errorf("a quiet tool was taken for a hang:\n%s", w.phone.Transcript())
	}

	w.ask("stuck", claudetest.Pause(nil))
	notice := w.card("Stop", "seems hung")
	w.answered("stuck") // by a new child
	w.phone.WaitChange(notice, "the notice to go", func(m telegramtest.Message) bool { return m.Deleted })
}

func TestScenario10ARetryShowsInTheStatusAndAFailureOffersRetry(t *testing.T) {
	w := newWorld(t)
	w.start()
	release, broken := make(chan struct{}), claudetest.Fail(http.StatusInternalServerError, "api_error", "Internal server error")
	w.ask("a", broken, claudetest.Together(claudetest.Pause(release), broken))
	w.card("Stop", "answered 500; retry 1")
	close(release)
	w.press("Retry", "could not finish")
	w.answered("a")
}

func TestScenario11NoDescendantSurvives(t *testing.T) {
	// One ignores SIGTERM, and one has left its parent and its session.
	const command = `(trap '' TERM; echo $BASHPID > deaf; exec sleep 600) >/dev/null 2>&1 &
		(set -m; (echo $BASHPID > astray; exec sleep 600) >/dev/null 2>&1 &)`
	for name, end := range map[string]func(*world){
		"clear":   func(w *world) { w.phone.Say("/clear") },
		"SIGTERM": (*world).stop,
		"crash":   func(w *world) { w.crash(); w.start() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			w.write(filepath.Join(w.work, "spawn.sh"), command)
			w.ask("a", claudetest.Bash("bash spawn.sh"))
			w.press("Allow", "spawn.sh")
			w.answered("a")
			pids := []int{w.pidIn("deaf"), w.pidIn("astray"), w.childProcesses()[0].PID}
			for _, pid := range pids {
				w.must(syscall.Kill(pid, 0))
			}
			end(w)
			for _, pid := range pids {
				w.waitGone(pid)
			}
		})
	}
}

func TestBackgroundWorkLostInACrashIsTold(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Tool("Bash", map[string]any{"command": "touch began; sleep 600", "description": "Watch the build", "run_in_background": true}))
	w.press("Allow", "sleep 600")
	w.answered("a")
	w.crash()
	w.start()
	w.contains(w.see("Background work was cut short").Text, "Watch the build")
}

func TestScenario12APassingErrorKeepsTheSessionAndALostOneIsTold(t *testing.T) {
	w := newWorld(t)
	w.wrapClaude(`if [[ -e fail && $(wc -l < fail) -lt 2 ]]; then echo >> fail; echo 'a passing error' >&2; exit 1; fi; exec "$real" "$@"`)
	w.start()
	w.chat("a")
	w.stop()
	w.write(filepath.Join(w.work, "fail"), "")
	w.start()
	w.chat("b")
	if len(w.model.WaitSaw(t, claudetest.Mark("b")).Marks) != 2 || w.read("fail") != "\n\n" {
		t.Error("the session was dropped, or nothing failed")
	}
	w.stop()
	w.must(os.RemoveAll(filepath.Join(w.home, ".claude", "projects")))
	w.start()
	w.chat("c")
	if len(w.shown("fresh session")) != 1 {
		t.Errorf("the loss was not told once:\n%s", w.phone.Transcript())
	}
}

func TestScenario14AUsageLimitHoldsMessagesUntilItsResetAcrossARestart(t *testing.T) {
	w := newWorld(t)
	claudetest.Subscription(w.env)
	w.start()
	w.chat("warm")
	at := time.Now().Add(time.Hour).Truncate(time.Second)
	w.ask("a", claudetest.UsageLimit(at))
	notice := w.card("Retry", "usage limit")
	w.contains(notice.Text, at.UTC().Format("15:04"))
	w.phone.WaitConfirmed(w.ask("b").Update)
	w.stop()
	w.withStore(func(db *store.DB) error { // most of the hour passes
		var suspension conduit.Suspension
		w.must(db.Var("hold", &suspension))
		if !suspension.Until.Equal(at) {
			t.Errorf("it is held until %s, not %s", suspension.Until, at)
		}
		at = time.Now().Add(3 * time.Second)
		suspension.Until = at
		return db.Update(func(tx *store.Tx) error { return tx.SetVar("hold", suspension) })
	})
	w.start()
	if answer := w.answered("a"); answer.Time.Before(at) {
		t.Errorf("it was tried %s early", at.Sub(answer.Time))
	}
	w.answered("b")
	w.phone.WaitChange(notice, "Retry to go", func(m telegramtest.Message) bool { return len(m.Buttons) == 0 })
	if n := len(w.shown("usage limit")); n != 1 {
		t.Errorf("there were %d notices", n)
	}
}

func TestScenario14ALostLoginAfterAToolContinuesWithoutReplay(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("echo once >> runs"))
	card := w.card("Allow", "runs")
	w.ask("later")
	w.model.Always(claudetest.Fail(http.StatusUnauthorized, "authentication_error", "expired"))
	w.phone.Tap(card, "Allow")
	notice := w.card("Retry", "not logged in")
	w.model.Always(nil)
	w.phone.Tap(notice, "Retry")
	w.answered("a")
	if seen := w.model.WaitSaw(t, "was cut short"); strings.Count(seen.Whole, claudetest.Mark("a")) != 1 || w.read("runs") != "once\n" {
		t.Errorf("the input was replayed:\n%s", seen.Whole)
	}
	if latest := w.model.WaitSaw(t, claudetest.Mark("later")).Latest; strings.Index(latest, "was cut short") > strings.Index(latest, claudetest.Mark("later")) {
		t.Errorf("the order to continue came after what the owner wrote since:\n%s", latest)
	}
}

func TestNoLoginAtAllIsNamed(t *testing.T) {
	w := newWorld(t)
	delete(w.env, "ANTHROPIC_API_KEY")
	w.start()
	w.ask("a")
	w.contains(w.card("Retry", "not logged in").Text, "claude auth login")
}
