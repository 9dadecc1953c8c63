package tghtml_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"conduit/channels/telegram/tghtml"
)

// shapes returns an ordinary reply, and inputs on which Markdown parsers are
// known to go quadratic, each of about size bytes.
func shapes(size int) map[string]string {
	fill := func(piece string) string { return strings.Repeat(piece, size/len(piece)) }
	half := func(piece string) string { return strings.Repeat(piece, size/2/len(piece)) }
	growing := func(piece func(int) string) string {
		var b strings.Builder
		for i := 1; b.Len() < size; i++ {
			b.WriteString(piece(i))
		}
		return b.String()
	}
	return map[string]string{
		"ordinary": fill("## Title\n\nSome **bold** text, `code` and a [link](https://a.io/b).\n\n- one\n- two\n\n" +
			"| a | b |\n|-|-|\n| 1 | 2 |\n\n```go\nif a < b {\n\treturn\n}\n```\n\n"),
		"one word":           fill("a"),
		"one cluster":        "a" + fill("\u0301"),
		"blank code":         "```\na" + fill(" ") + "b",
		"blank references":   "a" + fill("&#32;") + "b",
		"headings":           fill("# a\n"),
		"nested quotes":      fill(">") + "a",
		"nested lists":       fill("- ") + "a",
		"stairs":             growing(func(i int) string { return strings.Repeat("  ", i) + "- a\n" }),
		"nested emphasis":    half("*a **b ") + half(" c** d*"),
		"long delimiters":    half("*") + "a" + half("*"),
		"unmatched emphasis": fill("*a_ "),
		"many paragraphs":    fill(strings.Repeat("*a_ ", 500) + "\n\n"),
		"underscores":        fill("a_"),
		"nested brackets":    half("[") + "a" + half("]"),
		"nested images":      half("![") + "a" + half("](b)"),
		"unclosed links":     fill("[a](b"),
		"bracket lines":      fill("[a]\n"),
		"backticks":          growing(func(i int) string { return "a" + strings.Repeat("`", i) }),
		"unclosed tags":      "a" + fill(`<a b="`),
		"tag lines":          "a" + fill("a <b>\n"),
		"unclosed comments":  "a" + fill("<!--"),
		"bare URLs":          fill("(http://a"),
		"definitions":        growing(func(i int) string { return fmt.Sprintf("[%d]: a\n", i) }),
		"repeated reference": "[a]: /" + half("b") + "\n\n" + half("[a]\n\n"),
		"padded table":       half("|a") + "\n" + strings.Repeat("|-", size/4) + "\n" + half("a\n"),
		"long header":        "|" + half("a") + "|\n|-|\n" + half("|b|\n"),
		"backslashes":        fill(`a\b\.`),
		"open formulas":      fill(`\( \[ $ `),
		"products":           fill("a*b**"),
		"globs":              fill("**/a/** "),
		"subscripts":         fill("a[b]("),
		"file names":         fill("a.md "),
		"one path":           fill("~/a/"),
		"sites":              fill("a.io,"),
		"escaped pipes":      "|a|\n|-|\n" + fill("|`\\|`|\n"),
	}
}

func TestHostileInputIsValidAndInProportion(t *testing.T) {
	for name, markdown := range shapes(20_000) {
		t.Run(name, func(t *testing.T) {
			got := render(t, markdown+"\n\nThe end")
			if shown := joinShown(got, " "); !strings.HasSuffix(shown, "The end") || len(shown) > 20*len(markdown) {
				t.Errorf("%d bytes became %d, ending in %q", len(markdown), len(shown), shown[max(0, len(shown)-20):])
			}
		})
	}
}

// Time is linear if a shape's MB/s is about the same at both sizes.
func BenchmarkRender(b *testing.B) {
	small, large := shapes(100_000), shapes(1_000_000)
	for _, name := range slices.Sorted(maps.Keys(small)) {
		run := func(size, markdown string) {
			b.Run(name+"/"+size, func(b *testing.B) {
				b.SetBytes(int64(len(markdown)))
				for b.Loop() {
					tghtml.Render(markdown)
				}
			})
		}
		run("100kB", small[name])
		run("1MB", large[name])
	}
}
