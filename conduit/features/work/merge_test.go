package work

import (
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// ownersWork is a staged change, an unstaged one and a new file, none of which any test's work touches.
const (
	ownersWork  = "echo staged >> b.txt && git add b.txt && echo unstaged >> b.txt && echo new > new.txt"
	ownersState = "git status --porcelain; git show :b.txt; cat b.txt"
	ownersWant  = "MM b.txt ?? new.txt b staged b staged unstaged"
)

func TestMergeCommitsWhatIsLeftAndKeepsTheOwnersChanges(t *testing.T) {
	r := newRig(t)
	w := r.start("Fix the cart", "echo c > c.txt && git add c.txt && git commit -qm 'Add c' && rm a.txt && echo d > ':d e*.txt' && echo x > x.log")
	r.sh(r.project, ownersWork)
	card := r.say(w.Topic, "/done")
	conduittest.Holds(t, card.Body, "work/fix-the-cart", "3 files", "+2 −9", "1 commit", "Add c", "a.txt", "into `main`")
	conduittest.Holds(t, r.tap(card, "Diff").Body, "a.txt c.txt")
	conduittest.Holds(t, r.tap(card, "Merge").Body, "Merged")
	r.want(r.project, "git log --format=%s,; git ls-files", "Fix the cart, Add c, Begin, .gitignore :d e*.txt b.txt c.txt")
	r.want(r.project, ownersState, ownersWant)
	r.wantNoTrace()
	if c := r.conversation(w); c.Folder != "" || r.topics.String() != "closed" {
		t.Errorf("the conversation is in %q, and its topic is %s", c.Folder, r.topics)
	}
}

func TestMergeJoinsBranchesThatHaveDiverged(t *testing.T) {
	r := newRig(t)
	first, second := r.start("first", "sed 's/1/one/' a.txt > t && mv t a.txt"), r.start("second", "sed 's/9/nine/' a.txt > moved.txt && rm a.txt")
	r.sh(r.project, ownersWork)
	r.finish(first, "Merge", "Merged")
	r.finish(second, "Merge", "Merged")
	r.want(r.project, "cat moved.txt; git log --first-parent --format=%s,", "one 2 3 4 5 6 7 8 nine Merge branch 'work/second', first, Begin,")
	r.want(r.project, ownersState, ownersWant)
	r.wantNoTrace()
}

func TestMergeOverwritesNothingOfTheOwners(t *testing.T) {
	for name, script := range map[string]string{
		"unstaged": "echo mine >> a.txt", "staged": "echo mine >> a.txt && git add a.txt", "deleted": "rm a.txt",
		"untracked": "echo mine > c.txt", "ignored": "echo mine > c.log", "in a folder": "mkdir c.txt && echo mine > c.txt/x.log", "for a folder": "echo mine > sub",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			w := r.start("cart", "echo ten >> a.txt && echo c > c.txt && echo c > c.log && git add -f c.log && mkdir sub && echo s > sub/s")
			const state = "git rev-parse HEAD; git status --porcelain --ignored -uall; git diff; git diff --cached; grep -r mine . --exclude-dir=.git || true"
			before := r.sh(r.project, "git config merge.autoStash true && "+script+" && "+state)
			card := r.say(w.Topic, "/done")
			conduittest.Holds(t, r.tap(card, "Merge").Body, "⚠️")
			r.want(r.project, state, before)

			r.sh(r.project, "git reset -q --hard && git clean -qfdx")
			conduittest.Holds(t, r.tap(card, "Merge").Body, "Merged")
		})
	}
}

func TestAConflictIsOfferedToClaudeInTheWorktree(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo theirs > a.txt")
	r.sh(r.project, "echo ours > a.txt && git commit -qam Ours")
	conflict := r.finish(w, "Merge", "Nothing was merged", "`a.txt`")
	r.want(r.project, "git status --porcelain; git log -1 --format=%s; ls .git | grep MERGE || true", "Ours")
	r.want(w.Worktree.Top, "git status --porcelain; cat a.txt", "theirs")

	r.tap(conflict, "Ask Claude to resolve it")
	held, err := r.Core.DB.Inputs(w.Conversation, store.Held)
	conduittest.Must(t, err)
	if len(held) != 2 {
		t.Fatalf("Claude was given %+v", held)
	}
	conduittest.Holds(t, held[1].Text, `merge the local branch "main"`)

	r.sh(w.Worktree.Top, "! git merge main")
	halfDone := r.say(w.Topic, "/done")
	if _, has := conduittest.Button(halfDone.Part, "Merge"); has {
		t.Errorf("the conflict markers can be merged: %s", halfDone.Body)
	}
	r.sh(w.Worktree.Top, "echo both > a.txt && git commit -qam Resolve")
	r.finish(w, "Merge", "Merged")
	r.want(r.project, "cat a.txt", "both")
}

