package tghtml

import (
	"iter"
	"sort"
)

// style is all the formatting of a stretch of text. It does not nest, so any
// stretch can be written out alone, which is what makes cutting safe.
type style struct {
	bold, italic, strike bool
	code, pre            bool
	heading              bool // keep with what follows
	quote                int  // which quote, counting from 1
	folded               bool // the quote shows its first lines until it is tapped
	language             string
	href                 string
}

// document is text as it will be shown, with its styles beside it.
type document struct {
	text   []byte
	spans  []span
	blocks []int // where each block but the last ends
}

// span styles the text from the previous span's end to its own.
type span struct {
	end int
	style
}

func (d *document) add(text string, s style) {
	if text == "" {
		return
	}
	if s.code || s.pre { // Telegram has no styles on code
		s.bold, s.italic, s.strike = false, false, false
	}
	d.text = append(d.text, text...)
	if n := len(d.spans); n > 0 && d.spans[n-1].style == s {
		d.spans[n-1].end = len(d.text)
		return
	}
	d.spans = append(d.spans, span{len(d.text), s})
}

// fold folds the quote that the document ends with.
func (d *document) fold(quote int) {
	for i := len(d.spans) - 1; i >= 0 && d.spans[i].quote == quote; i-- {
		d.spans[i].folded = true
	}
}

func (d *document) spanAt(offset int) int {
	return sort.Search(len(d.spans), func(i int) bool { return d.spans[i].end > offset })
}

func (d *document) styleAt(offset int) style { return d.spans[d.spanAt(offset)].style }

// runs yields the text from start to end, one style at a time.
func (d *document) runs(start, end int) iter.Seq2[[]byte, style] {
	return func(yield func([]byte, style) bool) {
		for i, from := d.spanAt(start), start; from < end; i++ {
			to := min(d.spans[i].end, end)
			if !yield(d.text[from:to], d.spans[i].style) {
				return
			}
			from = to
		}
	}
}
