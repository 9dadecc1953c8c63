package page

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"golang.org/x/text/unicode/bidi"

	"conduit/conduit/md"
)

// direction is a value of HTML's dir attribute. It is found by counting words. A browser would go
// by the first letter alone, and much technical Arabic or Hebrew begins with a Latin name.
type direction string

const (
	leftToRight direction = "ltr"
	rightToLeft direction = "rtl"
)

func (d direction) opposite() direction {
	if d == leftToRight {
		return rightToLeft
	}
	return leftToRight
}

// directionOf is empty for a character that is written in either direction.
func directionOf(r rune) direction {
	switch properties, _ := bidi.LookupRune(r); properties.Class() {
	case bidi.L:
		return leftToRight
	case bidi.R, bidi.AL:
		return rightToLeft
	}
	return ""
}

// wordCount counts the words of some text by their direction.
type wordCount struct {
	first direction
	words map[direction]int
}

func (c *wordCount) add(text string) {
	for word := range strings.FieldsFuncSeq(text, unicode.IsSpace) {
		for _, r := range word {
			if d := directionOf(r); d != "" {
				c.first = cmp.Or(c.first, d)
				c.words[d]++
				break
			}
		}
	}
}

// directionIn is that of the text's surroundings, unless the text clearly runs the other way.
func (c wordCount) directionIn(around direction) direction {
	own, other := c.words[around], c.words[around.opposite()]
	if other > 3*own || other > own && c.first != around {
		return around.opposite()
	}
	return around
}

// countWords leaves out code and addresses, which are Latin in any language.
func (b *body) countWords(root ast.Node) wordCount {
	count := wordCount{words: map[direction]int{}}
	for n := range md.Descendants(root) {
		if text, ok := n.(*ast.Text); ok && n.Parent().Kind() != ast.KindCodeSpan {
			count.add(string(text.Segment.Value(b.source)))
		}
		if index, ok := b.markIndex(n, fieldScheme, len(b.form.Fields)); ok {
			field := b.form.Fields[index]
			count.add(field.Label + " " + strings.Join(field.Options, " "))
		}
	}
	return count
}

// setDirections marks the blocks that run against their surroundings, and returns the page's own direction.
func (b *body) setDirections(root ast.Node) direction {
	count, page := b.countWords(root), leftToRight
	if count.words[rightToLeft] == 0 {
		return page
	}
	if count.words[rightToLeft] > count.words[leftToRight] || count.directionIn(page) != page {
		page = rightToLeft
	}
	if b.page.Review != nil { // Most of its page is code.
		page = leftToRight
	}
	b.setDirectionsIn(root, page)
	return page
}

func (b *body) setDirectionsIn(parent ast.Node, around direction) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		// Items and cells stay in line with their list or table, and only their words turn.
		staysInLine := within(n, ast.KindList) || within(n, extast.KindTable)
		hasWords := n.HasChildren() && n.FirstChild().Type() == ast.TypeInline
		own := around
		if hasWords || !staysInLine {
			own = b.countWords(n).directionIn(around)
		}
		switch {
		case own == around:
		case staysInLine:
			isolateWords(n, own)
		default:
			n.SetAttributeString("dir", []byte(own))
		}
		if !hasWords {
			b.setDirectionsIn(n, own)
		}
	}
}

// isolate is a run of words with a direction of its own.
type isolate struct {
	ast.BaseInline
	direction direction
}

var kindIsolate = ast.NewNodeKind("Isolate")

func (*isolate) Kind() ast.NodeKind { return kindIsolate }

func (n *isolate) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

// isolateWords leaves a task's checkbox outside, at the start of its item.
func isolateWords(block ast.Node, d direction) {
	words := &isolate{direction: d}
	for n := block.FirstChild(); n != nil; {
		next := n.NextSibling()
		if n.Kind() != extast.KindTaskCheckBox {
			words.AppendChild(words, n)
		}
		n = next
	}
	block.AppendChild(block, words)
}
