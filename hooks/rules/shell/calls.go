package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/lazy"
)

// call analyses a simple command with its assignments and redirections.
func (a *analyser) call(s scope, call *syntax.CallExpr, redirected Command, in dirs) flow {
	around := redirected
	var assigned []string
	for _, assign := range call.Assigns {
		value, plain := a.assign(s, assign, in)
		assigned = append(assigned, s.text(assign))
		around.Problem, around.Opaque = setsVariable, around.Opaque || !plain
		around.Own = append(around.Own, value)
	}
	args := a.words(s, call.Args, in)
	if len(args) > MaxWords && a.err == nil {
		a.err = fmt.Errorf("one of its steps has more than %d words", MaxWords)
	}
	if a.err != nil {
		return flow{}
	}
	first, out := len(a.commands), stay(in)
	if len(args) > 0 {
		out = a.run(s, args, in)
	}
	spaced := func(parts ...string) string { return strings.TrimSpace(strings.Join(parts, " ")) }
	if len(a.commands) == first+1 && !a.commands[first].Carrier {
		c := &a.commands[first]
		c.Text = s.lead + spaced(strings.Join(assigned, " "), c.Text[len(s.lead):], redirected.Text)
		c.Files, c.Own, c.Opaque = around.Files, around.Own, c.Opaque || around.Opaque
		if c.Problem == "" {
			c.Problem = around.Problem
		}
	} else if around.Problem != "" || len(a.commands) == first {
		around.Text, around.Dirs = spaced(s.text(call), redirected.Text), in
		if around.Problem == "" {
			around.Problem = "it names no program"
		}
		a.emit(s, around)
	}
	return out
}

// run analyses a program and its arguments, and the inner command too if it is a wrapper.
func (a *analyser) run(s scope, args []Word, in dirs) flow {
	c := Command{Text: show(args), Args: args, Dirs: in}
	if args[0].Kind != Literal {
		c.Problem, c.Opaque = "its program is only known when it runs", true
		a.emit(s, c)
		return flow{}
	}
	if c.Program() == "find" {
		a.find(s, c)
		return stay(in)
	}
	w := unwrap(args, s.feed)
	if w.inner == nil {
		c.Problem, c.Opaque = w.problem, w.problem != ""
		if w.problem == "" {
			c.Problem, c.Opaque = s.builtinProblem(args)
		}
		a.emit(s, c)
		if Among(args[0].Text, "cd pushd popd chdir") {
			return a.changeDir(args, in)
		}
		return stay(in)
	}

	c.Carrier, c.Own, c.Problem = true, w.own, w.problem
	if c.Own == nil && !w.Remote {
		c.Own = w.Words[1:]
	}
	if !allLiteral(w.Words) || w.script && !allLiteral(w.inner) {
		c.Problem, c.Opaque = "what it runs is only known when it runs", true
	}
	a.emit(s, c)
	listed := len(a.commands)

	s.depth, s.feed, s.lead = s.depth+1, nil, s.lead+show(w.Words)+" "
	if !w.transparent {
		s.wrappers = append(slices.Clip(s.wrappers), w.Wrapper)
	}
	var out flow
	switch {
	case !a.spend(s, 0):
	case !w.script:
		out = a.run(s, w.inner, in)
	case allLiteral(w.inner):
		s.foreign = s.foreign || w.foreign
		texts := make([]string, len(w.inner))
		for i, word := range w.inner {
			texts[i] = word.Text
		}
		out = a.script(s, strings.Join(texts, " "), in)
	}
	if a.err == nil && len(a.commands) == listed { // It runs no inner command, so it needs a rule itself.
		a.commands[listed-1].Carrier = false
	}
	if Among(args[0].Text, "eval command builtin") {
		return stay(in.or(out.either()))
	}
	return stay(in)
}

func allLiteral(words []Word) bool {
	return !slices.ContainsFunc(words, func(w Word) bool { return w.Kind != Literal })
}

func show(words []Word) string {
	texts := make([]string, 0, len(words))
	for _, w := range words {
		if w.Source != "" {
			texts = append(texts, w.Source)
		}
	}
	return strings.Join(texts, " ")
}

var plainSet = lazy.Regexp(`^([-+][euxvo]+|pipefail|errexit|nounset|xtrace)$`)

// builtinProblem catches builtins that change what later commands mean, or
// that evaluate an argument.
func (s scope) builtinProblem(args []Word) (problem string, opaque bool) {
	name, rest := args[0].Text, args[1:]
	some := func(f func(Word) bool) bool { return slices.ContainsFunc(rest, f) }
	switch {
	case Among(name, "alias enable hash trap bind complete compgen fc let mapfile readarray getopts shopt setopt emulate jobs") && len(rest) > 0,
		Among(name, "declare typeset local export readonly"),
		name == "set" && some(func(w Word) bool { return !plainSet().MatchString(w.Text) }):
		return "it can change what later commands run", true
	case Among(name, "read unset") && some(func(w Word) bool { return w.Text != "-r" && !s.free(w.Text) }):
		return setsVariable, some(func(w Word) bool { return w.Kind != Literal || strings.Contains(w.Text, "[") })
	case name == "printf" && printfAssigns(rest),
		name == "wait" && some(func(w Word) bool { return strings.HasPrefix(w.Text, "-") && w.Text != "-n" }),
		Among(name, "test [") && some(func(w Word) bool { return w.Kind == Computed || Among(w.Text, "-v -R") }):
		return evaluates, true
	case Among(name, "source .") && len(rest) > 0 && readsStream(rest[0]):
		return fromInput, true
	}
	return "", false
}

var assigningFormat = lazy.Regexp(`^-v|%[^a-zA-Z%]*[hjlLtz]*n`)

func printfAssigns(args []Word) bool {
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	return len(args) > 0 && (args[0].Kind != Literal || assigningFormat().MatchString(args[0].Text))
}

const fromInput = "it runs commands that it reads from its input"

func readsStream(script Word) bool {
	name := path.Clean(script.Text)
	return script.Kind != Literal || name == "-" || strings.Contains("/"+name, "/dev/") || strings.Contains("/"+name, "/proc/")
}
