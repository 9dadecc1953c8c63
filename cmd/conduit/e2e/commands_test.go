package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
)

func TestCommandsActAtOnceDuringATurn(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("warm")
	w.ask("a", claudetest.Pause(nil))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	for command, answer := range map[string]string{
		" /Status ":                         "claude --resume",
		"/context":                          "% used",
		"/mail":                             "conduit google login",
		"/usage":                            "Last 7 days: $0.0",
		"/sessions":                         "Running",
		"/help@" + telegramtest.BotUsername: "/clear · ",
		"/mode bypassPermissions":           "config.toml",
		"/model no-such-model":              "The model was not changed",
		"/rules allow Bash(make":            "Bash(",
	} {
		w.phone.Say(command)
		w.see(answer)
	}
	w.phone.WaitCalls("setMyCommands", 1)
	var menu []string
	for _, command := range w.phone.Commands() {
		menu = append(menu, "/"+command.Command)
	}
	w.contains(strings.Join(menu, " "), "/stop /clear /cd /diff /undo /work /done /sessions /status /model /todo /help")
	w.contains(w.cli("status"), "project", "working", "Usage today")
	w.press("Stop", "")
	w.see("Stopped.")
}

func TestStopWithdrawsTheCardAndHoldsTheQueue(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch never"))
	card := w.card("Allow", "touch never")
	w.ask("b")
	w.phone.Say("/stop")
	held := w.card("Continue", "1 queued message")
	w.phone.WaitChange(card, "the card to be withdrawn", func(m telegramtest.Message) bool {
		return len(m.Buttons) == 0 && strings.Contains(m.Text, "Withdrawn")
	})
	w.phone.Tap(card, "Allow").Toast()
	w.chat("c")
	if _, seen := w.model.Saw(claudetest.Mark("b")); seen || w.exists("never") {
		t.Fatalf("after /stop the queue ran (%v) or the command did", seen)
	}
	w.phone.Tap(held, "Continue")
	w.answered("b")
	w.contains(w.phone.Tap(held, "Continue").Toast(), "Nothing is waiting")
}

func TestStopEndsBackgroundWorkWhenNothingElseRuns(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Tool("Bash", map[string]any{"command": "echo $$ > pid; sleep 600", "run_in_background": true}))
	w.press("Allow", "sleep")
	w.answered("a")
	pid := w.pidIn("pid")
	w.phone.Say("/stop")
	w.see("1 background job")
	w.waitGone(pid)
}

func TestScenario13ModelAndModeSurviveClearAndRestartBesideADeskSession(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("old")
	w.phone.Say("/model")
	w.press("Haiku", "Model")
	w.phone.Say("/mode")
	if labels := w.card("acceptEdits", "Mode").Labels(); len(labels) != 4 || slices.Contains(labels, "bypassPermissions") {
		t.Errorf("/mode offers %v", labels)
	}
	w.press("acceptEdits", "Mode")
	w.phone.Say("/new")
	w.chat("a")
	w.stop()

	desk := w.command()
	desk.Path, desk.Args = claudetest.Program(t), []string{"claude", "-p", "at the desk " + claudetest.Mark("desk")}
	w.must(desk.Run())

	w.start()
	w.ask("b", claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(w.work, "unasked.txt"), "content": "x"}))
	w.answered("b")
	if r := w.model.WaitSaw(t, claudetest.Mark("b")); !slices.Equal(r.Marks, []string{"a", "b"}) || !strings.Contains(r.Model, "haiku") || !w.exists("unasked.txt") {
		t.Errorf("%s saw %v, and the edit ran: %v", r.Model, r.Marks, w.exists("unasked.txt"))
	}
}

func TestOtherCommandsGoToClaudeAloneAndPathsAreNotCommands(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".claude", "commands", "greet.md"), "Greet warmly: $ARGUMENTS")
	w.start()
	w.phone.Say("/greet " + claudetest.Mark("a"))
	w.answered("a")
	w.model.WaitSaw(t, "Greet warmly")
	w.phone.Say("/etc/hosts is broken " + claudetest.Mark("b"))
	w.answered("b")
	w.phone.Say("/clear", telegramtest.Forwarded("Someone"))
	w.model.WaitSaw(t, `source="forwarded from Someone"`)
	w.phone.Say("/compact")
	w.see("Compacted the history")
	w.chat("c")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("c")).Whole, "being continued from a previous conversation")
}

func TestRestartChecksTheSettingsAndLetsTheTurnEnd(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.configure("[claude]\nmodell = \"haiku\"")
	w.phone.Say("/restart")
	w.contains(w.see("was not restarted").Text, "line 2", "modell")

	w.configure("[claude]\nmodel = \"haiku\"\n[env]\nSSH_AUTH_SOCK = \"/run/agent\"")
	release := make(chan struct{})
	w.ask("a", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	restart := w.phone.Say("/restart")
	w.see("Restarting")
	close(release)
	if answer, back := w.answered("a"), w.see("has restarted"); answer.ID > back.ID || len(w.model.Requests()) != 1 {
		t.Errorf("the turn did not end first:\n%s", w.phone.Transcript())
	}

	// A redelivered restart command does not restart it again.
	w.phone.Redeliver(restart.Update)
	w.ask("b", claudetest.Bash("echo $SSH_AUTH_SOCK > agent"))
	w.press("Allow", "agent")
	w.answered("b")
	if len(w.shown("Restarting")) != 1 || w.read("agent") != "/run/agent\n" || !strings.Contains(w.model.WaitSaw(t, claudetest.Mark("b")).Model, "haiku") {
		t.Errorf("it restarted twice, or kept the old settings:\n%s", w.phone.Transcript())
	}
}

func TestServeNamesWhatKeepsItFromStarting(t *testing.T) {
	w := newWorld(t)
	w.configure("[approvals]\ntimeout = \"soon\"")
	w.contains(w.refused("serve"), "line 2", "approvals.timeout", "expected")
	w.configure("")

	taken, err := net.Listen("tcp", "127.0.0.1:"+w.env["VIEW_PORT"])
	w.must(err)
	w.contains(w.refused("serve"), fmt.Sprintf("port %s is taken", w.env["VIEW_PORT"]), "http.port")
	taken.Close()

	w.env["TELEGRAM_BOT_TOKEN"] = telegramtest.Token + "x"
	complaint := w.refused("serve")
	w.contains(complaint, "token was refused", "BotFather")
	if strings.Contains(complaint, telegramtest.Token) {
		t.Error("the complaint quotes the token")
	}

	delete(w.env, "TELEGRAM_BOT_TOKEN")
	w.start()
	w.contains(w.output.String(), "no bot token", "conduit setup")
}

func TestStatusWorksWithNoDaemon(t *testing.T) {
	w := newWorld(t)
	w.start()
	day := time.Now().UTC().Day()
	w.chat("a")
	w.stop()
	var s struct {
		Daemon any
		conduit.Report
	}
	w.must(json.Unmarshal([]byte(w.cli("status", "--json")), &s))
	if s.Daemon != nil || len(s.Conversations) != 1 || s.Conversations[0].State != "stored" || s.UsageToday.Output == 0 && time.Now().UTC().Day() == day {
		t.Errorf("status gave %+v", s)
	}
}