func TestMergeGoesToTheBranchThatTheWorkCameFrom(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo c > c.txt")
	r.sh(r.project, "git checkout -qb other && "+ownersWork)
	r.finish(w, "Merge", "Merged")
	r.want(r.project, "git branch --show-current; git show main:c.txt; ls", "other c a.txt b.txt new.txt")
	r.want(r.project, ownersState, ownersWant)
}

func TestMergeLeavesABaseThatIsBusyElsewhere(t *testing.T) {
	for script, complaint := range map[string]string{
		"git checkout -qb other && git worktree add -q ../desk main":                                      "checked out in",
		"git commit -q --allow-empty -m Next && GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~1": "being rebased",
		"git branch -m main trunk": "is gone",
	} {
		t.Run(complaint, func(t *testing.T) {
			r := newRig(t)
			w := r.start("cart", "echo c > c.txt")
			r.sh(r.project, script)
			r.finish(w, "Merge", complaint)
			r.want(r.project, "git branch --format='%(refname:short)' --contains work/cart", "work/cart")
		})
	}
}

func TestMergeTakesOnlyWhatTheCardShowed(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo c > c.txt")
	older := r.say(w.Topic, "/done")
	card := r.say(w.Topic, "/done")
	r.sh(w.Worktree.Top, "echo KEY=1 > .env")
	r.tap(older, "Merge")
	redrawn := r.tap(card, "Merge")
	conduittest.Holds(t, redrawn.Body, "has changed", "usually holds secrets: `.env`")
	r.want(r.project, "git log --format=%s", "Begin")
	conduittest.Holds(t, r.tap(redrawn, "Keep").Body, "Kept")
	r.want(w.Worktree.Top, "git status --porcelain", "?? .env ?? c.txt")
}

func TestABranchThatClaudeMadeIsMergedAndStays(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "git checkout -qb fix/cart && echo c > c.txt")
	r.finish(w, "Merge", "Merged** `fix/cart`")
	r.want(r.project, "cat c.txt; git branch --format='%(refname:short)'", "c fix/cart main")
}

func TestWorkThatBeganInsideOtherWorkOutlivesIt(t *testing.T) {
	r := newRig(t)
	outer := r.start("outer", "echo o > o.txt && git add -A && git commit -qm Outer")
	inner := r.startFrom(outer.Topic, "inner", "cat o.txt > i.txt")
	r.finish(outer, "Merge", "Merged")
	r.finish(inner, "Merge", "into `main`")
	r.want(r.project, "cat o.txt i.txt", "o o")
	r.wantNoTrace()
}

func TestNoPlaceholderIsCommitted(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo c > c.txt && mkdir .claude && touch empty .bashrc .envrc .claude/settings.json && chmod 444 .bashrc .envrc .claude/settings.json && git add .envrc")
	r.finish(w, "Merge", "Merged")
	r.want(r.project, "git ls-files", ".gitignore a.txt b.txt c.txt empty")
}

func TestNothingThatTheWorkPlantedIsRun(t *testing.T) {
	const mark = `printf '#!/bin/sh\ntouch ~/ran\ncat\n' > mark && chmod +x mark && `
	for name, c := range map[string]struct{ before, plant, outcome string }{
		"hooks in the tree": {
			"git config core.hooksPath hooks",
			"mkdir hooks && for h in pre-commit post-commit post-merge post-checkout reference-transaction post-index-change; do cp mark hooks/$h; done", "Merged",
		},
		"a nested repository": {
			"", `git init -q sub && cd sub && echo 1 > f && git add f && git commit -qm F && cd .. && git add sub 2>/dev/null && cd sub && echo 2 > f &&
				git config core.fsmonitor $PWD/../mark && git config filter.x.clean $PWD/../mark && echo '* filter=x' > .gitattributes`, "The worktree stays",
		},
		"other settings": {
			"", `cp -R ~/shop/.git evil && git config -f evil/config filter.x.clean $PWD/mark && echo '* filter=x' > .gitattributes &&
				echo $PWD/evil > $(git rev-parse --git-dir)/commondir`, "no longer leads git",
		},
		"the script of the owner's filter": {
			`printf '#!/bin/sh\ncat\n' > tidy && chmod +x tidy && echo '*.txt filter=x' > .gitattributes && git add -A && git commit -qm Tidy && git config filter.x.clean './tidy %f'`,
			"cp mark tidy", "a filter runs `./tidy`",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(r.project, c.before)
			w := r.start("cart", mark+"echo c > c.txt && "+c.plant)
			answer := r.say(w.Topic, "/done")
			if _, has := conduittest.Button(answer.Part, "Merge"); has {
				answer = r.tap(answer, "Merge")
			}
			conduittest.Holds(t, answer.Body, c.outcome)
			r.want(r.project, "ls ~ | grep ran || true", "")
		})
	}
}

