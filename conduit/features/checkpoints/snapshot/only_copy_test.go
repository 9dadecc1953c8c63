package snapshot

import "testing"

// aTickLater is a script that lets the file system's clock move on.
const aTickLater = "\nsleep 0.1"

func TestAnUndoPutsBackTheStashesThatATurnTook(t *testing.T) {
	t.Parallel()
	const stashes = "echo s >> a; git stash -q -m older; echo t >> a; git stash -q -m newer\n"
	for name, c := range map[string]struct{ turn, plan string }{
		"pop":  {"git stash pop -q", "restore a, put On main: newer on stash"},
		"drop": {"git stash drop -q; git reflog expire --expire-unreachable=now HEAD; git gc -q --prune=now", "put On main: newer on stash"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepoRig(t, stashes)
			before := r.viewWithGit()
			span := r.turn(c.turn)
			if !r.summarize(span).Changed() || r.plan(span).IsEmpty() {
				t.Error("the turn seems to have changed nothing")
			}
			r.pruneLater(span.From, span.To)
			undone := r.undo(c.plan, span)
			r.same("after the undo", r.viewWithGit(), before)
			r.apply(r.plan(undone))
			r.apply(r.plan(span))
			r.same("after a redo and a second undo", r.viewWithGit(), before)
		})
	}
}

func TestAStashThatTheTurnsMadeThemselvesIsNotPutBack(t *testing.T) {
	r := newRepoRig(t, "echo mine >> a")
	r.undo("restore b", r.turn("git stash -q"), r.turn("git stash pop -q; echo 1 > b"))
	r.prints("git stash list", "")
}

func TestWhatATurnMovedInFromOutOfSightIsNotDeleted(t *testing.T) {
	r := newRepoRig(t, "echo /data > .gitignore; mkdir data; echo only > data/f; echo only too > ~/photo; echo kept > ~/copied; echo shared > ~/linked"+aTickLater)
	if birthTime(r.dir).IsZero() {
		t.Skip("This file system does not say when a file was made.")
	}
	span := r.turn("mv data results; mv ~/photo .; cp -p ~/copied .; ln ~/linked .; mv a moved; mv b edited; echo 1 >> edited")
	r.undo("recreate a, recreate b, delete copied, delete edited, delete linked, delete moved, unrecorded data/, unrecorded photo, unrecorded results/f", span)
	r.prints("cat results/f photo", "only\nonly too")
}

func TestARepositoryThatATurnMovedInIsNotRemoved(t *testing.T) {
	r := newRig(t, "git init -q app; cd app; echo a > a; commit mine"+aTickLater)
	r.undo("delete a, recreate app/a, unrecorded .git/, unrecorded app/.git/", r.turn("mv app/a app/.git .; rmdir app"))
	r.prints("git log --format=%s", "mine")
}

func TestPruneKeepsTheHistoryThatAShallowCloneReplaced(t *testing.T) {
	r := newRepoRig(t, "echo 1 > a; commit second\n"+withRemote)
	before := r.viewWithGit()
	span := r.turn("rm -rf .git; git clone -q --depth 1 file://$HOME/remote ~/c; mv ~/c/.git .")
	r.pruneLater(span.From, span.To)
	r.undo("rebuild .git", span)
	r.same("after the undo", r.viewWithGit(), before)
}
