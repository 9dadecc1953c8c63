package tghtml

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

const (
	lineGap  = "\n"
	blockGap = "\n\n"
	rule     = "──────────"
)

var languageName = lazy.Regexp(`^[\w+#.-]{1,32}$`)

// layout lays blocks out as lines of a document.
type layout struct {
	inliner
	doc document

	gap    string // what parts the next block from the last
	indent string // starts each line
	lead   string // starts the next line instead: indent, with any list markers
	depth  int    // of lists
	quote  int    // the open quote, or 0
	quotes int
}

func flatten(source []byte) *document {
	root := md.Parse(source)
	l := layout{inliner: newInliner(root, source)}
	l.children(root, blockGap)
	return &l.doc
}

func (l *layout) children(parent ast.Node, gap string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		// A block that showed nothing leaves its gap to the next.
		if n != parent.FirstChild() && l.gap == "" {
			l.gap = gap
		}
		l.block(n)
	}
}

func (l *layout) block(node ast.Node) {
	switch n := node.(type) {
	case *ast.Heading:
		l.prose(l.inlines(n, style{bold: true, heading: true}))
	case *ast.ThematicBreak:
		l.literal(rule)
	case *ast.Blockquote:
		l.blockquote(n)
	case *ast.List:
		l.list(n)
	case *ast.FencedCodeBlock:
		l.fenced(n)
	case *ast.CodeBlock, *md.Remainder:
		l.pre(l.lines(n.Lines()), "")
	case *ast.HTMLBlock:
		content := l.lines(n.Lines())
		if n.HasClosure() {
			content += string(n.ClosureLine.Value(l.source))
		}
		l.literal(strings.TrimRight(content, "\n"))
	case *ast.LinkReferenceDefinition:
		l.literal(l.unusedDefinition(n))
	case *extast.Table:
		l.table(n)
	default:
		l.prose(l.inlines(n, style{}))
	}
}

func (l *layout) lines(lines *text.Segments) string { return string(lines.Value(l.source)) }

// separate ends the previous block, if there is one.
func (l *layout) separate() {
	if end := len(l.doc.text); end > 0 {
		var between style
		if l.doc.spans[len(l.doc.spans)-1].quote == l.quote {
			between.quote = l.quote
		}
		l.doc.blocks = append(l.doc.blocks, end)
		l.doc.add(cmp.Or(l.gap, lineGap), between)
	}
	l.gap = ""
}

// prose writes a block whose lines are indented to their place in a list.
func (l *layout) prose(content *document) {
	if len(content.text) == 0 {
		return
	}
	l.separate()
	l.doc.add(l.lead, style{quote: l.quote})
	l.lead = l.indent
	for run, s := range content.runs(0, len(content.text)) {
		s.quote = l.quote
		l.doc.add(strings.ReplaceAll(string(run), "\n", "\n"+l.indent), s)
	}
}

func (l *layout) literal(content string) {
	var d document
	d.add(expandTabs(content), style{})
	l.prose(&d)
}

// pre writes a block of code. It is never indented, so that it copies exactly.
func (l *layout) pre(content, language string) {
	content = strings.TrimSuffix(content, "\n")
	if content == "" {
		return
	}
	l.flushMarkers()
	l.separate()
	l.doc.add(expandTabs(content), style{pre: true, language: language, quote: l.quote})
}

// flushMarkers gives a line of their own to list markers that have no prose.
func (l *layout) flushMarkers() {
	if l.lead != l.indent {
		l.separate()
		l.doc.add(strings.TrimRight(l.lead, " "), style{quote: l.quote})
		l.lead = l.indent
	}
}

func (l *layout) fenced(n *ast.FencedCodeBlock) {
	var info, language string
	if n.Info != nil {
		info = resolve(n.Info.Value(l.source))
	}
	if words := strings.Fields(info); len(words) > 0 && languageName().MatchString(words[0]) {
		language = words[0]
	}
	content := l.lines(n.Lines())
	// Anything more than a language, such as a file's name, is there to be read.
	if info != "" && (info != language || blank(content)) {
		l.literal(info)
	}
	l.pre(content, language)
}

func (l *layout) blockquote(n *ast.Blockquote) {
	if l.quote != 0 { // Telegram's quotes do not nest
		l.indented("│ ", "│ ", func() { l.children(n, blockGap) })
		return
	}
	l.quotes++
	l.quote = l.quotes
	l.children(n, blockGap)
	if md.IsEarlier(n, l.source) {
		l.doc.fold(l.quote)
	}
	l.quote = 0
}

// indented runs write with one more marker on its first line, and one more
// indent on the others.
func (l *layout) indented(marker, indent string, write func()) {
	outer := l.indent
	l.lead += marker
	l.indent += indent
	write()
	l.flushMarkers()
	l.indent, l.lead = outer, outer
}

func (l *layout) list(n *ast.List) {
	gap := blockGap
	if n.IsTight {
		gap = lineGap
	}
	bullets := [...]string{"• ", "◦ ", "▪ "}
	bullet := bullets[l.depth%len(bullets)]
	l.depth++
	number, previous := 0, ""
	for i, item := 0, n.FirstChild(); item != nil; i, item = i+1, item.NextSibling() {
		marker := checkbox(item)
		if n.IsOrdered() {
			// Numbers stand as written, since "3." and "7." may name
			// things. Only "1. 1. 1." is counted up.
			written := md.ItemNumbers(n)[i]
			number++
			if written != previous {
				number, _ = strconv.Atoi(written)
			}
			previous = written
			marker = strconv.Itoa(number) + string(n.Marker) + " " + marker
		} else if marker == "" {
			marker = bullet
		}
		if i > 0 {
			l.gap = gap
		}
		// Spaces are narrow in Telegram's font, hence one more than the marker.
		indent := strings.Repeat(" ", min(utf8.RuneCountInString(marker), 3)+1)
		l.indented(marker, indent, func() { l.children(item, gap) })
	}
	l.depth--
}

func checkbox(item ast.Node) string {
	if !item.HasChildren() {
		return ""
	}
	switch box, ok := item.FirstChild().FirstChild().(*extast.TaskCheckBox); {
	case !ok:
		return ""
	case box.IsChecked:
		return "☑ "
	default:
		return "☐ "
	}
}
