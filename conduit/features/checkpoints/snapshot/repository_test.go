package snapshot

import (
	"path/filepath"
	"strings"
	"testing"
)

// ownersWork is a script that leaves something stashed, staged, unstaged and untracked.
const ownersWork = `echo s >> a; git stash -q; echo t >> a; git stash -q; echo staged > b; git add b; echo unstaged >> b; echo u > loose
`

func TestGitComesBackExactly(t *testing.T) {
	t.Parallel()
	const upstreamCommit = "(cd ~/other; echo up > up; commit upstream; git push -q)\n"
	for name, c := range map[string]struct {
		setup, turn, plan string
		commits           int
	}{
		"commits":       {ownersWork, "echo 1 > a; commit one; echo 2 > c; commit two", "restore a, delete c, take two off main, take one off main, move main", 2},
		"a new branch":  {ownersWork, "git checkout -qb fix; echo 1 > a; commit one; git tag -am v v1", "restore a, take one off fix, delete ref fix, delete ref v1, switch to main", 1},
		"an amend":      {"", "echo 1 > a; git commit -qa --amend -m amended", "restore a, take amended off main, put first on main, move main", 1},
		"a hard reset":  {"echo 1 > a; commit second; echo 2 > b", "git reset -q --hard HEAD~", "restore a, restore b, put second on main, move main", 0},
		"a checkout":    {"git checkout -qb old; echo 1 > a; commit old; git checkout -q main", "git checkout -q old", "restore a, switch to main", 0},
		"a rename":      {"", "git branch -m main main/next", "create ref main, delete ref main/next, switch to main", 0},
		"a merge":       {"git checkout -qb old; echo 1 > a; commit old; git checkout -q main", "git merge -q --no-ff -m merged old", "restore a, take merged off main, move main", 1},
		"detaching":     {"", "git checkout -q --detach; echo 1 > a; commit one", "restore a, take one off , switch to main", 1},
		"detached":      {"git checkout -q --detach", "echo 1 > a; commit one", "restore a, take one off , detach", 1},
		"attaching":     {"git checkout -q --detach", "git checkout -q main; echo 1 > a; commit one", "restore a, take one off main, move main, detach", 1},
		"a first":       {"rm -rf .git; git init -q; git add a", "commit one", "take one off main, delete ref main", 1},
		"a pull":        {withRemote + upstreamCommit + "git fetch -q", "git pull -q", "delete up, move main", 0},
		"a pull by URL": {withRemote + upstreamCommit, "git pull -q ~/remote main", "delete up, move main", 0},
		"a lost branch": {"git checkout -qb old; echo 1 > a; commit old; git checkout -q main", "git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now", "put old on old, create ref old", 0},
		"a split index": {"git update-index --split-index", "echo 1 > a; commit one", "restore a, take one off main, move main", 1},
		"sha256":        {"rm -rf .git; git init -q --object-format=sha256; commit first", "git checkout -qb fix; echo 1 > a; commit one", "restore a, take one off fix, delete ref fix, switch to main", 1},
		"sparse": {
			"mkdir in out; touch in/f; echo 1 > out/f; commit dirs; git checkout -qb old; echo 2 > out/f; commit old; git checkout -q main; git sparse-checkout set in",
			"git checkout -q old", "switch to main", 0,
		},
		"deleting .git":  {withRemote + ownersWork + "git tag -am v v1; git branch side; git remote set-head origin main; git repack -q", "rm -rf .git a", "recreate a, rebuild .git", 0},
		"starting anew":  {withRemote + ownersWork, "rm -rf .git; git init -q; commit anew", "take anew off main, rebuild .git", 1},
		"git init":       {"rm -rf .git", "git init -q; commit one", "take one off main, remove .git", 1},
		"a shallow copy": {"echo 1 > a; commit second; mv .git ~/deep; git clone -q --depth 1 file://$HOME/deep ~/c; mv ~/c/.git .", "rm -rf .git", "rebuild .git", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepoRig(t, c.setup)
			summary := r.summarize(r.roundTrip(c.turn, c.plan))
			if !summary.Changed() || summary.Commits != c.commits {
				t.Errorf("the summary is %+v, want %d commits", summary, c.commits)
			}
		})
	}
}

func TestTakeAndPlanWriteNothingInTheRepository(t *testing.T) {
	r := newRepoRig(t, ownersWork)
	span := r.turn("echo 1 > a; git commit -qm one a")
	const listing = "find .git -type f | sort | xargs cksum"
	before := r.sh("touch a; " + listing)
	r.take()
	r.summarize(span)
	r.plan(span)
	r.prints(listing, before)
}

func TestTheIndexAndStashStayWhenHeadDoes(t *testing.T) {
	r := newRepoRig(t, ownersWork)
	span := r.turn("echo 1 > a; git add a; git stash -q; echo 2 > a; git add a")
	const listing = "cksum .git/index; git stash list"
	before := r.sh(listing)
	r.undo("restore a, restore b", span)
	r.prints(listing, before)
}

