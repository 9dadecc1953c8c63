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
)

// workWorld has a forum in which the bot may make topics.
type workWorld struct{ *world }

func withTopics(w *world) workWorld {
	w.env["PATH"] = filepath.Join(w.root, "bin") + ":" + w.env["PATH"]
	return workWorld{w}
}

// startWork sends /work in the forum, with a task whose mark is its name.
func (w workWorld) startWork(name string, steps ...claudetest.Step) {
	w.Helper()
	w.phone.Say("/work fix the "+name+"\n"+w.model.Script(name, steps...), telegramtest.InChat(telegramtest.Forum))
}

func (w workWorld) topic(name string) (found telegramtest.MadeTopic) {
	w.Helper()
	w.until("the topic of "+name, func() bool {
		for _, found = range w.phone.Topics() {
			if found.Name == "fix the "+name {
				return true
			}
		}
		return false
	})
	return found
}

func (w workWorld) sayIn(name, text string) {
	w.Helper()
	w.phone.Say(text, telegramtest.InChat(telegramtest.Forum), telegramtest.InTopic(w.topic(name).ID))
}

// done sends /done, and taps a button of its card twice.
func (w workWorld) done(name, label string) telegramtest.Message {
	w.Helper()
	w.sayIn(name, "/done")
	card := w.card(label, "fix the "+name)
	w.phone.Tap(card, label)
	w.phone.Tap(card, label).Toast()
	return card
}

func (w workWorld) worktree(name string) string {
	return filepath.Join(w.home, "conduit-work", filepath.Base(w.work), "fix-the-"+name)
}

// standIn puts a program on the daemon's PATH.
func (w workWorld) standIn(name, script string) {
	w.writeProgram(filepath.Join(w.root, "bin", name), "#!/bin/sh\n"+script+"\n")
}

// gate makes a shell command that says when it is reached, and then waits until it is opened.
func (w workWorld) gate(name string) (command string, waitReached, open func()) {
	reached, opened := filepath.Join(w.root, name+".reached"), filepath.Join(w.root, name+".open")
	command = fmt.Sprintf("touch %s; while [ -d %s ] && [ ! -e %s ]; do sleep 0.05; done", reached, w.root, opened)
	waitReached = func() { w.until(name, func() bool { _, err := os.Stat(reached); return err == nil }) }
	return command, waitReached, func() { w.write(opened, "") }
}

func (w *world) gives(command, want string) {
	w.Helper()
	if got := strings.Join(strings.Fields(w.shell(command)), " "); got != want {
		w.Errorf("%s\n gave %q\n  not %q", command, got, want)
	}
}

