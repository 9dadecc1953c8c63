package work

import (
	"path/filepath"
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

const (
	untidyWork = "echo c > c.txt && git add -A && git commit -qm C && echo staged >> a.txt && git add a.txt && echo unstaged >> a.txt && echo u > u.txt && echo x > x.log"
	wholeState = "git branch --show-current; git log --format=%s; git status --porcelain --ignored; git diff; git diff --cached"
)

func TestDiscardedWorkComesBackAsItWas(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", untidyWork)
	before := r.sh(w.Worktree.Top, wholeState)
	conduittest.Must(t, r.Core.DB.Update(func(tx *store.Tx) error {
		_, err := r.Conversations.Change(tx, w.Conversation, func(c *store.Conversation) { c.Session = "its-session" })
		return err
	}))
	r.finish(w, "Discard", "Discarded", "14 days")
	r.want(r.project, "git worktree list | wc -l; git branch --format='%(refname:short)'; ls ~/conduit-work/shop; git status --porcelain", "1 main")
	if c := r.conversation(w); c.Folder != "" || c.Session != "" || r.topics.String() != "closed" {
		t.Errorf("it left %+v, in a topic that is %s", c, r.topics)
	}
	r.sh(r.project, "git reflog expire --expire=now --all && git gc -q")
	if other := r.start("cart", ""); other.Branch == w.Branch {
		t.Errorf("other work has taken %s", w.Branch)
	}

	r.finish(w, "Reopen", "Reopened")
	r.want(w.Worktree.Top, wholeState, before)
	r.want(r.project, "git for-each-ref refs/conduit; ls -A ~/conduit-work/shop", "cart cart-2")
	if c := r.conversation(w); c.Folder != w.Worktree.Top || c.Session != "its-session" || r.topics.String() != "open open" {
		t.Errorf("it came back as %+v, in topics that are %s", c, r.topics)
	}
	r.finish(w, "Merge", "Merged")
}

func TestADiscardThatWasCutOffIsCompleted(t *testing.T) {
	r := newRig(t)
	w := r.start("cart", untidyWork)
	before := r.sh(w.Worktree.Top, wholeState)
	r.change(w, func(w *store.Work) { w.State, w.Outcome = store.WorkClosing, store.Discarded })
	conduittest.Must(t, move(w.Worktree.Top, (&piece{Work: w}).asideTree()))
	r.finish(w, "Reopen", "Reopened")
	r.want(w.Worktree.Top, wholeState, before)
}

func TestWorkWhoseWorktreeIsGoneKeepsItsBranch(t *testing.T) {
	for name, script := range map[string]string{"deleted": "rm -rf ~/conduit-work", "removed": "git worktree remove -ff ~/conduit-work/shop/cart"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			w := r.start("cart", untidyWork)
			r.sh(r.project, script)
			conduittest.Holds(t, r.say(w.Topic, "/done").Body, "is gone")
			conduittest.Holds(t, r.tap(r.finish(w, "Discard", "Discarded"), "Reopen").Body, "Reopened")
			r.want(w.Worktree.Top, "cat c.txt; git status --porcelain", "c")
		})
	}
}

func TestOnlyWorkThatHasEndedIsPruned(t *testing.T) {
	r := newRig(t)
	r.withRemote()
	kept, published, discarded := r.start("kept", untidyWork), r.start("published", untidyWork), r.start("discarded", untidyWork)
	before := r.sh(kept.Worktree.Top, wholeState)
	r.finish(kept, "Keep", "Kept")
	r.finish(published, "Open PR", "pull/7")
	card := r.finish(discarded, "Discard", "Discarded")

	conduittest.Must(t, r.prune(t.Context(), time.Now().Add(-time.Hour)))
	if !exists((&piece{Work: discarded}).asideTree()) {
		t.Error("the discarded work went early")
	}
	conduittest.Must(t, r.prune(t.Context(), time.Now().Add(time.Hour)))
	r.want(r.project, "git for-each-ref --format='%(refname:short)' refs/heads refs/conduit; ls -A ~/conduit-work/shop", "main work/kept work/published kept")
	r.want(kept.Worktree.Top, wholeState, before)
	conduittest.Holds(t, r.tap(card, "Reopen").Body, "no longer kept")
	if isTrusted, err := r.Core.DB.Trusts(discarded.Worktree.Top, r.project); isTrusted || err != nil {
		t.Errorf("its place is still trusted: %v", err)
	}
}

func TestACopyToAnotherFileSystemKeepsLinksAndReplacesAPartialOne(t *testing.T) {
	r := newRig(t)
	r.sh(r.project, "mkdir -p from/logs to.partial && echo 1 > from/logs/HEAD && ln -s /nowhere from/keys && touch to.partial/stale")
	conduittest.Must(t, copyThenRemove(filepath.Join(r.project, "from"), filepath.Join(r.project, "to")))
	r.want(r.project, "ls -d from* to* 2>/dev/null || true; ls to; cat to/logs/HEAD; readlink to/keys", "to keys logs 1 /nowhere")
}
