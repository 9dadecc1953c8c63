package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/hooks/rules/shell"
)

// This file tells which git commands would fail inside the sandbox, or only seem to succeed.

// gitCall is a subcommand with its options and its other words, up to any "--".
type gitCall struct {
	subcommand        string
	options, operands []string
}

func parseGitCall(args []string) gitCall {
	call := gitCall{subcommand: args[0]}
	for i := 1; i < len(args) && args[i] != "--"; i++ {
		switch word := args[i]; {
		case shell.Among(word, "-m --message -F --file") && call.subcommand != "branch":
			i++
		case strings.HasPrefix(word, "-") && word != "-":
			name, _, _ := strings.Cut(word, "=")
			call.options = append(call.options, name)
		default:
			call.operands = append(call.operands, word)
		}
	}
	return call
}

func (c gitCall) is(subcommands string) bool { return shell.Among(c.subcommand, subcommands) }

func (c gitCall) has(options string) bool {
	return slices.ContainsFunc(c.options, func(option string) bool { return shell.Among(option, options) })
}

// action is the word that follows a subcommand such as remote or stash.
func (c gitCall) action() string {
	if len(c.operands) == 0 {
		return ""
	}
	return c.operands[0]
}

// Need looks only at a repository that exists. In any other place git fails aloud, or makes one.
func (r *repositories) Need(dir string, args []string) string {
	if len(args) == 0 {
		return ""
	}
	call := parseGitCall(args)
	l, err := r.inspect(dir)
	switch {
	case call.is("remote") && shell.Among(call.action(), "show update prune"):
		return "it uses your logins"
	case call.writesSettings():
		return writesSettings
	case err != nil || l.Top == "":
		return ""
	case !disk.IsWithin(r.folder, l.Top):
		return "it changes a repository that reaches beyond the folder"
	case call.signs(l):
		return "it signs with your key"
	case r.startsTracking(dir, call):
		return writesSettings
	}
	if changed := r.protectedChange(dir, l, call); changed != "" {
		return "it changes " + r.shown(changed) + ", which the sandbox protects"
	}
	return ""
}

const writesSettings = "it changes git's settings"

func (c gitCall) writesSettings() bool {
	switch c.subcommand {
	case "remote":
		return !shell.Among(c.action(), "get-url") && c.action() != ""
	case "worktree", "sparse-checkout", "submodule":
		return !shell.Among(c.action(), "list status summary foreach") && c.action() != ""
	case "lfs", "maintenance":
		return shell.Among(c.action(), "install uninstall pull fetch push start stop register unregister")
	case "branch":
		return c.has("-m -M -c -C -u -t --move --copy --track --set-upstream-to --unset-upstream --edit-description")
	}
	return c.is("checkout switch") && c.has("-t --track")
}

func (c gitCall) signs(l git.Layout) bool {
	switch {
	case c.has("--no-gpg-sign --no-sign --abort --quit --ff-only --no-commit"):
		return false
	case c.is("tag"):
		return c.has("-s -u --sign --local-user") || l.IsOn("tag.gpgsign") && len(c.operands) > 0 && !c.has("-d --delete -l --list")
	}
	return c.is("commit merge rebase cherry-pick revert am") && (c.has("-S --gpg-sign") || l.IsOn("commit.gpgsign"))
}

// startsTracking is true of a command that makes a branch from a remote's, whose name git then records.
func (r *repositories) startsTracking(dir string, c gitCall) bool {
	if !c.is("checkout switch branch") || len(c.operands) == 0 || c.has("--no-track --detach -d -D --delete --list --contains --merged") {
		return false
	}
	start := c.operands[len(c.operands)-1]
	if c.is("branch") || c.has("-b -B -c -C --create --force-create") {
		return len(c.operands) > 1 && r.hasRef(dir, "refs/remotes/"+start)
	}
	return len(c.operands) == 1 && !r.hasRef(dir, "refs/heads/"+start) && r.hasRef(dir, "refs/remotes/*/"+start)
}

func (r *repositories) hasRef(dir, pattern string) bool {
	refs, _ := r.output(dir, "for-each-ref", "--count=1", "--format=%(refname)", pattern) // A name that git refuses is no ref.
	return len(refs) > 0
}

// protectedChange returns a tracked file that the command would rewrite, and the sandbox would leave as it is.
func (r *repositories) protectedChange(dir string, l git.Layout, c gitCall) string {
	for _, comparison := range c.comparisons() {
		// Git fails if a word is a path and no commit. Such a command fails aloud inside.
		names, _ := r.output(dir, slices.Concat([]string{"diff", "--name-only", "--no-renames", "--no-relative", "-z"}, comparison, []string{"--"})...)
		if protected := r.protectedAmong(l.Top, names); len(protected) > 0 {
			return protected[0]
		}
	}
	return ""
}

// comparisons lists the arguments of git diff that show which files the command rewrites.
func (c gitCall) comparisons() (all [][]string) {
	uncommitted := []string{"HEAD"}
	if c.is("stash") {
		switch {
		case shell.Among(c.action(), "pop apply"):
			stash := append(c.operands, "stash")[1]
			return [][]string{{stash + "^", stash}}
		case len(c.operands) == 0 || shell.Among(c.action(), "push save"):
			return [][]string{uncommitted}
		}
		return nil
	}
	isHardReset := c.is("reset") && c.has("--hard --merge --keep")
	if isHardReset {
		all = append(all, uncommitted)
	}
	targets := c.operands
	if len(targets) == 0 && c.is("merge rebase") && len(c.options) == 0 {
		targets = []string{"@{upstream}"}
	}
	for _, target := range targets {
		if target == "-" {
			target = "@{-1}"
		}
		switch {
		case isHardReset, c.is("checkout switch"):
			all = append(all, []string{"HEAD", target})
		case c.is("merge"):
			all = append(all, []string{"HEAD..." + target})
		case c.is("rebase"):
			all = append(all, []string{"HEAD..." + target}, []string{target + "...HEAD"})
		case c.is("cherry-pick revert") && strings.Contains(target, ".."):
			all = append(all, []string{target})
		case c.is("cherry-pick revert"):
			all = append(all, []string{target + "^", target})
		}
	}
	return all
}

// protectedAmong returns, in full, those of a repository's paths that the sandbox hides or keeps read-only.
func (r *repositories) protectedAmong(top string, names []string) (protected []string) {
	p, err := r.sandboxes.planFor(r.folder)
	if err != nil {
		return nil
	}
	unreadable, unwritable := p.deniedPaths(r.deny)
	globs := slices.Concat(unreadable, unwritable, r.sandboxes.LaterCode(r.folder))
	for _, name := range claude.ReadOnlyNames() {
		globs = append(globs, filepath.Join(p.folder, "**", name))
	}
	for _, name := range names {
		path := filepath.Join(top, name)
		if slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob+"/**", path) }) {
			protected = append(protected, path)
		}
	}
	return protected
}
