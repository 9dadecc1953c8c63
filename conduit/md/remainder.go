package md

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// maxMarkup is how many line ends and characters of markup Parse reads. Each makes at most about two
// nodes, and a node takes some 200 bytes. Ordinary prose reaches the limit after about half a megabyte.
const maxMarkup = 75_000

// markupCharacters are those with which a node can begin. A list's number and a bare URL have a dot or a bracket.
const markupCharacters = "\n|*_~`[]<>\\-+#.)"

// Remainder is the last block of a source that has too much markup to parse. It has one
// segment, which is to be shown as it was written.
type Remainder struct{ ast.BaseBlock }

// KindRemainder is the kind of a Remainder.
var KindRemainder = ast.NewNodeKind("Remainder")

// Kind implements ast.Node.
func (*Remainder) Kind() ast.NodeKind { return KindRemainder }

// IsRaw implements ast.Node.
func (*Remainder) IsRaw() bool { return true }

// Dump implements ast.Node.
func (n *Remainder) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

// parsedLength is where the Remainder of a source begins, or the source's length if it has none.
func parsedLength(source []byte) int {
	if len(source) <= maxMarkup {
		return len(source)
	}
	count := 0
	for i, c := range source {
		if strings.IndexByte(markupCharacters, c) >= 0 {
			count++
		}
		if count > maxMarkup {
			return lastBreak(source[:i])
		}
	}
	return len(source)
}

// lastBreak is the end of the last whole line, or else word, in the second half of text.
func lastBreak(text []byte) int {
	for _, separator := range []byte("\n ") {
		if i := bytes.LastIndexByte(text, separator); i > len(text)/2 {
			return i + 1
		}
	}
	return len(text)
}
