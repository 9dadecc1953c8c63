package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestOneChildServesAConversationAndARestartKeepsItsHistory(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("a")
	first := w.childProcesses()
	w.chat("b")
	if now := w.childProcesses(); len(first) != 1 || !slices.Equal(first, now) {
		t.Errorf("the children were %v, then %v", first, now)
	}
	w.stop()
	if left := w.children(); len(left) > 0 {
		t.Errorf("SIGTERM left %v", left)
	}
	w.start()
	w.chat("c")
	if marks := w.model.WaitSaw(t, claudetest.Mark("c")).Marks; !slices.Equal(marks, []string{"a", "b", "c"}) {
		t.Errorf("after a restart the model saw %v", marks)
	}
}

func TestMessagesSentDuringATurnAreMergedInOrder(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.ask("slow", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("slow"))
	var last telegramtest.Message
	for _, name := range []string{"x", "y", "z"} {
		last = w.ask(name)
	}
	w.phone.WaitChange(last, "a reaction", func(m telegramtest.Message) bool { return len(m.Reactions) > 0 })
	w.card("Send now", "3 queued")
	close(release)
	w.contains(w.answered("z").Text, "answer-x. answer-y. answer-z.")
	if n := len(w.model.Requests()); n != 2 {
		t.Errorf("the model was called %d times, not twice", n)
	}
}

func TestSendNowJoinsTheRunningTurn(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch began; until [ -e go ]; do sleep 0.1; done"))
	w.press("Allow", "until")
	w.until("the command to start", func() bool { return w.exists("began") })
	w.ask("b")
	w.press("Send now", "")
	w.phone.WaitMessage("the queue to empty", func(m telegramtest.Message) bool { return slices.Equal(m.Labels(), []string{"Stop"}) })
	w.write(filepath.Join(w.work, "go"), "")
	w.contains(w.answered("a").Text, claudetest.Answer("b"))
	w.chat("c")
	if n := len(w.shown(claudetest.Answer("b"))); n != 1 {
		t.Errorf("it was answered %d times", n)
	}
}

func TestSendNowThatMissesItsTurnIsStillAnswered(t *testing.T) {
	w := newWorld(t)
	w.start()
	release := make(chan struct{})
	w.ask("a", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	w.ask("b")
	w.press("Send now", "")
	close(release) // no tool result comes to carry it in
	if a, b := w.answered("a"), w.answered("b"); a.ID >= b.ID {
		t.Errorf("the answers came as %v and %v", a, b)
	}
}

func TestTheStatusShowsTheWorkAndGoesWhenTheAnswerComes(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, "src", "main.go"), "package main\n")
	w.start()
	release, finding := make(chan struct{}), "I found three things.\n- one\n- two\n- three"
	w.ask("a",
		claudetest.Together(claudetest.Say("Let me look."), claudetest.Tool("TaskCreate", map[string]any{"subject": "Fix the build", "description": "d"})),
		claudetest.Tool("TaskUpdate", map[string]any{"taskId": "1", "status": "completed"}),
		claudetest.Together(claudetest.Say(finding), claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(w.work, "src", "main.go")})),
		claudetest.Together(claudetest.Say(`So <far> so good <action id="x">Go`), claudetest.Pause(release), claudetest.Say("</action> and done.")))
	status := w.card("Stop", "So <far> so good")
	if strings.Contains(status.Text, "<action") {
		t.Errorf("the status shows a tag: %v", status)
	}
	w.contains(status.Text, "Working", "✓ Read src/main.go", "☑ Fix the build")
	w.phone.WaitCalls("sendChatAction", 1)
	close(release)

	answer, remark := w.see("and done."), w.see("I found three things.")
	w.phone.WaitChange(status, "the status to go", func(m telegramtest.Message) bool { return m.Deleted })
	if !status.Silent || !remark.Silent || answer.Silent || answer.ID == status.ID || answer.LinkPreview {
		t.Errorf("only the answer should ring, as a new message:\n%s", w.phone.Transcript())
	}
	if shown := w.shown("Let me look."); len(shown) != 1 || shown[0].ID != answer.ID {
		t.Errorf("a brief remark should be in the answer alone:\n%s", w.phone.Transcript())
	}
	edits := w.phone.Calls("editMessageText")
	for i := 1; i < len(edits); i++ {
		if gap := edits[i].Time.Sub(edits[i-1].Time); gap < 3*time.Second {
			t.Errorf("two edits were %s apart", gap)
		}
	}
}

func TestScenario07BackgroundOutputIsItsOwnMessage(t *testing.T) {
	w := newWorld(t)
	w.start()
	job := claudetest.Tool("Bash", map[string]any{"command": "until [ -e go ]; do sleep 0.1; done; touch done", "run_in_background": true})
	release := make(chan struct{})
	w.ask("a", job, claudetest.Default, claudetest.Together(claudetest.Pause(release), claudetest.Say("The job has finished.")))
	w.press("Allow", "until")
	w.answered("a")
	w.write(filepath.Join(w.work, "go"), "")
	w.model.WaitSaw(t, "task-notification>")
	w.phone.WaitConfirmed(w.ask("b").Update) // while Claude is writing of the job
	close(release)
	if report, answer := w.see("The job has finished."), w.answered("b"); report.ID == answer.ID {
		t.Errorf("the report was taken for the next answer: %v", answer)
	}
}

