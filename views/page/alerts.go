package page

import (
	"strings"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

var alertMarker = lazy.Regexp(`(?i)^\[!(note|tip|important|warning|caution)\][ \t]*`)

// markAlerts makes an alert of each quote that begins as GitHub's do, with [!WARNING] or the like.
func markAlerts(root ast.Node, source []byte) {
	for quote := range md.Descendants(root) {
		first, ok := quote.FirstChild().(*ast.Paragraph)
		if !ok || quote.Kind() != ast.KindBlockquote || first.Lines().Len() == 0 {
			continue
		}
		line := first.Lines().At(0)
		match := alertMarker().FindSubmatch(line.Value(source))
		if _, isText := first.FirstChild().(*ast.Text); match == nil || !isText {
			continue
		}
		dropTextBefore(first, line.Start+len(match[0]))
		kind := strings.ToLower(string(match[1]))
		quote.SetAttributeString("class", []byte("alert "+kind))
		title := ast.NewParagraph()
		title.AppendChild(title, ast.NewString([]byte(strings.ToUpper(kind[:1])+kind[1:])))
		quote.InsertBefore(quote, first, title)
		if !first.HasChildren() {
			quote.RemoveChild(quote, first)
		}
	}
}

// dropTextBefore removes the start of a paragraph, up to an offset in the source.
func dropTextBefore(paragraph ast.Node, offset int) {
	for {
		text, ok := paragraph.FirstChild().(*ast.Text)
		if !ok {
			return
		}
		if text.Segment.Stop > offset {
			text.Segment.Start = max(text.Segment.Start, offset)
			return
		}
		paragraph.RemoveChild(paragraph, text)
	}
}
