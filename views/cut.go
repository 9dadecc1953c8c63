package views

import (
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/views/page"
)

// phoneColumns is how much monospace text a phone shows before it wraps.
const phoneColumns = 36

// parseStart parses enough of text to tell what its first size bytes are.
func parseStart(text string, size int) (root ast.Node, source []byte) {
	const lookAhead = 4096
	source = []byte(text[:min(len(text), size+lookAhead)])
	return md.Parse(source), source
}

// find returns the first node, in reading order, that matches.
func find(root ast.Node, matches func(ast.Node) bool) ast.Node {
	for n := range md.Descendants(root) {
		if matches(n) {
			return n
		}
	}
	return nil
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

func hasWideTable(text string) bool {
	return strings.Contains(text, "|") && wideTable(parseStart(text, len(text))) != nil
}

func wideTable(root ast.Node, source []byte) ast.Node {
	const gap = 2
	measure := runewidth.Condition{StrictEmojiNeutral: true}
	return find(root, func(n ast.Node) bool {
		table, ok := n.(*extast.Table)
		if !ok {
			return false
		}
		widths := make([]int, len(table.Alignments))
		total := gap * (len(widths) - 1)
		for row := table.FirstChild(); row != nil; row = row.NextSibling() {
			for i, cell := 0, row.FirstChild(); cell != nil; i, cell = i+1, cell.NextSibling() {
				growth := max(0, measure.StringWidth(page.Words(cell, source))-widths[i])
				widths[i] += growth
				total += growth
			}
		}
		return total > phoneColumns
	})
}

// title is the first heading, or else the first bold text, or else the first line.
func title(text string) md.Doc {
	root, source := parseStart(text, openingSize)
	for _, matches := range []func(ast.Node) bool{
		func(n ast.Node) bool { return n.Kind() == ast.KindHeading },
		func(n ast.Node) bool { e, ok := n.(*ast.Emphasis); return ok && e.Level == 2 },
		func(n ast.Node) bool { return n.Kind() == ast.KindParagraph || n.Kind() == ast.KindTextBlock },
	} {
		if n := find(root, matches); n != nil {
			if line, _, _ := strings.Cut(strings.TrimSpace(page.Words(n, source)), "\n"); line != "" {
				return md.Line(line, 80)
			}
		}
	}
	return md.Format("Reply")
}

// opening is the start of a reply, up to any table that is too wide.
func opening(text string) (md.Doc, string) {
	root, source := parseStart(text, openingSize)
	table := wideTable(root, source)
	if table == nil || table.Pos() > openingSize {
		head, rest := cut(text, openingSize)
		return md.Markdown(head), rest
	}
	var columns []string
	for cell := table.FirstChild().FirstChild(); cell != nil; cell = cell.NextSibling() {
		columns = append(columns, page.Words(cell, source))
	}
	head, rest := divide(text, lineStart(text, table.Pos()))
	return md.Paragraphs(md.Markdown(head), md.Format("📊 %s", md.Line("Table: "+strings.Join(columns, " · "), 120))), rest
}

// cut takes about size bytes off the start of text, so that both pieces read as they did together.
// The text must have come from the renderer, so that its secrets are blanked.
func cut(text string, size int) (head, rest string) {
	if len(text) <= size {
		return text, ""
	}
	root, _ := parseStart(text, size)
	// The last block that starts in reach, and the last that is worth stopping before.
	var last ast.Node
	between := 0
	for n := range md.Descendants(root) {
		if n.Type() != ast.TypeBlock || n.Pos() < 0 {
			continue
		}
		if n.Pos() > size {
			break
		}
		last = n
		isTop := n.Parent() == root || n.Kind() == ast.KindListItem && n.Parent().Parent() == root && n.PreviousSibling() != nil
		if before := n.PreviousSibling(); isTop && (before == nil || before.Kind() != ast.KindHeading) {
			between = n.Pos()
		}
	}
	between = lineStart(text, between)
	if between > size/5 {
		return divide(text, between)
	}
	return cutInside(text, size, last)
}

// cutInside cuts a block that is too large to keep whole. The rest begins by opening it again.
func cutInside(text string, size int, block ast.Node) (head, rest string) {
	for block != nil && block.Kind() != ast.KindFencedCodeBlock && block.Kind() != extast.KindTable {
		block = block.Parent()
	}
	start, reopen := 0, ""
	if block != nil {
		start = lineStart(text, block.Pos())
		reopen = blockOpening(text[start:], block.Kind())
	}
	at := lineStart(text, size)
	if at > start+len(reopen) && at > size/5 && len(reopen) < size/5 {
		head, rest = divide(text, at)
		return head, nest(reopen) + rest
	}
	if block != nil && block.Kind() == extast.KindTable || start+len(reopen) > size/2 {
		if start > size/5 {
			return divide(text, start)
		}
		reopen = "" // it is too long to repeat
	}
	at = strings.LastIndexByte(text[:size], ' ') + 1
	if at <= size/2 {
		for at = size; at > size-utf8.UTFMax && !utf8.RuneStart(text[at]); {
			at--
		}
	}
	if reopen != "" {
		return text[:at], nest(reopen) + text[at:]
	}
	return strings.TrimSpace(text[:at]) + " …", text[at:]
}

// blockOpening is a fence's first line, or a table's first two.
func blockOpening(text string, kind ast.NodeKind) string {
	end := strings.IndexByte(text, '\n') + 1
	if kind == extast.KindTable {
		end += strings.IndexByte(text[end:], '\n') + 1
	}
	return text[:end]
}

// nest stands in for the list items around an indented fence, without which it would not be one.
func nest(opening string) string {
	indent := len(opening) - len(strings.TrimLeft(opening, " "))
	if indent < 4 {
		return opening
	}
	return strings.Repeat("- ", indent/2) + opening[indent/2*2:]
}

var definition = lazy.Regexp(`(?m)^(\[[^\[\]\n]{1,100}\]): +https?://[^\s<>]+`)

// divide cuts at the start of a line. The head gets the targets of its reference links,
// which are usually at the very end.
func divide(text string, at int) (head, rest string) {
	const mostDefinitions = 200
	head, rest = strings.TrimRight(text[:at], " \t\r\n"), text[at:]
	if !strings.Contains(rest, "]: ") {
		return head, rest
	}
	var targets []string
	for _, d := range definition().FindAllStringSubmatch(rest, mostDefinitions) {
		if strings.Contains(head, d[1]) {
			targets = append(targets, d[0])
		}
	}
	return md.JoinParagraphs(append(targets, head)...), rest
}
