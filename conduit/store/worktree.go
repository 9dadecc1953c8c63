package store

import (
	"errors"
	"path/filepath"

	"conduit/conduit/disk"
)

// Project is the folder whose trust and rules apply in another. For a folder in a worktree that
// /work made or that Claude entered, that is the same place in the project. Any other folder is
// its own. The answer has no links in it.
func (r Reader) Project(folder string) (string, error) {
	if !filepath.IsAbs(folder) {
		return folder, nil
	}
	folder = disk.RealPath(folder)
	project, err := one(r, "find a worktree's project", scalar[string],
		`SELECT project || substr(?1, length(worktree) + 1) FROM worktrees WHERE instr(?1 || '/', worktree || '/') = 1 ORDER BY length(worktree) DESC LIMIT 1`, folder)
	if errors.Is(err, ErrNotFound) {
		return folder, nil
	}
	return project, err
}

// AddWorktree gives a worktree the Project of the folder that it came from, unless it has one already.
func (tx *Tx) AddWorktree(worktree, from string) error {
	project, err := tx.Project(from)
	if err != nil {
		return err
	}
	return tx.exec("add a worktree", `INSERT OR IGNORE INTO worktrees (worktree, project) VALUES (?, ?)`, disk.RealPath(worktree), project)
}

// Worktrees lists the folders that have another's trust and rules.
func (r Reader) Worktrees() ([]string, error) {
	return all(r, "list the worktrees", scalar[string], `SELECT worktree FROM worktrees`)
}

// ForgetWorktree makes one of Worktrees a folder like any other.
func (tx *Tx) ForgetWorktree(worktree string) error {
	return tx.exec("forget a worktree", `DELETE FROM worktrees WHERE worktree = ?`, worktree)
}
