package page

import (
	"html"
	"net/url"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"

	"conduit/conduit/md"
)

func (b *body) autoLink(n ast.Node) string {
	if i, ok := b.markIndex(n, fieldScheme, len(b.form.Fields)); ok {
		return b.control(i)
	}
	if i, ok := b.markIndex(n, referenceScheme, len(b.notes)); ok {
		return b.reference(n, i)
	}
	if i, ok := b.markIndex(n, noteScheme, len(b.notes)); ok {
		return b.backLink(i)
	}
	auto := n.(*ast.AutoLink)
	target := string(auto.URL(b.source))
	label := html.EscapeString(string(auto.Label(b.source)))
	if auto.AutoLinkType == ast.AutoLinkEmail {
		target = "mailto:" + target
	}
	if !isLive(target) {
		return "&lt;" + label + "&gt;"
	}
	before, after := link(n, target)
	return before + label + after
}

// definition is shown, since it may be a list of sources or a line such as "[warning]: deprecated".
func definition(n ast.Node) string {
	d := n.(*ast.LinkReferenceDefinition)
	text := "[" + md.Unescape(d.Label) + "]: " + md.Unescape(d.Destination) + " " + md.Unescape(d.Title)
	return `<p class="definition">` + html.EscapeString(strings.TrimSpace(text)) + "</p>\n"
}

// rationLinks bounds the page's size, as a reference link repeats its target at each use.
// Those past the bound are bare labels, and their definition still shows.
func rationLinks(root ast.Node, bytes int) {
	spend := func(target *[]byte) {
		bytes -= len(*target)
		if bytes < 0 {
			*target = nil
		}
	}
	for n := range md.Descendants(root) {
		switch n := n.(type) {
		case *ast.Link:
			spend(&n.Destination)
		case *ast.Image:
			spend(&n.Destination)
		}
	}
}

// link makes a link only of what is on the web, is mail, or has been found by linkAnchors.
// Any other target is shown after the label.
func link(n ast.Node, target string) (before, after string) {
	switch {
	case target == "" || within(n, ast.KindLink) || within(n, ast.KindImage):
		return "", ""
	case n.Kind() == ast.KindLink && n.(*ast.Link).Destination[0] == '#':
		return `<a href="` + html.EscapeString(target) + `">`, "</a>"
	case !isLive(target):
		return "", ` <span class="target">(` + html.EscapeString(target) + ")</span>"
	}
	href := html.EscapeString(string(util.URLEscape([]byte(target), false)))
	return `<a href="` + href + `" target="_blank" rel="noopener noreferrer">`, "</a>"
}

func isLive(target string) bool {
	u, err := url.Parse(target)
	return err == nil && ((u.Scheme == "https" || u.Scheme == "http") && u.Host != "" || u.Scheme == "mailto")
}