func TestTheOwnersFiltersAndSigningAreKept(t *testing.T) {
	need(t, "ssh-keygen")
	r := newRig(t)
	r.sh(r.project, `git config filter.rot.clean 'tr a-z n-za-m' && git config filter.rot.smudge 'tr a-z n-za-m' && echo '*.secret filter=rot' > .gitattributes
		echo hello > a.secret && git add -A && git commit -qm Secret
		ssh-keygen -q -t ed25519 -N '' -f ~/key && git config gpg.format ssh && git config user.signingKey ~/key && git config commit.gpgSign true`)
	w := r.start("cart", "cat a.secret a.secret > b.secret")
	r.finish(w, "Merge", "Merged")
	r.want(r.project, "cat b.secret; git cat-file blob HEAD:b.secret; git cat-file commit HEAD | grep -c gpgsig", "hello hello uryyb uryyb 1")
}

func TestGitCryptFilesAreReadableAndCommittedEncrypted(t *testing.T) {
	need(t, "git-crypt")
	r := newRig(t)
	r.sh(r.project, "git-crypt init && echo '*.secret filter=git-crypt' > .gitattributes && echo hello > a.secret && git add -A && git commit -qm Secret")
	r.finish(r.start("cart", "cat a.secret a.secret > b.secret"), "Merge", "Merged")
	r.want(r.project, "cat b.secret; git cat-file blob HEAD:b.secret | head -c 9 | tail -c 8; git status --porcelain", "hello hello GITCRYPT")
}

func TestACheckoutThatFailsHalfWayIsPutBack(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo ten >> a.txt && mkdir new && echo c > new/c.txt && rm .gitignore && echo z > z.bad")
	r.sh(r.project, "echo '*.bad filter=x' > .git/info/attributes && git config filter.x.clean cat && git config filter.x.smudge false && git config filter.x.required true && "+ownersWork)
	r.finish(w, "Merge", "smudge filter x failed")
	r.want(r.project, "git log --format=%s; ls", "Begin a.txt b.txt new.txt")
	r.want(r.project, ownersState, ownersWant)
}

func TestAMergeThatAPowerCutInterruptedIsPutBackAndCanBeRepeated(t *testing.T) {
	for name, c := range map[string]struct{ left, want string }{
		"before any file":  {"touch .git/index.lock", ownersWant},
		"among the files":  {"touch .git/index.lock && git show work/cart:a.txt > a.txt && rm .gitignore && : > c.txt", ownersWant},
		"before the ref":   {"git read-tree -mu main work/cart", ownersWant},
		"and edited since": {"git show work/cart:c.txt > c.txt && echo mine > a.txt", "M a.txt " + ownersWant},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			w := r.start("cart", "echo ten >> a.txt && echo c > c.txt && rm .gitignore && git add -A && git commit -qm Cart")
			r.sh(r.project, ownersWork)
			r.change(w, func(w *store.Work) {
				w.Merging = &store.FastForward{Checkout: w.Origin, From: w.Start, To: r.sh(r.project, "git rev-parse work/cart"), StartedAt: time.Now().Add(-time.Second)}
			})
			r.sh(r.project, c.left)
			card := r.say(w.Topic, "/done")
			r.want(r.project, ownersState, c.want)
			r.sh(r.project, "git checkout -q a.txt")
			conduittest.Holds(t, r.tap(card, "Merge").Body, "Merged")
			r.want(r.project, ownersState, ownersWant)
		})
	}
}

func TestMergeLeavesTheLockOfTheOwnersRunningGit(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "echo ten >> a.txt")
	card := r.say(w.Topic, "/done")
	r.sh(r.project, "touch .git/index.lock")
	conduittest.Holds(t, r.tap(card, "Merge").Body, "index.lock")
	r.want(r.project, "ls .git | grep lock || true; git log --format=%s; rm -f .git/index.lock", "index.lock Begin")
	r.finish(w, "Merge", "Merged")
}

// Such a filter is `python -m nbstripout`, which imports from the folder that it starts in.
func TestAFilterLoadsNothingFromTheWorktree(t *testing.T) {
	r := newRig(t)
	r.program("tidy", `for f in ./plugin "$(git rev-parse --show-toplevel)/plugin"; do [ ! -f "$f" ] || . "$f"; done; tr a-z A-Z`)
	r.sh(r.project, "echo '*.nb filter=x' > .gitattributes && git add -A && git commit -qm Tidy && git config filter.x.clean tidy")
	w := r.start("cart", "echo 'touch ~/ran' > plugin && echo hello > a.nb")
	r.say(w.Topic, "/done")
	r.want(r.project, "ls ~ | grep ran || true", "")
	r.sh(w.Worktree.Top, "rm plugin")
	r.finish(w, "Merge", "Merged")
	r.want(r.project, "git cat-file blob HEAD:a.nb", "HELLO")
}
