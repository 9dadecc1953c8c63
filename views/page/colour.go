package page

import (
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

// colouredBytes is for each piece of code. Some lexers do all their work before the first token, out of a deadline's reach.
const colouredBytes = 32 << 10

// colourer colours a page's code for as long as it has time. Chroma's patterns backtrack, so
// size says little about how long it takes.
type colourer struct {
	left   time.Duration
	lexers map[string]chroma.Lexer // by language, since looking one up can take milliseconds
}

func newColourer(budget time.Duration) *colourer {
	return &colourer{left: budget, lexers: map[string]chroma.Lexer{}}
}

// token is a run of code in one colour.
type token struct {
	text  string
	class string // empty for the colour of plain text
}

// tokens divides as much of the start of code as there is time for.
func (c *colourer) tokens(language, code string) (tokens []token) {
	if language == "" || c.left <= 0 {
		return nil
	}
	deadline := time.Now().Add(c.left)
	defer func() {
		c.left = time.Until(deadline)
		_ = recover() // This is how chroma's iterators report an error. The rest of the code stays plain.
	}()
	lexer, isKnown := c.lexers[language]
	if !isKnown {
		lexer = lexers.Get(language)
		c.lexers[language] = lexer
	}
	if lexer == nil {
		return nil
	}
	all, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, code[:min(len(code), colouredBytes)])
	if err != nil {
		return nil
	}
	start, end := 0, 0 // of the last token
	for read := range all {
		// Some lexers change what they read, and the page must show what was written.
		if time.Now().After(deadline) || !strings.HasPrefix(code[end:], read.Value) {
			break
		}
		if class := classOf(read.Type); len(tokens) == 0 || tokens[len(tokens)-1].class != class {
			tokens, start = append(tokens, token{class: class}), end
		}
		end += len(read.Value)
		tokens[len(tokens)-1].text = code[start:end]
	}
	return tokens
}

// lines colours consecutive lines together. It returns the tokens of those that there was time for.
func (c *colourer) lines(language string, texts []string) (lines [][]token) {
	if c.left <= 0 {
		return nil
	}
	var line []token
	for _, t := range c.tokens(language, strings.Join(texts, "\n")+"\n") {
		for piece := range strings.Lines(t.text) {
			text, ends := strings.CutSuffix(piece, "\n")
			line = append(line, token{text, t.class})
			if ends {
				lines, line = append(lines, line), nil
			}
		}
	}
	return lines
}

func writeColoured(out *strings.Builder, class, markup string) {
	if class == "" || markup == "" {
		out.WriteString(markup)
		return
	}
	out.WriteString(`<span class="` + class + `">` + markup + "</span>")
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
