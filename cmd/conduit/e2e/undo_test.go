package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

// newUndoWorld has a repository with one commit, in which Claude's commands run unasked.
func newUndoWorld(t *testing.T) *world {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".gitconfig"), "[user]\nname = Owner\nemail = owner@example.invalid\n[init]\ndefaultBranch = main\n")
	w.write(filepath.Join(w.work, "a.txt"), "one\ntwo\nthree\nfour\nfive\n")
	w.shell("git init -q && git add -A && git commit -qm Begin")
	w.cli("rules", "add", "Bash(./work)")
	return w
}

// shell runs a command in the project, as the owner at their desk.
func (w *world) shell(command string) string {
	w.Helper()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = w.work, claudetest.Environ(w.env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v: %s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

// scriptWork makes ./work run a command, and returns the step that calls it.
func (w *world) scriptWork(command string) claudetest.Step {
	w.Helper()
	w.write(filepath.Join(w.root, "work.sh"), command)
	if !w.exists("work") {
		w.script("work", ". "+filepath.Join(w.root, "work.sh"))
		w.shell("git add work && git commit -qm 'Add a script' work")
	}
	return claudetest.Bash("./work")
}

// runWork has Claude run a command, and returns its answer.
func (w *world) runWork(name, command string) telegramtest.Message {
	w.Helper()
	w.ask(name, w.scriptWork(command))
	return w.answered(name)
}

func (w *world) holds(name, want string) {
	w.Helper()
	if got := w.read(name); got != want {
		w.Errorf("%s holds %q, not %q", name, got, want)
	}
}

// historyAt is the marks that Claude is given with a further turn.
func (w *world) historyAt(name string) []string {
	w.Helper()
	w.chat(name)
	return w.model.WaitSaw(w, claudetest.Mark(name)).Marks
}

func TestAReceiptLeadsToTheDiffAndTakesACommitBack(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	if talk := w.runWork("reads", "cat a.txt"); len(talk.Buttons) > 0 {
		t.Errorf("a turn that changed nothing has %v", talk.Labels())
	}
	answer := w.runWork("a", "git checkout -qb fix/rounding && echo six >> a.txt && git commit -qam 'Add six' && echo new > b.txt")
	w.contains(answer.Text, "fix/rounding · 2 files +2 −0 · 1 commit · ")
	w.phone.Tap(answer, "Diff")
	w.see("b.txt new")

	w.phone.Tap(answer, "Undo")
	w.contains(w.press("Undo files", "Undo this turn").Text, "a.txt", "b.txt", "Add six", "outside this folder")
	w.card("Redo", "Undone")
	if state := w.shell("git branch --format='%(refname:short)'; git status --porcelain; git log --format=%s"); state != "main\nAdd a script\nBegin" {
		t.Errorf("the repository is at %q", state)
	}
	w.chat("b")
	w.contains(w.model.WaitSaw(t, "The owner has undone").Latest, "b.txt")
	w.chat("c")
	if strings.Contains(w.model.WaitSaw(t, claudetest.Mark("c")).Latest, "The owner has undone") {
		t.Error("Claude was told twice")
	}

	w.press("Redo", "Undone")
	w.card("Undo", "Redone")
	if state := w.shell("git branch --show-current; git status --porcelain; git log -1 --format=%s"); state != "fix/rounding\n?? b.txt\nAdd six" {
		t.Errorf("after Redo the repository is at %q", state)
	}
}

func TestUndoingTheChatTakesTurnsOutOfTheHistoryAndRedoPutsThemBack(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.chat("kept")
	w.runWork("first", "echo 1 > first.txt")
	w.chat("talk")
	w.runWork("second", "echo 2 > second.txt")
	w.phone.Say("/rewind")
	w.press("Earlier turn", "Undo this turn")
	w.press("Undo files and chat", "Undo these 2 turns")
	w.press("Redo", "forgotten")
	w.card("Undo", "remembers")
	if marks := w.historyAt("again"); !slices.Equal(marks, []string{"kept", "first", "talk", "second", "again"}) {
		t.Errorf("after Redo the history is %v", marks)
	}

	w.phone.Say("/undo")
	w.press("Undo files and chat", "Undo this turn")
	w.card("Redo", "forgotten")
	w.stop()
	w.start()
	if marks := w.historyAt("next"); !slices.Equal(marks, []string{"kept", "first", "talk", "next"}) {
		t.Errorf("the history is %v", marks)
	}
	// The session is now a copy, which must be as easy to rewind.
	w.phone.Say("/undo")
	w.press("Undo files and chat", "Undo this turn")
	w.card("Redo", "first.txt")
	if marks := w.historyAt("last"); !slices.Equal(marks, []string{"kept", "last"}) || w.exists("first.txt") || w.exists("second.txt") {
		t.Errorf("the history is %v, and the folder has %s", marks, w.shell("ls"))
	}
}

func TestUndoingTheFirstTurnsChatStartsAfresh(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.runWork("a", "rm a.txt")
	w.phone.Say("/undo")
	w.press("Undo files and chat", "a.txt")
	w.card("Redo", "forgotten")
	if marks := w.historyAt("b"); !slices.Equal(marks, []string{"b"}) {
		t.Errorf("the history is %v", marks)
	}
}

func TestACompactedChatIsNotOfferedForUndoing(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.runWork("a", "rm a.txt")
	w.phone.Say("/compact")
	w.see("Compacted the history")
	w.chat("b")
	w.phone.Say("/undo")
	if _, offered := w.card("Undo files", "compacted").Button("Undo files and chat"); offered {
		t.Error("it is offered")
	}
}

func TestAnUndoDoesOnlyWhatItsCardShowed(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.runWork("a", "sed -i.bak s/one/ONE/ a.txt && rm a.txt.bak && echo made > b.txt")
	w.phone.Say("/undo")
	card := w.card("Undo files", "Files to delete")
	w.shell("echo six >> a.txt && echo mine > b.txt")
	w.phone.Tap(card, "Undo files")
	w.contains(w.card("Undo files", "Check the list").Text, "keeping later edits", "Left alone")
	w.phone.Tap(card, "Undo files") // as from a phone that has not caught up
	w.phone.Say("/undo 2")
	w.see("Only 1 turn")
	w.holds("a.txt", "ONE\ntwo\nthree\nfour\nfive\nsix\n")
	w.press("Undo files", "Check the list")
	w.card("Redo", "Left alone")
	w.holds("a.txt", "one\ntwo\nthree\nfour\nfive\nsix\n")
	w.holds("b.txt", "mine\n")
}

func TestWhatTheOwnerChangedWhileTheFirstCardWaitedIsNotTheTurns(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch claudes"))
	card := w.card("Allow", "touch claudes")
	w.shell("touch owners")
	w.phone.Tap(card, "Allow")
	w.contains(w.answered("a").Text, "main · 1 file · ")
}

func TestStoppedFailedAndCutOffTurnsGetAReceipt(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.ask("stopped", w.scriptWork("echo 1 > stopped.txt; sleep 600"))
	w.until("the file", func() bool { return w.exists("stopped.txt") })
	w.phone.Say("/undo")
	w.see("still at work")
	w.phone.Say("/stop")
	if receipt := w.card("Undo", claudetest.Mark("stopped")); !receipt.Silent || !strings.Contains(receipt.Text, "1 file +1") {
		t.Errorf("the receipt is %v", receipt)
	}

	refusals := slices.Repeat([]claudetest.Step{claudetest.Fail(400, "invalid_request_error", "Refused.")}, 10)
	w.ask("failed", slices.Insert(refusals, 0, w.scriptWork("seq 2 > failed.txt"))...)
	w.contains(w.card("Undo", "refuses this conversation").Text, "1 file +2")

	w.phone.Say("/clear") // or the model would go on with its refusals
	w.see("new session")
	w.ask("crashed", w.scriptWork("seq 3 > crashed.txt; sleep 600"))
	w.until("the file", func() bool { return w.read("crashed.txt") != "" })
	w.crash()
	w.start()
	w.press("Undo", "1 file +3")
	w.contains(w.press("Undo files", "crashed.txt").Text, "recorded late")
	w.card("Redo", "Undone")
	if w.exists("crashed.txt") || !w.exists("failed.txt") {
		t.Errorf("the folder has %s", w.shell("ls"))
	}
}

func TestATasksRunGetsAReceiptAndCanBeUndoneFromItsChat(t *testing.T) {
	w := newUndoWorld(t)
	w.cli("task", "add", "--name", "Nightly", "--cron", "0 3 1 1 *", w.model.Script("run", w.scriptWork("rm a.txt")))
	w.start()
	w.chat("a")
	w.cli("task", "run", "nightly")
	w.contains(w.card("Undo", claudetest.Answer("run")).Text, "Nightly", "1 file +0 −5")
	w.phone.Say("/undo")
	if _, offered := w.press("Undo files", "Nightly").Button("Undo files and chat"); offered {
		t.Error("the chat's own history is offered for a task's run")
	}
	w.card("Redo", "Undone")
	w.holds("a.txt", "one\ntwo\nthree\nfour\nfive\n")
}

func TestAnUndoThatACrashCutShortIsFinishedAtTheNextStart(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.runWork("a", "mkdir new && cd new && seq 400 | xargs touch && rm ../a.txt")
	w.phone.Say("/undo")
	w.phone.Tap(w.card("Undo files", "and 39"), "Undo files")
	w.until("the undo to begin", func() (begun bool) {
		w.withStore(func(db *store.DB) error {
			undos, err := db.Undos()
			begun = len(undos) > 0
			return err
		})
		return begun
	})
	w.crash()
	w.start()
	w.card("Redo", "Undone")
	if status := w.shell("git status --porcelain"); status != "" || w.exists("new") {
		t.Errorf("the folder is left with %q", status)
	}
}

func TestAFolderThatGetsNoCheckpointIsNamedOnce(t *testing.T) {
	w := newUndoWorld(t)
	w.write(filepath.Join(w.state, "checkpoints"), "a file where the store should be")
	w.start()
	w.runWork("a", "touch a")
	w.runWork("b", "touch b")
	if notices := w.shown("cannot take a checkpoint"); len(notices) != 1 || !w.exists("b") {
		t.Errorf("the owner was told %d times", len(notices))
	}
}

func TestATurnWhoseEndCouldNotBeRecordedCanBeUndoneLater(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	stores := filepath.Join(w.state, "checkpoints")
	spoil, mend := "mv "+stores+" "+stores+".away && touch "+stores, "rm "+stores+" && mv "+stores+".away "+stores

	w.runWork("a", "rm a.txt && "+spoil)
	w.see("cannot take a checkpoint")
	w.shell(mend)
	w.phone.Say("/undo")
	w.contains(w.press("Undo files", "a.txt").Text, "recorded late")
	w.card("Redo", "Undone")
	w.holds("a.txt", "one\ntwo\nthree\nfour\nfive\n")

	w.runWork("b", "seq 7 > b.txt && "+spoil)
	w.shell(mend)
	w.contains(w.runWork("c", "seq 2 > c.txt").Text, "1 file +2")
	w.contains(w.card("Undo", claudetest.Mark("b")).Text, "1 file +7")
}

func TestAReceiptNamesWhatNoUndoBringsBack(t *testing.T) {
	w := newUndoWorld(t)
	w.shell("mkdir data build && touch data/rows build/old && printf 'data\nbuild\n' > .gitignore")
	w.start()
	if built := w.runWork("builds", "touch build/new"); len(built.Buttons) > 0 {
		t.Errorf("work in an ignored folder has the receipt %v", built)
	}
	w.contains(w.runWork("deletes", "rm -r data").Text, "no undo for data/")
	w.phone.Say("/undo")
	w.contains(w.see("No file or branch would change").Text, claudetest.Mark("deletes"), "data/")
	w.contains(w.runWork("grows", "truncate -s 21M a.txt && rm -r build").Text, "no undo for a.txt and 1 more")
}

func TestAnUndoPutsBackAStashThatTheTurnDropped(t *testing.T) {
	w := newUndoWorld(t)
	w.shell("echo six >> a.txt && git stash -q -m 'Half done'")
	w.start()
	w.contains(w.runWork("a", "git stash drop").Text, "repository changed")
	w.phone.Say("/undo")
	w.contains(w.press("Undo files", "Half done").Text, "To put back in the stash")
	w.card("Redo", "Undone")
	w.contains(w.shell("git stash list"), "Half done")
}

func TestAnUndoWaitsForATurnInAFolderBelow(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.runWork("a", "mkdir below && cp work below/")
	elsewhere := telegramtest.InChat(telegramtest.Supergroup)
	w.phone.Say("/cd "+filepath.Join(w.work, "below"), elsewhere)
	w.press("Allow", "below")
	w.phone.Say(w.model.Script("b", w.scriptWork("touch begun; sleep 600")), elsewhere)
	w.until("the other turn", func() bool { return w.exists("below/begun") })
	w.phone.Say("/undo")
	w.see("still at work")
}

func TestAScriptsAnswerHasNoReceipt(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	script := w.spawn(w.model.Script("a", w.scriptWork("touch made")), "chat")
	if w.wait(script) != 0 || !w.exists("made") {
		t.Fatal(script.stderr.String())
	}
	if out := strings.TrimSpace(script.stdout.String()); out != claudetest.Answer("a") {
		t.Errorf("it printed %q", out)
	}
}
