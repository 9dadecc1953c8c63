package shell

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"conduit/conduit/lazy"
)

// Unknown stands in a word's text for any text, of any number of words.
const Unknown = "\x01"

// Kind says how much is known about a word.
type Kind int

// The kinds of word.
const (
	Literal  Kind = iota
	Glob          // the files that match Pattern
	Found         // files somewhere under Roots, from find or xargs
	Pipe          // a process substitution
	Computed      // anything
)

// Word is one argument.
type Word struct {
	Kind    Kind
	Source  string // as written
	Text    string // without quotes, and with Unknown for what is computed
	Pattern string
	Roots   []Word
}

func literal(text string) Word { return Word{Source: text, Text: text} }

// Shape is the word's text with Unknown for every part that can vary.
func (w Word) Shape() string {
	if w.Kind != Glob {
		return w.Text
	}
	return w.Text[:strings.IndexAny(w.Text, "*?[")] + Unknown + w.Text[strings.LastIndexAny(w.Text, "*?]")+1:]
}

// Split reads text as a plain list of words, with quotes removed and nothing
// expanded. It fails on operators and substitutions.
func Split(text string) ([]Word, error) {
	var words []Word
	s, end := scope{source: text}, 0
	for w, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, errors.New("it must be one simple command, with its quotes closed and no ; && | or redirection")
		}
		var b builder
		if !b.plain(s, w.Parts, false) {
			return nil, errors.New("it cannot hold variables or substitutions")
		}
		words = append(words, Word{Source: s.text(w), Text: b.text.String()})
		if strings.Contains(text[min(end, int(w.Pos().Offset())):w.Pos().Offset()], "\n") {
			return nil, errors.New("it must be on one line")
		}
		end = int(w.End().Offset())
	}
	if end < len(text) && strings.TrimSpace(text[end:]) != "" {
		return nil, errors.New("it cannot hold a comment")
	}
	return words, nil
}

