package page

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

// anchors finds the heading that a link such as #next-steps means. A heading's id is only a number,
// since one made of its words could spell a secret in a form that is not blanked.
type anchors map[string]*ast.Heading

// findAnchors names headings as GitHub does, where the second "Notes" is #notes-1.
func findAnchors(root ast.Node, source []byte) anchors {
	found, repeats := anchors{}, map[string]int{}
	for n := range md.Descendants(root) {
		heading, ok := n.(*ast.Heading)
		if !ok {
			continue
		}
		key := anchorKey(Words(heading, source))
		earlier := repeats[key]
		repeats[key]++
		if earlier == 0 {
			found[key] = heading
		} else if repeat := key + strconv.Itoa(earlier); found[repeat] == nil {
			found[repeat] = heading
		}
	}
	return found
}

// anchorKey keeps only letters and digits, as writers differ on what becomes of the rest.
func anchorKey(words string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.In(r, unicode.L, unicode.N) {
			return -1
		}
		return unicode.ToLower(r)
	}, words)
}

// linkAnchors gives an id to each heading that is linked to, and points the links at those ids.
// A link to no heading is left as its label.
func linkAnchors(root ast.Node, source []byte) {
	var headings anchors
	added := 0
	for n := range md.Descendants(root) {
		link, ok := n.(*ast.Link)
		if !ok || len(link.Destination) == 0 || link.Destination[0] != '#' {
			continue
		}
		if headings == nil {
			headings = findAnchors(root, source)
		}
		name := md.Unescape(link.Destination[1:])
		if unescaped, err := url.PathUnescape(name); err == nil {
			name = unescaped
		}
		link.Destination = nil
		heading := headings[anchorKey(name)]
		if heading == nil {
			if name == "" || strings.EqualFold(name, "top") {
				link.Destination = []byte("#top")
			}
			continue
		}
		id, hasID := heading.AttributeString("id")
		if !hasID {
			added++
			id = fmt.Append(nil, "h", added)
			heading.SetAttributeString("id", id)
		}
		link.Destination = fmt.Appendf(nil, "#%s", id)
	}
}
