package snapshot

import (
	"os/exec"
	"testing"
)

// newReftableRig is newRepoRig for a repository that keeps its refs and their logs in tables.
func newReftableRig(t *testing.T, script string) *rig {
	if exec.Command("git", "init", "--ref-format=reftable", t.TempDir()).Run() != nil {
		t.Skip("Reftables need git 2.45 or later.")
	}
	return newRig(t, "git init -q --ref-format=reftable; echo a > a; echo b > b; commit first\n"+script)
}

func TestPushedCommitsAreLeftInAReftable(t *testing.T) {
	r := newReftableRig(t, withRemote)
	span := r.turn("echo 1 > a; commit one; git push -q; echo 2 > b; commit two")
	r.undo("restore a, restore b, take two off main, keep one (pushed), move main", span)
	r.prints("git log --format=%s", "one\nfirst")
}

func TestAReftableComesBackExactly(t *testing.T) {
	r := newReftableRig(t, withRemote+ownersWork)
	r.roundTrip("git checkout -qb fix; echo 1 > a; commit one", "restore a, take one off fix, delete ref fix, switch to main")
	r.roundTrip("rm -rf .git", "rebuild .git")
	before := r.viewWithGit()
	r.apply(r.plan(r.turn("git stash drop -q")))
	r.same("after the undo", r.viewWithGit(), before)
}

func TestACherryPickIsSeenInAReftable(t *testing.T) {
	r := newReftableRig(t, "git checkout -qb old; echo 1 > a; commit old; git checkout -q main; echo 2 > a; commit second")
	if _, err := r.store.Plan(t.Context(), r.dir, []Span{r.turn("git cherry-pick old || true")}); err == nil {
		t.Error("it would undo the start of a cherry-pick")
	}
}
