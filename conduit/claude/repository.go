package claude

import (
	"os"
	"path/filepath"
	"strings"
)

// This file finds a folder's repository as Claude Code does: from the files in .git, and without running git.

// repositoryRoot is the main working tree of the repository that holds dir, or dir if none does.
func repositoryRoot(dir string) string { return mainWorktree(treeTop(dir)) }

// treeTop is the top of the working tree that holds dir, or dir if none does.
func treeTop(dir string) string {
	for folder := dir; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return dir
}

// mainWorktree follows the two files that lead from a linked worktree to its repository.
// Any other working tree lacks one of them, and is its own main one.
func mainWorktree(tree string) string {
	link, err := readRegularFile(filepath.Join(tree, ".git"), maxSettingsFile)
	if err != nil {
		return tree
	}
	gitDir := resolve(tree, strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	link, err = readRegularFile(filepath.Join(gitDir, "commondir"), maxSettingsFile)
	if err != nil {
		return tree
	}
	common := resolve(gitDir, strings.TrimSpace(string(link)))
	if filepath.Base(common) != ".git" { // a bare repository
		return tree
	}
	return filepath.Dir(common)
}
