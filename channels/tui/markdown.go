package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

// Past these, Markdown is shown as it was written: laying it out would hold up the keyboard.
const (
	largestMarkdown = 256 << 10
	narrowest       = 8 // where nesting leaves no more room than this
)

// markdown lays out one message. It remembers the prose in it, so that text which is still
// being written costs only its last paragraph each time.
type markdown struct {
	source     []byte
	prose, old map[proseKey][]string
}

type proseKey struct {
	source string
	width  int
}

// lines are no wider than width, and hold no escape sequence but styles.
func (m *markdown) lines(source string, width int) []string {
	source = displayable(source)
	if len(source) > largestMarkdown {
		return codeLines(source, "", width)
	}
	m.source, m.old, m.prose = []byte(source), m.prose, map[proseKey][]string{}
	return m.blocks(md.Parse(m.source), width, true)
}

// plainText is Markdown as it reads, with no styles, and no breaks but its own.
func plainText(source string) string {
	const wide = 2000
	lines := new(markdown).lines(source, wide)
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n")
}

func (m *markdown) blocks(parent ast.Node, width int, spaced bool) (lines []string) {
	for _, n := range children(parent) {
		if spaced && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, m.block(n, width)...)
	}
	return lines
}

func (m *markdown) block(n ast.Node, width int) []string {
	switch n := n.(type) {
	case *ast.FencedCodeBlock:
		return codeLines(string(n.Lines().Value(m.source)), string(n.Language(m.source)), width)
	case *ast.CodeBlock, *md.Remainder:
		return codeLines(string(n.Lines().Value(m.source)), "", width)
	case *ast.HTMLBlock:
		html := n.Lines().Value(m.source)
		if n.HasClosure() {
			html = slices.Concat(html, n.ClosureLine.Value(m.source))
		}
		return wrap(strings.TrimSuffix(string(html), "\n"), width)
	case *ast.LinkReferenceDefinition:
		return wrap(strings.TrimSpace(fmt.Sprintf("[%s]: %s %s", n.Label, n.Destination, n.Title)), width)
	case *ast.ThematicBreak:
		return []string{faint.on(strings.Repeat("─", min(width, 40)))}
	case *ast.Blockquote:
		return m.nested(n, faint.on("│ "), faint.on("│ "), width, true)
	case *ast.List:
		var lines []string
		for i, item := range children(n) {
			marker := "• "
			if n.IsOrdered() {
				marker = md.ItemNumbers(n)[i] + ". "
			}
			if i > 0 && !n.IsTight {
				lines = append(lines, "")
			}
			lines = append(lines, m.nested(item, marker, strings.Repeat(" ", ansi.StringWidth(marker)), width, !n.IsTight)...)
		}
		return lines
	}
	key := proseKey{fmt.Sprint(n.Kind(), written(n, m.source)), width}
	if heading, ok := n.(*ast.Heading); ok {
		key.source += fmt.Sprint("#", heading.Level)
	}
	lines, known := m.old[key]
	if !known {
		lines = proseLines(n, m.source, width)
	}
	m.prose[key] = lines
	return lines
}

func (m *markdown) nested(n ast.Node, first, rest string, width int, spaced bool) []string {
	room := width - ansi.StringWidth(first)
	if room < narrowest {
		return m.blocks(n, width, spaced)
	}
	lines := m.blocks(n, room, spaced)
	if len(lines) == 0 {
		return []string{first}
	}
	return hang(first, rest, lines)
}

// written is the source of a block of prose. A table's is that of its cells.
func written(n ast.Node, source []byte) string {
	var out strings.Builder
	out.Write(n.Lines().Value(source))
	for _, child := range children(n) {
		if child.Type() == ast.TypeBlock {
			out.WriteString(written(child, source) + " | ")
		}
	}
	return out.String()
}

func children(n ast.Node) (all []ast.Node) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all = append(all, child)
	}
	return all
}
