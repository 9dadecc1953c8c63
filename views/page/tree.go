package page

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
)

func within(n ast.Node, kind ast.NodeKind) bool {
	for n = n.Parent(); n != nil; n = n.Parent() {
		if n.Kind() == kind {
			return true
		}
	}
	return false
}

// markPrefix begins the scheme of every mark.
const markPrefix = "conduit-"

// mark holds the place of a field or a footnote in the source. It is an autolink, which is one node wherever it stands.
func mark(scheme string, index int) string { return "<" + scheme + strconv.Itoa(index) + ">" }

// markIndex reads a node as a mark of one scheme, whose index is less than count.
func (b *body) markIndex(n ast.Node, scheme string, count int) (index int, ok bool) {
	auto, isAutoLink := n.(*ast.AutoLink)
	if !isAutoLink {
		return 0, false
	}
	number, hasScheme := strings.CutPrefix(string(auto.URL(b.source)), scheme)
	index, err := strconv.Atoi(number)
	return index, hasScheme && err == nil && index >= 0 && index < count
}
