package page

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

// The parser knows no footnotes, so they are rewritten before it runs. A note becomes a list item
// where it was written, and marks hold the places of the links. Goldmark's own extension would drop
// a note that nothing refers to, and takes quadratic time.
const (
	noteScheme      = markPrefix + "note:"
	referenceScheme = markPrefix + "reference:"
)

var (
	noteStart     = lazy.Regexp(`(?m)^ {0,3}\[\^([^\s\[\]]{1,100})\]:[ \t]*(?:\n {4})?`)
	noteReference = lazy.Regexp(`\[\^([^\s\[\]]{1,100})\]`)
)

type footnote struct {
	number     string
	isReferred bool // whether a reference to it has been written
}

// markFootnotes rewrites the notes of a source, and the references that have a note.
func markFootnotes(source string) (string, []footnote) {
	if !strings.Contains(source, "[^") {
		return source, nil
	}
	var labels []string
	indexes := map[string]int{}
	source = replaceInProse(source, noteStart(), func(label string) string {
		if _, isKnown := indexes[label]; isKnown {
			return ""
		}
		indexes[label] = len(labels)
		labels = append(labels, label)
		return "1)  " + mark(noteScheme, indexes[label])
	})
	source = replaceInProse(source, noteReference(), func(label string) string {
		if index, isKnown := indexes[label]; isKnown {
			return mark(referenceScheme, index)
		}
		return ""
	})
	hasNames := slices.ContainsFunc(labels, func(label string) bool { return len(label) > 4 || strings.Trim(label, "0123456789") != "" })
	notes := make([]footnote, len(labels))
	for i, label := range labels {
		notes[i].number = label
		if hasNames {
			notes[i].number = strconv.Itoa(i + 1)
		}
	}
	return source, notes
}

// replaceInProse replaces the matches of a pattern that are neither escaped nor in code. replace gets
// the first group in lower case, and returns "" to leave a match as it is.
func replaceInProse(source string, pattern *regexp.Regexp, replace func(label string) string) string {
	matches := pattern.FindAllStringSubmatchIndex(source, -1)
	if matches == nil {
		return source
	}
	isVerbatim := verbatimBytes([]byte(source))
	var out strings.Builder
	copied := 0
	for _, match := range matches {
		start, end, label := match[0], match[1], source[match[2]:match[3]]
		if isVerbatim[match[2]] || strings.HasSuffix(source[:start], `\`) {
			continue
		}
		if replacement := replace(strings.ToLower(label)); replacement != "" {
			out.WriteString(source[copied:start] + replacement)
			copied = end
		}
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
	for n := range descendants(md.Parse(source)) {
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

// numberFootnotes gives each note's list item its number, and moves its mark, which links back, to the end.
func (b *body) numberFootnotes(root ast.Node) {
	if len(b.notes) == 0 {
		return
	}
	for _, n := range slices.Collect(descendants(root)) {
		index, isNote := b.markIndex(n, noteScheme, len(b.notes))
		if !isNote || n.Parent().Parent().Kind() != ast.KindListItem {
			continue
		}
		block, item := n.Parent(), n.Parent().Parent()
		item.SetAttributeString("id", fmt.Append(nil, "note", index))
		item.SetAttributeString("value", []byte(b.notes[index].number))
		item.Parent().SetAttributeString("class", []byte("notes"))
		if last := item.LastChild(); last.Kind() == ast.KindParagraph {
			block = last
		}
		block.AppendChild(block, n)
	}
}

// reference links to a note. The first one is where the note links back to.
func (b *body) reference(n ast.Node, index int) string {
	note, id := &b.notes[index], ""
	if !note.isReferred {
		note.isReferred, id = true, fmt.Sprintf(` id="ref%d"`, index)
	}
	if within(n, ast.KindLink) {
		return fmt.Sprintf(`<sup%s>[%s]</sup>`, id, note.number)
	}
	return fmt.Sprintf(`<sup%s><a href="#note%d">[%s]</a></sup>`, id, index, note.number)
}

func (b *body) backLink(index int) string {
	if !b.notes[index].isReferred {
		return ""
	}
	return fmt.Sprintf(` <a class="back" href="#ref%d" aria-label="Back to the text">↑</a>`, index)
}
