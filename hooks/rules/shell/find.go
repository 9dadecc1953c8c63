package shell

import (
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

func isExec(w Word) bool { return Among(w.Text, "-exec -execdir -ok -okdir") }

// find lists find without its -exec clauses, then each program they start.
func (a *analyser) find(s scope, c Command) {
	type clause struct {
		action string
		args   []Word
	}
	var clauses []clause
	rest := c.Args
	c.Args = nil
	for len(rest) > 0 {
		if !isExec(rest[0]) {
			c.Opaque = c.Opaque || rest[0].Kind == Computed
			c.Args, rest = append(c.Args, rest[0]), rest[1:]
			continue
		}
		end := 1
		for end < len(rest) && rest[end].Text != ";" && (rest[end].Text != "+" || rest[end-1].Text != "{}") {
			c.Opaque = c.Opaque || isExec(rest[end]) || rest[end].Kind == Computed
			end++
		}
		if end == 1 || end == len(rest) {
			c.Opaque = true
		} else {
			clauses = append(clauses, clause{rest[0].Text, rest[1:end]})
		}
		rest = rest[min(end+1, len(rest)):]
	}
	if c.Opaque {
		c.Problem = "what it runs is only known when it runs"
	}
	a.emit(s, c)

	var roots []Word
	if !slices.ContainsFunc(c.Args, func(w Word) bool { return w.Text == "-files0-from" }) {
		roots, _ = FindRoots(c.Args[1:])
	}
	s.depth, s.feed = s.depth+1, nil
	for _, each := range clauses {
		inner, in := s, dirs(c.Dirs)
		inner.lead += "find … " + each.action + " "
		if strings.HasSuffix(each.action, "dir") {
			in = nil
		}
		if a.spend(inner, len(roots)*len(each.args)) {
			a.run(inner, fill(each.args, "{}", roots), in)
		}
	}
}

// FindRoots splits find's arguments into the folders it searches and the rest.
func FindRoots(args []Word) (roots, expression []Word) {
	for len(args) > 0 && Among(args[0].Text, "-H -L -P") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(w Word) bool { return strings.HasPrefix(w.Text, "-") || Among(w.Text, "( !") })
	switch {
	case len(args) == 0 || end == 0:
		// An option that is not known here may be followed by more folders.
		if len(args) > 0 && leadingFindOption().MatchString(args[0].Text) {
			return []Word{{Kind: Computed, Text: Unknown}}, args
		}
		return []Word{literal(".")}, args
	case end < 0:
		return args, nil
	}
	return args[:end], args[end:]
}

var leadingFindOption = lazy.Regexp(`^-(-|O.*|[A-Zdfsx]+)$`)

// fill puts the files under roots, or anything if there are none, in place of
// a placeholder.
func fill(args []Word, placeholder string, roots []Word) []Word {
	args = slices.Clone(args)
	for i, w := range args {
		if w.Text == placeholder && roots != nil {
			args[i] = Word{Kind: Found, Source: w.Source, Text: Unknown, Roots: roots}
		} else if strings.Contains(w.Text, placeholder) {
			args[i] = Word{Kind: Computed, Source: w.Source, Text: strings.ReplaceAll(w.Shape(), placeholder, Unknown)}
		}
	}
	return args
}

var (
	listsMatches = lazy.Regexp(`^-[rinwEFIZ]*l[rinwEFIZ]*$|^--files$`)
	listOption   = lazy.Regexp(`^-[1aAdz]$|^--(include|exclude|exclude-dir)=`)
)

// listedRoots returns the folders under which c finds files, if all that it
// prints is their names.
func listedRoots(s scope, c Command) []Word {
	if c.Carrier || c.Problem != "" || len(c.Args) == 0 || c.Text != s.lead+show(c.Args) && c.Text != s.lead+show(c.Args)+" 2>/dev/null" {
		return nil
	}
	name, args := c.Args[0].Text, c.Args[1:]
	switch {
	case name == "find":
		roots, expression := FindRoots(args)
		if slices.ContainsFunc(expression, func(w Word) bool {
			return Among(w.Text, "-printf -ls -files0-from") || strings.HasPrefix(w.Text, "-fp") || w.Text == "-fls"
		}) {
			return nil
		}
		return roots
	case name == "ls":
	case name == "git" && len(args) > 0 && args[0].Text == "ls-files",
		Among(name, "grep rg") && len(args) > 0 && listsMatches().MatchString(args[0].Text):
		args = args[1:]
	default:
		return nil
	}
	roots := []Word{literal(".")}
	for _, w := range args {
		if !strings.HasPrefix(w.Text, "-") {
			roots = append(roots, w)
		} else if !listOption().MatchString(w.Text) {
			return nil
		}
	}
	return roots
}

var xargsOptions = Options{Short: "0rtxI:L:n:P:s:", Long: "null no-run-if-empty verbose max-args= max-procs=", Leading: true}

func xargs(args, feed []Word) wrapping {
	options, inner, ok := xargsOptions.Parse(args[1:])
	if !ok {
		return unknownOption
	}
	w := wrap(args, inner)
	if w.inner == nil {
		return w
	}
	for _, option := range options {
		if option.Name == "-I" && option.Value.Text != "" {
			w.inner = fill(w.inner, option.Value.Text, feed)
		}
	}
	// A later -L or -n can cancel -I, and then the input is appended after all.
	if !Has(options, "-I") || Has(options, "-L -n --max-args") {
		w.inner = append(slices.Clip(w.inner), fill([]Word{{Text: "{}"}}, "{}", feed)...)
	}
	return w
}
