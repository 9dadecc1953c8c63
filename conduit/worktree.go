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

// worktreeChanged holds back the tool's result until the row and the sandbox have followed the move.
func (c *conversation) worktreeChanged(e claude.WorktreeChanged) {
	ch := c.child
	c.followChild(e.Worktree, func() {
		if !ch.stopping {
			ch.Send(claude.AddToResult{CommandFinishing: e.CommandFinishing})
		}
	})
}

// findChild finds out from the folder of a child's first turn whether it is in a worktree. The row
// may be wrong, as the session may have moved in a terminal, or its worktree may be gone.
func (c *conversation) findChild(cwd string) {
	_, err := os.Lstat(filepath.Join(cwd, ".git"))
	if err != nil && cwd != c.row.Worktree {
		cwd = ""
	}
	c.followChild(cwd, func() {})
}

// followChild moves the row and the sandbox to the worktree that the child is in, or back if that is "".
// No later call starts before done has run.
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
		c.stopChild(becauseOfFailure(md.Format("Claude moved to %s, where its sandbox could not be set up (%s). Send /clear to go back to the conversation's own folder", md.Code(ch.workingFolder()), md.Line(err.Error(), 200))))
	}
}

// isSameFolder compares files, as their names may differ in case.
func isSameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
