package work

import (
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/git"
	"conduit/conduit/store"
)

// relinkAsCopied gives the work's files the links that a copy from another home has, and then mends them.
func (r *rig) relinkAsCopied(w store.Work) {
	r.t.Helper()
	r.sh(r.Core.Paths.Home, `for file in $(find . -type f \( -name .git -o -name gitdir \)); do
		line=$(sed 's|/|/old/|' "$file") && echo "$line" > "$file"; done`)
	conduittest.Must(r.t, Relink(w, git.Tree{Top: "/old" + w.Worktree.Top, GitDir: "/old" + w.Worktree.GitDir}))
}

func TestWorkThatWasCopiedToANewHomeCanBeReopenedAndMerged(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", untidyWork)
	before := r.sh(w.Worktree.Top, wholeState)
	r.finish(w, "Discard", "Discarded")
	r.relinkAsCopied(w)
	r.finish(w, "Reopen", "Reopened")
	r.want(w.Worktree.Top, wholeState, before)
	r.relinkAsCopied(w)
	r.finish(w, "Merge", "Merged")
	r.wantNoTrace()
}

func TestWorkWhoseRepositoryAloneWasCopiedComesBackFromItsBranch(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", untidyWork)
	r.sh(r.project, "rm -rf ~/conduit-work")
	r.relinkAsCopied(w)
	conduittest.Holds(t, r.tap(r.finish(w, "Discard", "Discarded"), "Reopen").Body, "Reopened")
	r.want(w.Worktree.Top, "cat c.txt; git status --porcelain", "c")
}

func TestARepositoryThatHasNotMovedKeepsAWorktreeThatWasNotCopied(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", "")
	was := w.Worktree
	w.Worktree.Top = "/new" + was.Top
	conduittest.Must(t, Relink(w, was))
	r.want(was.GitDir, "cat gitdir", was.Top+"/.git")
}
