package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestChatInATerminalWithNoBot(t *testing.T) {
	w := newWorld(t)
	delete(w.env, "TELEGRAM_BOT_TOKEN")
	w.env["NO_COLOR"] = "yes"
	s := w.openScreen("run")
	s.see("context ")

	const hostile = "\x1b]52;c;aGk=\a &#27;]0;title&#7;"
	release := make(chan struct{})
	s.keys("\x1b[200~two\rlines\x1b[201~ " + w.model.Script("a", claudetest.Together(
		claudetest.Say("**Half** 日本語 "+hostile), claudetest.Pause(release), claudetest.Say(" and the rest."),
	)) + "\r")
	s.see("Half 日本語")
	close(release)
	s.see("and the rest.")
	w.model.WaitSaw(t, "two\nlines")

	ticked := make(chan struct{}) // a quick answer would overtake the status
	s.keys(w.model.Script("b",
		claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(w.work, "note"), "content": "new line\n"}),
		claudetest.Together(claudetest.Pause(ticked), claudetest.Default),
	) + "\r")
	s.see("+new line")
	s.pressUntil("\t", "y yes")
	s.pressUntil("y", "Allowed")
	s.see("✓ Write")
	close(ticked)
	s.see(claudetest.Answer("b"))
	if w.read("note") != "new line\n" {
		t.Errorf("the file holds %q", w.read("note"))
	}

	s.keys("\x15" + w.model.Script("c", claudetest.Pause(nil)) + "\r") // Ctrl+U takes out any spare y
	w.model.WaitSaw(t, claudetest.Mark("c"))
	s.see("Esc stops")
	s.keys("\x1b")
	s.see("Stopped.")
	s.resize(120, 50)
	s.see(strings.Repeat("─", 120))
	s.see("and the rest.")

	s.keys("\x04")
	if status := w.wait(s.process); status != 0 || w.health() != 0 {
		t.Errorf("leaving gave status %d, and the daemon answers %d", status, w.health())
	}
	if found := regexp.MustCompile(`\x1b\](52|0);|\x1b\[(\d+;)*3[0-8][;m]|level=INFO`).FindString(s.raw.String()); found != "" {
		t.Errorf("%q reached the terminal", found)
	}
}

func TestChatOutlastsItsDaemonAndRestoresItsTranscript(t *testing.T) {
	w := newWorld(t)
	w.start()
	token := strings.TrimSpace(w.cli("chat", "--print-token"))
	s := w.openScreen("chat", "--host", w.url(""), "--token", token)
	s.see("connected")
	w.crash()
	s.see("offline")
	s.keys(claudetest.Mark("a") + "\r")
	s.see("waiting for the connection")
	w.start()
	s.see(claudetest.Answer("a"))

	again := w.openScreen("chat")
	again.see(claudetest.Answer("a"))
	s.see("opened in another terminal")
	if screen := again.text(); strings.Count(screen, claudetest.Mark("a")) != 1 || len(w.model.Requests()) != 1 {
		t.Errorf("the model was asked %d times:\n%s", len(w.model.Requests()), screen)
	}

	again.keys(w.model.Script("b", claudetest.Bash("touch left")) + "\r")
	again.see("Tab to answer")
	again.keys("\x04")
	w.press("Allow", "touch left")
	back := w.openScreen("chat")
	back.see("Allowed")
	back.see(claudetest.Answer("b"))
}