func TestClaudeIsToldWhereItIsAndAnEditToTheInstructionsAppliesAtOnce(t *testing.T) {
	w := newWorld(t)
	w.configure(`timezone = "Asia/Tokyo"`)
	instructions := filepath.Join(w.state, "instructions.md")
	w.write(instructions, "Speak like a pirate.")
	w.start()
	w.chat("a")
	first := w.model.WaitSaw(t, claudetest.Mark("a"))
	w.contains(first.System, "Asia/Tokyo", "phone", "Never stop, restart", "Speak like a pirate.")
	w.contains(first.Latest, "Local time: ", "JST")
	if slices.Contains(first.Tools, "ScheduleWakeup") {
		t.Error("the CLI's own scheduling is on")
	}

	w.write(instructions, "Speak like a butler.")
	w.chat("b")
	second := w.model.WaitSaw(t, claudetest.Mark("b"))
	if !strings.Contains(second.System, "butler") || strings.Contains(second.System, "pirate") || len(second.Marks) != 2 {
		t.Errorf("the model saw %v under:\n%s", second.Marks, second.System)
	}
}

func TestAnIdleChildIsStoppedAndResumedButTheLatestStaysWarm(t *testing.T) {
	w := newWorld(t)
	w.configure("[claude]\nidle_after = \"1s\"")
	w.start()
	w.chat("a", telegramtest.InChat(telegramtest.Supergroup))
	w.chat("b")
	w.until("only the latest child to stay", func() bool {
		children := w.children()
		return len(children) == 1 && children[0].To.Chat == fmt.Sprint(telegramtest.Owner)
	})
	w.chat("c", telegramtest.InChat(telegramtest.Supergroup))
	if marks := w.model.WaitSaw(t, claudetest.Mark("c")).Marks; !slices.Equal(marks, []string{"a", "c"}) {
		t.Errorf("the resumed child saw %v", marks)
	}
}

// wrapClaude puts a bash script in the CLI's place, for what the real one cannot be made
// to do. The script runs the real one as "$real".
func (w *world) wrapClaude(script string) {
	path := filepath.Join(w.root, "claude-wrapper")
	w.writeProgram(path+".new", fmt.Sprintf("#!/bin/bash\nreal=%q\n%s\n", claudetest.Program(w), script))
	w.must(os.Rename(path+".new", path))
	w.env["CONDUIT_CLAUDE"] = path
}

func TestUnknownEventsAndHugeLinesAreNoError(t *testing.T) {
	w := newWorld(t)
	w.wrapClaude(`
		echo '{"type":"novel","status":{"a":1},"message":7}'
		echo 'a stray warning'
		printf '{"type":"novel","padding":"%s"}\n' "$(head -c 10000000 /dev/zero | tr '\0' x)"
		exec "$real" "$@"`)
	w.start()
	w.chat("a")
	if strings.Contains(w.output.String(), "child ended") {
		t.Error("the child did not survive")
	}
}

func TestScenario06AnEmptyResultOfTheChildsOwnDoesNotEndTheTurn(t *testing.T) {
	w := newWorld(t)
	w.wrapClaude(`exec "$real" "$@" > >(while IFS= read -r line; do
		printf '%s\n' "$line"
		[[ $line == *'"subtype":"init"'* ]] && echo '{"type":"result","subtype":"success","is_error":false,"result":""}'
	done)`)
	w.start()
	w.chat("a")
	if len(w.shown("without a reply")) > 0 {
		t.Error("the empty result was taken for the answer")
	}
}

func TestAnUpgradeReplacesTheChild(t *testing.T) {
	w := newWorld(t)
	w.wrapClaude(`exec "$real" "$@"`)
	w.start()
	w.chat("a")
	w.wrapClaude(`touch upgraded; exec "$real" "$@"`)
	w.chat("b")
	if !w.exists("upgraded") || len(w.model.WaitSaw(t, claudetest.Mark("b")).Marks) != 2 {
		t.Error("the old child answered, or the history was lost")
	}
}

func TestAMissingProgramOrFolderIsNamedAndCanBeMended(t *testing.T) {
	w := newWorld(t)
	folder := filepath.Join(w.root, "gone")
	w.env["CONDUIT_CLAUDE"], w.env["CONDUIT_WORKDIR"] = filepath.Join(w.root, "claude-wrapper"), folder
	w.start()
	w.ask("a")
	w.contains(w.card("Retry", folder).Text, "does not exist", "claude.workdir")
	w.must(os.Mkdir(folder, 0o700))
	w.press("Retry", folder)
	w.contains(w.card("Retry", "was not found").Text, "conduit setup")
	w.wrapClaude(`exec "$real" "$@"`)
	w.press("Retry", "was not found")
	w.answered("a")
	w.contains(w.output.String(), "Claude cannot start yet")
}

func TestAnUnsupportedMessageIsExplained(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.Say("", telegramtest.Field("story", `{"id": 1}`))
	w.see("cannot read this kind of message")
}