// builder gathers the parts of a word.
type builder struct {
	text     strings.Builder
	pattern  strings.Builder // text, with quoted characters escaped
	bare     strings.Builder // the unquoted characters only
	computed bool
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// EscapeGlob returns a glob that matches exactly text.
func EscapeGlob(text string) string { return globEscaper.Replace(text) }

func (b *builder) quoted(text string) {
	b.text.WriteString(text)
	b.pattern.WriteString(EscapeGlob(text))
}

func (b *builder) unknown() {
	b.text.WriteString(Unknown)
	b.computed = true
}

func (b *builder) lit(value string, inQuotes bool) {
	for i := 0; i < len(value); i++ {
		c := value[i]
		switch {
		case c == '\\' && i+1 < len(value) && (!inQuotes || strings.IndexByte("$`\"\\", value[i+1]) >= 0):
			i++
			b.quoted(value[i : i+1])
		case inQuotes || c == '\\':
			b.quoted(value[i : i+1])
		case c == '{' || c == '}':
			b.quoted(value[i : i+1])
			b.bare.WriteByte(c)
		default:
			b.text.WriteByte(c)
			b.pattern.WriteByte(c)
			b.bare.WriteByte(c)
		}
	}
}

// plain adds parts that need no expansion, and reports whether all were such.
func (b *builder) plain(s scope, parts []syntax.WordPart, inQuotes bool) bool {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			b.lit(p.Value, inQuotes)
		case *syntax.SglQuoted:
			value := p.Value
			if p.Dollar {
				value = strings.ReplaceAll(strings.ReplaceAll(value, `\t`, "\t"), `\n`, "\n")
				if s.foreign || strings.Contains(value, `\`) {
					return false
				}
			}
			b.quoted(value)
		case *syntax.DblQuoted:
			if p.Dollar || !b.plain(s, p.Parts, true) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

var (
	simpleBraces = lazy.Regexp(`^[^{}\\$]*(\{[\w./*-]*(,[\w./*-]*){1,15}\}[^{}\\$]*){1,2}$`)
	anyBraces    = lazy.Regexp(`\{.*,.*\}|\{[^{}]*\.\.[^{}]*\}`)
	globbing     = lazy.Regexp(`[*?]|\[.*\]`)
	plainURL     = lazy.Regexp(`^https?://[^*[]*$`)
	// zsh expands =name to a program's path, and has more forms of $name.
	zshExpansion = lazy.Regexp(`^=\w|\$[~=^+]`)
)

func (a *analyser) words(s scope, list []*syntax.Word, in dirs) []Word {
	var words []Word
	for _, w := range list {
		if text := w.Lit(); len(text) > maxPath || !strings.Contains(text, "{") || !simpleBraces().MatchString(text) {
			words = append(words, a.word(s, w, in))
			continue
		}
		braced := &syntax.Word{Parts: w.Parts}
		syntax.SplitBraces(braced)
		for each, err := range expand.BracesSeq(nil, braced) {
			if err != nil {
				a.err = err
				break
			}
			if text := each.Lit(); text != "" && a.spend(s, 64+len(text)) {
				words = append(words, a.join(s, text, []syntax.WordPart{&syntax.Lit{Value: text}}, in))
			}
		}
	}
	return words
}

func (a *analyser) word(s scope, w *syntax.Word, in dirs) Word {
	source := s.text(w)
	if !a.spend(s, len(source)) {
		return literal(source)
	}
	if sub, ok := w.Parts[0].(*syntax.ProcSubst); ok && len(w.Parts) == 1 {
		a.substitute(s, sub.Stmts, in)
		return Word{Kind: Pipe, Source: source, Text: Unknown}
	}
	if strings.HasPrefix(source, `"$`) && strings.HasSuffix(source, `"`) {
		name := source[2 : len(source)-1]
		if strings.HasPrefix(name, "{") && strings.HasSuffix(name, "}") {
			name = name[1 : len(name)-1]
		}
		if value := s.bound[name]; value.Kind == Glob {
			return value
		}
	}
	return a.join(s, source, w.Parts, in)
}

func (a *analyser) join(s scope, source string, parts []syntax.WordPart, in dirs) Word {
	var b builder
	if first, ok := parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~") {
		if source == "~" || strings.HasPrefix(first.Value, "~/") {
			b.quoted(a.home)
		} else {
			b.unknown()
		}
		b.lit(first.Value[1:], false)
		parts = parts[1:]
	}
	for _, part := range parts {
		a.part(s, &b, part, false, in)
	}
	word, bare := Word{Source: source, Text: b.text.String()}, b.bare.String()
	if !b.computed && !strings.ContainsAny(bare, "{*?[=$") {
		return word
	}
	glob := globbing().MatchString(bare)
	switch {
	case anyBraces().MatchString(bare), zshExpansion().MatchString(bare) && source[0] != '"' && source[0] != '\'', b.computed && glob:
		word.Kind, word.Text = Computed, Unknown
	case b.computed:
		word.Kind = Computed
	case glob && (!plainURL().MatchString(word.Text) || strings.Contains(word.Text, "..")):
		word.Kind, word.Pattern = Glob, b.pattern.String()
	}
	return word
}

var numeric = lazy.Regexp(`^\$\(\([\d\s+*/%()-]*\)\)$`)

func (a *analyser) part(s scope, b *builder, part syntax.WordPart, inQuotes bool, in dirs) {
	switch p := part.(type) {
	case *syntax.Lit, *syntax.SglQuoted:
		if !b.plain(s, []syntax.WordPart{p}, inQuotes) {
			b.unknown()
		}
	case *syntax.DblQuoted:
		if p.Dollar {
			b.unknown()
		}
		for _, inner := range p.Parts {
			a.part(s, b, inner, true, in)
		}
	case *syntax.ParamExp:
		a.parameter(s, b, p, inQuotes, in)
	case *syntax.CmdSubst:
		// Bash finds the closing backquote before it reads quotes or comments.
		if source := s.text(p); p.Backquotes && (strings.Count(source, "`") != 2 || strings.ContainsAny(source, "\\#\n")) || p.TempFile || p.ReplyVar {
			a.obscure(s, source, "shells disagree on how to read this substitution")
		}
		a.substitute(s, p.Stmts, in)
		if text, ok := catText(s, p); ok && inQuotes {
			b.quoted(text)
		} else {
			b.unknown()
		}
	default:
		b.unknown()
		if !numeric().MatchString(s.text(p)) {
			a.obscure(s, s.text(p), evaluates)
			a.inside(s, p, in)
		}
	}
}

func (a *analyser) substitute(s scope, stmts []*syntax.Stmt, in dirs) {
	s.depth, s.feed = s.depth+1, nil
	outer := a.vars
	a.vars = nil
	a.stmts(s, stmts, in)
	a.vars = append(outer, a.vars...)
}

var (
	plainParameter = lazy.Regexp(`^\$(\w+|[?$!#@*-]|\{(\w+|[?$!#@*-])\})$`)
	// Lengths, defaults and trims with plain operands neither assign nor evaluate.
	safeParameter = lazy.Regexp(`^\$\{(#\w+|\w+(:?[-+]|[#%/])[\w ./*,:=#%+@-]*)\}$`)
)

func (a *analyser) parameter(s scope, b *builder, p *syntax.ParamExp, inQuotes bool, in dirs) {
	source := s.text(p)
	plain := plainParameter().MatchString(source)
	if p.Param == nil || !plain && !safeParameter().MatchString(source) {
		b.unknown()
		a.obscure(s, source, evaluates)
		a.inside(s, p, in)
		return
	}
	value, known := s.bound[p.Param.Value]
	if p.Param.Value == "HOME" && !remote(s.wrappers) {
		value, known = literal(a.home), true
	}
	whole := inQuotes || value.Text != "" && !strings.ContainsAny(value.Text, " \t\n*?[(\\")
	if plain && known && value.Kind == Literal && whole && a.spend(s, len(value.Text)) {
		b.quoted(value.Text)
		return
	}
	b.unknown()
	if !known || value.Kind == Computed {
		a.vars = append(a.vars, p.Param.Value)
	}
}
