package rules

import (
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"

	"github.com/bmatcuk/doublestar/v4"
)

// pathDeny is a deny rule's path pattern, resolved against the file system. It ignores case, as
// some file systems do, and it matches everything under a folder that it matches.
type pathDeny struct {
	rule  *Rule
	bases []string
	glob  string
	piece string // Every match contains this text, which rules out most names quickly.
}

// pathDenies resolves those of the deny rules that are about paths.
func (d *disk) pathDenies(deny []Rule) []pathDeny {
	root, folder, home := d.baseDir("/"), d.baseDir(d.place.Folder), d.baseDir(d.place.Home)
	all := make([]pathDeny, 0, len(deny))
	for i := range deny {
		r := &deny[i]
		if r.path.anchor == anywhere && r.tool != "Read" && r.tool != "Edit" {
			continue
		}
		b := pathDeny{rule: r, glob: strings.ToLower(r.path.glob)}
		fixed := strings.TrimRight(b.glob, "*/")
		b.piece = strings.Trim(fixed[strings.LastIndexAny(fixed, `*?]}\`)+1:], "/")
		base := r.path.base
		switch r.path.anchor {
		case anywhere, floating:
			b.bases = root.spellings
		case atRoot: // To Claude Code, a leading slash means the project's root.
			b.bases = append(root.spell(base), folder.spell(base)...)
		case atHome:
			b.bases = home.spell(base)
		case atFolder:
			b.bases = folder.spell(base)
		}
		all = append(all, b)
	}
	return all
}

// claudesWorktree matches the way to one of the worktrees that Claude and its subagents make in a repository.
var claudesWorktree = lazy.Regexp(`/\.claude(/worktrees(/[^/]+|$)|$)`)

// inCheckout gives the path of which one in such a worktree is a copy. It leaves any other as it is.
func inCheckout(name string) string {
	if !strings.Contains(name, "/.claude") {
		return name
	}
	return claudesWorktree().ReplaceAllString(name, "")
}

// matches takes a path in lower case. The copy of a denied file in one of Claude's worktrees is denied too.
func (b *pathDeny) matches(name string) bool {
	original := inCheckout(name)
	return b.matchesPath(name) || original != name && b.matchesPath(original)
}

// overlaps reports whether the rule may cover anything in a folder, whose path is in lower case.
func (b *pathDeny) overlaps(folder string) bool {
	folders := []string{folder, inCheckout(folder)}
	return slices.ContainsFunc(b.bases, func(base string) bool { return within(folders, base) }) ||
		slices.ContainsFunc(folders, func(folder string) bool { return within(b.bases, folder) })
}

func (b *pathDeny) matchesPath(name string) bool {
	if !strings.Contains(name, b.piece) {
		return false
	}
	for _, base := range b.bases {
		rest, ok := under(base, name)
		if ok && b.matchesBelowBase(rest) {
			return true
		}
	}
	return false
}

func (b *pathDeny) matchesBelowBase(rest string) bool {
	if b.glob == "" || b.glob == "**" {
		return true
	}
	return rest != "" && (doublestar.MatchUnvalidated(b.glob, rest) || doublestar.MatchUnvalidated(b.glob+"/**", rest))
}

// DeniedPaths spells the deny rules about paths as absolute globs. It lists apart those that
// forbid only changes. A pattern for any folder is confined to the project's.
func (s Set) DeniedPaths(place Place) (unreadable, unwritable []string) {
	for _, r := range s.Deny {
		var roots []string
		switch r.path.anchor {
		case anywhere:
		case floating, atFolder:
			roots = []string{place.Folder}
		case atHome:
			roots = []string{place.Home}
		case atRoot:
			roots = []string{"/", place.Folder}
		}
		for _, root := range roots {
			for _, glob := range withoutBraces(r.path.glob) {
				base := path.Join(root, r.path.base)
				if _, holdsFolder := under(base, place.Folder); holdsFolder && strings.HasPrefix(glob, "**/") {
					base = place.Folder
				}
				name := strings.TrimSuffix(path.Join(base, glob), "/**")
				if shell.Among(r.tool, readTools) {
					unreadable = append(unreadable, name)
				} else {
					unwritable = append(unwritable, name)
				}
			}
		}
	}
	return unreadable, unwritable
}

var innerBraces = lazy.Regexp(`\{[^{}]*\}`)

// withoutBraces gives a glob for each alternative of {a,b}, up to a number that no real rule reaches.
func withoutBraces(glob string) []string {
	const most = 256
	globs := []string{glob}
	for i := 0; i < len(globs) && len(globs) < most; {
		at := innerBraces().FindStringIndex(globs[i])
		if at == nil {
			i++
			continue
		}
		var each []string
		for choice := range strings.SplitSeq(globs[i][at[0]+1:at[1]-1], ",") {
			each = append(each, globs[i][:at[0]]+choice+globs[i][at[1]:])
		}
		globs = slices.Replace(globs, i, i+1, each...)
	}
	return globs
}
