package page

import (
	"fmt"
	"html"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/renderer"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"conduit/conduit/md"
	"conduit/views/form"
)

// body is a page's content while it is written. It takes over from goldmark's renderer
// wherever that would drop raw HTML, load an image or follow any link.
type body struct {
	page     Page
	source   []byte
	form     form.Form
	placed   map[int]bool // the fields that have been written
	notes    []footnote
	colourer *colourer

	html      string
	contents  []entry
	direction direction
}

func renderBody(p Page) (*body, error) {
	b := &body{page: p, form: form.Parse(p.Renderer.Markdown(p.Source)), placed: map[int]bool{}, colourer: newColourer(p.Highlighting)}
	source := showDirection(b.form.Replace(func(i int, _ form.Field) string { return mark(fieldScheme, i) }))
	source, b.notes = markFootnotes(source)
	b.source = []byte(source)
	root := md.Parse(b.source)
	b.contents = b.listContents(root)
	rationLinks(root, len(b.source)+64<<10)
	linkAnchors(root, b.source)
	markAlerts(root, b.source)
	b.numberFootnotes(root)
	b.direction = b.setDirections(root)
	var out strings.Builder
	err := renderer.NewRenderer(renderer.WithNodeRenderers(
		util.Prioritized(markdownhtml.NewRenderer(markdownhtml.WithHardWraps()), 1000),
		util.Prioritized(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), 500),
		util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500),
		util.Prioritized(extension.NewTaskCheckBoxHTMLRenderer(), 500),
		util.Prioritized(b, 100),
	)).Render(&out, b.source, root)
	for i := range b.form.Fields {
		out.WriteString(b.control(i))
	}
	b.html = out.String()
	return b, err
}

// showDirection spells out the characters that would make text read in another order than it has.
func showDirection(s string) string {
	var pairs []string
	for _, r := range "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069" {
		if strings.ContainsRune(s, r) {
			pairs = append(pairs, string(r), md.Visible(string(r)))
		}
	}
	return strings.NewReplacer(append(pairs, "\r\n", "\n")...).Replace(strings.TrimPrefix(s, "\ufeff"))
}

// RegisterFuncs implements renderer.NodeRenderer.
func (b *body) RegisterFuncs(reg renderer.NodeRendererFuncRegisterer) {
	whole := func(kind ast.NodeKind, render func(ast.Node) string) {
		reg.Register(kind, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
			if !entering {
				return ast.WalkContinue, nil
			}
			_, err := w.WriteString(render(n))
			return ast.WalkSkipChildren, err
		})
	}
	around := func(kind ast.NodeKind, render func(ast.Node) (before, after string)) {
		reg.Register(kind, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
			text, after := render(n)
			if !entering {
				text = after
			}
			_, err := w.WriteString(text)
			return ast.WalkContinue, err
		})
	}
	whole(ast.KindRawHTML, b.rawHTML)
	whole(ast.KindHTMLBlock, b.rawBlock)
	whole(md.KindRemainder, b.rawBlock)
	whole(ast.KindLinkReferenceDefinition, definition)
	whole(ast.KindAutoLink, b.autoLink)
	whole(ast.KindCodeSpan, b.codeSpan)
	whole(ast.KindCodeBlock, b.codeBlock)
	whole(ast.KindFencedCodeBlock, b.codeBlock)
	around(ast.KindLink, func(n ast.Node) (string, string) { return link(n, md.Unescape(n.(*ast.Link).Destination)) })
	around(ast.KindImage, func(n ast.Node) (string, string) {
		before, after := link(n, md.Unescape(n.(*ast.Image).Destination))
		return before + `<span class="badge">image</span> `, after
	})
	around(kindIsolate, func(n ast.Node) (string, string) {
		return `<span dir="` + string(n.(*isolate).direction) + `">`, "</span>"
	})
	around(extast.KindTable, func(n ast.Node) (string, string) {
		markLongCells(n, b.source)
		dir := ""
		if value, ok := n.AttributeString("dir"); ok {
			dir = fmt.Sprintf(` dir="%s"`, value)
		}
		return `<div class="table" tabindex="0"` + dir + `><table>`, "</table></div>\n"
	})
}

// markLongCells lets sentences wrap. Were every cell to, a phone would show a word to a line.
func markLongCells(table ast.Node, source []byte) {
	const long = 28 // columns
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			if text := cell.Lines().Value(source); len(text) > long && ansi.StringWidth(string(text)) > long {
				cell.SetAttributeString("class", []byte("long"))
			}
		}
	}
}

func (b *body) rawHTML(n ast.Node) string {
	raw := n.(*ast.RawHTML)
	if md.BreaksCellLine(raw, b.source) {
		return "<br>"
	}
	return html.EscapeString(string(raw.Segments.Value(b.source)))
}

// rawBlock shows a block as it was written.
func (b *body) rawBlock(n ast.Node) string {
	raw := string(n.Lines().Value(b.source))
	if block, ok := n.(*ast.HTMLBlock); ok && block.HasClosure() {
		raw += string(block.ClosureLine.Value(b.source))
	}
	for i := range b.form.Fields { // these follow the text instead
		raw = strings.ReplaceAll(raw, mark(fieldScheme, i), "")
	}
	return `<p class="raw">` + html.EscapeString(strings.TrimRight(raw, "\n")) + "</p>\n"
}

func (b *body) codeSpan(n ast.Node) string {
	var code strings.Builder
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		code.Write(c.(*ast.Text).Segment.Value(b.source))
	}
	text := code.String()
	if within(n, extast.KindTableCell) {
		text = strings.ReplaceAll(text, `\|`, "|")
	}
	return "<code>" + html.EscapeString(text) + "</code>"
}
