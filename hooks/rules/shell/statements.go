package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/lazy"
)

func (a *analyser) stmts(s scope, list []*syntax.Stmt, in dirs) flow {
	out := stay(in)
	for _, stmt := range list {
		out = a.stmt(s, stmt, out.either())
	}
	return out
}

func (a *analyser) stmt(s scope, stmt *syntax.Stmt, in dirs) flow {
	if !a.spend(s, 0) {
		return flow{}
	}
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if !simple || len(stmt.Redirs) > 0 {
		s.feed = nil
	}
	redirected := a.redirects(s, stmt.Redirs, in)
	s.hasInput = s.hasInput || slices.ContainsFunc(stmt.Redirs, givesInput)
	var out flow
	if simple {
		out = a.call(s, call, redirected, in)
	} else {
		out = a.compound(s, stmt.Cmd, in)
		if redirected.Problem != "" {
			a.emit(s, redirected)
		}
	}
	switch {
	case stmt.Background:
		return stay(in)
	case stmt.Negated:
		return flow{out.failed, out.ok}
	}
	return out
}

func (a *analyser) compound(s scope, cmd syntax.Command, in dirs) flow {
	if list, ok := cmd.(*syntax.BinaryCmd); ok {
		return a.list(s, list, in)
	}
	s.depth++
	switch c := cmd.(type) {
	case nil:
	case *syntax.Block:
		return a.stmts(s, c.Stmts, in)
	case *syntax.Subshell:
		a.stmts(s, c.Stmts, in)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return a.stmt(s, c.Stmt, in)
		}
	case *syntax.IfClause:
		out := dirs{}
		for ; c != nil; c = c.Else {
			cond := a.stmts(s, c.Cond, in)
			out, in = out.or(a.stmts(s, c.Then, cond.ok).either()), cond.failed
		}
		return stay(out.or(in))
	case *syntax.CaseClause:
		a.word(s, c.Word, in)
		for _, item := range c.Items {
			a.words(s, item.Patterns, in)
			in = in.or(a.stmts(s, item.Stmts, in).either())
		}
	case *syntax.WhileClause:
		return a.repeat(s, slices.Concat(c.Cond, c.Do), in)
	case *syntax.ForClause:
		return a.forLoop(s, c, in)
	case *syntax.TestClause:
		a.test(s, c, in)
	case *syntax.DeclClause:
		a.declare(s, c, in)
	case *syntax.FuncDecl:
		a.obscure(s, s.text(c), "it defines a function, which can change what a name runs")
		a.inside(s, c, nil)
		return flow{}
	default:
		a.obscure(s, s.text(c), "its effect is only known when it runs")
		a.inside(s, c, in)
	}
	return stay(in)
}

// list follows &&, || and pipes. They nest to the left, which does not count towards the depth limit.
func (a *analyser) list(s scope, last *syntax.BinaryCmd, in dirs) flow {
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		link, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || left.Negated || len(left.Redirs) > 0 || isPipe(link) != isPipe(last) {
			break
		}
		links = append(links, link)
	}
	out := a.stmt(s, links[len(links)-1].X, in)
	for _, link := range slices.Backward(links) {
		switch link.Op {
		case syntax.AndStmt:
			next := a.stmt(s, link.Y, out.ok)
			out = flow{next.ok, out.failed.or(next.failed)}
		case syntax.OrStmt:
			next := a.stmt(s, link.Y, out.failed)
			out = flow{out.ok.or(next.ok), next.failed}
		default:
			piped := s
			piped.hasInput = true
			if call, ok := link.X.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && a.err == nil {
				piped.feed = listedRoots(s, a.commands[len(a.commands)-1])
			}
			// Some shells run the end of a pipe in the current process.
			out = stay(in.or(a.stmt(piped, link.Y, in).either()))
		}
	}
	return out
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// repeat analyses a body that runs any number of times. If it moves the shell,
// nothing is known about where its later rounds run.
func (a *analyser) repeat(s scope, body []*syntax.Stmt, in dirs) flow {
	first := len(a.commands)
	out := in
	for _, stmt := range body {
		out = out.or(a.stmt(s, stmt, out).either())
	}
	if len(out) == len(in) {
		return stay(in)
	}
	for i := first; i < len(a.commands); i++ {
		a.commands[i].Dirs = nil
	}
	return flow{}
}

