package tui

import (
	"bufio"
	"bytes"
	"html"
	"strings"

	glamour "charm.land/glamour/v2/ansi"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	extension "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const largestProse = 20_000

func proseStyles() glamour.StyleConfig {
	block := func(s glamour.StylePrimitive) glamour.StyleBlock { return glamour.StyleBlock{StylePrimitive: s} }
	return glamour.StyleConfig{
		Heading:       block(glamour.StylePrimitive{Bold: new(true)}),
		H1:            block(glamour.StylePrimitive{Underline: new(true)}),
		H2:            block(glamour.StylePrimitive{Underline: new(true)}),
		Code:          block(glamour.StylePrimitive{Color: new("6")}),
		Emph:          glamour.StylePrimitive{Italic: new(true)},
		Strong:        glamour.StylePrimitive{Bold: new(true)},
		Strikethrough: glamour.StylePrimitive{CrossedOut: new(true)},
	}
}

// proseLines has Glamour lay out a paragraph, heading or table. It takes n out of its tree.
func proseLines(n ast.Node, source []byte, width int) []string {
	asWritten := written(n, source)
	if len(asWritten) > largestProse {
		return wrap(asWritten, width)
	}
	if n.Kind() == extension.KindTable {
		width = min(width, tableWidth(n, source))
	}
	literal := literal{from: source}
	literal.rewrite(n)
	document := ast.NewDocument()
	document.AppendChild(document, n)
	out, err := render(document, literal.to, width)
	if table, ok := n.(*extension.Table); ok && strings.Count(out, "…") > bytes.Count(literal.to, []byte("…")) {
		// Headings are cut to fit, but an ordinary row is wrapped.
		header, row := table.FirstChild(), extension.NewTableRow(table.Alignments)
		for _, cell := range children(header) {
			row.AppendChild(row, cell)
		}
		table.ReplaceChild(table, header, row)
		out, err = render(document, literal.to, width)
	}
	if err != nil {
		return wrap(asWritten, width)
	}
	var lines []string
	for line := range strings.SplitSeq(ansi.Hardwrap(out, width, true), "\n") {
		if strings.TrimSpace(ansi.Strip(line)) != "" {
			lines = append(lines, strings.TrimRight(line, " "))
		}
	}
	return lines
}

// tableWidth is enough for a table with no cell wrapped. Glamour stretches one to the width it is given.
func tableWidth(table ast.Node, source []byte) (width int) {
	const padding = 3
	widest := map[int]int{}
	for _, row := range children(table) {
		for i, cell := range children(row) {
			widest[i] = max(widest[i], ansi.StringWidth(written(cell, source)), 1)
		}
	}
	for _, cells := range widest {
		width += cells + padding
	}
	return width
}

func render(document ast.Node, source []byte, width int) (string, error) {
	styled := glamour.NewRenderer(glamour.Options{WordWrap: width, PreserveNewLines: true, InlineTableLinks: true, Styles: proseStyles()})
	var out strings.Builder
	err := renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(styled, 1))).Render(&out, source, document)
	return out.String(), err
}

// literal gives a block's text a new source that Glamour reads as it was meant. Left alone,
// Glamour turns `&#27;` into an escape character, even in code, knows only some of Markdown's
// backslash escapes, drops what looks like HTML, and hands links and pictures to the terminal.
type literal struct{ from, to []byte }

func (l *literal) rewrite(parent ast.Node) {
	for _, n := range children(parent) {
		switch n := n.(type) {
		case *ast.Text:
			words := l.decode(n.Value(l.from))
			if n.SoftLineBreak() || n.HardLineBreak() {
				words += "\n"
			}
			parent.ReplaceChild(parent, n, l.text(words))
		case *ast.CodeSpan:
			var code []byte
			for _, piece := range children(n) {
				code = append(code, piece.(*ast.Text).Value(l.from)...)
			}
			n.RemoveChildren(n)
			n.AppendChild(n, l.raw(strings.NewReplacer("&", "&amp;", "\n", " ").Replace(string(code))))
		case *ast.RawHTML:
			parent.ReplaceChild(parent, n, l.text(string(n.Segments.Value(l.from))))
		case *ast.AutoLink:
			parent.ReplaceChild(parent, n, l.text(string(n.Label(l.from))))
		case *ast.Link:
			l.spellOut(n, n.Destination, n.Title)
		case *ast.Image:
			l.spellOut(n, n.Destination, n.Title)
		case *extension.TaskCheckBox:
			box := "☐ "
			if n.IsChecked {
				box = "☑ "
			}
			parent.ReplaceChild(parent, n, l.text(box))
		default:
			l.rewrite(n)
		}
	}
}

// spellOut replaces a link with its words, followed by where it leads.
func (l *literal) spellOut(link ast.Node, destination, title []byte) {
	parent := link.Parent()
	l.rewrite(link)
	for _, words := range children(link) {
		parent.InsertBefore(parent, link, words)
	}
	parent.ReplaceChild(parent, link, l.text(" ("+strings.TrimSpace(l.decode(destination)+" "+l.decode(title))+")"))
}

// decode resolves escapes and entities by way of HTML, for which goldmark has that code.
func (l *literal) decode(source []byte) string {
	var out strings.Builder
	buffered := bufio.NewWriterSize(&out, 64)
	goldhtml.DefaultWriter.Write(buffered, source)
	_ = buffered.Flush() // a Builder takes everything
	return displayable(html.UnescapeString(out.String()))
}

func (l *literal) text(words string) ast.Node {
	return l.raw(strings.ReplaceAll(strings.ReplaceAll(words, "&", "&amp;"), `\`, `\\`))
}

func (l *literal) raw(source string) ast.Node {
	start := len(l.to)
	l.to = append(l.to, source...)
	return ast.NewTextSegment(text.NewSegment(start, len(l.to)))
}
