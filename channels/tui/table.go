package tui

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	extast "github.com/yuin/goldmark/extension/ast"
)

const columnGap = " │ "

// tableLines wraps cells, and never cuts one. Lip Gloss's own table cuts headings, and may squeeze a column to nothing.
func tableLines(n *extast.Table, source []byte, width int) (lines []string) {
	var rows [][]string
	widths := make([]int, len(n.Alignments))
	for r, row := range children(n) {
		cells, look := make([]string, len(widths)), plain
		if r == 0 {
			look = bold
		}
		for i, cell := range children(row) {
			cells[i] = inline(cell, source, look)
			widths[i] = min(max(widths[i], lipgloss.Width(cells[i]), 1), width)
		}
		rows = append(rows, cells)
	}
	if !narrow(widths, width) {
		for _, cells := range rows {
			lines = append(lines, wrapStyled(strings.Join(cells, columnGap), width)...)
		}
		return lines
	}
	var rule []string
	for _, w := range widths {
		rule = append(rule, strings.Repeat("─", w))
	}
	for r, cells := range rows {
		lines = append(lines, rowLines(cells, widths, n.Alignments)...)
		if r == 0 {
			lines = append(lines, strings.Join(rule, "─┼─"))
		}
	}
	return lines
}

// narrow takes from the widest columns until all fit, and says false if that would leave them unreadable.
func narrow(widths []int, room int) bool {
	const leastColumn = 4
	excess := ansi.StringWidth(columnGap)*(len(widths)-1) - room
	if excess+len(widths) > 0 {
		return false
	}
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0; excess-- {
		widest := slices.Index(widths, slices.Max(widths))
		widths[widest]--
		if widths[widest] < leastColumn {
			return false
		}
	}
	return true
}

func rowLines(cells []string, widths []int, alignments []extast.Alignment) (lines []string) {
	sides := map[extast.Alignment]lipgloss.Position{extast.AlignCenter: lipgloss.Center, extast.AlignRight: lipgloss.Right}
	wrapped, height := make([][]string, len(cells)), 0
	for i, cell := range cells {
		wrapped[i] = wrapStyled(cell, widths[i])
		height = max(height, len(wrapped[i]))
	}
	for y := range height {
		pieces := make([]string, len(cells))
		for i, cell := range wrapped {
			if y < len(cell) {
				pieces[i] = cell[y]
			}
			pieces[i] = lipgloss.PlaceHorizontal(widths[i], sides[alignments[i]], pieces[i])
		}
		lines = append(lines, strings.TrimRight(strings.Join(pieces, columnGap), " "))
	}
	return lines
}
