// Package worktree reads a folder's uncommitted changes from git. It changes nothing in
// the repository, and runs no program that the repository names.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"conduit/conduit/git"
)

// A file past maxFile or maxPatch is named, with a note in place of its lines.
const (
	maxFile  = 256 << 10
	maxPatch = 2 << 20
	maxFiles = 2000
)

// ErrNoRepository means that the folder is not in a git working tree.
var ErrNoRepository = git.ErrNoRepository

var errTooMuch = errors.New("the changes are too large to show: look at them with `git diff`, and put generated files in `.gitignore`")

// Changes is a unified diff of what is uncommitted under folder, staged or not, with new
// files that are not ignored. It is empty if there is nothing. git runs with env. A file is
// listed without its lines if it usually holds secrets, or if isDenied reports true for its name.
// The folder must be absolute.
func Changes(ctx context.Context, folder string, env []string, isDenied func(name string) bool) (string, error) {
	root, err := os.OpenRoot(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return "", ErrNoRepository
	}
	if err != nil {
		return "", fmt.Errorf("open the folder: %w", err)
	}
	defer root.Close()
	g, err := git.Open(ctx, folder, env)
	if err != nil {
		return "", err
	}
	tracked, err := trackedChanges(ctx, g)
	if err != nil {
		return "", err
	}
	untracked, err := g.Run(ctx, "ls-files", "--others", "--exclude-standard", "-z", "--", ".")
	if err != nil {
		return "", err
	}
	p, err := list(tracked, strings.Count(untracked, "\x00"), folder, isDenied)
	if err != nil {
		return "", err
	}
	for name := range strings.FieldsFuncSeq(untracked, func(r rune) bool { return r == 0 }) {
		p.addNew(root, name)
	}
	return p.String(), nil
}

func trackedChanges(ctx context.Context, g *git.Repo) (string, error) {
	base, err := g.Run(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if exit, ok := errors.AsType[*git.ExitError](err); ok && exit.Code == 1 { // nothing is committed yet
		base, err = g.Run(ctx, "hash-object", "-t", "tree", "--stdin")
	}
	if err != nil {
		return "", err
	}
	// Looking inside a submodule would run git there, with that repository's filters.
	return g.Run(ctx, "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short",
		"--find-renames", "--relative", "--src-prefix=a/", "--dst-prefix=b/", strings.TrimSpace(base), "--", ".")
}

func list(tracked string, untracked int, folder string, isDenied func(name string) bool) (*listing, error) {
	const fileStart = "\ndiff --git "
	if strings.Count("\n"+tracked, fileStart)+untracked > maxFiles {
		return nil, errTooMuch
	}
	p := &listing{folder: folder, isDenied: isDenied}
	for _, file := range strings.Split("\n"+strings.TrimSuffix(tracked, "\n"), fileStart)[1:] {
		header, body := fileStart[1:]+file+"\n", ""
		if i := strings.Index(header, "\n@@"); i >= 0 {
			header, body = header[:i+1], header[i+1:]
		}
		p.addTracked(header, body)
	}
	return p, nil
}

// Between is Changes for a range.
func Between(ctx context.Context, r git.Range, folder string, isDenied func(name string) bool) (string, error) {
	diff, err := r.Repo.Run(ctx, "diff", "--no-color", "--find-renames", "--relative", "--src-prefix=a/", "--dst-prefix=b/", "--end-of-options", r.From, r.To, "--")
	if err != nil {
		return "", err
	}
	p, err := list(diff, 0, folder, isDenied)
	if err != nil {
		return "", err
	}
	return p.String(), nil
}
