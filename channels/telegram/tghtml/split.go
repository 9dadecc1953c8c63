package tghtml

import (
	"bytes"
	"sort"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// split cuts the document into parts that fit.
func (d *document) split() []Part {
	var parts []Part
	for start := 0; start < len(d.text); {
		end := d.cut(start)
		if !blank(string(d.text[start:end])) {
			parts = append(parts, Part{HTML: d.html(start, end), Plain: d.plain(start, end)})
		}
		start = d.resume(end)
	}
	return parts
}

// reach returns the furthest end of a part that begins at start. It measures
// the plain form, which is never shorter than what the HTML shows.
func (d *document) reach(start int) int {
	units, entities, end := 0, 0, start
	var previous style
	for run, s := range d.runs(start, len(d.text)) {
		_, opened := transition(previous, s)
		entities += len(opened)
		if entities > maxEntities {
			return end
		}
		if s.href != "" && s.href != previous.href {
			units += len(plainTarget(s.href))
		}
		if s.quote != 0 && s.quote != previous.quote {
			units += len(plainQuote)
		}
		for len(run) > 0 {
			r, size := utf8.DecodeRune(run)
			units += utf16.RuneLen(r)
			if r == '\n' && s.quote != 0 {
				units += len(plainQuote)
			}
			if units > maxUnits {
				return end
			}
			run, end = run[size:], end+size
		}
		previous = s
	}
	return end
}

// cut returns where the part that begins at start should end.
func (d *document) cut(start int) int {
	limit := d.reach(start)
	if limit == len(d.text) {
		return limit
	}
	// A heading is left at a part's end only if there is nothing but headings.
	for _, strand := range []bool{false, true} {
		for _, endsAt := range []func(int) bool{d.endsBlock, d.endsLine, d.endsWord} {
			allowed := func(i int) bool { return endsAt(i) && (strand || !d.styleAt(i-1).heading) }
			if end, ok := d.cutAt(allowed, start, limit); ok {
				return end
			}
		}
		if !d.styleAt(limit - 1).heading {
			break
		}
	}
	return d.lastCluster(start, limit)
}

// cutAt finds the last allowed cut up to limit. One that leaves the part under
// half full is worth it only if what follows can then stay in one piece.
func (d *document) cutAt(allowed func(int) bool, start, limit int) (end int, ok bool) {
	for end = limit; !allowed(end); end-- {
		if end == start+1 {
			return 0, false
		}
	}
	if end-start > (limit-start)/2 {
		return end, true
	}
	for next := d.reach(d.resume(end)); next > limit; next-- {
		if next == len(d.text) || allowed(next) {
			return end, true
		}
	}
	return 0, false
}

func (d *document) endsBlock(i int) bool {
	if d.text[i] != '\n' {
		return false
	}
	n := sort.SearchInts(d.blocks, i)
	return n < len(d.blocks) && d.blocks[n] == i
}

// Lines and words end before their blanks. Telegram trims the end of a message,
// but keeps the blanks that code starts with.
func (d *document) endsLine(i int) bool { return d.text[i] == '\n' && d.text[i-1] != '\n' }

func (d *document) endsWord(i int) bool {
	return (d.text[i] == ' ' || d.text[i] == '\n') && d.text[i-1] != ' ' && d.text[i-1] != '\n'
}

// lastCluster returns the last end of a grapheme cluster up to limit, or limit
// itself inside a cluster too big for any part.
func (d *document) lastCluster(start, limit int) int {
	_, ahead := utf8.DecodeRune(d.text[limit:])
	end := start
	for clusters := graphemes.FromBytes(d.text[start : limit+ahead]); clusters.Next(); {
		next := end + len(clusters.Value())
		if next > limit {
			break
		}
		end = next
	}
	if end == start {
		return limit
	}
	return end
}

// resume returns where the part after a cut begins. The cut stands for one line
// break in code, and for all the blanks there in prose.
func (d *document) resume(cut int) int {
	start := cut
	for run, s := range d.runs(cut, len(d.text)) {
		if s.pre || s.code {
			if start == cut && run[0] == '\n' {
				start++
			}
			break
		}
		rest := bytes.TrimLeft(run, " \n")
		start += len(run) - len(rest)
		if len(rest) > 0 {
			break
		}
	}
	return start
}