func TestChatCarriesOnATelegramConversation(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	w.ask("b", claudetest.Bash("touch begun"))
	card := w.card("Allow", "touch begun")
	s := w.openScreen("chat", "--telegram")
	s.see(claudetest.Answer("a"))
	s.pressUntil("\t", "y yes")
	s.pressUntil("n", "Denied")
	s.see(claudetest.Answer("b"))
	w.phone.Tap(card, "Allow").Toast()
	if w.exists("begun") {
		t.Error("a late tap ran what the terminal had denied")
	}
	s.keys("\x15" + claudetest.Mark("c") + "\r")
	s.see(claudetest.Answer("c"))
	if marks := w.model.WaitSaw(t, claudetest.Mark("c")).Marks; len(marks) != 3 {
		t.Errorf("the model saw %v", marks)
	}

	release := make(chan struct{})
	w.ask("d", claudetest.Together(claudetest.Say("So far"), claudetest.Pause(release), claudetest.Say(" so good. <action id=\"x\">Go on</action>")))
	s.see("So far")
	s.keys(claudetest.Mark("desk") + "\r")
	w.contains(w.phone.Tap(w.card("Send now", "1 queued"), "Send now").Toast(), "It goes next.") // or Telegram would get its answer
	close(release)
	s.see(claudetest.Answer("desk"))
	s.until("the answer in place of its draft", func(screen string) bool {
		return strings.Contains(screen, "So far so good.") && !strings.Contains(screen, "<action") && !strings.Contains(screen, "Esc stops")
	})
	if screen := s.text(); strings.Count(screen, "So far") != 1 || strings.Index(screen, claudetest.Mark("d")) > strings.Index(screen, "So far") {
		t.Errorf("the question does not stand before its one answer:\n%s", screen)
	}

	script := w.spawn(w.model.Script("e", claudetest.Pause(nil)), "chat", "--telegram")
	w.model.WaitSaw(t, claudetest.Mark("e"))
	w.phone.Say("/stop")
	if status := w.wait(script); status != 1 {
		t.Errorf("a script that was stopped from Telegram gave status %d", status)
	}
}

func TestChatInAPipe(t *testing.T) {
	w := newWorld(t)
	w.contains(w.refused("chat", "anyone?"), "conduit service start")
	w.start()
	w.contains(w.refused("chat"), "no question")
	w.contains(w.refused("chat", "--host", w.url(""), "--token", "wrong", "hi"), "token is wrong")

	first := w.spawn(w.model.Script("a", claudetest.Bash("touch piped"), claudetest.Say("**one**\x1b[31m\x1b[2J"))+"\n", "chat")
	w.card("Allow", "touch piped")
	second := w.spawn("/clear the log", "chat", "read", w.model.Script("b", claudetest.Say("two")))
	w.press("Allow", "touch piped")
	for p, want := range map[*process]string{first: "**one**␛[2J\n", second: "two\n"} {
		if status := w.wait(p); status != 0 || p.stdout.String() != want {
			t.Errorf("got status %d and %q, want %q\n%s", status, p.stdout.String(), want, p.stderr.String())
		}
	}
	w.contains(first.stderr.String(), "touch piped", "conduit chat --name script")
	w.model.WaitSaw(t, "/clear the log")

	w.model.Always(claudetest.Fail(400, "invalid_request_error", "a made-up fault"))
	w.contains(w.refused("chat", "hi"), "a made-up fault")
	w.env["CONDUIT_CHILD"] = "1"
	w.contains(w.refused("chat", "--print-token"), "speaks as the owner")
}

func TestAScriptWhoseMessageIsHeldByStopEnds(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("warm")
	for _, c := range []struct {
		name string
		args []string
		stop func()
		told string
	}{
		{"a", []string{"chat"}, func() { w.wait(w.spawn("/stop", "chat")) }, "until you continue"},
		{"b", []string{"chat", "--telegram"}, func() { w.phone.Say("/stop") }, "That chat has the details"},
	} {
		running := w.spawn(w.model.Script(c.name, claudetest.Pause(nil)), c.args...)
		w.model.WaitSaw(t, claudetest.Mark(c.name))
		queued := w.spawn("and then this", c.args...)
		w.until("the message to be queued", func() bool { return strings.Contains(w.cli("status"), "1 queued") })
		c.stop()
		if w.wait(running) != 1 || w.wait(queued) != 1 {
			t.Errorf("a script of %v that got no answer did not fail", c.args)
		}
		w.contains(queued.stderr.String(), c.told)
	}
}