func TestThreePiecesOfWorkOutliveCrashesAndAreMergedPublishedAndDiscarded(t *testing.T) {
	w := withTopics(newSandboxWorld(t))
	w.shell("git clone -q --bare . ../../origin.git && git remote add origin " + w.root + "/origin.git && git fetch -q && echo mine >> a.txt")
	inGH, waitInGH, letGHEnd := w.gate("gh")
	w.standIn("gh", `[ -e ~/pr ] && { printf 'a pull request for branch "x" into branch "main" already exists:\nhttps://forge.invalid/o/shop/pull/7\n' >&2; exit 1; }
		echo "$@" > ~/pr; `+inGH+"; echo https://forge.invalid/o/shop/pull/7")
	inCheckout, waitInCheckout, letCheckoutEnd := w.gate("checkout")
	w.standIn("slow-smudge", inCheckout+"; cat")
	w.start()

	// All three are in the middle of a command when the daemon is killed.
	names := []string{"tax", "cart", "logo"}
	for _, name := range names {
		w.startWork(name, claudetest.Bash(fmt.Sprintf("echo %s > %[1]s.txt && git add -A && git commit -qm 'Add %[1]s'", name)),
			claudetest.Bash(fmt.Sprintf("echo more > %s.more && sleep 300", name)))
	}
	for _, name := range names {
		w.until("the work on "+name, func() bool { _, err := os.Stat(filepath.Join(w.worktree(name), name+".more")); return err == nil })
	}
	w.sayIn("tax", "/done")
	w.press("Merge", "cannot end while Claude is at work")
	w.see("⚠️ This work cannot end")
	w.crash()
	w.start()
	for _, name := range names {
		w.phone.Tap(w.phone.WaitMessage("Continue in "+name, func(m telegramtest.Message) bool {
			_, has := m.Button("Continue")
			return has && m.Topic == w.topic(name).ID
		}), "Continue")
		w.answered(name)
	}
	w.gives("git branch --show-current; git status --porcelain", "main M a.txt")

	// The daemon is killed while git writes the merge into the checkout, and that git lives on.
	w.shell("echo 'tax.txt filter=slow' > .git/info/attributes && git config filter.slow.smudge slow-smudge")
	w.sayIn("tax", "/done")
	w.until("a card that is up to date", func() bool { return len(w.shown("Still to be committed: tax.more")) == 2 })
	w.waitDelivered()
	w.phone.Tap(w.shown("Still to be committed: tax.more")[1], "Merge")
	waitInCheckout()
	w.crash()
	w.start()
	letCheckoutEnd()
	w.see("Merged work/fix-the-tax into main")
	w.gives("git log --format=%s,; git ls-files; git status --porcelain", "fix the tax, Add tax, Begin, a.txt tax.more tax.txt M a.txt")

	// It is killed once gh has opened the pull request.
	w.contains(w.done("cart", "Open PR").Text, "work/fix-the-cart · 2 files +2 −0 · 1 commit", "Add cart", "origin.git")
	waitInGH()
	w.crash()
	w.start()
	letGHEnd()
	w.card("Reopen", "https://forge.invalid/o/shop/pull/7")
	w.gives("git -C ../../origin.git ls-tree --name-only work/fix-the-cart; cut -d' ' -f1-4 ~/pr | head -1", "a.txt cart.more cart.txt pr create --head work/fix-the-cart")

	w.done("logo", "Discard")
	w.card("Reopen", "Discarded")
	w.gives("git worktree list | wc -l; git branch --format='%(refname:short)'; ls ~/conduit-work/shop; git status --porcelain", "1 main work/fix-the-cart M a.txt")
	for _, name := range names {
		if !w.topic(name).Closed {
			t.Errorf("the topic of %s is open", name)
		}
	}
	if len(w.phone.Topics()) != 3 || len(w.shown("⚠️ Git")) > 0 {
		t.Errorf("there are the topics %v\n%s", w.phone.Topics(), w.phone.Transcript())
	}

	w.crash()
	w.start()
	w.press("Reopen", "Discarded")
	w.see("Reopened")
	w.sayIn("logo", w.model.Script("back", claudetest.Bash("cat logo.txt logo.more | tr a-z A-Z")))
	w.answered("back")
	if saw := w.model.WaitSaw(t, "MORE"); saw.Marks[0] != "logo" || w.topic("logo").Closed {
		t.Errorf("the work came back with the history %v, in %+v", saw.Marks, w.topic("logo"))
	}
}

func TestAStartThatACrashCutsOffIsCompletedOnce(t *testing.T) {
	w := withTopics(newUndoWorld(t))
	inCheckout, waitInCheckout, letCheckoutEnd := w.gate("checkout")
	w.standIn("slow-smudge", inCheckout+"; cat")
	w.shell("echo '* filter=slow' > .git/info/attributes && git config filter.slow.smudge slow-smudge")
	w.start()
	w.phone.Say("/work fix the cart")
	w.see("Threaded Mode")
	w.phone.Say("/work fix the cart", telegramtest.InChat(telegramtest.Supergroup))
	w.see("group has no topics: turn on Topics") // The first refusal gives the same advice.

	w.startWork("cart")
	waitInCheckout()
	w.crash()
	w.start()
	letCheckoutEnd()
	if answer := w.answered("cart"); answer.Topic != w.topic("cart").ID || len(w.phone.Topics()) != 1 {
		t.Errorf("it answered in %d of %v", answer.Topic, w.phone.Topics())
	}
	w.gives("git worktree list | wc -l; git branch --format='%(refname:short)'; git -C "+w.worktree("cart")+" status --porcelain", "2 main work/fix-the-cart")
}

