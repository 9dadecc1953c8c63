package rules

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"conduit/conduit/lazy"
	"conduit/hooks/rules/shell"
)

type anchor int

const (
	anywhere anchor = iota // the rule has no pattern
	floating               // a name at any depth, such as *.py
	atFolder
	atHome
	atRoot
)

// pathPattern is a glob, split into its fixed leading part and the rest.
type pathPattern struct {
	anchor     anchor
	base, glob string
}

var (
	fixedName = lazy.Regexp(`(?s)^([^*?[{\\]|\\.)*$`)
	escaped   = lazy.Regexp(`(?s)\\(.)`)
)

func parsePath(spec string) (p pathPattern, canonical string, err error) {
	if n := len(spec); n > 2 && spec[0] == spec[n-1] && (spec[0] == '"' || spec[0] == '\'') {
		spec = spec[1 : n-1]
	}
	if strings.HasSuffix(spec, "/") || spec == "." || spec == "~" {
		spec += "/**"
	}
	lead, rest := "", spec
	switch {
	case strings.HasPrefix(spec, "/"):
		p.anchor, lead, rest = atRoot, "/", path.Clean(spec)[1:]
	case strings.HasPrefix(spec, "~/"):
		p.anchor, lead, rest = atHome, "~/", path.Clean("./"+spec[2:])
	case !strings.Contains(spec, "/") || strings.HasPrefix(spec, "**/"):
		p.anchor = floating
	default:
		p.anchor, rest = atFolder, path.Clean(spec)
		if !strings.Contains(rest, "/") || !plainStart().MatchString(rest) {
			lead = "./"
		}
	}
	if !doublestar.ValidatePattern(rest) {
		return p, "", errors.New("a bracket or brace in its pattern is not closed")
	}
	if rest == "" || rest == "." || rest != strings.TrimSpace(rest) {
		return p, "", errors.New("it names no file")
	}
	if p.anchor == floating {
		p.glob = "**/" + strings.TrimPrefix(rest, "**/")
		return p, rest, nil
	}
	names := strings.Split(rest, "/")
	fixed := 0
	for fixed < len(names) && fixedName().MatchString(names[fixed]) {
		fixed++
	}
	p.base = escaped().ReplaceAllString(strings.Join(names[:fixed], "/"), "$1")
	p.glob = strings.Join(names[fixed:], "/")
	return p, lead + rest, nil
}

var plainStart = lazy.Regexp(`^[\w.]`)

// EditsIn returns the rule that allows edits anywhere under an absolute folder.
func EditsIn(folder string) Rule {
	if !path.IsAbs(folder) {
		return Rule{}
	}
	// An escaped path is always a valid pattern.
	p, spec, _ := parsePath(shell.EscapeGlob(folder) + "/**")
	return Rule{tool: "Edit", spec: spec, path: p}
}

// under returns name relative to dir, if it is dir or lies inside it.
func under(dir, name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, dir)
	switch {
	case dir == "" || !ok:
		return "", false
	case dir == "/" || rest == "":
		return rest, true
	}
	return rest[1:], rest[0] == '/'
}

func (p pathPattern) matchFrom(base, name string) bool {
	rest, ok := under(base, name)
	if !ok || p.glob == "" {
		return ok && rest == ""
	}
	return (rest != "" || p.glob == "**") && doublestar.MatchUnvalidated(p.glob, rest)
}

// matchesAllow matches a path as an allow rule does: every place that it really leads to must match.
// A folder is covered only together with all that it holds.
func (p pathPattern) matchesAllow(d *disk, t target, folder bool) bool {
	if p.anchor == anywhere {
		return true
	}
	if folder && path.Base(p.glob) != "**" {
		return false
	}
	bases := []string{p.join(d.folder, d.home)}
	// The rule may name its folder through a link. Links inside the project
	// are not trusted, since a checkout can bring new ones.
	if p.anchor == atRoot || p.anchor == atHome {
		named := p.join(d.place.Folder, d.place.Home)
		if rest, ok := under(d.place.Folder, named); ok {
			bases = append(bases, path.Join(d.folder, rest))
		} else if p.glob != "" && p.matchFrom(named, t.written) && !within([]string{d.folder}, bases[0]) {
			bases = append(bases, d.real(named))
		}
	}
	return !slices.ContainsFunc(t.real, func(real string) bool {
		return !slices.ContainsFunc(bases, func(base string) bool { return p.matchFrom(base, real) })
	})
}

func (p pathPattern) join(folder, home string) string {
	root := folder
	switch p.anchor {
	case atRoot:
		return "/" + p.base
	case atHome:
		root = home
	}
	if root == "" {
		return ""
	}
	return path.Join(root, p.base)
}
