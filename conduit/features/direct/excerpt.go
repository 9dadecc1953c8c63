package direct

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
)

// A page of a file fits one message. A range that the owner has asked for may be a page on the web.
const (
	pageLines  = 40
	pageBytes  = 3000
	pageWidth  = 500 // characters of one line
	rangeLines = 5000
	rangeBytes = 200_000
)

// source is a text file whose secrets have been blanked.
type source struct {
	lines    []string
	width    int
	renderer *md.Renderer
}

func (s source) line(number int) string {
	return md.Visible(s.renderer.Plain(md.Head(strings.TrimSuffix(s.lines[number-1], "\r"), s.width)))
}

// grow widens one line into as many of those within bounds as the limits allow, to both sides in turn.
func (s source) grow(start int, bounds lineRange, lines, bytes int) lineRange {
	const margin = 10 // for the number
	r := lineRange{start, start}
	bytes -= len(s.line(start))
	for r.to-r.from+1 < lines && r != bounds {
		next, wider := r.to+1, lineRange{r.from, r.to + 1}
		if r.from > bounds.from && (r.to == bounds.to || start-r.from < r.to-start) {
			next, wider = r.from-1, lineRange{r.from - 1, r.to}
		}
		bytes -= len(s.line(next)) + margin
		if bytes < 0 {
			break
		}
		r = wider
	}
	return r
}

// window is the lines that answer a request. A button may be stale, so its page may be past the end.
func (s source) window(q request) lineRange {
	last := len(s.lines)
	switch {
	case q.lines.to > 0:
		return s.grow(q.lines.from, lineRange{q.lines.from, min(q.lines.to, last)}, rangeLines, rangeBytes)
	case q.lines.from > 0:
		return s.grow(q.lines.from, lineRange{1, last}, pageLines/2+1, pageBytes)
	case q.page < 0:
		end := min(-q.page, last)
		return s.grow(end, lineRange{1, end}, pageLines, pageBytes)
	}
	start := min(max(q.page, 1), last)
	return s.grow(start, lineRange{start, last}, pageLines, pageBytes)
}

// numbered marks one line, if that is not zero.
func (s source) numbered(r lineRange, marked int) string {
	var out strings.Builder
	for number := r.from; number <= r.to; number++ {
		mark := " "
		if number == marked {
			mark = "▸"
		}
		fmt.Fprintf(&out, "%*d%s %s\n", len(strconv.Itoa(r.to)), number, mark, s.line(number))
	}
	return out.String()
}

func (f *feature) excerpt(t target, q request, offered routes) (outbox.Message, error) {
	text := strings.TrimPrefix(strings.ToValidUTF8(f.Renderer.Redact(string(t.data)), "\uFFFD"), "\uFEFF")
	if text == "" {
		return outbox.Message{Text: md.Format("📄 %s is empty.", md.Code(t.name)), Buttons: offered.up(t)}, nil
	}
	s := source{lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n"), width: pageWidth, renderer: f.Renderer}
	if q.lines.from > len(s.lines) {
		return outbox.Message{}, fmt.Errorf("`%s` has only %s", t.name, md.Count(len(s.lines), "line"))
	}
	marked := q.lines.from
	if q.lines.to > 0 {
		s.width, marked = rangeBytes/4, 0
	}
	shown := s.window(q)
	heading := md.Format("📄 %s · lines %d–%d of %d", md.Code(md.Tail(t.name, 200)), shown.from, shown.to, len(s.lines))
	if shown == (lineRange{1, len(s.lines)}) {
		heading = md.Format("📄 %s · %s", md.Code(md.Tail(t.name, 200)), md.Count(len(s.lines), "line"))
	}
	var previous, next string
	if shown.from > 1 {
		previous = offered.pager(t)(-(shown.from - 1))
	}
	if shown.to < len(s.lines) {
		next = offered.pager(t)(shown.to + 1)
	}
	return outbox.Message{
		Text:    md.Paragraphs(heading, md.Block(strings.TrimPrefix(filepath.Ext(t.real), "."), s.numbered(shown, marked))),
		Buttons: slices.Concat(outbox.PageButtons(previous, next), offered.up(t)),
	}, nil
}
