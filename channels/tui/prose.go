package tui

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"

	"conduit/conduit/md"
)

const largestProse = 20_000

// proseLines lays out a paragraph, heading or table.
func proseLines(n ast.Node, source []byte, width int) []string {
	if asWritten := written(n, source); len(asWritten) > largestProse {
		return wrap(asWritten, width)
	}
	look := plain
	switch n := n.(type) {
	case *extast.Table:
		return tableLines(n, source, width)
	case *ast.Heading:
		look = bold
		if n.Level <= 2 {
			look = bold.and(underlined)
		}
	}
	return wrapStyled(inline(n, source, look), width)
}

// wrapStyled is wrap, with each line holding its own styles.
func wrapStyled(text string, width int) (lines []string) {
	for _, line := range wrap(lipgloss.Wrap(text, width, ""), width) {
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// inline is the text inside parent, styled. It hides nothing: a link is followed by where
// it leads, and what looks like HTML stays as it was written.
func inline(parent ast.Node, source []byte, look style) string {
	var out strings.Builder
	link := func(n ast.Node, destination, title []byte) {
		out.WriteString(inline(n, source, look) + look.on(" ("+strings.TrimSpace(decode(destination)+" "+decode(title))+")"))
	}
	for _, n := range children(parent) {
		switch n := n.(type) {
		case *ast.Text:
			out.WriteString(look.on(decode(n.Value(source))))
			if n.SoftLineBreak() || n.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			for _, piece := range children(n) {
				out.WriteString(look.and(cyan).on(strings.ReplaceAll(string(piece.(*ast.Text).Value(source)), "\n", " ")))
			}
		case *ast.RawHTML:
			if md.BreaksCellLine(n, source) {
				out.WriteByte('\n')
			} else {
				out.WriteString(look.on(string(n.Segments.Value(source))))
			}
		case *ast.AutoLink:
			out.WriteString(look.on(string(n.Label(source))))
		case *ast.Link:
			link(n, n.Destination, n.Title)
		case *ast.Image:
			link(n, n.Destination, n.Title)
		case *ast.Emphasis:
			out.WriteString(inline(n, source, look.and(map[int]style{1: italic, 2: bold}[n.Level])))
		case *extast.Strikethrough:
			out.WriteString(inline(n, source, look.and(struck)))
		case *extast.TaskCheckBox:
			out.WriteString(map[bool]string{false: "☐ ", true: "☑ "}[n.IsChecked])
		default:
			out.WriteString(inline(n, source, look))
		}
	}
	return out.String()
}

// decode applies backslash escapes and character references, which may stand for control characters.
func decode(source []byte) string { return displayable(md.Unescape(source)) }
