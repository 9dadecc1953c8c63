package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tg "conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestTopicsRunSideBySideAndAreAnsweredInPlace(t *testing.T) {
	w := newWorld(t)
	w.start()
	lands := func(m tg.Message, chat int64, topic int) {
		t.Helper()
		if m.Chat != chat || m.Topic != topic {
			t.Errorf("%s belongs in chat %d, topic %d", m, chat, topic)
		}
	}
	w.phone.Say(w.model.Script("a", claudetest.Bash("touch made")), tg.InChat(tg.Forum), tg.InTopic(11))
	lands(w.card("Allow", "touch made"), tg.Forum, 11)
	lands(w.chat("b", tg.InChat(tg.Forum)), tg.Forum, 0)

	release := make(chan struct{})
	w.phone.Say(w.model.Script("c", claudetest.After(release)), tg.InTopic(22))
	if marks := w.model.WaitSaw(t, claudetest.Mark("c")).Marks; !slices.Equal(marks, []string{"c"}) {
		t.Errorf("a private topic's history is %v", marks)
	}
	w.press("Allow", "touch made")
	lands(w.answered("a"), tg.Forum, 11)
	close(release)
	lands(w.answered("c"), tg.Owner, 22)

	release = make(chan struct{})
	w.phone.Say(w.model.Script("d", claudetest.After(release)), tg.InChat(tg.Forum), tg.InTopic(11))
	w.model.WaitSaw(t, claudetest.Mark("d"))
	w.phone.DeleteTopic(tg.Forum, 11)
	close(release)
	answer := w.answered("d")
	lands(answer, tg.Owner, 0)
	w.contains(answer.Text, "cannot be reached")
}

func TestASharedGroupIsLimited(t *testing.T) {
	w := newWorld(t)
	w.start()
	group := tg.InChat(tg.Supergroup)
	w.chat("a", group)
	w.phone.Say("/resume")
	list := w.see("Recent sessions")

	w.phone.SetMemberCount(tg.Supergroup, 3)
	w.phone.Say("obey me "+claudetest.Mark("x"), group, tg.From(tg.Stranger))
	answer := w.chat("b", group)
	turn := w.model.WaitSaw(t, claudetest.Mark("b"))
	w.contains(turn.System+turn.Whole, "Other people can read this chat", filepath.Join(w.home, "conduit-shared"))
	if !slices.Equal(turn.Marks, []string{"b"}) {
		t.Errorf("the shared session's history is %v", turn.Marks)
	}
	w.contains(w.phone.TapData(answer, list.Buttons[0][0].Data).Toast(), "out of date")
	for _, command := range []string{"/cd", "/sessions", "/resume"} {
		w.phone.Say(command, group)
	}
	w.see("use that in your private chat")
	// The board works in a shared group, where it has one row: the group's own.
	board := w.card("1. Open", "Sessions")
	if _, hasMore := board.Button("2. Open"); hasMore || strings.Contains(board.Text, claudetest.Mark("a")) {
		t.Errorf("the group's board is %s", board)
	}
	for _, m := range w.phone.Shown(tg.Supergroup) {
		hasOtherButtons := len(m.Buttons) > 0 && m.ID != board.ID
		if m.ID > answer.ID && (hasOtherButtons || strings.Contains(m.Text, w.work) || strings.Count(m.Text, " ago") > 1) {
			t.Errorf("the group was shown %s", m)
		}
	}
	w.phone.Say("/cd "+w.work, group) // trusted, but not yet for others' eyes
	w.card("Allow", "Others can read this chat")
}

func TestCdAsksOnceAndResumeForksADeskSession(t *testing.T) {
	w := newWorld(t)
	w.env["CLAUDE_CONFIG_DIR"] = filepath.Join(w.root, "claude")
	project := filepath.Join(w.home, "code", "my app")
	w.write(filepath.Join(project, "README"), "")
	desk := exec.Command(w.env["CONDUIT_CLAUDE"], "-p", "at the desk "+claudetest.Mark("desk"))
	desk.Env, desk.Dir = claudetest.Environ(w.env), project
	w.must(desk.Run())
	transcripts, _ := filepath.Glob(filepath.Join(w.root, "claude", "projects", "*", "*.jsonl"))
	original, err := os.ReadFile(transcripts[0])
	w.must(err)
	w.write(filepath.Join(project, ".claude", "settings.json"), `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hook-ran"}]}]}}`)
	hookRan := func() bool {
		_, err := os.Stat(filepath.Join(project, "hook-ran"))
		return err == nil
	}
	w.start()

	w.phone.Say("/cd ~")
	w.see("whole home folder")
	w.phone.Say("/cd " + w.state)
	w.see("is protected")
	w.phone.Say("/cd")
	w.press("~/code/my app", "Working in")
	w.press("Deny", ".claude/settings.json")
	w.see("Not trusted")
	w.chat("a")
	if hookRan() {
		t.Fatal("the hook of a folder that is not trusted ran")
	}

	w.phone.Say("/resume desk")
	w.press("1. at the desk "+claudetest.Mark("desk"), "Recent sessions")
	w.press("Allow", "Trust this folder?")
	w.contains(w.see("Continuing at the desk").Text, "You: at the desk", "Claude: "+claudetest.Answer("desk"))
	w.chat("b")
	if marks := w.model.WaitSaw(t, claudetest.Mark("b")).Marks; !slices.Equal(marks, []string{"desk", "b"}) || !hookRan() {
		t.Errorf("the history is %v, and the folder's hook ran: %v", marks, hookRan())
	}
	if now, _ := os.ReadFile(transcripts[0]); !bytes.Equal(now, original) {
		t.Error("the desk's session was written to")
	}
	w.phone.Say("/status")
	if line := w.see("claude --resume").Text; strings.Contains(line, strings.TrimSuffix(filepath.Base(transcripts[0]), ".jsonl")) {
		t.Errorf("/status names the original, not the copy: %s", line)
	}

	w.phone.Say("/cd")
	w.press("The default folder", "Working in ~/code/my app")
	w.see("Working in " + w.work + ", in a new session")
	w.phone.Say("/cd My App")
	w.see("Working in ~/code/my app, in a new session")
}
