package tghtml

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	extast "github.com/yuin/goldmark/extension/ast"
)

const (
	phoneColumns = 36 // of monospace text, before a phone wraps it
	columnGap    = "  "
	maxLabel     = 40 // characters of a header that each record repeats
)

// table shows a narrow table as a grid, and any other as a record per row.
func (l *layout) table(n *extast.Table) {
	var rows [][]*document
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []*document
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, l.inlines(cell, style{}))
		}
		rows = append(rows, cells)
	}
	if widths, ok := gridWidths(rows); ok {
		l.pre(grid(rows, widths, n.Alignments), "")
		return
	}
	l.records(rows[0], rows[1:])
}

// width does not depend on this machine's locale, as runewidth's default does.
func width(cell *document) int {
	return (&runewidth.Condition{StrictEmojiNeutral: true}).StringWidth(string(cell.text))
}

// needsStyle reports whether a cell means something else as bare text.
func needsStyle(cell *document) bool {
	return slices.ContainsFunc(cell.spans, func(s span) bool { return s.href != "" || s.strike })
}

// gridWidths returns the columns' widths, if a grid suits the table.
func gridWidths(rows [][]*document) ([]int, bool) {
	widths := make([]int, len(rows[0]))
	total := len(columnGap) * (len(widths) - 1)
	for _, row := range rows {
		for i, cell := range row {
			growth := max(0, width(cell)-widths[i])
			widths[i] += growth
			total += growth
			if total > phoneColumns || needsStyle(cell) || slices.Contains(cell.text, '\n') {
				return nil, false
			}
		}
	}
	return widths, true
}

func grid(rows [][]*document, widths []int, alignments []extast.Alignment) string {
	var b strings.Builder
	cells := make([]string, len(widths))
	writeCells := func() { b.WriteString(strings.TrimRight(strings.Join(cells, columnGap), " ") + "\n") }
	for n, row := range rows {
		for i, cell := range row {
			spare, before := widths[i]-width(cell), 0
			switch alignments[i] {
			case extast.AlignRight:
				before = spare
			case extast.AlignCenter:
				before = spare / 2
			case extast.AlignLeft, extast.AlignNone:
			}
			cells[i] = strings.Repeat(" ", before) + string(cell.text) + strings.Repeat(" ", spare-before)
		}
		writeCells()
		if n == 0 {
			for i, w := range widths {
				cells[i] = strings.Repeat("─", w)
			}
			writeCells()
		}
	}
	return b.String()
}

// records writes "header: cell" lines for each row, the first of them in bold.
func (l *layout) records(header []*document, rows [][]*document) {
	labels := make([]string, len(header))
	labelsSuffice := true
	for i, cell := range header {
		if len(cell.text) == 0 {
			continue
		}
		label := []rune(string(cell.text))
		filled := slices.ContainsFunc(rows, func(row []*document) bool { return len(row[i].text) > 0 })
		labelsSuffice = labelsSuffice && filled && len(label) <= maxLabel && !needsStyle(cell)
		if len(label) > maxLabel {
			label = append(label[:maxLabel], '…')
		}
		labels[i] = strings.TrimSuffix(string(label), ":") + ": "
	}
	if !labelsSuffice {
		l.prose(record(header, make([]string, len(header)), " · "))
	}
	for i, row := range rows {
		if i > 0 || !labelsSuffice {
			l.gap = blockGap
		}
		l.prose(record(row, labels, "\n"))
	}
}

func record(cells []*document, labels []string, between string) *document {
	var d document
	for i, cell := range cells {
		if len(cell.text) == 0 {
			continue
		}
		first := len(d.text) == 0
		if !first {
			d.add(between, style{})
		}
		d.add(labels[i], style{bold: first})
		for run, s := range cell.runs(0, len(cell.text)) {
			s.bold = s.bold || first
			d.add(string(run), s)
		}
	}
	return &d
}
