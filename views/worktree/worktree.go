// Package worktree reads a folder's uncommitted changes from git. It changes nothing in
// the repository, and runs no program that the repository names.
package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"conduit/views/patch"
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
// files that are not ignored. It is empty if there is nothing. git runs with env. A file
// whose name isSecret is listed without its lines.
func Changes(ctx context.Context, folder string, env []string, isSecret func(name string) bool) (string, error) {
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
	p := listing{isSecret: isSecret}
	for _, file := range strings.Split("\n"+strings.TrimSuffix(tracked, "\n"), fileStart)[1:] {
		header, body := fileStart[1:]+file+"\n", ""
		if i := strings.Index(header, "\n@@"); i >= 0 {
			header, body = header[:i+1], header[i+1:]
		}
		p.add(header, body)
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

// listing is the diff while it is written.
type listing struct {
	strings.Builder
	isSecret func(name string) bool
}

const (
	tooLarge = "Not shown: too large\n"
	secret   = "Not shown: it is protected, or a rule denies reading it\n"
)

func (p *listing) hasRoom(size int) bool { return size <= maxFile && p.Len()+size <= maxPatch }

func (p *listing) add(header, body string) {
	switch file := patch.Parse(header)[0]; {
	case body == "":
	case !p.hasRoom(len(body)):
		body = tooLarge
	case p.isSecret(file.Name), file.OldName != "" && p.isSecret(file.OldName):
		body = secret
	}
	p.WriteString(header + body)
}

// addNew writes the diff itself, as git would have to be given the file in its index.
func (p *listing) addNew(root *os.Root, name string) {
	mode, content, note := p.readNew(root, name)
	fmt.Fprintf(p, "diff --git %s %s\nnew file mode %s\n%s", quote("a/"+name), quote("b/"+name), mode, note)
	if content == "" {
		return
	}
	whole, ended := strings.CutSuffix(content, "\n")
	fmt.Fprintf(p, "--- /dev/null\n+++ %s\n@@ -0,0 +1,%d @@\n+%s\n", quote("b/"+name), strings.Count(whole, "\n")+1, strings.ReplaceAll(whole, "\n", "\n+"))
	if !ended {
		p.WriteString("\\ No newline at end of file\n")
	}
}

// readNew gives a file's content, or else a note. A link is never followed.
func (p *listing) readNew(root *os.Root, name string) (mode, content, note string) {
	const plain, unreadable = "100644", "Not shown: it cannot be read\n"
	info, err := root.Lstat(name)
	switch {
	case err != nil:
		return plain, "", unreadable
	case info.IsDir():
		return "160000", "", "A repository of its own\n"
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		if err != nil {
			return plain, "", unreadable
		}
		return "120000", "", "A link to " + quote(target) + "\n"
	case !info.Mode().IsRegular():
		return plain, "", unreadable
	case !p.hasRoom(int(info.Size())):
		return plain, "", tooLarge
	case p.isSecret(name):
		return plain, "", secret
	}
	mode = plain
	if info.Mode()&0o100 != 0 {
		mode = "100755"
	}
	data, err := root.ReadFile(name)
	switch {
	case err != nil:
		return mode, "", unreadable
	case bytes.IndexByte(data, 0) >= 0:
		return mode, "", "Binary file\n"
	}
	return mode, string(data), ""
}

// quote keeps a name on one line, as git does.
func quote(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
