package rules

import (
	"path"
	"slices"

	"conduit/hooks/rules/programs"
)

// This file bounds the rules that cards offer, so that each covers only what its label suggests.

// offeredRule names the first of these rules that covers a step, or returns "".
func (j *judge) offeredRule(offered []Rule, a assessment) string {
	if !a.isOfferable() {
		return ""
	}
	for i := range offered {
		r := &offered[i]
		if r.tool == "Bash" && r.command.matchesAllow(a.key, j.disk.place.Home) && (!r.command.open || !a.namesOutside()) {
			return r.String()
		}
	}
	return ""
}

// isOfferable is false if the step's words would not tell the owner what a rule for it allows.
func (a assessment) isOfferable() bool {
	straysUnseen := slices.ContainsFunc(a.outside, func(p outsidePath) bool { return !p.Runs && !path.IsAbs(p.Word.Text) })
	mayRunItsInput := a.HasInput && a.use.Level != programs.Reads && a.use.Level != programs.Builds
	return a.key != "" && !straysUnseen && !mayRunItsInput && !programs.IsRiskyPush(a.Args)
}

// namesOutside reports whether a step works on something outside the folder.
func (a assessment) namesOutside() bool {
	return slices.ContainsFunc(a.outside, func(p outsidePath) bool { return !p.Runs })
}

// outsidePath is a place outside the folder that a step plainly names, or runs in.
type outsidePath struct {
	target
	programs.Access
}

// noteIfOutside passes over a word that only looks like a path, such as the pattern /api/.
func (j *judge) noteIfOutside(t target, access programs.Access) {
	if j.disk.inside(t) || access.Prose {
		return
	}
	name := t.real[0]
	_, inHome := under(j.disk.home, name)
	isPlace := inHome || name != "/" && (j.disk.exists(t) || path.Dir(name) != "/" && j.disk.look(path.Dir(name)).exists)
	if !access.Guess || isPlace || name == "/" && access.Depth == programs.Contents {
		j.outside = append(j.outside, outsidePath{t, access})
	}
}
