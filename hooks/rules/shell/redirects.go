package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/lazy"
)

var (
	descriptor     = lazy.Regexp(`^([0-9]+|-)$`)
	plainDelimiter = lazy.Regexp(`^(\\?[\w.-]+|'[\w. -]+'|"[\w. -]+")$`)
)

// redirects sums up a statement's redirections as a command with no program.
func (a *analyser) redirects(s scope, list []*syntax.Redirect, in dirs) Command {
	var c Command
	var texts []string
	for _, r := range list {
		from, to := int(r.Pos().Offset()), min(int(r.Word.End().Offset()), len(s.source))
		texts = append(texts, s.source[min(from, to):to])
		if r.N != nil && !descriptor().MatchString(r.N.Value) {
			c.Problem, c.Opaque = setsVariable, true
		}
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
			if !a.hereDocument(s, r, in) {
				c.Problem, c.Opaque = "shells disagree on where its here-document ends", true
			}
			continue
		}
		target := a.word(s, r.Word, in)
		copies := r.Op == syntax.DplIn || r.Op == syntax.DplOut
		switch {
		case r.Op == syntax.WordHdoc, target.Kind == Pipe:
		case target.Kind == Literal && copies && descriptor().MatchString(target.Text):
		case target.Kind == Literal && Among(target.Text, "/dev/null /dev/stdout /dev/stderr"):
		default:
			file := File{Name: target, Dirs: in, Write: r.Op != syntax.RdrIn}
			if file.Write {
				c.Problem = "it redirects to a file"
			} else if c.Problem == "" {
				c.Problem = "it redirects from a file"
			}
			if !remote(s.wrappers) {
				c.Files = append(c.Files, file)
			}
		}
	}
	c.Text = strings.Join(texts, " ")
	return c
}

func givesInput(r *syntax.Redirect) bool {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn, syntax.RdrInOut, syntax.DplIn:
		return r.Word.Lit() != "/dev/null"
	default:
		return false
	}
}

// hereDocument lists what the body runs, and reports whether every shell ends
// the body at the same line.
func (a *analyser) hereDocument(s scope, r *syntax.Redirect, in dirs) bool {
	delimiter := s.text(r.Word)
	name := strings.Trim(delimiter, `\'"`)
	plain := plainDelimiter().MatchString(delimiter)
	if r.Hdoc == nil {
		return plain
	}
	a.spend(s, len(s.text(r.Hdoc)))
	for _, part := range r.Hdoc.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			a.part(s, new(builder), part, true, in)
			// Bash finds the end first, and only then parses substitutions.
			plain = plain && !strings.Contains(s.text(part), "\n")
			continue
		}
		for line := range strings.Lines(lit.Value) {
			// Inside $( ), bash also stops at a line such as "EOF)".
			if strings.HasPrefix(strings.TrimLeft(line, "\t"), name) && strings.Contains(line, ")") {
				plain = false
			}
		}
	}
	return plain && (name != delimiter || !strings.Contains(s.text(r.Hdoc), "\\\n"))
}

// catText returns the output of $(cat <<'EOF' … EOF), the usual way to pass a
// long message.
func catText(s scope, sub *syntax.CmdSubst) (string, bool) {
	if len(sub.Stmts) != 1 || len(sub.Stmts[0].Redirs) != 1 {
		return "", false
	}
	call, ok := sub.Stmts[0].Cmd.(*syntax.CallExpr)
	r := sub.Stmts[0].Redirs[0]
	if !ok || s.text(call) != "cat" || r.Op != syntax.Hdoc || r.N != nil || r.Hdoc == nil {
		return "", false
	}
	body := r.Hdoc.Lit()
	quoted := strings.ContainsAny(s.text(r.Word), `\'"`)
	return strings.TrimRight(body, "\n"), body != "" && (quoted || !strings.Contains(body, `\`))
}
