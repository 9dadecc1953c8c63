// Package shell lists the simple commands that a bash command line would run,
// without running anything.
//
// It looks through lists, pipes, loops, substitutions and wrappers. Wherever
// the answer depends on run time, or shells disagree, it says so and does not
// guess.
package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/lazy"
)

// A command line past these limits is not analysed.
const (
	MaxBytes    = 1 << 20
	MaxDepth    = 100
	MaxCommands = 10_000
	MaxWords    = 10_000 // in one command

	// maxWork bounds the bytes visited, since loops and wrappers revisit text.
	maxWork = 16 * MaxBytes
)

// Command is one simple command.
type Command struct {
	Text     string    // as written, behind its wrappers
	Wrappers []Wrapper // outermost first
	Args     []Word    // program and arguments; none for a bare redirection or assignment
	Dirs     []string  // where it may run; nil if unknown
	Files    []File    // local files it redirects from or to
	Vars     []string  // variables it expands, whose values are unknown
	HasInput bool      // a pipe, a here-document or a here-string feeds it

	// Problem says why no rule may cover the command.
	Problem string
	// Opaque means that it may run programs which are not listed.
	Opaque bool

	// Carrier marks a wrapper as written, whose inner commands are listed
	// after it. It needs no rule of its own. Own holds its local arguments.
	Carrier bool
	Own     []Word
}

// Wrapper is a program that runs another, such as "sudo" or "ssh host".
type Wrapper struct {
	Words  []Word
	Bare   []Word // Words without options
	Remote bool   // the inner command runs on another host or in a container
}

// File is the target of a redirection.
type File struct {
	Name  Word
	Dirs  []string
	Write bool
}

// Program is the command's program without its folder, or "" if it has none.
func (c Command) Program() string {
	if len(c.Args) == 0 {
		return ""
	}
	return path.Base(c.Args[0].Text)
}

// Remote reports whether the command runs outside this machine's file system.
func (c Command) Remote() bool { return remote(c.Wrappers) }

func remote(wrappers []Wrapper) bool {
	return slices.ContainsFunc(wrappers, func(w Wrapper) bool { return w.Remote })
}

// Analyse lists the commands of a line that starts in the folder cwd. It fails
// only past the limits; text that does not parse is an opaque command.
func Analyse(line, cwd, home string) ([]Command, error) {
	if len(line) > MaxBytes {
		return nil, fmt.Errorf("it is longer than %d MB", MaxBytes>>20)
	}
	a := &analyser{home: home}
	a.script(scope{}, line, dirs{cwd})
	if a.err != nil {
		return nil, a.err
	}
	return a.commands, nil
}

type analyser struct {
	home     string
	commands []Command
	vars     []string // expanded since the last command was listed
	work     int
	err      error
}

// scope is what surrounds a piece of syntax.
type scope struct {
	source   string
	lead     string // the wrappers, as shown
	wrappers []Wrapper
	bound    map[string]Word // loop variables
	feed     []Word          // if set, standard input is names of files under these
	hasInput bool            // see Command.HasInput
	foreign  bool            // the shell may not be bash
	depth    int
}

func (s scope) text(n syntax.Node) string {
	from, to := int(n.Pos().Offset()), min(int(n.End().Offset()), len(s.source))
	return s.source[min(from, to):to]
}

// spend counts work against maxWork, and reports whether the analysis may go on.
func (a *analyser) spend(s scope, bytes int) bool {
	a.work += bytes + 4
	switch {
	case a.err != nil:
	case s.depth > MaxDepth:
		a.err = fmt.Errorf("it is nested more than %d deep", MaxDepth)
	case len(a.commands) > MaxCommands:
		a.err = fmt.Errorf("it has more than %d steps", MaxCommands)
	case a.work > maxWork:
		a.err = fmt.Errorf("its loops and wrappers unfold to more than %d MB", maxWork>>20)
	}
	return a.err == nil
}

func (a *analyser) emit(s scope, c Command) {
	if !a.spend(s, len(s.lead)+len(c.Text)) {
		return
	}
	c.Text, c.Wrappers, c.HasInput = s.lead+c.Text, s.wrappers, s.hasInput
	if !c.Carrier {
		c.Vars, a.vars = a.vars, nil
	}
	a.commands = append(a.commands, c)
}

// obscure records text whose effect cannot be determined as an opaque command.
func (a *analyser) obscure(s scope, text, problem string) {
	a.emit(s, Command{Text: text, Problem: problem, Opaque: true})
}

// The parser and bash disagree on control characters, and on a line
// continuation that touches a token.
var ambiguous = lazy.Regexp(`[\x00-\x08\x0b-\x1f]|[^ \t]\\\n`)

// script analyses a whole text, at the top or handed to an inner shell.
func (a *analyser) script(s scope, source string, in dirs) flow {
	s.source, s.bound, s.feed = source, nil, nil
	if !a.spend(s, len(source)) {
		return flow{}
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		a.obscure(s, source, "it cannot be parsed: "+err.Error())
		return flow{}
	}
	switch {
	case ambiguous().MatchString(source):
		a.obscure(s, source, "it holds a control character, or a line break inside a word")
	case !plainComments(file, source):
		a.obscure(s, source, "shells disagree on where one of its comments starts or ends")
	case s.foreign && !portable(source):
		a.obscure(s, source, "it uses bash syntax in a shell that may read it differently")
	}
	return a.stmts(s, file.Stmts, in)
}

func plainComments(file *syntax.File, source string) bool {
	plain := true
	if strings.Contains(source, "#") {
		syntax.Walk(file, func(n syntax.Node) bool {
			if c, ok := n.(*syntax.Comment); ok {
				at := min(int(c.Hash.Offset()), len(source))
				apart := at == 0 || strings.ContainsRune(" \t\n;", rune(source[at-1]))
				plain = plain && apart && !strings.HasSuffix(strings.TrimSuffix(c.Text, "\n"), `\`)
			}
			return plain
		})
	}
	return plain
}

// bashisms are constructs that a POSIX shell also parses, but with another meaning.
var bashisms = lazy.Regexp(`&>|(^|[^\\])\$'.*\\'|(^|[\s;&|(])(\[\[\s|\(\()`)

func portable(source string) bool {
	_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(source), "")
	return err == nil && !bashisms().MatchString(source)
}
