package md

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// earlierLabel begins a quote that a chat may fold away. Outside text cannot write it, as its asterisks are escaped.
const earlierLabel = "*Earlier:* "

// Earlier is a quote of single lines of Markdown that Claude wrote on its way to an answer. It is empty if there are none.
func Earlier(lines []string) Doc {
	if len(lines) == 0 {
		return Doc{}
	}
	return Markdown("> " + earlierLabel + strings.Join(lines, "\n> "))
}

// IsEarlier says whether Earlier made a quote.
func IsEarlier(quote *ast.Blockquote, source []byte) bool {
	first, ok := quote.FirstChild().(*ast.Paragraph)
	return ok && bytes.HasPrefix(sourceOf(first, source), []byte(earlierLabel))
}
