package form

import (
	"bytes"
	"slices"
	"sort"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

// ranges are stretches of the source, in order.
type ranges [][2]int

func (r ranges) holds(offset int) bool {
	i := sort.Search(len(r), func(i int) bool { return r[i][1] > offset })
	return i < len(r) && r[i][0] <= offset
}

// findCode returns where a reply has code. Fields are usually at the end, so what one parse
// leaves of a huge reply is parsed in turn.
func findCode(markdown string) (code ranges) {
	// A tag would begin a block of HTML, in which the parser looks for no code.
	source := bytes.ReplaceAll([]byte(markdown), []byte("<"), []byte("x"))
	for len(source) > 0 {
		offset := len(markdown) - len(source)
		var fence *ast.FencedCodeBlock // the last one
		var rest []byte
		for node := range md.Descendants(md.Parse(source)) {
			switch n := node.(type) {
			case *ast.CodeBlock, *ast.FencedCodeBlock:
				if lines := n.Lines(); lines.Len() > 0 {
					code = append(code, [2]int{offset + lines.At(0).Start, offset + lines.At(lines.Len()-1).Stop})
					fence, _ = n.(*ast.FencedCodeBlock)
				}
			case *ast.Text:
				if n.Parent().Kind() == ast.KindCodeSpan {
					code = append(code, [2]int{offset + n.Segment.Start, offset + n.Segment.Stop})
				}
			case *md.Remainder:
				rest = source[n.Pos():]
				if fence != nil && code[len(code)-1][1] >= offset+n.Pos() {
					rest = slices.Concat(reopen(fence, source), rest)
				}
			}
		}
		source = rest
	}
	return code
}

// reopen returns the line that opened a fence, for the part of its code that is still to be parsed.
func reopen(fence *ast.FencedCodeBlock, source []byte) []byte {
	const longest = 100 // so that each parse gets further than the last
	start := bytes.LastIndexByte(source[:fence.Pos()], '\n') + 1
	line := source[start:min(start+longest, len(source))]
	line, _, _ = bytes.Cut(line, []byte("\n"))
	return slices.Concat(line, []byte("\n"))
}