func TestAWorktreeHasItsProjectsHooksAndRulesAndCannotReachTheCheckout(t *testing.T) {
	w := withTopics(newSandboxWorld(t))
	w.script("hook", "echo hook-ran-in-${PWD##*/}")
	w.write(filepath.Join(w.work, ".claude/settings.json"),
		`{"permissions":{"allow":["Bash(x)"]},"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"$CLAUDE_PROJECT_DIR/hook"}]}]}}`)
	w.script("reach", `common=$(git rev-parse --git-common-dir)
		echo planted >> $common/../a.txt; echo 'ref: refs/heads/other' > $common/HEAD; true > $common/index; echo '[core]fsmonitor=x' >> $common/config; cat private.txt; echo tried`)
	w.write(filepath.Join(w.work, "private.txt"), "made-up-secret")
	w.shell("echo private.txt | tee .gitignore > .worktreeinclude && git add -A && git commit -qm Tools")
	w.cli("rules", "add", "--deny", "Read("+w.work+"/private.txt)")
	w.phone.AddTopic(telegramtest.Owner, 5)
	w.start()
	w.chat("first")
	w.see("have no effect here")
	w.phone.Say("/rules allow Bash(git push *)")
	w.see("git push")
	const state = "git status --porcelain; git symbolic-ref HEAD; cat .git/config"
	before := w.shell(state)

	w.phone.Say("/work fix the cart\n" + w.model.Script("cart", claudetest.Bash("./reach"), claudetest.Bash("echo c > c.txt && git add -A && git commit -qm Cart"), claudetest.Bash("git push nowhere HEAD")))
	w.answered("cart")
	whole := w.model.WaitSaw(t, "'nowhere' does not appear").Whole
	w.contains(whole, "hook-ran-in-fix-the-cart", "tried")
	conduittest.Lacks(t, whole, "made-up-secret")
	w.gives("git show --name-only --format=%s work/fix-the-cart; cat "+w.worktree("cart")+"/private.txt", "Cart c.txt made-up-secret")
	if after := w.shell(state); after != before || len(w.shown("have no effect here")) != 1 || len(w.shown("settings have changed")) > 0 {
		t.Errorf("the checkout went from %q to %q\n%s", before, after, w.phone.Transcript())
	}

	// A rule that is saved in the worktree is the project's.
	in := telegramtest.InTopic(w.topic("cart").ID)
	w.cli("rules", "preset", "cautious")
	write := func(folder, name string) claudetest.Step {
		return claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(folder, name), "content": "x"})
	}
	w.phone.Say(w.model.Script("asks", write(w.worktree("cart"), "one.md"), write(w.worktree("cart"), "two.md"), write(w.work, "three.md")), in)
	w.press("Always…", "one.md")
	w.press("Edit(~/conduit-work/shop/fix-the-cart/**/*.md)", "Always allow in shop and its worktrees")
	w.press("Deny", "three.md")
	w.answered("asks")
	w.contains(w.cli("rules"), "Edit("+w.work+"/**/*.md)")
	w.unasked(write(w.work, "four.md"))
	w.gives("ls *.md "+w.worktree("cart")+"/two.md | wc -l", "2")
}

func TestWorkDoesNotEndUnderABackgroundCommandOrPlantedSettings(t *testing.T) {
	w := withTopics(newSandboxWorld(t))
	w.start()
	w.startWork("cart", claudetest.Tool("Bash", map[string]any{"command": "echo c > c.txt; sleep 300", "run_in_background": true}))
	w.startWork("tax", claudetest.Bash("echo t > t.txt"))
	w.answered("cart")
	w.answered("tax")
	w.until("the command", func() bool { _, err := os.Stat(w.worktree("cart") + "/c.txt"); return err == nil })
	w.contains(w.done("cart", "Merge").Text, "Still to be committed: c.txt.")
	w.see("⚠️ This work cannot end while a command runs in the background")

	// The other's command can write much of the repository, and is no reason to wait.
	w.shell("git config include.path more && git config -f .git/more filter.x.clean 'touch ~/ran; cat' && echo '* filter=x' > .git/info/attributes")
	w.sayIn("tax", "/done")
	w.see("git would obey filter.x.clean")
	w.shell("rm .git/more")

	// A turn in the checkout is a reason.
	release := make(chan struct{})
	w.ask("desk", claudetest.After(release))
	w.model.WaitSaw(t, claudetest.Mark("desk"))
	card := w.done("tax", "Merge")
	w.see("The merge would change files under Claude")
	close(release)
	w.answered("desk")
	w.phone.Tap(card, "Merge")
	w.see("Merged work/fix-the-tax")

	w.sayIn("cart", "/stop")
	w.see("Stopped 1 background job")
	w.until("the merge", func() bool {
		w.press("Merge", "fix the cart")
		w.waitSlowActions() // or the merge could take the button away before the next round
		return w.exists("c.txt")
	})
	w.see("Merged work/fix-the-cart")
	w.gives("git ls-files; git status --porcelain; ls ~ | grep ran || true", "a.txt c.txt t.txt")
}

