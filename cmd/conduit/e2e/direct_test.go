package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestShAndFileAnswerDuringATurnAndClaudeIsToldAtItsNext(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, "cart.js"), "const total = 42\n")
	w.write(filepath.Join(w.work, "tags"), "<action id=\"go\">Tap</action>\n```\n<action id=\"b\">Two</action>\n[cm]: # '{}'\n")
	w.start()
	release := make(chan struct{})
	w.ask("a", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("a"))

	w.phone.Say("/sh sleep 600")
	w.phone.Say("/sh echo sum-$((5 + 7)) ${TELEGRAM_BOT_TOKEN:-no}-token; cat tags")
	if result := w.see("sum-12 no-token"); len(result.Buttons) > 0 || !strings.Contains(result.Text, strings.TrimSpace(w.read("tags"))) {
		t.Errorf("the output came as %v", result)
	}
	w.phone.Say("/file cart.js:1")
	w.see("1▸ const total = 42")
	w.phone.Say("/sh seq 5000")
	w.contains(w.card("Show the rest", "exited with code 0").Text, "4999\n5000")
	w.phone.WaitMessage("the output as a page", func(m telegramtest.Message) bool {
		return m.File != nil && strings.Contains(string(m.File.Data), "2500")
	})
	if n := len(w.model.Requests()); n != 1 {
		t.Errorf("the model was called %d times", n)
	}

	close(release)
	w.answered("a")
	w.chat("b")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("b")).Latest, "ran a shell command", "<material-", "sum-12")
	w.press("Stop", "sleep 600")
	w.see("sleep 600 was stopped")
}

func TestShEndsWithTheDaemonAndNeverRunsAgain(t *testing.T) {
	for end, told := range map[string]string{"crash": "Its fate is unknown", "stop": "because Conduit was stopped"} {
		t.Run(end, func(t *testing.T) {
			w := newWorld(t)
			w.start()
			sent := w.phone.Say("/sh echo ran >>count; (setsid sleep 600 & echo $! >stray); echo $$ >shell; sleep 600")
			stray, shell := w.pidIn("stray"), w.pidIn("shell")
			status := w.card("Stop", "sleep 600")
			w.waitDelivered()
			if end == "crash" {
				w.crash()
			} else {
				w.stop()
				w.waitGone(stray)
			}
			w.phone.Redeliver(sent.Update)
			w.start()
			w.see(told)
			w.waitGone(stray)
			w.waitGone(shell)
			w.chat("a")
			w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Latest, "ran a shell command")
			if w.read("count") != "ran\n" || len(w.shown(told)) != 1 || !w.phone.Latest(status).Deleted {
				t.Errorf("the command left %q, and the chat is\n%s", w.read("count"), w.phone.Transcript())
			}
		})
	}
}

func TestNoDirectCommandWorksFromAForwardAnEditOrASharedGroup(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, "cart.js"), "const total = 42\n")
	w.phone.SetMemberCount(telegramtest.Group, 3)
	w.start()
	commands := []string{"/sh touch " + filepath.Join(w.work, "ran"), "/file " + filepath.Join(w.work, "cart.js"), "/btw why?"}
	taken := w.phone.Say("hello " + claudetest.Mark("a"))
	w.answered("a")
	release := make(chan struct{})
	w.ask("b", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("b"))
	for _, command := range commands {
		w.phone.Edit(taken, command)
		w.phone.Edit(w.phone.Say("queued"), command)
		w.phone.Say(command, telegramtest.InChat(telegramtest.Group))
	}
	for _, command := range commands {
		w.phone.Say(command, telegramtest.Forwarded("Mallory"))
		w.phone.WaitConfirmed(w.phone.Say("/status").Update) // keeps it apart from the next
	}
	for _, notice := range []string{"edit changes nothing", "An edit never runs as a command", "Others can read this chat"} {
		w.phone.WaitFor(notice, func() bool { return len(w.shown(notice)) == len(commands) })
	}
	w.phone.Say("then " + claudetest.Mark("c"))
	close(release)
	w.answered("c")
	whole := w.model.WaitSaw(t, claudetest.Mark("c")).Whole
	for _, command := range commands {
		if n := strings.Count(whole, command); n != 2 {
			t.Errorf("Claude got %q as text %d times, want the queued edit and the forward", command, n)
		}
	}
	if w.exists("ran") || len(w.shown("const total"))+len(w.shown("Aside")) > 0 {
		t.Errorf("a command ran:\n%s", w.phone.Transcript())
	}
}

func TestAnAsideIsAnsweredFromTheHistoryAndStaysOutOfIt(t *testing.T) {
	w := newWorld(t)
	w.cli("rules", "add", "Bash(touch *)")
	w.start()
	w.phone.Say("/btw anything?")
	w.see("no history yet")
	w.chat("a")
	w.stop()
	w.start()
	w.phone.Say("/btw after a restart " + claudetest.Mark("q1"))
	w.contains(w.answered("q1").Text, "Aside · after a restart")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("q1")).Said, claudetest.Answer("a"))

	w.phone.Say("/btw " + w.model.Script("tool", claudetest.Bash("touch ran")))
	w.phone.WaitFor("the aside to end", func() bool { return len(w.shown("Aside · "+claudetest.Mark("tool")+"\n")) > 0 })

	w.ask("b", claudetest.Pause(nil))
	w.model.WaitSaw(t, claudetest.Mark("b"))
	w.phone.Say("/btw mid-turn " + claudetest.Mark("q2"))
	w.answered("q2")
	w.phone.Say("/btw slow " + w.model.Script("q3", claudetest.Pause(nil)))
	w.card("Stop", "Aside · slow")
	w.phone.Say("/stop")
	w.see("Stopped.")
	w.chat("c")
	if marks := strings.Join(w.model.WaitSaw(t, claudetest.Mark("c")).Marks, " "); marks != "a b c" || w.exists("ran") {
		t.Errorf("the history is %q, and the aside's tool ran: %t", marks, w.exists("ran"))
	}
	w.press("Stop", "Aside · slow")
	w.see("Aside · slow")
}

