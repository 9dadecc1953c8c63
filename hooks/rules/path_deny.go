package rules

import (
	"strings"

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

// matches takes a path in lower case.
func (b *pathDeny) matches(name string) bool {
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
