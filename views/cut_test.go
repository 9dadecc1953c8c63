package views

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"

	"conduit/conduit/md"
)

func TestCut(t *testing.T) {
	lines := func(line string) string { return strings.Repeat(line+"\n", 60) }
	words := strings.Repeat("word ", 12)
	for name, c := range map[string]struct{ text, headEnds, restStarts string }{
		"between blocks":      {words + "end\n\n```\n" + lines("code") + "```", "end", "```\ncode"},
		"before a heading":    {words + "end\n\n## Next\n\n" + lines("prose"), "end", "## Next"},
		"between items":       {lines("1. item\n   - inner"), "inner", "1. item"},
		"in code":             {"````go\n" + lines("code") + "````", "code", "````go\ncode"},
		"in nested code":      {"- a\n  - b\n    ```go\n" + lines("    code") + "    ```", "code", "- - ```go\n    code"},
		"in quoted code":      {"> ```\n" + lines("> code") + "> ```", "code", "> ```\n> code"},
		"in a line of code":   {"```json\n" + strings.Repeat("x", 500) + "\n```", "x", "```json\nx"},
		"in a table":          {"| a |\n|---|\n" + lines("| 1 |"), "| 1 |", "| a |\n|---|\n| 1 |"},
		"in a paragraph":      {strings.Repeat("word ", 100), "word …", "word"},
		"in unbroken letters": {strings.Repeat("語", 100), "語 …", "語"},
	} {
		head, rest := cut(c.text, 200)
		if !strings.HasSuffix(head, c.headEnds) || !strings.HasPrefix(rest, c.restStarts) {
			t.Errorf("%s: cut into %q and %.60q", name, head, rest)
		}
	}
}

func TestAnOpeningKeepsItsReferenceLinks(t *testing.T) {
	doc, _ := opening("See [the docs][1].\n\n" + longReply(20) + "\n\n[1]: https://example.com/a\n[2]: https://example.com/b")
	head := md.NewRenderer().Markdown(doc)
	if link := find(md.Parse([]byte(head)), func(n ast.Node) bool { return n.Kind() == ast.KindLink }); link == nil || strings.Contains(head, "/b") {
		t.Errorf("the opening is %.100q", head)
	}
}

func TestCuttingEndsAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	markup := []string{"\n", "\n\n", "\n```\n", "\n```go ", "\n- ", "\n    ", "\n\t", "\n> ", "\n# ", "\n|a|b|\n|-|-|\n", "|", " ", "é🙂", "\r\n", "\n===\n", strings.Repeat("x", 150)}
	for range 300 {
		var text strings.Builder
		const words = 150
		for i := range words {
			fmt.Fprint(&text, markup[random.IntN(len(markup))], markup[random.IntN(len(markup))], string(rune('一'+i)))
		}
		start, rest := opening(text.String())
		seen := md.NewRenderer().Markdown(start)
		for rest != "" {
			head, next := cut(rest, 200)
			if len(next) >= len(rest) || !utf8.ValidString(head) || strings.TrimSpace(head) == "" && strings.TrimSpace(rest[:40]) != "" {
				t.Fatalf("%.300q gave %q, and left %d of %d bytes", rest, head, len(next), len(rest))
			}
			seen, rest = seen+head, next
		}
		for i := range words {
			if !strings.ContainsRune(seen, rune('一'+i)) {
				t.Fatalf("word %d of %q was lost", i, text.String())
			}
		}
	}
}

func TestTitle(t *testing.T) {
	for text, want := range map[string]string{
		"Intro **bold**\n\n## The `a<b` \\*plan\\*": "The a<b *plan*", "Intro **bold** words": "bold", "First line\nsecond": "First line",
		"- an item": "an item", "```\ncode\n```": "Reply", strings.Repeat("x", 100): strings.Repeat("x", 80) + "…",
	} {
		if got := md.NewRenderer().Plain(title(text)); got != want {
			t.Errorf("the title of %q is %q", text, got)
		}
	}
}
