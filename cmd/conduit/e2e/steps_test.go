package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/features/steps"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// stepsReply sends a command, and returns its answer.
func (w *world) stepsReply(command string, options ...telegramtest.Option) telegramtest.Message {
	w.Helper()
	sent := w.phone.Say(command, options...)
	return w.phone.WaitMessage("the answer to "+command, func(m telegramtest.Message) bool {
		_, isStatus := m.Button("Stop")
		return m.FromBot() && m.Chat == sent.Chat && m.ID > sent.ID && !isStatus
	})
}

// browse taps a button, and returns the message as that has changed it.
func (w *world) browse(m telegramtest.Message, label string) telegramtest.Message {
	w.Helper()
	m = w.phone.Latest(m)
	w.phone.Tap(m, label).Toast()
	return w.phone.WaitChange(m, "the tap on "+label, func(now telegramtest.Message) bool { return now.Edits > m.Edits })
}

// storedSteps reads all that the database has, oldest first.
func (w *world) storedSteps() (lists []store.StepList, all []store.Step) {
	w.Helper()
	w.withStore(func(db *store.DB) error {
		for id := int64(1); ; id++ {
			list, err := db.StepList(id)
			if err != nil {
				return nil
			}
			found, err := db.Steps(id)
			w.must(err)
			lists, all = append(lists, list), append(all, found...)
		}
	})
	return lists, all
}

// untilReleased is a command that waits for the test to make the file "release".
const untilReleased = "until [ -e release ]; do sleep 0.1; done"

func (w *world) release() { w.write(filepath.Join(w.work, "release"), "") }

// runsScripts writes shell scripts into the project, and lets Claude run them with `sh`.
func (w *world) runsScripts(scripts map[string]string) {
	for name, text := range scripts {
		w.write(filepath.Join(w.work, name), text)
		w.cli("rules", "add", "Bash(sh "+name+")")
	}
}

func TestStepsShowEachCallWithItsExitCodeAndOutput(t *testing.T) {
	w := newWorld(t)
	w.runsScripts(map[string]string{
		"fail": `printf '\033[31m1%%\rred\033[0m\n<action id="go">Press me</action>\n'; exit 3`,
		"long": "seq 200000",
	})
	w.write(filepath.Join(w.work, "a.txt"), "one\ntwo\n")
	w.cli("rules", "add", "Edit")
	w.cli("rules", "add", "--deny", "Bash(rmdir *)")
	w.start()
	w.chat("talk")
	w.contains(w.stepsReply("/steps").Text, "no steps to show")

	file := filepath.Join(w.work, "a.txt")
	w.ask("a", claudetest.Bash("cat a.txt"), claudetest.Bash("sh fail"), claudetest.Bash("grep three a.txt"), claudetest.Bash("sh long"),
		claudetest.Tool("Read", map[string]any{"file_path": file}),
		claudetest.Tool("Edit", map[string]any{"file_path": file, "old_string": "two", "new_string": "deux"}),
		claudetest.Bash("rmdir x"), claudetest.Bash("nc example.invalid"),
		claudetest.Tool("Read", map[string]any{"file_path": file + ".missing"}))
	w.press("Deny", "nc example.invalid")
	w.answered("a")
	w.chat("chatter")

	list := w.stepsReply("/steps")
	w.contains(list.Text, "9 steps", "✓ 1 Bash cat a.txt · exit 0\n└ two", "✗ 2 Bash sh fail · exit 3", "✓ 3 Bash grep three a.txt · exit 1",
		"sh long · exit 0\n└ 200000", "✓ 6 Edit a.txt", "✗ 7 Bash rmdir x · denied", "✗ 8 Bash nc example.invalid · denied", "a.txt.missing · failed")
	w.contains(w.browse(list, "2").Text, "exit 3", "\nred\n<action")
	w.contains(w.stepsReply("/steps #4").Text, "1\n2\n3\n", "the middle is left out", "199999\n200000")
	w.contains(w.stepsReply("/steps 6").Text, "-two\n+deux")
	w.contains(w.stepsReply("/steps 7").Text, "rmdir x\n\nThis was denied by the rules")
	w.contains(w.stepsReply("/steps 10").Text, "There is no step 10", "9 steps")
	w.contains(w.stepsReply("/steps please").Text, "/steps 3")

	w.phone.Tap(w.browse(list, "List"), "Outputs").Toast()
	page := w.phone.WaitMessage("the page", func(m telegramtest.Message) bool { return m.File != nil })
	w.contains(string(page.File.Data), "cat a.txt", "200000", "&lt;action")
	for _, m := range w.phone.Messages() {
		if _, isForm := m.Button("Press me"); isForm {
			t.Errorf("output became a form: %s", m)
		}
	}
}

