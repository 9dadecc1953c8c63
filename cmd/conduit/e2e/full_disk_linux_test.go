package e2e

import (
	"net/http"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// refuseWrites has the kernel refuse a process's every write to a file, as it would with no space left.
func refuseWrites(pid int, refuse bool) error {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	if refuse {
		limit.Cur = 0
	}
	return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil)
}

// runLongCommand has Claude start one, and returns its pid.
func (w *world) runLongCommand() int {
	w.Helper()
	w.ask("long", claudetest.Bash("echo $$ >> pid; sleep 600"))
	w.press("Allow", "sleep 600")
	return w.pidIn("pid")
}

func TestStopEndsEverythingOnAFullDiskFromBehindAMessage(t *testing.T) {
	w := newWorld(t)
	w.start()
	claudes := w.runLongCommand()
	w.phone.Say("/sh echo $$ > own; sleep 600")
	owners := w.pidIn("own")
	w.must(refuseWrites(w.daemon.Process.Pid, true))
	w.phone.Say("what is going on?")
	w.see("cannot save its state")
	stop := w.phone.Say("/stop@"+telegramtest.BotUsername, telegramtest.InChat(telegramtest.Supergroup))
	w.waitGone(claudes)
	w.waitGone(owners)
	w.see("Stopped all that was running")
	if w.phone.Confirmed(stop.Update) {
		t.Error("an update that was not stored was confirmed")
	}

	w.must(refuseWrites(w.daemon.Process.Pid, false))
	w.see("This turn has ended")
	w.chat("after")
	if len(w.shown("Stopped all"))+len(w.shown("unexpectedly")) != 1 || len(w.shown("Another program")) > 0 {
		t.Errorf("the stop was repeated, or was taken for something else:\n%s", w.phone.Transcript())
	}
}

// The poller is inside /clear, which waits for the disk.
func TestTheStopButtonWorksWhileIntakeWaitsForAFullDisk(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("elsewhere", telegramtest.InChat(telegramtest.Supergroup))
	command := w.runLongCommand()
	status := w.card("Stop", "")
	w.must(refuseWrites(w.daemon.Process.Pid, true))
	w.phone.Say("/clear", telegramtest.InChat(telegramtest.Supergroup))
	w.see("cannot save its state")
	w.phone.Tap(status, "Stop")
	w.waitGone(command)
	w.see("Stopped that turn")
	w.must(refuseWrites(w.daemon.Process.Pid, false))
	w.chat("after")
}

func TestOnlyTheOwnersOwnStopActsOnAFullDisk(t *testing.T) {
	w := newWorld(t)
	w.start()
	command := w.runLongCommand()
	w.must(refuseWrites(w.daemon.Process.Pid, true))
	w.phone.Say("what is going on?")
	w.see("cannot save its state")
	w.phone.Say("/stop", telegramtest.From(telegramtest.Stranger), telegramtest.InChat(telegramtest.Supergroup))
	w.phone.Say("/stop", telegramtest.Forwarded("Somebody"))
	w.phone.Say("/stop@another_bot")
	w.phone.WaitCalls("getUpdates", len(w.phone.Calls("getUpdates"))+6)
	if unix.Kill(command, 0) != nil || len(w.shown("Stopped")) > 0 {
		t.Errorf("the command was stopped:\n%s", w.phone.Transcript())
	}
	w.must(refuseWrites(w.daemon.Process.Pid, false))
}

func TestADaemonThatStartsOnAFullDiskSaysSoAndGoesOnLater(t *testing.T) {
	w := newWorld(t)
	w.pairByLink()
	w.stop()
	p := &process{Cmd: w.command("serve")}
	shell := exec.Command("/bin/sh", "-c", `ulimit -S -f 0 && exec "$@"`, "sh", p.Path, "serve")
	p.Path, p.Args, p.Stdout, p.Stderr = shell.Path, shell.Args, &w.output, &w.output
	w.daemon = w.launch(p)
	w.contains(w.see("cannot save its state").Text, "runs nothing", w.state)
	waiting := w.ask("waiting")
	w.until("the message to get the notice", func() bool { return len(w.shown("runs nothing")) == 2 })
	if w.phone.Confirmed(waiting.Update) || w.health() != http.StatusServiceUnavailable {
		t.Error("the message was confirmed, or health is good")
	}
	w.contains(w.refused("serve"), "already running")
	w.must(refuseWrites(p.Process.Pid, false))
	w.answered("waiting")
}
