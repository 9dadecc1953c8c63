package work

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/git"
)

// A merge is made apart from every checkout. Only the finished commit reaches the base, by a fast-forward.

// conflictError names the files that git cannot merge.
type conflictError struct{ files []string }

func (e *conflictError) Error() string { return "the branches conflict" }

// merge brings a commit of the work into its base.
func (p *piece) merge(ctx context.Context, s survey) error {
	origin, err := p.open(ctx, p.Origin)
	if err != nil {
		return err
	}
	base, err := origin.commitOf(ctx, branchPrefix+p.Base)
	switch {
	case err != nil:
		return err
	case p.Base == "":
		return fmt.Errorf("this work began on no branch, so there is none to merge into: merge `%s` yourself, or open a pull request", s.branch)
	case base == "":
		return fmt.Errorf("the branch `%s` is gone: merge `%s` yourself, or open a pull request", p.Base, s.branch)
	}
	if isMerged, err := origin.isAncestor(ctx, s.head, base); isMerged || err != nil {
		return err
	}
	merged, err := p.mergeCommit(ctx, s, base)
	if err != nil {
		return err
	}
	checkout, err := p.findCheckout(ctx, origin)
	if err != nil {
		return err
	}
	if checkout != (git.Tree{}) {
		return p.fastForward(ctx, checkout, base, merged)
	}
	_, err = origin.Run(ctx, "update-ref", "-m", "merge "+p.Branch, "--no-deref", branchPrefix+p.Base, merged, base)
	return err
}

// mergeCommit is a commit that holds both the base and the work.
func (p *piece) mergeCommit(ctx context.Context, s survey, base string) (string, error) {
	if isAhead, err := s.isAncestor(ctx, base, s.head); isAhead || err != nil {
		return s.head, err
	}
	forks, err := s.lookUp(ctx, "merge-base", "--all", base, s.head)
	if err != nil {
		return "", err
	}
	if forks == "" {
		return "", fmt.Errorf("`%s` and `%s` have no commit in common", p.Base, s.branch)
	}
	scratch, folder, err := s.withScratchIndex()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	// Git writes the files that it merges, into a folder that has no others. Before 2.38 it cannot merge without one.
	files := filepath.Join(folder, "files")
	if err := os.Mkdir(files, 0o700); err != nil {
		return "", fmt.Errorf("make room for a merge: %w", err)
	}
	scratch.Repo = scratch.InScratchTree(files)
	if _, err := scratch.Run(ctx, "read-tree", base); err != nil {
		return "", err
	}
	_, err = scratch.Run(ctx, slices.Concat([]string{"merge-recursive"}, strings.Fields(forks), []string{"--", base, s.head})...)
	if git.HasStatus(err, 1) {
		return "", conflictIn(ctx, scratch)
	}
	if err != nil {
		return "", err
	}
	tree, err := scratch.line(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return s.commit(ctx, tree, fmt.Sprintf("Merge branch '%s'", s.branch), base, s.head)
}

func conflictIn(ctx context.Context, scratch repository) error {
	entries, err := scratch.entries(ctx, "ls-files", "--unmerged", "-z")
	if err != nil {
		return err
	}
	for i, entry := range entries {
		_, entries[i], _ = strings.Cut(entry, "\t")
	}
	return &conflictError{slices.Compact(entries)}
}

// findCheckout gives the tree that has the base checked out, or the zero one. A sandbox can write
// the list of worktrees, so only the main one and the work's origin are ever written to.
func (p *piece) findCheckout(ctx context.Context, origin repository) (git.Tree, error) {
	list, err := origin.Run(ctx, "worktree", "list", "--porcelain")
	if err != nil {
		return git.Tree{}, err
	}
	if branch, err := origin.currentBranch(ctx); branch == p.Base || err != nil {
		return origin.Tree, err
	}
	for entry := range strings.SplitSeq(list, "\n\n") {
		lines := strings.Split(entry, "\n")
		top := strings.TrimPrefix(lines[0], "worktree ")
		switch {
		case !slices.Contains(lines, "branch "+branchPrefix+p.Base):
		case filepath.Join(top, ".git") == origin.CommonDir:
			return git.Tree{Top: top, GitDir: origin.CommonDir, CommonDir: origin.CommonDir}, nil
		default:
			return git.Tree{}, fmt.Errorf("`%s` is checked out in `%s` by now: merge there yourself, or switch that to another branch", p.Base, top)
		}
	}
	return git.Tree{}, p.checkNoRebase()
}

// checkNoRebase looks for a rebase of the base, during which git lists it as checked out nowhere.
func (p *piece) checkNoRebase() error {
	gitDirs := []string{p.Origin.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(p.Origin.CommonDir, "worktrees")) // The work's own is among them.
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(p.Origin.CommonDir, "worktrees", entry.Name()))
	}
	for _, gitDir := range gitDirs {
		for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name"} {
			if readSmallFile(filepath.Join(gitDir, name)) == branchPrefix+p.Base {
				return fmt.Errorf("`%s` is being rebased: finish that, and tap Merge again", p.Base)
			}
		}
	}
	return nil
}
