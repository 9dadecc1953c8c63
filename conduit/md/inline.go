package md

import (
	"bufio"
	"bytes"
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
)

// Unescape applies the backslash escapes and character references of a node's text or target.
// Goldmark does both in one pass only on the way to HTML, so that escaping is then undone.
func Unescape(source []byte) string {
	if !bytes.ContainsAny(source, `\&`) {
		return string(source)
	}
	var b strings.Builder
	w := bufio.NewWriterSize(&b, len(source))
	markdownhtml.DefaultWriter.Write(w, source)
	_ = w.Flush() // a Builder does not fail
	return html.UnescapeString(b.String())
}

// BreaksCellLine is true of a <br> in a table's cell, which has no other way to break a line.
func BreaksCellLine(n *ast.RawHTML, source []byte) bool {
	if !bytes.EqualFold(bytes.Trim(n.Segments.Value(source), "</ >"), []byte("br")) {
		return false
	}
	block := n.Parent()
	for block.Type() == ast.TypeInline {
		block = block.Parent()
	}
	return block.Kind() == extast.KindTableCell
}

// Images lists the targets of the images that Markdown shows, in order.
func Images(markdown string) []string {
	if !strings.Contains(markdown, "![") {
		return nil
	}
	var targets []string
	seen := map[string]bool{}
	for n := range Descendants(Parse([]byte(markdown))) {
		if image, ok := n.(*ast.Image); ok && !seen[string(image.Destination)] {
			seen[string(image.Destination)] = true
			targets = append(targets, Unescape(image.Destination))
		}
	}
	return targets
}
