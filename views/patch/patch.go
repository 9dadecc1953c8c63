// Package patch reads unified diffs: those of git, and the looser ones that a model writes.
// Every line of the text ends up in exactly one file.
package patch

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind is what a line is.
type Kind int

// A Header only names the file, and a Note says something else of it, such as its mode.
// A Skipped line is one that did not change and that the diff leaves out.
const (
	Context Kind = iota
	Added
	Removed
	Hunk
	Header
	Note
	Skipped
)

// Line is a line of a diff, as written.
type Line struct {
	Kind   Kind
	Text   string
	Number int // in the old file if it was removed, else in the new one; 0 if not known
}

// File is one file's changes. A diff with no headers is one file with no name.
type File struct {
	Identity
	Added, Removed int
	Lines          []Line
}

type reader struct {
	files            []File
	inHeader         bool
	old, new         int // the next lines' numbers
	oldLeft, newLeft int // of the hunk
}

// Parse splits a diff into files.
func Parse(diff string) []File {
	var r reader
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	for i, text := range lines {
		switch {
		case strings.HasPrefix(text, "diff --git "), !r.inHeader && r.startsFile(lines[i:]):
			r.begin()
		case len(r.files) == 0:
			r.files = []File{{}}
		}
		file := &r.files[len(r.files)-1]
		file.Lines = append(file.Lines, r.read(file, text))
	}
	for i := range r.files {
		file := &r.files[i]
		file.Name, file.OldName = oneLine(file.Name), oneLine(file.OldName)
	}
	return r.files
}

func (r *reader) begin() {
	*r = reader{files: append(r.files, File{}), inHeader: true}
}

// startsFile tells a pair of headers from a removed "-- a" and an added "++ b".
func (r *reader) startsFile(lines []string) bool {
	return len(lines) > 1 && strings.HasPrefix(lines[0], "--- ") && strings.HasPrefix(lines[1], "+++ ") &&
		(r.oldLeft <= 0 || r.newLeft <= 0 || r.oldLeft+r.newLeft > 2 && len(lines) > 2 && isMiscounted(lines))
}

// isMiscounted spots the next file inside a hunk whose counts are too high, as a model's often are.
func isMiscounted(lines []string) bool {
	return strings.HasPrefix(lines[0], "--- a/") && strings.HasPrefix(lines[1], "+++ b/") && strings.HasPrefix(lines[2], "@@")
}

func (r *reader) read(file *File, text string) Line {
	if strings.HasPrefix(text, "@@") {
		r.inHeader = false
		_, before, _ := strings.Cut(text, " -")
		_, after, _ := strings.Cut(text, " +")
		r.old, r.oldLeft = span(before)
		r.new, r.newLeft = span(after)
		return Line{Kind: Hunk, Text: text}
	}
	if r.inHeader {
		if kind, ok := file.header(text); ok {
			return Line{Kind: kind, Text: text}
		}
		r.inHeader = false
	}
	switch {
	case strings.HasPrefix(text, "+"):
		file.Added++
		return Line{Added, text, advance(&r.new, &r.newLeft)}
	case strings.HasPrefix(text, "-"):
		file.Removed++
		return Line{Removed, text, advance(&r.old, &r.oldLeft)}
	case strings.HasPrefix(text, `\ `):
		return Line{Kind: Note, Text: text}
	}
	advance(&r.old, &r.oldLeft)
	return Line{Context, text, advance(&r.new, &r.newLeft)}
}

func advance(number, left *int) int {
	*left--
	if *number == 0 {
		return 0
	}
	*number++
	return *number - 1
}

// span reads "12,3", or gives zeros.
func span(text string) (start, count int) {
	switch n, _ := fmt.Sscanf(text, "%d,%d", &start, &count); n {
	case 0:
		return 0, 0
	case 1:
		return start, 1
	}
	return start, count
}

// header takes in a line that comes before a file's first change.
func (f *File) header(text string) (Kind, bool) {
	switch {
	case f.ReadHeader(text):
		if strings.HasPrefix(text, "rename from ") {
			return Note, true
		}
		return Header, true
	case strings.HasPrefix(text, "index "), strings.HasPrefix(text, "similarity index "):
		return Header, true
	}
	return Note, text != "" && !strings.ContainsAny(text[:1], "+- ")
}

// oneLine quotes a name that would not be one line of text without.
func oneLine(name string) string {
	if strings.ContainsAny(name, "\n\r") || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}
