package rules

import (
	"path"
	"strings"

	"conduit/hooks/rules/shell"
)

// Moved is for a project and its worktree. If the rule names files in one folder by their full
// path, it returns the rule for the same files in the other, and true.
func (r Rule) Moved(from, to, home string) (Rule, bool) {
	if r.path.anchor != atRoot && r.path.anchor != atHome {
		return r, false
	}
	base := r.path.join("", home)
	rest, isInFrom := under(from, base)
	// One folder may lie inside the other.
	if _, isInTo := under(to, base); !isInFrom || isInTo && len(to) >= len(from) {
		return r, false
	}
	return r.withBase(path.Join(to, rest)), true
}

// From spells in full a rule that names files from the project's folder. It returns false for any other.
func (r Rule) From(folder string) (Rule, bool) {
	if r.path.anchor != atFolder {
		return r, false
	}
	return r.withBase(path.Join(folder, r.path.base)), true
}

// DenyingFrom is From for a deny rule, in which a leading slash may also stand for the project's folder.
func (r Rule) DenyingFrom(folder string) (Rule, bool) {
	if r.path.anchor == atRoot {
		r.path.anchor = atFolder
	}
	return r.From(folder)
}

// DeniesAllOf reports whether a deny rule with a full path covers a folder and all that is in it.
func (r Rule) DeniesAllOf(folder string) bool {
	rest, isBelow := under(strings.ToLower("/"+r.path.base), strings.ToLower(folder))
	deny := pathDeny{glob: strings.ToLower(r.path.glob)}
	return isBelow && deny.matchesBelowBase(rest)
}

// withBase replaces the fixed part of the rule's pattern with a full path.
func (r Rule) withBase(base string) Rule {
	// An escaped path is always a valid pattern, and the rest has been parsed before.
	pattern, spec, _ := parsePath(path.Join(shell.EscapeGlob(base), r.path.glob))
	return Rule{tool: r.tool, spec: spec, path: pattern}
}
