package md

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/lazy"
)

var (
	noteStart     = lazy.Regexp(`(?m)^ {0,3}\[\^([^\s\[\]]{1,100})\]:[ \t]*(?:\n {4})?`)
	noteReference = lazy.Regexp(`\[\^([^\s\[\]]{1,100})\]`)
)

// Footnote is a note that a source defines, as in "[^1]: words".
type Footnote struct {
	Index  int    // among the notes, in the order of their definitions
	Number string // its label if all labels are numbers, and otherwise its place
}

// RewriteFootnotes replaces the label that begins each note, and each reference that has a note.
// It is called before Parse, which knows no footnotes. Goldmark's own extension would drop a note
// that nothing refers to, and takes quadratic time.
//
// A source that would have a Remainder is left as it is, since a replacement would show there as Markdown.
func RewriteFootnotes(source string, note, reference func(Footnote) string) (string, []Footnote) {
	if !strings.Contains(source, "[^") || hasRemainder(source) {
		return source, nil
	}
	var starts []labelMatch
	indexes := map[string]int{}
	for _, match := range findLabels(source, noteStart()) {
		if _, isKnown := indexes[match.label]; !isKnown {
			indexes[match.label] = len(starts)
			starts = append(starts, match)
		}
	}
	if starts == nil {
		return source, nil
	}
	notes := numberNotes(starts)
	rewritten := replaceLabels(source, starts, func(label string) string { return note(notes[indexes[label]]) })
	references := slices.DeleteFunc(findLabels(rewritten, noteReference()), func(match labelMatch) bool {
		_, hasNote := indexes[match.label]
		return !hasNote
	})
	rewritten = replaceLabels(rewritten, references, func(label string) string { return reference(notes[indexes[label]]) })
	if hasRemainder(rewritten) {
		return source, nil
	}
	return rewritten, notes
}

func hasRemainder(source string) bool { return parsedLength([]byte(source)) < len(source) }

func numberNotes(starts []labelMatch) []Footnote {
	hasNames := slices.ContainsFunc(starts, func(m labelMatch) bool { return len(m.label) > 4 || strings.Trim(m.label, "0123456789") != "" })
	notes := make([]Footnote, len(starts))
	for i, start := range starts {
		notes[i] = Footnote{Index: i, Number: start.label}
		if hasNames {
			notes[i].Number = strconv.Itoa(i + 1)
		}
	}
	return notes
}

// labelMatch is the start of a note, or a reference to one. Its label is in lower case.
type labelMatch struct {
	start, end int
	label      string
}

// findLabels returns the matches of a pattern that are neither escaped nor in code. The label is its first group.
func findLabels(source string, pattern *regexp.Regexp) (found []labelMatch) {
	matches := pattern.FindAllStringSubmatchIndex(source, -1)
	if matches == nil {
		return nil
	}
	isVerbatim := verbatimBytes([]byte(source))
	for _, match := range matches {
		if !isVerbatim[match[2]] && !strings.HasSuffix(source[:match[0]], `\`) {
			found = append(found, labelMatch{start: match[0], end: match[1], label: strings.ToLower(source[match[2]:match[3]])})
		}
	}
	return found
}

func replaceLabels(source string, matches []labelMatch, replace func(label string) string) string {
	var out strings.Builder
	copied := 0
	for _, match := range matches {
		out.WriteString(source[copied:match.start])
		out.WriteString(replace(match.label))
		copied = match.end
	}
	return out.String() + source[copied:]
}

// verbatimBytes says of each byte whether it is shown as it was written, in code or in a block of HTML.
func verbatimBytes(source []byte) []bool {
	isVerbatim := make([]bool, len(source))
	set := func(start, stop int) {
		for i := start; i < stop; i++ {
			isVerbatim[i] = true
		}
	}
	for n := range Descendants(Parse(source)) {
		if text, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			set(text.Segment.Start, text.Segment.Stop)
		}
		if block, ok := n.(*ast.HTMLBlock); ok && block.HasClosure() {
			set(block.ClosureLine.Start, block.ClosureLine.Stop)
		}
		if n.Type() == ast.TypeBlock && n.IsRaw() && n.Kind() != ast.KindLinkReferenceDefinition && n.Lines().Len() > 0 {
			set(n.Lines().At(0).Start, n.Lines().At(n.Lines().Len()-1).Stop)
		}
	}
	return isVerbatim
}