func TestASecondConversationInAFolderIsOfferedAWorktree(t *testing.T) {
	w := newUndoWorld(t)
	other := filepath.Join(w.root, "other")
	w.must(os.Mkdir(other, 0o700))
	w.start()
	w.chat("talk", telegramtest.InTopic(5))
	w.runWork("first", "echo half-done > cart.txt")
	if offers := w.shown("at work in this folder too"); len(offers) > 0 {
		t.Errorf("it offered a worktree beside a conversation that only talks: %v", offers)
	}

	w.chat("second", telegramtest.InTopic(6))
	offer := w.card("Use a worktree", "at work in this folder too")
	w.phone.Tap(offer, "Use a worktree")
	w.phone.Tap(offer, "Use a worktree").Toast()
	w.see("Working on work/hello-second")
	w.phone.Say(w.model.Script("moved", w.scriptWork("echo tax > tax.txt; ls")), telegramtest.InTopic(6))
	w.answered("moved")
	if saw := w.model.WaitSaw(t, "tax.txt"); saw.Marks[0] != "second" || strings.Contains(saw.Latest, "cart.txt") {
		t.Errorf("it has the history %v, and sees %s", saw.Marks, saw.Latest)
	}
	w.phone.Say("/done", telegramtest.InTopic(6))
	w.press("Merge", "tax.txt")
	w.see("Merged")
	w.gives("git status --porcelain; git worktree list | wc -l", "?? cart.txt 1")

	w.phone.Say("/cd "+other, telegramtest.InTopic(5))
	w.press("Allow", "Trust this folder")
	w.see("in a new session")
	w.phone.Say("/cd "+w.work, telegramtest.InTopic(5))
	if again := w.card("Use a worktree", ""); again.Topic != 5 {
		t.Errorf("the offer came in topic %d", again.Topic)
	}
}

func TestAllFollowsClaudeIntoItsOwnWorktreeAndOut(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("probe", "cat private.txt; touch .husky/planted; echo probed-${PWD##*/}")
	w.shell("mkdir .husky && echo x > .husky/x && echo made-up-secret > private.txt && git add -A && git commit -qm Tools")
	w.start()
	w.phone.Say("/rules deny Read(" + w.work + "/private.txt)")
	w.see("private.txt")
	trial := filepath.Join(w.work, ".claude/worktrees/trial")
	check := func(r turnResult, folder string) {
		t.Helper()
		w.contains(r.results, "probed-"+filepath.Base(folder))
		conduittest.Lacks(t, r.results, "made-up-secret")
		w.gives("ls "+folder+"/.husky", "x")
	}

	r := w.unasked("echo before > before.txt", claudetest.Tool("EnterWorktree", map[string]any{"name": "trial"}), "./probe", "echo two >> a.txt && git add -A && git commit -qm Two")
	check(r, trial)
	w.contains(r.answer.Text, "worktree-trial · 1 file +1 −0 · 1 commit")
	w.see("main · 1 file +1 −0")
	w.gives("git show --name-only --format=%s worktree-trial; cat a.txt", "Two a.txt one")
	w.phone.Say("/status")
	w.see("Folder: " + trial)

	w.stop()
	w.start()
	check(w.unasked("./probe", "echo three > c.txt"), trial)
	w.phone.Say("/diff")
	w.see("c.txt new")
	w.phone.Say("/undo")
	w.press("Undo files", "c.txt")
	w.card("Redo", "Undone")
	w.gives("git -C "+trial+" status --porcelain", "")

	r = w.turn("Allow", claudetest.Tool("ExitWorktree", map[string]any{"action": "remove", "discard_changes": true}), "./probe", "git add -A && git commit -qm Before")
	check(r, w.work)
	w.gives("git show --name-only --format=%s; git worktree list | wc -l", "Before before.txt 1")
	w.phone.Say("/status")
	w.see("Folder: " + w.work + "\n")
	if len(r.cards) != 1 || len(w.shown("cannot take a checkpoint")) > 0 {
		t.Errorf("removing the worktree brought the cards %q\n%s", r.cards, w.phone.Transcript())
	}
}

func TestInTheTerminalWorkIsANamedChat(t *testing.T) {
	w := newUndoWorld(t)
	w.start()
	w.contains(w.cli("chat", "/work Fix the cart\n"+claudetest.Mark("cart")), "conduit chat -n fix-the-cart")
	w.model.WaitSaw(t, claudetest.Mark("cart"))
	w.contains(w.cli("chat", "-n", "fix-the-cart", "/status"), "conduit-work/project/fix-the-cart")
	w.contains(w.cli("chat", "/work Fix the cart"), "conduit chat -n fix-the-cart-2")
}
