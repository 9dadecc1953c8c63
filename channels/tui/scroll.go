package tui

// place is a line in one of a page's blocks.
type place struct{ block, line int }

// page is a column of blocks, each laid out only when it comes into view. That keeps a long
// transcript from slowing the start, or a change of size.
type page struct {
	blocks int
	lines  func(block int) []string
	height int
}

// move goes down by n lines, or up if n is negative, and stops at either end.
func (p page) move(at place, n int) place {
	at.line += n
	for at.line < 0 && at.block > 0 {
		at.block--
		at.line += len(p.lines(at.block))
	}
	for at.block < p.blocks && at.line >= len(p.lines(at.block)) {
		at.line -= len(p.lines(at.block))
		at.block++
	}
	if at.block == p.blocks || at.line < 0 {
		at.line = 0
	}
	return at
}

// last is the top of the last screenful.
func (p page) last() place { return p.move(place{block: p.blocks}, -p.height) }

func (a place) before(b place) bool {
	return a.block < b.block || a.block == b.block && a.line < b.line
}

// from returns a screenful, and the place after it.
func (p page) from(top place) (lines []string, next place) {
	for next = top; next.block < p.blocks && len(lines) < p.height; next = (place{block: next.block + 1}) {
		rest := p.lines(next.block)
		rest = rest[min(next.line, len(rest)):]
		if room := p.height - len(lines); len(rest) > room {
			return append(lines, rest[:room]...), place{next.block, next.line + room}
		}
		lines = append(lines, rest...)
	}
	return lines, next
}
