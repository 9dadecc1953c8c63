// Package md holds the text of messages. A Doc is built from Conduit's own words and from
// outside text, and only a Renderer can make a string of it again. That is how outside text
// stays text, and how secrets are blanked before anything is cut.
//
// The package also parses Markdown, and words counts and durations.
package md

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Doc is text that has not been rendered yet. The zero value is empty.
type Doc struct {
	render func(r *Renderer, as style) string
}

// style is what a Doc is rendered as.
type style int

const (
	asMarkdown style = iota
	asPlain
)

// Source is what a Doc can be made of. A string is always taken as outside text.
type Source interface{ string | Doc }

// literal can only be made from a constant, since other packages cannot name the type.
type literal string

// IsEmpty says whether d was made from nothing.
func (d Doc) IsEmpty() bool { return d.render == nil }

// Or is d, or fallback if d is empty.
func (d Doc) Or(fallback Doc) Doc {
	if d.IsEmpty() {
		return fallback
	}
	return d
}

// Unredacted is d as plain text, with no secret blanked. It is for a process that knows no
// secrets, such as the terminal client, and for words that go back to whoever just wrote them.
func (d Doc) Unredacted() string { return new(Renderer).Plain(d) }

// Text is outside text as prose. Its lines lose their indentation.
func Text(s string) Doc {
	if s == "" {
		return Doc{}
	}
	return prose(func(r *Renderer) string { return r.Redact(s) })
}

// Markdown is text whose markup is meant to take effect, such as Claude's answer. Conduit's
// own messages use Format.
func Markdown(s string) Doc {
	if s == "" {
		return Doc{}
	}
	return Doc{func(r *Renderer, _ style) string { return r.Redact(s) }}
}

// Draft is Text that is still being written. An end that may be the start of a secret is
// left off, until what follows shows whether it is.
func Draft(s string) Doc {
	if s == "" {
		return Doc{}
	}
	return prose(func(r *Renderer) string { return r.Redact(r.trimUnfinishedSecret(s)) })
}

// Format is Conduit's own words, in Markdown, with arguments as in fmt.Sprintf. The format
// must be a constant. An argument that is a Doc keeps its markup, and any other is outside text.
func Format(format literal, args ...any) Doc {
	if format == "" {
		return Doc{}
	}
	return Doc{func(r *Renderer, as style) string {
		rendered := make([]any, len(args))
		for i, arg := range args {
			rendered[i] = argument(func(out fmt.State, verb rune) { r.printArgument(out, verb, arg, as) })
		}
		return fmt.Sprintf(string(format), rendered...)
	}}
}

// argument prints one of Format's arguments. It is a function, so that fmt cannot show the value
// itself when it complains of a wrong verb.
type argument func(fmt.State, rune)

func (a argument) Format(out fmt.State, verb rune) { a(out, verb) }

func (r *Renderer) printArgument(out fmt.State, verb rune, value any, as style) {
	doc, isDoc := value.(Doc)
	if !isDoc {
		// A verb can cut, quote or encode, so blanking comes first.
		if text := fmt.Sprint(value); verb == 's' || r.Redact(text) != text {
			value = r.Redact(text)
		}
		doc = Text(fmt.Sprintf(fmt.FormatString(out, verb), value))
	}
	fmt.Fprint(out, r.render(doc, as))
}

// Bold is s on one line of at most 200 characters, in bold.
func Bold[S Source](s S) Doc { return markUp(Line(s, 200), boldSpan) }

// Code is s as inline code, with its hidden characters spelt out.
func Code[S Source](s S) Doc { return markUp(docOf(s), codeSpan).Or(Format(`""`)) }

// Block is s as a fenced block, with its hidden characters spelt out. A language that is no short word is left out.
func Block[S Source](language string, s S) Doc {
	return markUp(docOf(s).Or(Text("\n")), func(text string) string { return codeBlock(language, text) })
}

// Quote is s as a block quote. It is empty if s is.
func Quote[S Source](s S) Doc {
	return markUp(docOf(s), func(text string) string {
		if text == "" {
			return ""
		}
		return "> " + strings.ReplaceAll(escape(text), "\n", "\n> ")
	})
}

// Sentence makes prose of a message in the style of a Go error. It gets a capital and a
// full stop, its `code` stays code, and all else stays text.
func Sentence[S Source](s S) Doc {
	return markUp(transform(Head(s, 1500), punctuate), func(text string) string {
		pieces := strings.Split(text, "`")
		if len(pieces)%2 == 0 {
			return escape(text)
		}
		for i, piece := range pieces {
			if i%2 == 1 {
				pieces[i] = codeSpan(piece)
			} else {
				pieces[i] = escape(piece)
			}
		}
		return strings.Join(pieces, "")
	})
}

func punctuate(s string) string {
	s = strings.TrimSpace(s)
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	s = string(unicode.ToUpper(first)) + s[size:]
	if !strings.ContainsAny(s[len(s)-1:], ".!?") {
		s += "."
	}
	return s
}

// Paragraphs sets those pieces that are not empty apart by blank lines.
func Paragraphs(pieces ...Doc) Doc { return Join("\n\n", pieces...) }

// Lines puts each piece that is not empty on a line of its own.
func Lines(pieces ...Doc) Doc { return Join("\n", pieces...) }

// Join puts a separator, which must be a constant, between those pieces that are not empty.
func Join(separator literal, pieces ...Doc) Doc {
	pieces = slices.DeleteFunc(slices.Clone(pieces), Doc.IsEmpty)
	if len(pieces) == 0 {
		return Doc{}
	}
	return Doc{func(r *Renderer, as style) string {
		var rendered []string
		for _, piece := range pieces {
			if text := r.render(piece, as); text != "" {
				rendered = append(rendered, text)
			}
		}
		return strings.Join(rendered, string(separator))
	}}
}

func docOf[S Source](s S) Doc {
	if text, isString := any(s).(string); isString {
		return Text(text)
	}
	return any(s).(Doc)
}

// prose is a Doc of plain text that has been blanked, and is escaped last.
func prose(text func(*Renderer) string) Doc {
	return Doc{func(r *Renderer, as style) string {
		if as == asPlain {
			return text(r)
		}
		return escape(text(r))
	}}
}

// transform is prose made from d's plain text, which is blanked before change sees it.
func transform(d Doc, change func(string) string) Doc {
	if d.IsEmpty() {
		return d
	}
	return prose(func(r *Renderer) string { return change(r.Plain(d)) })
}

// markUp is d's plain text, which toMarkdown escapes and wraps where Markdown is wanted.
func markUp(d Doc, toMarkdown func(string) string) Doc {
	if d.IsEmpty() {
		return d
	}
	return Doc{func(r *Renderer, as style) string {
		if as == asPlain {
			return r.Plain(d)
		}
		return toMarkdown(r.Plain(d))
	}}
}
