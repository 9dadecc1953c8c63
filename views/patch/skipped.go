package patch

import (
	"strconv"
	"strings"
)

// WithSkipped adds to one file's lines those of its new text that lie outside the hunks, each with
// a space for its sign. It adds none if the text does not agree with the hunks, as when the file
// changed while it was read.
func WithSkipped(lines []Line, text string) []Line {
	if text == "" {
		return lines
	}
	whole := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	all := make([]Line, 0, len(lines)+len(whole))
	next := 1 // the number of the first line that is not yet in all
	skipTo := func(number int) {
		for ; next < min(number, len(whole)+1); next++ {
			all = append(all, Line{Skipped, " " + whole[next-1], next})
		}
	}
	for _, line := range lines {
		switch line.Kind {
		case Hunk:
			_, after, _ := strings.Cut(line.Text, " +")
			start, _ := span(after)
			skipTo(start)
		case Context, Added:
			// Git may have converted the line ends that the file has on the disk.
			if line.Number != next || next > len(whole) || strings.TrimSuffix(line.Text[1:], "\r") != strings.TrimSuffix(whole[next-1], "\r") {
				return lines
			}
			next++
		}
		all = append(all, line)
	}
	skipTo(len(whole) + 1)
	return all
}

// Place names a line within its file: "n12" is the new file's twelfth, and "o12" the old one's,
// if that was removed. It is empty for what is not a line of the file.
func (l Line) Place() string {
	switch {
	case l.Number == 0:
		return ""
	case l.Kind == Removed:
		return "o" + strconv.Itoa(l.Number)
	}
	return "n" + strconv.Itoa(l.Number)
}
