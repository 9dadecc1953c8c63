package letter

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// htmlText is the words and links of a page, in one pass. It draws no headings or
// quotes, whose nesting would let a small mail fill the memory.
func htmlText(page string) string {
	var text strings.Builder
	var link string
	unseen := false
	tokens := html.NewTokenizer(strings.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		if token.Type == html.TextToken && !unseen {
			text.WriteString(strings.ReplaceAll(token.Data, "\n", " "))
		}
		switch token.DataAtom {
		case atom.Script, atom.Style, atom.Title:
			unseen = token.Type != html.EndTagToken
		case atom.Br, atom.P, atom.Div, atom.Li, atom.Tr, atom.Table, atom.Blockquote, atom.Hr, atom.Pre, atom.Dt, atom.Dd,
			atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			text.WriteString("\n")
		case atom.Td, atom.Th, atom.Img:
			text.WriteString(" " + attribute(token, "alt") + " ")
		case atom.A:
			if strings.HasPrefix(link, "http") {
				text.WriteString(" (" + link + ")")
			}
			link = attribute(token, "href")
		}
	}
	var lines []string
	for line := range strings.Lines(text.String()) {
		if words := strings.FieldsFunc(line, isPadding); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}

// isPadding includes the invisible marks with which newsletters fill their previews.
func isPadding(r rune) bool { return strings.ContainsRune(" \t\r\n\u00a0\u034f\u2007\u200b\ufeff", r) }

func attribute(token html.Token, name string) string {
	for _, a := range token.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
