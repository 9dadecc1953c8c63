package md

import (
	"cmp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// OwnWords is the text that a node holds itself, and not in its children, without its markup.
func OwnWords(n ast.Node, source []byte) string {
	switch n := n.(type) {
	case *ast.Text:
		words := string(n.Segment.Value(source))
		if !n.IsRaw() {
			words = Unescape(n.Segment.Value(source))
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			words += "\n"
		}
		return words
	case *ast.AutoLink:
		return string(n.Label(source))
	case *ast.RawHTML:
		return string(n.Segments.Value(source))
	}
	return ""
}

// Preview is the start of some Markdown as one line of plain words. It passes over blocks of code,
// unless there is nothing else.
func Preview(markdown string, limit int) Doc {
	const lookAhead = 4096
	if markdown == "" {
		return Doc{}
	}
	start := Head(markdown, limit+lookAhead)
	// The words are blanked again, since markup may have stood inside a secret.
	words := prose(func(r *Renderer) string { return r.Redact(wordsOutsideCode(r.Plain(start))) })
	return Line(words, limit)
}

// wordsOutsideCode gives the text as it is if it has no such words.
func wordsOutsideCode(markdown string) string {
	source := []byte(strings.ToValidUTF8(markdown, ""))
	var words strings.Builder
	for n := range Descendants(Parse(source)) {
		if n.Type() == ast.TypeBlock {
			words.WriteByte(' ')
		}
		words.WriteString(OwnWords(n, source))
	}
	return cmp.Or(strings.TrimSpace(words.String()), markdown)
}
