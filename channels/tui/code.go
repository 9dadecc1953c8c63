package tui

import (
	"slices"
	"strings"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
	"github.com/charmbracelet/x/ansi"
)

// Colouring is done again as a block grows, so a large one goes without.
const largestColoured = 20_000

// codeLines shows every character of displayable code. A line that does not fit is marked
// where it goes on, so that it cannot pass for two.
func codeLines(code, language string, width int) (lines []string) {
	const indent, more = "  ", "↪ "
	room := max(width-len(indent), 2)
	var line strings.Builder
	start, used := indent, 0
	end := func(next string) {
		lines = append(lines, start+line.String())
		line.Reset()
		start, used = next, 0
	}
	for _, token := range tokens(strings.TrimSuffix(code, "\n")+"\n", language) {
		colour, from := colourOf(token.Type), 0
		for at := 0; at < len(token.Value); {
			cluster, cells := ansi.FirstGraphemeCluster(token.Value[at:], ansi.GraphemeWidth)
			switch {
			case cluster == "\n":
				line.WriteString(colour.on(token.Value[from:at]))
				from = at + 1
				end(indent)
			case used+cells > room:
				line.WriteString(colour.on(token.Value[from:at]))
				from = at
				end(faint.on(more))
			}
			at, used = at+len(cluster), used+cells
		}
		line.WriteString(colour.on(token.Value[from:]))
	}
	return lines
}

func tokens(code, language string) []chroma.Token {
	if language == "diff" || language == "patch" {
		return diffTokens(code)
	}
	// Some lexers lose text, and what is approved must be what was shown.
	if found := lex(code, language); chroma.Stringify(found...) == code {
		return found
	}
	return []chroma.Token{{Type: chroma.Text, Value: code}}
}

// lex returns no tokens for code that is too large, or in a language that chroma does not know.
func lex(code, language string) []chroma.Token {
	if language == "" || len(code) > largestColoured {
		return nil
	}
	lexer := lexers.Get(language)
	if lexer == nil {
		return nil
	}
	found, err := chroma.Coalesce(lexer).Tokenise(nil, code)
	if err != nil {
		return nil
	}
	return slices.Collect(found)
}

// diffTokens goes by the start of each line, which is quick enough for a diff of any size.
func diffTokens(diff string) (found []chroma.Token) {
	for line := range strings.Lines(diff) {
		token := chroma.Token{Type: chroma.Text, Value: line}
		switch {
		case strings.HasPrefix(line, "+"):
			token.Type = chroma.GenericInserted
		case strings.HasPrefix(line, "-"):
			token.Type = chroma.GenericDeleted
		case strings.HasPrefix(line, "@@"):
			token.Type = chroma.GenericSubheading
		case strings.HasPrefix(line, "diff "):
			token.Type = chroma.GenericHeading
		}
		found = append(found, token)
	}
	return found
}

func colourOf(t chroma.TokenType) style {
	switch {
	case t == chroma.GenericInserted, t.InSubCategory(chroma.LiteralString):
		return green
	case t == chroma.GenericDeleted:
		return red
	case t == chroma.GenericHeading:
		return bold
	case t == chroma.GenericSubheading, t.InSubCategory(chroma.LiteralNumber):
		return cyan
	case t.InCategory(chroma.Keyword):
		return magenta
	case t.InCategory(chroma.Comment):
		return yellow
	case t == chroma.NameFunction, t == chroma.NameBuiltin, t == chroma.NameTag:
		return blue
	}
	return plain
}