// forLoop unrolls the loop, so that each round is judged on its real words.
func (a *analyser) forLoop(s scope, c *syntax.ForClause, in dirs) flow {
	iter, ok := c.Loop.(*syntax.WordIter)
	if !ok || c.Select {
		a.obscure(s, s.text(c), "its effect is only known when it runs")
		a.inside(s, c.Loop, in)
		return a.repeat(s, c.Do, in)
	}
	name := iter.Name.Value
	if !s.free(name) {
		a.emit(s, Command{Text: "for " + s.text(iter), Problem: setsVariable})
	}
	items := a.words(s, iter.Items, in)
	if len(items) == 0 {
		items = []Word{{Kind: Computed, Text: Unknown}}
	}
	outer := s.bound
	for _, item := range items {
		s.bound = map[string]Word{}
		maps.Copy(s.bound, outer)
		s.bound[name] = item
		in = a.repeat(s, c.Do, in).either()
	}
	return stay(in)
}

const setsVariable = "it sets a variable, which can change what a program does"

var (
	plainName = lazy.Regexp(`^([a-z][a-z0-9_]*|[A-Z])$`)
	// Variables with these lower-case names change how zsh or other programs behave.
	steeringName = lazy.Regexp(`^(|cd|f|man|module_)path$|_proxy$|^npm_|^histchars$`)
)

// free reports whether the variable can be set without changing what other commands do.
func (s scope) free(name string) bool {
	_, bound := s.bound[name]
	return !bound && plainName().MatchString(name) && !steeringName().MatchString(name)
}

// test lists [[ … ]] as a command named "[[".
func (a *analyser) test(s scope, c *syntax.TestClause, in dirs) {
	cmd := Command{Text: s.text(c), Args: []Word{literal("[[")}, Dirs: in}
	syntax.Walk(c.X, func(n syntax.Node) bool {
		op := ""
		switch n := n.(type) {
		case *syntax.Word:
			cmd.Args = append(cmd.Args, a.word(s, n, in))
			return false
		case *syntax.UnaryTest:
			op = n.Op.String()
		case *syntax.BinaryTest:
			op = n.Op.String()
		}
		if Among(op, "-v -R -eq -ne -lt -le -gt -ge") {
			cmd.Problem, cmd.Opaque = evaluates, true
		}
		return true
	})
	a.emit(s, cmd)
}

const evaluates = "it evaluates text, which can run commands"

func (a *analyser) declare(s scope, c *syntax.DeclClause, in dirs) {
	cmd := Command{Text: s.text(c), Args: []Word{literal(c.Variant.Value)}, Dirs: in, Problem: setsVariable}
	for _, assign := range c.Args {
		value, plain := a.assign(s, assign, in)
		cmd.Args = append(cmd.Args, value)
		cmd.Opaque = cmd.Opaque || !plain
	}
	a.emit(s, cmd)
}

// assign returns NAME=value as a word, and whether it is a plain assignment.
func (a *analyser) assign(s scope, n *syntax.Assign, in dirs) (Word, bool) {
	if n.Name == nil || n.Index != nil || n.Array != nil {
		a.inside(s, n, in)
		return literal(s.text(n)), false
	}
	word := literal(n.Name.Value)
	if n.Value != nil {
		value := a.word(s, n.Value, in)
		word.Text += "=" + value.Text
		if value.Kind == Computed {
			word.Kind = Computed
		}
	}
	return word, true
}

// inside lists the statements nested in syntax that is not itself understood,
// so that deny rules still see them.
func (a *analyser) inside(s scope, root syntax.Node, in dirs) {
	s.depth++
	syntax.Walk(root, func(n syntax.Node) bool {
		stmt, ok := n.(*syntax.Stmt)
		if ok {
			a.stmt(s, stmt, in)
		}
		return !ok
	})
}

// Among reports whether word is in the space-separated list.
func Among(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
