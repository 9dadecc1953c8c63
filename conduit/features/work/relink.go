package work

import (
	"errors"
	"path/filepath"

	"github.com/google/renameio/v2"

	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/store"
)

// Relink mends the two files by which a worktree and its repository find each other, in whichever
// of them has been copied to a new home. It does not use `git worktree repair`, which follows
// those files and so would change the originals.
func Relink(w store.Work, was git.Tree) error {
	now := w.Worktree
	if was == now {
		return nil
	}
	p := &piece{Work: w}
	// A repository that has not moved still serves the original, until there is a copy of the worktree.
	if was.GitDir == now.GitDir && !exists(now.Top) && !exists(p.asideTree()) {
		return nil
	}
	var err error
	for _, top := range []string{now.Top, p.asideTree()} {
		err = errors.Join(err, replaceLine(filepath.Join(top, ".git"), "gitdir: "+was.GitDir, "gitdir: "+now.GitDir))
	}
	for _, gitDir := range []string{now.GitDir, p.asideGitDir()} {
		err = errors.Join(err, replaceLine(filepath.Join(gitDir, "gitdir"), filepath.Join(was.Top, ".git"), filepath.Join(now.Top, ".git")))
	}
	return err
}

// replaceLine leaves alone a file that is missing, says anything else, or is reached through a link.
func replaceLine(file, from, to string) error {
	if disk.RealPath(file) != file || readSmallFile(file) != from {
		return nil
	}
	return renameio.WriteFile(file, []byte(to+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(file)))
}