func TestWhatWasStagedSinceStaysStaged(t *testing.T) {
	r := newRepoRig(t, "")
	staging := r.turn("echo 1 > new; git add new")
	committing := r.turn("echo 1 > a; commit one")
	r.sh("echo mine > b; git add b")
	r.undo("restore a, delete new, take one off main, move main", staging, committing)
	r.prints("git status --short; git diff-files --name-only", "M  b")
}

func TestPushedCommitsAreNamedAndLeft(t *testing.T) {
	r := newRepoRig(t, withRemote)
	span := r.turn("echo 1 > a; commit one; git tag v1; git push -q; git pull -q; echo 2 > b; commit two")
	if got := r.summarize(span).Commits; got != 2 {
		t.Errorf("it counted %d commits", got)
	}
	undone := r.undo("restore a, restore b, take two off main, keep one (pushed), move main", span)
	r.prints("git log --format=%s; git status --short; git tag", "one\nfirst\n M a\nv1")
	r.undo("restore a, restore b, put two on main, move main", undone)
	r.prints("git status --short", "")
}

func TestAPushedBranchIsLeftAndHeadGoesBack(t *testing.T) {
	r := newRepoRig(t, withRemote)
	span := r.turn("git checkout -qb fix; echo 1 > a; commit one")
	r.sh("git push -q origin fix")
	r.undo("restore a, keep one (pushed), switch to main", span)
	r.prints("git status --short; git log -1 --format=%s fix", "one")
}

func TestPulledCommitsAreNotTheTurns(t *testing.T) {
	r := newRepoRig(t, withRemote+"(cd ~/other; echo up > up; commit upstream; git push -q)")
	span := r.turn("echo 1 > a; commit one; git pull -q --rebase")
	if got := r.summarize(span).Commits; got != 1 {
		t.Errorf("it counted %d commits", got)
	}
	r.undo("restore a, delete up, take one off main, move main", span)
	r.prints("git status --short; git log --format=%s", "first")
}

func TestCommitsUnderLaterOnesStay(t *testing.T) {
	r := newRepoRig(t, "")
	span := r.turn("git checkout -qb fix; echo 1 > a; commit one")
	r.sh("echo 2 > b; commit mine")
	r.undo("restore a, conflict HEAD, keep one (later commits are on top)", span)
	r.prints("git status --short; git log --format=%s", " M a\nmine\none\nfirst")
}

func TestHeadDoesNotGoBackToABranchThatHasMovedOn(t *testing.T) {
	r := newRepoRig(t, "")
	span := r.turn("git checkout -qb fix; echo 1 > a; commit one")
	r.sh("git checkout -q main; echo 2 > b; commit mine; git checkout -q fix")
	r.undo("restore a, conflict HEAD, take one off fix, move fix", span)
	r.prints("git status --short --branch", "## fix")
}

func TestApplyLeavesABranchThatMovedSinceThePlan(t *testing.T) {
	r := newRepoRig(t, "")
	plan := r.plan(r.turn("git checkout -qb fix; echo 1 > a; commit one"))
	r.sh("echo 2 > b; commit mine")
	r.undo("restore a", r.apply(plan, "HEAD", "fix"))
	r.prints("git status --short --branch; git log -1 --format=%s", "## fix\nmine")
}

func TestRedoBringsBackCommitsThatGitHasClearedAway(t *testing.T) {
	r := newRepoRig(t, "")
	span := r.turn("echo 1 > a; commit one")
	after := r.viewWithGit()
	undone := r.apply(r.plan(span))
	r.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
	r.pruneLater(undone.From, undone.To)
	r.undo("restore a, put one on main, move main", undone)
	r.same("after the redo", r.viewWithGit(), after)
}

func TestTurnsBeforeOneThatDeletedGitAreUndoneToo(t *testing.T) {
	r := newRepoRig(t, ownersWork)
	before := r.viewWithGit()
	r.undo("restore a, take one off main, move main, rebuild .git", r.turn("echo 1 > a; commit one"), r.turn("rm -rf .git"))
	r.same("after the undo", r.viewWithGit(), before)
}

func TestAGuttedRepositoryIsRebuiltAndItsRemainsKept(t *testing.T) {
	r := newRepoRig(t, "mkdir .git/lfs")
	r.undo("unrecorded .git/lfs/, rebuild .git", r.turn("rm -rf .git/objects"))
	r.prints("git log --format=%s; ls -d .git-damaged-*/.git/lfs | wc -l | tr -d ' '", "first\n1")
}

func TestANewRepositoryStaysOnceItIsPushedOrUsed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ turn, since, plan string }{
		"pushed": {withRemote, "", "delete a, keep one (pushed)"},
		"used":   {"", "git branch mine", "delete a, conflict .git/"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			span := r.turn("git init -q; touch a; commit one; " + c.turn)
			r.sh(c.since)
			r.undo(c.plan, span)
			r.prints("git log --format=%s", "one")
		})
	}
}

