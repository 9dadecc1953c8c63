package page

import (
	"html"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

// colouredBytes is for each block. Some lexers do all their work before the first token, out of a deadline's reach.
const colouredBytes = 32 << 10

func (b *body) codeBlock(n ast.Node) string {
	code, language := string(n.Lines().Value(b.source)), ""
	if fenced, ok := n.(*ast.FencedCodeBlock); ok {
		language = strings.ToLower(b.page.Renderer.Plain(md.Head(string(fenced.Language(b.source)), 30)))
	}
	if language == "diff" || language == "patch" || language == "udiff" {
		return renderDiff(code)
	}
	var out strings.Builder
	out.WriteString(`<figure class="code"><figcaption>` + html.EscapeString(language) + "</figcaption><pre tabindex=\"0\"><code>")
	plain := b.colour(&out, language, code)
	out.WriteString(html.EscapeString(plain) + "</code></pre></figure>\n")
	return out.String()
}

// colour writes as much of code as there is time to colour, and returns the remainder.
// Chroma's patterns backtrack, so size says little about how long it takes.
func (b *body) colour(out *strings.Builder, language, code string) (plain string) {
	if language == "" || b.colourFor <= 0 {
		return code
	}
	deadline := time.Now().Add(b.colourFor)
	defer func() {
		b.colourFor = time.Until(deadline)
		if recover() != nil { // which is how chroma's iterators report an error
			plain = code
		}
	}()
	lexer := lexers.Get(language)
	if lexer == nil {
		return code
	}
	next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, code[:min(len(code), colouredBytes)])
	if err != nil {
		return code
	}
	for time.Now().Before(deadline) {
		// Some lexers change what they read, and the page must show what was written.
		token := next()
		rest, unchanged := strings.CutPrefix(code, token.Value)
		if token == chroma.EOF || !unchanged {
			break
		}
		if class := classOf(token.Type); class == "" {
			out.WriteString(html.EscapeString(token.Value))
		} else {
			out.WriteString(`<span class="` + class + `">` + html.EscapeString(token.Value) + "</span>")
		}
		code = rest
	}
	return code
}

// classOf narrows chroma's kinds of token to the colours of page.css.
func classOf(t chroma.TokenType) string {
	switch {
	case t == chroma.KeywordType, t == chroma.KeywordConstant, t == chroma.NameConstant, t == chroma.NameAttribute, t.InSubCategory(chroma.Number):
		return "n"
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return "k"
	case t.InCategory(chroma.Comment), t == chroma.GenericPrompt:
		return "c"
	case t.InSubCategory(chroma.String):
		return "s"
	case t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameBuiltin, t == chroma.NameDecorator, t == chroma.NameTag, t == chroma.GenericHeading:
		return "f"
	}
	return ""
}