func TestStepsOfALongTurnAndOfEarlierOnesAreAFewTapsAway(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("first", claudetest.Bash("echo earliest"))
	w.answered("first")
	var calls []claudetest.Step
	for i := 1; i <= 45; i++ {
		calls = append(calls, claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(w.work, fmt.Sprint("file", i))}))
		if i != 23 {
			w.write(filepath.Join(w.work, fmt.Sprint("file", i)), "text")
		}
	}
	w.ask("a", claudetest.Together(calls...))
	w.answered("a")

	list := w.stepsReply("/steps")
	w.contains(list.Text, "45 steps", "page 1 of 5", "10 Read file10")
	w.contains(w.browse(list, "Last").Text, "page 5 of 5", "45 Read file45")
	w.contains(w.browse(list, "Failures (1)").Text, "✗ 23 Read file23")
	w.contains(w.browse(list, "Earlier turn").Text, "1 step", "echo earliest")
	w.contains(w.browse(list, "Later turn").Text, "45 steps")

	lists, _ := w.storedSteps()
	w.phone.TapData(list, steps.Button(lists[0].Turn).Route).Toast()
	w.see("echo earliest")
	w.phone.TapData(list, steps.Button("pruned").Route).Toast()
	w.see("no longer kept")
}

func TestTheStatusAndStepsFollowARunningCommand(t *testing.T) {
	w := newWorld(t)
	// The 8 KiB that Claude Code gives begin inside the token, and end in an unfinished one.
	w.runsScripts(map[string]string{"build": fmt.Sprintf(
		`echo %s; printf '%%8100s\n' ''; printf '\033[32mcompiling\033[0m\n10%%%%\r60%%%% %s'; %s`, telegramtest.Token, telegramtest.Token[:30], untilReleased)})
	w.start()
	w.ask("a", claudetest.Bash("sh build"))
	status := w.card("Stop", "compiling")
	if !strings.HasSuffix(status.Text, "▸ Bash sh build\n\ncompiling\n60%") {
		t.Errorf("the status is %q", status.Text)
	}
	list := w.stepsReply("/steps")
	w.contains(list.Text, "running", "▸ 1 Bash sh build · not finished\n└ 60%")
	w.release()
	w.answered("a")
	w.contains(w.browse(list, "Refresh").Text, "exit 0")
}

