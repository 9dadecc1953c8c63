package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/md"
)

// This file makes a worktree, sets it aside, and brings it back. Each can be run again after a crash.

// makeFirstWorktree makes the branch too. It returns what the owner should know of the result.
func (p *piece) makeFirstWorktree(ctx context.Context) (remarks md.Doc, err error) {
	origin, err := p.open(ctx, p.Origin)
	if err != nil {
		return md.Doc{}, err
	}
	// /diff reads from this entry of the reflog which branch the work came from.
	if _, err := origin.Run(ctx, "update-ref", "-m", "branch: Created from "+cmp.Or(p.Base, p.Start), branchPrefix+p.Branch, p.Start); err != nil {
		return md.Doc{}, err
	}
	if remarks, err = p.makeWorktree(ctx); err != nil {
		return md.Doc{}, err
	}
	uncommitted, err := origin.Run(ctx, "diff", "--shortstat", "HEAD", "--")
	if uncommitted != "" {
		remarks = md.Paragraphs(md.Format("What is not committed in %s has not come along.", md.Code(p.f.short(p.Origin.Top))), remarks)
	}
	return remarks, err
}

// makeWorktree checks the branch out, in place of any attempt that was cut off.
func (p *piece) makeWorktree(ctx context.Context) (remarks md.Doc, err error) {
	origin, err := p.open(ctx, p.Origin)
	if err != nil {
		return md.Doc{}, err
	}
	if err := p.removeUnfinished(); err != nil {
		return md.Doc{}, err
	}
	// Other sandboxes cannot see the folder, so without the lock their git would prune it.
	if _, err := origin.Run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--lock", "--", p.Worktree.Top, p.Branch); err != nil {
		return md.Doc{}, err
	}
	layout, err := git.Inspect(ctx, p.Worktree.Top, p.f.ChildEnv)
	if err != nil {
		return md.Doc{}, err
	}
	p.Worktree.GitDir = layout.GitDir
	tree, err := p.open(ctx, p.Worktree)
	if err != nil {
		return md.Doc{}, err
	}
	// git-crypt looks for its keys in each worktree's own git folder.
	if keys := filepath.Join(tree.CommonDir, "git-crypt"); exists(keys) {
		if err := os.Symlink(keys, filepath.Join(tree.GitDir, "git-crypt")); err != nil {
			return md.Doc{}, fmt.Errorf("give the worktree git-crypt's keys: %w", err)
		}
	}
	if _, err := tree.Run(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules"); err != nil {
		return md.Doc{}, err
	}
	if err := copyIncluded(ctx, origin, tree); err != nil && ctx.Err() == nil {
		return md.Format("⚠️ Not all that `.worktreeinclude` names was copied. %s", md.Sentence(err.Error())), nil
	}
	return md.Doc{}, ctx.Err()
}

// removeUnfinished removes a worktree in which nobody has worked yet, however little of it git has made.
func (p *piece) removeUnfinished() error {
	gitDirs := filepath.Join(p.Origin.CommonDir, "worktrees")
	entries, _ := os.ReadDir(gitDirs) // Most repositories have no such folder.
	for _, entry := range entries {
		gitDir := filepath.Join(gitDirs, entry.Name())
		if !p.isOwnGitDir(gitDir) {
			continue
		}
		if err := removeAll(gitDir); err != nil {
			return err
		}
	}
	return removeAll(p.Worktree.Top)
}

// isOwnGitDir says whether a folder of the repository is the one that git keeps for this worktree.
func (p *piece) isOwnGitDir(gitDir string) bool {
	pointer := readSmallFile(filepath.Join(gitDir, "gitdir"))
	if !filepath.IsAbs(pointer) {
		pointer = filepath.Join(gitDir, pointer)
	}
	return disk.RealPath(gitDir) == gitDir && pointer == filepath.Join(p.Worktree.Top, ".git")
}

// readSmallFile gives the line in one of git's own files, or "".
func readSmallFile(path string) string {
	file, err := disk.OpenUntrusted(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, 1<<16))
	return strings.TrimSpace(string(content))
}

// The places of a worktree that has been set aside, and of the refs that keep its commits.
func (p *piece) asideTree() string   { return filepath.Join(p.ownFolder(), "tree") }
func (p *piece) asideGitDir() string { return filepath.Join(p.ownFolder(), "git") }
func (p *piece) keptBranch() string  { return "refs/conduit/discarded/" + p.ID + "/branch" }
func (p *piece) keptHead() string    { return "refs/conduit/discarded/" + p.ID + "/head" }

