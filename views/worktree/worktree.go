// Package worktree reads a folder's uncommitted changes from git. It changes nothing in
// the repository, and runs no program that the repository names.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

// A file past maxFile or maxPatch is named, with a note in place of its lines.
const (
	maxFile   = 256 << 10
	maxPatch  = 2 << 20
	maxFiles  = 2000
	maxOutput = 32 << 20
)

// ErrNoRepository means that the folder is not in a git working tree.
var ErrNoRepository = errors.New("not in a git repository")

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
	g, err := openGit(ctx, folder, env)
	if err != nil {
		return "", err
	}
	tracked, err := g.tracked(ctx)
	if err != nil {
		return "", err
	}
	untracked, err := g.run(ctx, "ls-files", "--others", "--exclude-standard", "-z", "--", ".")
	if err != nil {
		return "", err
	}
	const fileStart = "\ndiff --git "
	if strings.Count("\n"+tracked, fileStart)+strings.Count(untracked, "\x00") > maxFiles {
		return "", errTooMuch
	}
	p := listing{folder: folder, isDenied: isDenied}
	for _, file := range strings.Split("\n"+strings.TrimSuffix(tracked, "\n"), fileStart)[1:] {
		header, body := fileStart[1:]+file+"\n", ""
		if i := strings.Index(header, "\n@@"); i >= 0 {
			header, body = header[:i+1], header[i+1:]
		}
		p.addTracked(header, body)
	}
	for name := range strings.FieldsFuncSeq(untracked, func(r rune) bool { return r == 0 }) {
		p.addNew(root, name)
	}
	return p.String(), nil
}

func (g *git) tracked(ctx context.Context) (string, error) {
	base, err := g.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 { // nothing is committed yet
		base, err = g.run(ctx, "hash-object", "-t", "tree", "--stdin")
	}
	if err != nil {
		return "", err
	}
	// Looking inside a submodule would run git there, with that repository's filters.
	return g.run(ctx, "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short",
		"--find-renames", "--relative", "--src-prefix=a/", "--dst-prefix=b/", strings.TrimSpace(base), "--", ".")
}
