package e2e

import (
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestTheChildAndItsCommandDieWithTheDaemon(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("echo $$ > pid; sleep 600"))
	w.press("Allow", "sleep 600")
	command, child := w.pidIn("pid"), w.childProcesses()[0].PID
	w.crash()
	w.waitGone(child)
	w.waitGone(command)
}

func TestAFullDiskConfirmsNothingAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.ask("running", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("running")) // a child that started any later would inherit the limit
	w.card("Stop", "")
	w.must(refuseWrites(w.daemon.Process.Pid, true))
	close(release)
	polls := len(w.phone.Calls("getUpdates"))
	later := w.ask("later")
	w.see("cannot save its state")
	w.phone.WaitCalls("getUpdates", polls+2)
	if w.phone.Confirmed(later.Update) || w.health() != http.StatusServiceUnavailable {
		t.Error("an update that was not stored was confirmed, or health is good")
	}
	w.must(refuseWrites(w.daemon.Process.Pid, false))
	w.answered("running")
	w.answered("later")
	if len(w.shown("cannot save")) != 1 {
		t.Errorf("it was not reported once:\n%s", w.phone.Transcript())
	}
}

func TestTheWatchdogIsFedThroughATelegramOutage(t *testing.T) {
	w := newWorld(t)
	path := filepath.Join(w.root, "notify")
	socket, err := net.ListenPacket("unixgram", path)
	w.must(err)
	defer socket.Close()
	w.env["NOTIFY_SOCKET"], w.env["WATCHDOG_USEC"] = path, "400000"
	w.phone.Outage(telegramtest.Scope{}, http.StatusBadGateway)
	w.start()
	var heard []string
	hear := func(state string, times int) {
		for buffer := make([]byte, 256); strings.Count(strings.Join(heard, " "), state) < times; {
			w.must(socket.SetReadDeadline(time.Now().Add(time.Minute)))
			n, _, err := socket.ReadFrom(buffer)
			w.must(err)
			heard = append(heard, string(buffer[:n]))
		}
	}
	hear("WATCHDOG=1", 5)
	if !slices.Contains(heard, "READY=1") || w.health() != http.StatusServiceUnavailable {
		t.Errorf("heard %v, with health %d", heard, w.health())
	}
	w.must(w.daemon.Process.Signal(unix.SIGTERM))
	hear("STOPPING=1", 1)
	w.wait(w.daemon)
}
