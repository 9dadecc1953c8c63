package voice

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"

	"conduit/conduit/md"
)

const (
	maxSpoken     = 4000     // characters; OpenAI's service takes 4,096
	maxSearchable = 64 << 10 // bytes of Markdown that are searched for those
)

// spokenWords is what is worth hearing of some Markdown. It leaves out markup, addresses, blocks
// of code, tables and images, which the text beside it shows.
func spokenWords(markdown string, renderer *md.Renderer) string {
	markdown = renderer.Redact(markdown)
	source := []byte(strings.ToValidUTF8(markdown[:min(len(markdown), maxSearchable)], ""))
	var words strings.Builder
	_ = ast.Walk(md.Parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // It returns no error.
		switch n := n.(type) {
		case *extast.Table, *ast.Image:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			if entering {
				words.WriteString(textOf(n, source))
			}
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
			words.WriteString("\n")
		}
		return ast.WalkContinue, nil
	})
	// A secret may show only once the markup inside it is gone, and nothing can blank it in audio.
	return joinLines(renderer.Redact(words.String()))
}

func textOf(n *ast.Text, source []byte) string {
	text := string(n.Segment.Value(source))
	if !n.IsRaw() {
		text = md.Unescape([]byte(text))
	}
	if n.SoftLineBreak() || n.HardLineBreak() {
		text += "\n"
	}
	return text
}

// joinLines closes each line with a mark, so that a heading or an item gets its pause. It stops at maxSpoken.
func joinLines(text string) string {
	var spoken []rune
	for line := range strings.Lines(text) {
		// Emoji would be read out by name.
		isSilent := func(r rune) bool {
			return unicode.IsSpace(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.So, unicode.Variation_Selector)
		}
		line = strings.Join(strings.FieldsFunc(line, isSilent), " ")
		if !strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			continue
		}
		spoken = append(spoken, []rune(line)...)
		if !unicode.IsPunct(spoken[len(spoken)-1]) {
			spoken = append(spoken, '.')
		}
		spoken = append(spoken, '\n')
	}
	if len(spoken) <= maxSpoken {
		return strings.TrimSpace(string(spoken))
	}
	kept := string(spoken[:maxSpoken])
	if end := max(strings.LastIndex(kept, ". "), strings.LastIndex(kept, "\n")); end > len(kept)/2 {
		kept = kept[:end+1]
	}
	return strings.TrimSpace(kept)
}