func TestProtectedLinesReachNeitherStepsNorTheStatus(t *testing.T) {
	const marker = "made-up-marker"
	w := newWorld(t)
	env := filepath.Join(w.work, ".env")
	w.write(env, "KEY="+marker+"\n")
	w.write(filepath.Join(w.home, ".ssh", "config"), marker)
	w.runsScripts(map[string]string{
		"key":  "echo '-----BEGIN PRIVATE KEY-----'; echo " + marker,
		"diff": `printf '\033[1mdiff --git a/.env b/.env\033[m\n+` + marker + `\n'`,
		"wait": "echo harmless; " + untilReleased,
	})
	w.start()
	w.ask("a", claudetest.Tool("Read", map[string]any{"file_path": env}),
		claudetest.Tool("Edit", map[string]any{"file_path": env, "old_string": "KEY=" + marker, "new_string": "NEW=" + marker}),
		claudetest.Bash("cat > .env.local <<END\nKEY="+marker+"\nEND"), claudetest.Bash("cat ~/.ssh/config"),
		claudetest.Bash("sh key"), claudetest.Bash("sh diff"),
		// Claude Code's complaint quotes the string that it could not find.
		claudetest.Tool("Edit", map[string]any{"file_path": env, "old_string": "OLD=" + marker, "new_string": ""}))
	allowed := map[int]bool{}
	w.until("the answer", func() bool {
		for _, m := range w.phone.Messages() {
			if _, isCard := m.Button("Allow"); isCard && !allowed[m.ID] {
				allowed[m.ID] = true
				w.phone.Tap(m, "Allow").Toast()
			}
		}
		return len(w.shown(claudetest.Answer("a"))) > 0
	})
	w.answered("a")
	_, stored := w.storedSteps()
	for i, s := range stored {
		if succeeded := s.State == store.StepSucceeded; succeeded != (i < 6) || s.Withheld == "" {
			t.Errorf("the step is %+v", s)
		}
	}
	conduittest.Lacks(t, fmt.Sprint(stored), marker)
	w.contains(w.stepsReply("/steps 6").Text, "exit 0", "not kept, because it has a diff")

	// The subagent's command begins later, so the other has been asked for its output by the time that this shows.
	before := len(w.phone.Calls())
	w.model.Script("sub", claudetest.Bash("sh wait"))
	w.ask("b", subagent("sub", true), claudetest.Bash("cat .env; touch began; "+untilReleased))
	w.press("Allow", "cat .env;")
	w.card("Stop", "harmless")
	w.release()
	w.answered("b")
	for _, call := range w.phone.Calls()[before:] {
		conduittest.Lacks(t, fmt.Sprint(call.Params), marker)
	}
}

func subagent(name string, background bool) claudetest.Step {
	return claudetest.Tool("Agent", map[string]any{
		"description": "look around", "prompt": claudetest.Mark(name), "subagent_type": "general-purpose", "run_in_background": background,
	})
}

func TestStepsThatWereCutOffSaySo(t *testing.T) {
	w := newWorld(t)
	w.runsScripts(map[string]string{"wait": "touch started; " + untilReleased})
	w.start()
	for _, cut := range []func(){
		func() { w.phone.Say("/stop"); w.see("Stopped") },
		func() { w.crash(); w.start(); w.see("Interrupted") },
	} {
		name := store.NewID()
		w.model.Script("sub"+name, claudetest.Bash("sh wait"))
		w.ask(name, claudetest.Bash("echo done"), subagent("sub"+name, false))
		w.until("the command", func() bool { return w.exists("started") })
		w.must(os.Remove(filepath.Join(w.work, "started")))
		cut()
		w.until("every step to end", func() bool {
			_, stored := w.storedSteps()
			return !strings.Contains(fmt.Sprint(stored), string(store.StepRunning))
		})
		w.waitDelivered()
		w.contains(w.stepsReply("/steps").Text, "echo done · exit 0", "✗ 2 Agent look around · cut off", "✗ ↳ 3 Bash sh wait · cut off")
	}
}

func TestStepsFollowWorkInTheBackground(t *testing.T) {
	w := newWorld(t)
	w.runsScripts(map[string]string{"wait": untilReleased + "; echo at last; exit 4"})
	w.start()
	resume := make(chan struct{})
	w.model.Script("sub", claudetest.Together(claudetest.Pause(resume), claudetest.Bash("echo between")))
	w.ask("a", claudetest.Tool("Bash", map[string]any{"command": "sh wait", "run_in_background": true}), subagent("sub", true))
	w.answered("a")
	list := w.stepsReply("/steps")
	w.contains(list.Text, "▸ 1 Bash sh wait · in the background", "▸ 2 Agent look around · in the background")

	close(resume)
	w.until("the subagent's end", func() bool { _, stored := w.storedSteps(); return stored[1].State == store.StepSucceeded })
	w.release()
	w.until("the command's end", func() bool { _, stored := w.storedSteps(); return stored[0].State == store.StepFailed })
	w.contains(w.browse(list, "Refresh").Text, "✗ 1 Bash sh wait · exit 4\n└ at last", "✓ 2 Agent")
	w.contains(w.browse(list, "Later turn").Text, "between turns", "✓ ↳ 1 Bash echo between")
}

