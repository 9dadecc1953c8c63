package page

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

// entry is a line of the contents.
type entry struct {
	ID, Text string
	Inner    bool
}

// listContents lists a long page's top two levels of headings, less its title, and gives them ids.
func (b *body) listContents(root ast.Node) (contents []entry) {
	const longPage, fewest, most = 3000, 3, 200
	var headings []*ast.Heading
	for n := root.FirstChild(); n != nil; n = n.NextSibling() {
		if h, ok := n.(*ast.Heading); ok {
			headings = append(headings, h)
		}
	}
	if len(b.source) < longPage || len(headings) < fewest {
		return nil
	}
	top := headings[1].Level
	for _, h := range headings[1:] {
		top = min(top, h.Level)
	}
	if headings[0].Level < top {
		headings = headings[1:]
	}
	for _, h := range headings {
		if h.Level <= top+1 && len(contents) < most {
			id := fmt.Sprint("s", len(contents)+1)
			h.SetAttributeString("id", []byte(id))
			contents = append(contents, entry{id, b.page.Renderer.Plain(md.Line(Words(h, b.source), 200)), h.Level > top})
		}
	}
	return contents
}

// Words is the text of a node, without its markup.
func Words(root ast.Node, source []byte) string {
	var words strings.Builder
	for n := range md.Descendants(root) {
		own := md.OwnWords(n, source)
		isMark := n.Kind() == ast.KindAutoLink && strings.HasPrefix(own, markPrefix)
		if !isMark {
			words.WriteString(own)
		}
	}
	return words.String()
}
