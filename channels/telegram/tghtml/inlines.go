package tghtml

import (
	"net/url"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
)

// maxHref is the longest target that can hide behind a label. It must leave
// room in a part for some of that label.
const maxHref = 2000

var dottedHost = lazy.Regexp(`^[\pL\pN_-]+(\.[\pL\pN_-]+)+$`)

// inliner flattens the inline content of blocks.
type inliner struct {
	source []byte
	// used has the labels that links refer to, until their definition is met.
	used map[string]bool
	// muted has the references that show their label alone. Without a limit on
	// repeats, a long target times many references is a quadratic output.
	muted map[*ast.ReferenceLink]bool
}

// link is a link or an image. An image is shown as a link, and never fetched.
type link struct {
	target, title []byte
	reference     *ast.ReferenceLink
}

func asLink(node ast.Node) (link, bool) {
	switch n := node.(type) {
	case *ast.Link:
		return link{n.Destination, n.Title, n.Reference}, true
	case *ast.Image:
		return link{n.Destination, n.Title, n.Reference}, true
	}
	return link{}, false
}

func newInliner(root ast.Node, source []byte) inliner {
	in := inliner{source: source, used: map[string]bool{}, muted: map[*ast.ReferenceLink]bool{}}
	repeats := 4*len(source) + 16*maxUnits // bytes
	for n := range md.Descendants(root) {
		if l, ok := asLink(n); ok && l.reference != nil {
			label := util.ToLinkReference(l.reference.Value)
			repeats -= len(l.target) + len(l.title)
			in.muted[l.reference] = in.used[label] && repeats < 0
			in.used[label] = true
		}
	}
	return in
}

// unusedDefinition returns the text of a definition that no link shows. It may
// be a list of sources, or a line such as "[warning]: deprecated".
func (in *inliner) unusedDefinition(n *ast.LinkReferenceDefinition) string {
	if label := util.ToLinkReference(n.Label); in.used[label] {
		delete(in.used, label) // a second definition of the label is not used
		return ""
	}
	text := "[" + resolve(n.Label) + "]: " + resolve(n.Destination)
	if len(n.Title) > 0 {
		text += " (" + resolve(n.Title) + ")"
	}
	return text
}

func (in *inliner) inlines(block ast.Node, s style) *document {
	w := inlineWriter{inliner: in, inCell: block.Kind() == extast.KindTableCell}
	w.children(block, s)
	return &w.doc
}

// inlineWriter flattens one block.
type inlineWriter struct {
	*inliner
	doc    document
	inCell bool
}

func (w *inlineWriter) add(text string, s style) { w.doc.add(expandTabs(text), s) }

func (w *inlineWriter) children(parent ast.Node, s style) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		w.inline(n, s)
	}
}

func (w *inlineWriter) inline(node ast.Node, s style) {
	switch n := node.(type) {
	case *ast.Text:
		w.add(resolve(n.Value(w.source)), s)
		if n.SoftLineBreak() || n.HardLineBreak() {
			w.add("\n", s)
		}
	case *ast.CodeSpan:
		s.code = s.href == "" // a cut could leave the code alone in its link, which Telegram drops
		w.add(w.code(n), s)
	case *ast.RawHTML:
		if md.BreaksCellLine(n, w.source) {
			w.add("\n", s)
		} else {
			w.add(string(n.Segments.Value(w.source)), s)
		}
	case *ast.AutoLink:
		w.add(string(n.Label(w.source)), s) // Telegram makes it tappable
	case *ast.Emphasis:
		s.italic = s.italic || n.Level == 1
		s.bold = s.bold || n.Level == 2
		w.children(n, s)
	case *extast.Strikethrough:
		s.strike = true
		w.children(n, s)
	case *ast.Link, *ast.Image:
		w.link(n, s)
	}
}

func (w *inlineWriter) code(n *ast.CodeSpan) string {
	var b strings.Builder
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		if t, ok := c.(*ast.Text); ok {
			b.Write(t.Value(w.source))
		}
	}
	code := strings.ReplaceAll(b.String(), "\n", " ")
	if w.inCell {
		code = strings.ReplaceAll(code, `\|`, "|")
	}
	return code
}

func (w *inlineWriter) link(n ast.Node, s style) {
	l, _ := asLink(n)
	if w.muted[l.reference] {
		w.children(n, s)
		return
	}
	target, start := resolve(l.target), len(w.doc.text)
	labelStyle := s
	live := s.href == "" && tappable(target) && !onlyCode(n)
	if live {
		labelStyle.href = target
	}
	w.children(n, labelStyle)

	switch label := string(w.doc.text[start:]); {
	case blank(label):
		w.add(target, labelStyle)
	case !live && target != "" && target != label:
		w.add(" ("+target+")", s)
	}
	if len(l.title) > 0 {
		w.add(" ("+resolve(l.title)+")", s)
	}
}

// tappable reports whether target is a web address that Telegram keeps as a
// link. Other schemes stay text, tg: among them, as they act inside the app.
func tappable(target string) bool {
	if len(target) > maxHref || strings.ContainsFunc(target, unicode.IsSpace) {
		return false
	}
	u, err := url.Parse(target)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.User == nil && dottedHost().MatchString(u.Hostname())
}

func onlyCode(n ast.Node) bool {
	for n.ChildCount() == 1 {
		n = n.FirstChild()
		if n.Kind() == ast.KindCodeSpan {
			return true
		}
	}
	return false
}
