package rules

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ban is a deny rule's pattern, placed on the file system. It ignores case, as
// some file systems do, and takes in everything under a folder that it matches.
type ban struct {
	rule  *Rule
	bases []string
	glob  string
	piece string // text that every match holds, which rules out most names quickly
}

// bans places those of the rules that are about paths.
func (d *disk) bans(deny []Rule) []ban {
	root, folder, home := d.start("/"), d.start(d.place.Folder), d.start(d.place.Home)
	all := make([]ban, 0, len(deny))
	for i := range deny {
		r := &deny[i]
		if r.path.anchor == anywhere && r.tool != "Read" && r.tool != "Edit" {
			continue
		}
		b := ban{rule: r, glob: strings.ToLower(r.path.glob)}
		fixed := strings.TrimRight(b.glob, "*/")
		b.piece = strings.Trim(fixed[strings.LastIndexAny(fixed, `*?]}\`)+1:], "/")
		switch base := r.path.base; r.path.anchor {
		case anywhere, floating:
			b.bases = root.spellings
		case atRoot: // to Claude Code, a leading slash means the project's root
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

// catches takes a path in lower case.
func (b *ban) catches(name string) bool {
	if !strings.Contains(name, b.piece) {
		return false
	}
	for _, base := range b.bases {
		rest, ok := under(base, name)
		if ok && (b.glob == "" || b.glob == "**" ||
			rest != "" && (doublestar.MatchUnvalidated(b.glob, rest) || doublestar.MatchUnvalidated(b.glob+"/**", rest))) {
			return true
		}
	}
	return false
}