// setAside takes the worktree out of the repository whole, with its index and its ignored files.
func (p *piece) setAside() error {
	if parent := filepath.Dir(p.Worktree.GitDir); disk.RealPath(parent) != parent {
		return fmt.Errorf("`%s` has become a link: remove that", parent)
	}
	if err := move(p.Worktree.Top, p.asideTree()); err != nil {
		return err
	}
	// If the owner has removed the worktree, git may have given that name to another.
	if !exists(p.asideGitDir()) && !p.isOwnGitDir(p.Worktree.GitDir) {
		return nil
	}
	return move(p.Worktree.GitDir, p.asideGitDir())
}

// keepCommits gives a ref to what only the worktree and its branch lead to.
func (p *piece) keepCommits(ctx context.Context, origin repository) error {
	head := "worktrees/" + filepath.Base(p.Worktree.GitDir) + "/HEAD"
	for kept, name := range map[string]string{p.keptBranch(): branchPrefix + p.Branch, p.keptHead(): head} {
		commit, err := origin.commitOf(ctx, name)
		if err == nil && commit != "" {
			_, err = origin.Run(ctx, "update-ref", "--no-deref", kept, commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteBranch fails if the branch is checked out.
func (p *piece) deleteBranch(ctx context.Context) error {
	origin, err := p.open(ctx, p.Origin)
	if err != nil {
		return err
	}
	tip, err := origin.commitOf(ctx, branchPrefix+p.Branch)
	if tip != "" {
		_, err = origin.Run(ctx, "branch", "--quiet", "-D", "--", p.Branch)
	}
	return err
}

// checkRoom says why a worktree that has been removed cannot come back.
func (p *piece) checkRoom() error {
	for _, path := range []string{p.Worktree.Top, p.Worktree.GitDir} {
		if exists(path) {
			return fmt.Errorf("something else is in `%s` by now: move it away, and tap again", path)
		}
	}
	return nil
}

// bringBack undoes setAside, and the deletion of the branch.
func (p *piece) bringBack(ctx context.Context) error {
	origin, err := p.open(ctx, p.Origin)
	if err != nil {
		return err
	}
	kept, keptErr := origin.commitOf(ctx, p.keptBranch())
	present, presentErr := origin.commitOf(ctx, branchPrefix+p.Branch)
	switch err := errors.Join(keptErr, presentErr); {
	case err != nil:
		return err
	case kept == "", present == kept:
	case present != "":
		return fmt.Errorf("there is another branch named `%s` by now: rename it, and tap again", p.Branch)
	default:
		if _, err := origin.Run(ctx, "update-ref", "-m", "branch: Created from "+cmp.Or(p.Base, p.Start), branchPrefix+p.Branch, kept, ""); err != nil {
			return err
		}
	}
	if err := move(p.asideTree(), p.Worktree.Top); err != nil {
		return err
	}
	if err := move(p.asideGitDir(), p.Worktree.GitDir); err != nil {
		return err
	}
	return p.dropKeptCommits(ctx, origin)
}

func (p *piece) dropKeptCommits(ctx context.Context, origin repository) error {
	_, branchErr := origin.Run(ctx, "update-ref", "--no-deref", "-d", p.keptBranch())
	_, headErr := origin.Run(ctx, "update-ref", "--no-deref", "-d", p.keptHead())
	return errors.Join(branchErr, headErr)
}

func (p *piece) deleteAside() error {
	return errors.Join(removeAll(p.asideTree()), removeAll(p.asideGitDir()))
}

// move renames a folder, or copies it to another file system. The target appears whole or not at
// all, so if it exists, a crash has only kept the source from being removed.
func move(from, to string) error {
	if !exists(from) || exists(to) {
		return removeAll(from)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return fmt.Errorf("move a worktree: %w", err)
	}
	err := os.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) {
		err = copyThenRemove(from, to)
	}
	if err != nil {
		return fmt.Errorf("move a worktree: %w", err)
	}
	return nil
}

func copyThenRemove(from, to string) error {
	// A folder in a repository may be replaced by a link at any moment.
	source, err := os.OpenRoot(filepath.Dir(from))
	if err != nil {
		return err
	}
	defer source.Close()
	files, err := fs.Sub(source.FS(), filepath.Base(from))
	if err != nil {
		return err
	}
	partial := to + ".partial"
	if err := errors.Join(removeAll(partial), os.CopyFS(partial, files)); err != nil {
		return err
	}
	if err := os.Rename(partial, to); err != nil {
		return err
	}
	return removeAll(from)
}

func removeAll(path string) error {
	if err := disk.RemoveAll(filepath.Dir(path), filepath.Base(path)); err != nil {
		return fmt.Errorf("remove a worktree: %w", err)
	}
	return nil
}