func TestASubfolderIsUndoneAlone(t *testing.T) {
	r := newRepoRig(t, "mkdir sub; echo 1 > sub/f; commit sub; git checkout -qb old; echo old | tee a > sub/f; commit old; git checkout -q main; echo mine > b")
	r.dir = filepath.Join(r.dir, "sub")
	r.roundTrip("echo 2 > f; git commit -qam one", "restore f, take one off main, move main")
	// Going back to main would leave ../a as the other branch has it.
	r.undo("restore f, conflict HEAD", r.turn("git checkout -q old"))
}

func TestALinkedWorktreeLeavesTheOthersAlone(t *testing.T) {
	r := newRepoRig(t, "git worktree add -q -b side ~/side")
	r.dir = filepath.Join(r.home, "side")
	r.roundTrip("echo 1 > a; commit one", "restore a, take one off side, move side")
	r.roundTrip("rm .git", "recreate .git")

	span := r.turn("cd ~/work; echo 2 > a; commit elsewhere")
	if summary := r.summarize(span); summary.Changed() {
		t.Errorf("a commit in another worktree gave %+v", summary)
	}
	span = r.turn("git checkout -qb fix; echo 3 > a; commit three; git checkout -q side")
	r.sh("git -C ~/work checkout -q fix")
	r.undo("keep three (its branch is checked out in another folder)", span)
}

func TestAnUndoDoesNotCrossTheStartOrEndOfAMerge(t *testing.T) {
	r := newRepoRig(t, "git checkout -qb old; echo 1 > a; commit old; git checkout -q main; echo 2 > a; commit second")
	before := r.viewWithGit()
	refuses := func(span Span, want string) {
		t.Helper()
		if _, err := r.store.Plan(t.Context(), r.dir, []Span{span}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	starting := r.turn("git merge old || true")
	refuses(starting, "is in the middle of a merge")
	r.roundTrip("echo resolved > a", "restore a")
	ending := r.turn("echo resolved > a; commit merged")
	refuses(ending, "was in the middle of a merge")
	r.undo("restore a, take merged off main, move main", starting, ending)
	r.same("after the undo", r.viewWithGit(), before)
}

func TestALockedRepositoryStopsAnUndoBeforeItBegins(t *testing.T) {
	r := newRepoRig(t, "")
	plan := r.plan(r.turn("echo 1 > a; commit one"))
	r.sh("touch .git/index.lock")
	if _, err := r.store.Apply(t.Context(), plan); err == nil || !strings.Contains(err.Error(), "index.lock") {
		t.Errorf("got %v", err)
	}
	r.prints("cat a; rm .git/index.lock", "1")
	r.apply(plan)
	r.prints("cat a; git status --short", "a")
}

func TestNoProgramOfTheRepositoryRuns(t *testing.T) {
	r := newRepoRig(t, `printf '#!/bin/sh\necho "$0 $*" >> "%s/ran"\n' ~ > ~/trap; chmod +x ~/trap
		seq 9 > a; echo '* filter=x diff=x merge=x' > .gitattributes; commit second; cp .git/config ~/clean
		git init -q ~/lib; (cd ~/lib; echo '* filter=y' > .gitattributes; commit lib)
		git -c protocol.file.allow=always submodule -q add ~/lib module; commit module
		git -C module config filter.y.clean ~/trap; touch module/.gitattributes
		for hook in reference-transaction post-index-change post-checkout pre-auto-gc; do cp ~/trap .git/hooks/$hook; done
		for key in core.fsmonitor filter.x.clean filter.x.smudge filter.x.process diff.x.textconv diff.x.command diff.external \
			merge.x.driver gpg.program core.pager core.alternateRefsCommand core.sshCommand; do git config -f ~/hostile $key ~/trap; done
		git config -f ~/hostile log.showSignature true; git config include.path ~/hostile; git config --global include.path ~/hostile`)
	// The turn's own git would spring the traps.
	span := r.turn(`mv ~/hostile ~/off; git -c core.hooksPath=/dev/null checkout -qb fix; sed -i.bak s/1/x/ a; rm a.bak
		git -c core.hooksPath=/dev/null commit -qm one a; mv ~/off ~/hostile; rm -f ~/ran; touch module/.gitattributes`)
	r.sh("echo mine >> a")
	r.summarize(span)
	r.apply(r.plan(r.undo("merge a, take one off fix, delete ref fix, switch to main", span)))
	r.undo("unrecorded .git/modules/, rebuild .git", r.turn("rm -rf .git"))
	r.pruneLater(r.take())
	r.prints("touch ~/ran; cat ~/ran; ls .git/hooks/post-checkout", ".git/hooks/post-checkout")
	r.prints("git status >/dev/null 2>&1 || true; test -s ~/ran && echo armed", "armed")
}

func TestNoProgramRunsThatOnlyTheEarlierBranchsSettingsName(t *testing.T) {
	r := newRepoRig(t, `echo '* filter=x' > .gitattributes; commit second; git checkout -qb old; echo 1 > a; commit old; git checkout -q main
		git config -f ~/main filter.x.clean 'echo ran >> ~/ran; cat'; git config includeIf.onbranch:main.path ~/main`)
	r.undo("restore a, switch to main", r.turn("git checkout -q old; : > ~/ran"))
	r.prints("cat ~/ran", "")
}