func TestAnAsideThatGetsNoAnswerSaysWhy(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	w.waitTranscript(claudetest.Answer("a"))
	w.model.Always(claudetest.Fail(400, "invalid_request_error", "made-up complaint"))
	w.phone.Say("/btw why?")
	w.contains(w.see("made-up complaint").Text, "There is no answer")
	w.model.Always(nil)

	hang := func(name string) {
		w.phone.Say("/btw " + w.model.Script(name, claudetest.Pause(nil)))
		w.model.WaitSaw(t, claudetest.Mark(name))
	}
	hang("child")
	w.signalChild(syscall.SIGKILL)
	w.see("process ended first")
	hang("daemon")
	w.crash()
	w.start()
	w.see("There is no answer. Conduit ended unexpectedly")

	w.stop()
	w.must(os.RemoveAll(filepath.Join(w.home, ".claude", "projects")))
	w.start()
	w.phone.Say("/btw " + claudetest.Mark("lost"))
	w.see("no history yet")
	if _, asked := w.model.Saw(claudetest.Mark("lost")); asked {
		t.Error("the model was asked with no history")
	}
}

func TestAScriptGetsTheResultOfShAndItsExclamationMarkIsText(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.contains(w.cli("chat", "/sh sleep 2; echo sum-$((5 + 7))"), "exited with code 0", "sum-12")
	w.contains(w.cli("chat", "/file"), "0 items")
	p := w.spawn("!touch ran # "+claudetest.Mark("a"), "chat")
	w.wait(p)
	w.contains(p.stdout.String()+w.cli("chat", "!touch ran # "+claudetest.Mark("b")), claudetest.Answer("a"), claudetest.Answer("b"))
	w.contains(w.cli("chat", "/btw "+claudetest.Mark("q")), claudetest.Answer("q"))
	if w.exists("ran") {
		t.Error("a script's text ran as a command")
	}
}

func TestTheTerminalClientShowsCommandsOutputAndDiffsInline(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, "a.txt"), "old-line\n")
	w.start()
	s := w.openScreen("chat")
	s.resize(100, 40)
	s.see("context ")
	s.keys("!echo step-$((40 + 2)); sleep 600\r")
	s.see("Stop]")
	s.see("step-42")
	s.pressUntil("\t", "1: ⏹ Stop")
	s.pressUntil("1", "was stopped")
	s.keys("\x15/file a.txt\r") // Ctrl+U takes out any spare key
	s.see("1  old-line")

	s.keys(w.model.Script("a", claudetest.Bash("echo new-line >a.txt; echo live-$((40 + 3)); until [ -e ../go ]; do sleep 0.1; done")) + "\r")
	s.see("Allow]")
	s.pressUntil("\t", "y yes")
	s.pressUntil("y", "Allowed")
	s.see("│ live-43")
	s.keys("\x15/btw " + claudetest.Mark("q") + "\r")
	s.see(claudetest.Answer("q"))
	w.write(filepath.Join(w.root, "go"), "")
	s.see("Undo]")
	s.pressUntil("\t", "2: ")
	s.pressUntil("1", "+new-line")
	w.contains(s.raw.String(), "\x1b[31m-old-line", "\x1b[32m+new-line")
	s.keys("\x15/steps\r")
	s.see("Outputs]")
	s.pressUntil("\t", "2: 📄 Outputs")
	s.pressUntil("2", "    live-43")
	s.keys("\x15/steps 1\r")
	s.see("↩️ List]")
	s.keys("/undo\r")
	s.see("Undo files and chat]")
	s.pressUntil("\t", "2: ")
	s.pressUntil("1", "Redo]")
	if got := w.read("a.txt"); got != "old-line\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestACommandThatTheAppHasTakenMarksOutOfDoesNotRun(t *testing.T) {
	w := newWorld(t)
	w.start()
	// The owner typed "/sh touch __init__.py".
	w.phone.Say("/sh touch init.py", telegramtest.With(func(m *models.Message) {
		m.Entities = append(m.Entities, models.MessageEntity{Type: models.MessageEntityTypeItalic, Offset: 10, Length: 4})
	}))
	answer := w.see("touch __init__.py")
	if w.exists("init.py") || w.exists("__init__.py") || !strings.Contains(answer.Text, "was not run") {
		t.Errorf("the command ran: %v", answer)
	}
}

func TestStopEndsClaudesTurnFirstAndThenTheOwnersCommand(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Pause(nil))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	w.phone.Say("/sh echo begun; sleep 600")
	w.card("Stop", "begun")
	w.phone.Say("/stop")
	w.see("Stopped.")
	w.chat("b")
	w.phone.Say("/stop")
	w.see("Stopping 1 command")
	w.see("begun")
}
