package page

import (
	"html"
	"strings"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

func (b *body) codeBlock(n ast.Node) string {
	code, language := string(n.Lines().Value(b.source)), ""
	if fenced, ok := n.(*ast.FencedCodeBlock); ok {
		language = strings.ToLower(b.page.Renderer.Plain(md.Head(string(fenced.Language(b.source)), 30)))
	}
	if language == "diff" || language == "patch" || language == "udiff" {
		return b.diffBlock(code)
	}
	var out strings.Builder
	out.WriteString(`<figure class="code"><figcaption>` + html.EscapeString(language) + "</figcaption><pre tabindex=\"0\"><code>")
	for _, t := range b.colourer.tokens(language, code) {
		writeColoured(&out, t.class, html.EscapeString(t.text))
		code = code[len(t.text):]
	}
	out.WriteString(html.EscapeString(code) + "</code></pre></figure>\n")
	return out.String()
}
