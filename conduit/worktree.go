package conduit

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file follows a child into a worktree that Claude enters by itself, and out again. The child
// always starts in the conversation's own folder: Claude Code goes back into the worktree when it
// resumes the session, and needs that folder to leave for.

// workingFolder is where the child's tools act.
func (ch *child) workingFolder() string { return cmp.Or(ch.worktree, ch.folder) }

// worktreeChanged has Claude wait until all has followed it.
func (c *conversation) worktreeChanged(e claude.WorktreeChanged) {
	ch := c.child
	c.followChild(e.Worktree, func() {
		if !ch.stopping {
			ch.Send(claude.AddToResult{CommandFinishing: e.CommandFinishing})
		}
	})
}

// findChild goes by where a child's first turn begins, since a session may have moved at the
// desk, or have lost its worktree.
func (c *conversation) findChild(cwd string) {
	_, noGit := os.Lstat(filepath.Join(cwd, ".git"))
	if noGit != nil && cwd != c.row.Worktree {
		cwd = ""
	}
	c.followChild(cwd, func() {})
}

// followChild takes the worktree that the child is in, or "". No later call starts before done has run.
func (c *conversation) followChild(worktree string, done func()) {
	ch := c.child
	if worktree != "" {
		worktree = disk.RealPath(worktree)
	}
	if isSameFolder(worktree, ch.folder) {
		worktree = ""
	}
	if worktree != c.row.Worktree && c.StartFolder(c.row) == ch.folder {
		if worktree != "" {
			c.save(func(tx *store.Tx) error { return tx.AddWorktree(worktree, ch.folder) })
		}
		c.edit(func(row *store.Conversation) { row.Worktree = worktree })
	}
	hasMoved := worktree != ch.worktree
	ch.worktree = worktree
	if !hasMoved || ch.extras.Sandbox == nil {
		done()
		return
	}
	extras, err := c.extrasFor(ch.workingFolder(), ch.audience)
	if err == nil && extras.Sandbox == nil {
		err = errors.New("no sandbox can start there")
	}
	c.inOrder(func(ctx context.Context) {
		if err == nil {
			err = ch.Ask(ctx, claude.SetSandbox{Sandbox: extras.Sandbox})
		}
		if err != nil {
			c.all.post(c.id, func(c *conversation) { c.stopUnfollowed(ch, err) })
		}
	}, done)
}

// stopUnfollowed ends a child whose sandbox is still that of another folder.
func (c *conversation) stopUnfollowed(ch *child, err error) {
	if c.child == ch {
		c.stopChild(becauseOfFailure(md.Format("the sandbox could not follow Claude to %s (%s), which /clear leaves", md.Code(ch.workingFolder()), md.Line(err.Error(), 200))))
	}
}

// isSameFolder compares files, as their names may differ in case.
func isSameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