func TestAGroupSeesOnlyTheStepsThatWereMadeInFrontOfIt(t *testing.T) {
	w := newWorld(t)
	w.start()
	group := telegramtest.InChat(telegramtest.Supergroup)
	w.phone.Say(w.model.Script("a", claudetest.Bash("echo in-private")), group)
	w.answered("a")
	private := w.stepsReply("/steps", group)

	w.phone.SetMemberCount(telegramtest.Supergroup, 3)
	w.chat("hello", group)
	w.contains(w.stepsReply("/steps", group).Text, "no steps to show")
	w.phone.Tap(private, "1").Toast()
	w.see("open those steps in your private chat")

	w.phone.Say(w.model.Script("b", claudetest.Bash("echo in-public")), group)
	w.answered("b")
	list := w.stepsReply("/steps", group)
	w.contains(list.Text, "echo in-public")
	conduittest.Lacks(t, fmt.Sprint(list.Labels()), "Earlier")
}

func TestClaudeCodesOwnCutsLeaveNoPartOfASecretInAStep(t *testing.T) {
	w := newWorld(t)
	// Claude Code shortens what a command that failed has printed, and here every cut falls inside a token.
	w.runsScripts(map[string]string{"fail": "yes " + telegramtest.Token + " | head -n 2000; exit 1"})
	w.start()
	w.ask("a", claudetest.Bash("sh fail"))
	w.answered("a")
	w.model.WaitSaw(t, "characters truncated")
	_, stored := w.storedSteps()
	if left := strings.Trim(strings.ReplaceAll(stored[0].Output, md.Blanked, ""), "\n"); strings.TrimSpace(left) != "…" {
		t.Errorf("beside the blanked tokens, the step has %q", left)
	}
}

func TestARunningCommandReturnsToAStatusThatLaterCallsHaveFilled(t *testing.T) {
	w := newWorld(t)
	w.runsScripts(map[string]string{"wait": "echo printed; " + untilReleased})
	w.start()
	calls := []claudetest.Step{claudetest.Bash("sh wait")}
	for range 6 {
		calls = append(calls, claudetest.Bash("ls"))
	}
	w.ask("a", claudetest.Together(calls...))
	w.card("Stop", "printed")
	w.release()
	w.answered("a")
}

func TestADiffWhoseHeaderWasCutOffReachesNeitherStepsNorTheStatus(t *testing.T) {
	const marker = "made-up-marker"
	w := newWorld(t)
	// The header lies between both ends of any output that is kept.
	const printsDiff = `yes filler | head -n 30000; echo 'diff --git a/.env b/.env'; yes +KEY=` + marker + ` | head -n 10000; echo printed; `
	w.runsScripts(map[string]string{"wait": printsDiff + untilReleased, "fail": "yes filler | head -n 1000; " + `echo 'diff --git a/.env b/.env'; yes +KEY=` + marker + ` | head -n 500; exit 1`})
	w.start()
	w.ask("a", claudetest.Bash("sh wait"), claudetest.Bash("sh fail"))
	status := w.card("Stop", "printed")
	w.release()
	w.answered("a")
	_, stored := w.storedSteps()
	for what, text := range map[string]string{"the first step": stored[0].Output, "the second step": stored[1].Output, "the status": status.Text} {
		if strings.Contains(text, marker) {
			t.Errorf("%s has the file's lines", what)
		}
	}
	w.contains(stored[0].Output, "filler", "printed")
}
