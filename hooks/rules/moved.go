package rules

import (
	"path"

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
	// An escaped path is always a valid pattern, and the rest has been parsed before.
	moved, spec, _ := parsePath(path.Join(shell.EscapeGlob(path.Join(to, rest)), r.path.glob))
	return Rule{tool: r.tool, spec: spec, path: moved}, true
}
