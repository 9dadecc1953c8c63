package work

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"conduit/conduit/git"
)

const (
	// includeFile is Claude Code's list, in the syntax of .gitignore, of the ignored files that a new worktree needs.
	includeFile      = ".worktreeinclude"
	maxIncludedFiles = 100_000
	maxIncludedBytes = 2 << 30
)

// copyIncluded copies only what the worktree ignores, since anything else would be committed with the work.
func copyIncluded(ctx context.Context, origin, tree repository) error {
	list := filepath.Join(origin.Top, includeFile)
	if info, err := os.Stat(list); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // Most projects have none.
	}
	named, err := origin.entries(ctx, "ls-files", "--others", "--ignored", "--exclude-from="+list, "-z")
	if errors.Is(err, git.ErrTooMuchOutput) || len(named) > maxIncludedFiles {
		return fmt.Errorf("it names over %d files", maxIncludedFiles)
	}
	if err != nil {
		return err
	}
	for i, name := range named {
		named[i] = "./" + name // A colon at the start would be taken for magic.
	}
	ignored, err := tree.feed(ctx, named, "check-ignore", "--stdin", "-z")
	if err != nil && !git.HasStatus(err, 1) {
		return err
	}
	return copyFiles(ctx, origin.Top, tree.Top, git.SplitNUL(ignored))
}

// copyFiles follows no link out of either folder.
func copyFiles(ctx context.Context, from, to string, names []string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	var size int64
	for _, name := range names {
		if strings.HasSuffix(name, "/") { // a repository of its own
			continue
		}
		info, err := source.Lstat(name)
		if err != nil {
			return err
		}
		size += info.Size()
		if size > maxIncludedBytes {
			return fmt.Errorf("it names over %d GiB", maxIncludedBytes>>30)
		}
		if err := errors.Join(ctx.Err(), copyFile(source, target, name, info)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(source, target *os.Root, name string, info fs.FileInfo) error {
	if err := target.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		link, err := source.Readlink(name)
		if err != nil {
			return err
		}
		// A link that leaves the project must lead to the same file from the worktree.
		if reached := filepath.Join(filepath.Dir(name), link); !filepath.IsAbs(link) && !filepath.IsLocal(reached) {
			link = filepath.Join(source.Name(), reached)
		}
		return target.Symlink(link, name)
	}
	in, err := source.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, io.LimitReader(in, info.Size()))
	return errors.Join(err, out.Close())
}
