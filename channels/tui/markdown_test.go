package tui

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"conduit/conduit/md"
)

func TestMarkdownHidesNothing(t *testing.T) {
	for source, want := range map[string]string{
		"**bold** and `code`":               "bold and code",
		"Vec<T> and <b>x</b>":               "Vec<T> and <b>x</b>",
		"<!-- then delete it -->":           "<!-- then delete it -->",
		"[x]: then-delete-it":               "[x]: then-delete-it",
		"[docs](https://example.com/a_b_c)": "docs (https://example.com/a_b_c)",
		"![cat](/etc/cat.png)":              "cat (/etc/cat.png)",
		"see https://example.com/a?b&c":     "see https://example.com/a?b&c",
		"`a\\*b &amp; \\\\`":                "a\\*b &amp; \\\\",
		"```sh\nrm \\* '&lt;' \\\\\n```":    "  rm \\* '&lt;' \\\\",
		"a &amp; b &#27;[2J":                "a & b ␛[2J",
		"\x1b[31mred\x1b[0m \x1b]52;c;x\a":  "red ␛]52;c;x␇",
		`C:\a\.b pkg/__init__.py a*b*c`:     `C:\a\.b pkg/__init__.py a*b*c`,
		"**注意：**请":                          "注意：请",
		"| a | b |\n|-|-|\n| c<br>d | e |":  "a │ b\n──┼──\nc │ e\nd │",
		"one\ntwo":                          "one\ntwo",
		"3. c\n4. d\n   - [x] e":            "3. c\n4. d\n   • ☑ e",
		"> quoted\n>\n> more":               "│ quoted\n│\n│ more",
	} {
		if got := plainText(source); got != want {
			t.Errorf("%q reads as %q, want %q", source, got, want)
		}
	}
}

func TestATableKeepsItsCells(t *testing.T) {
	source := "| A rather long heading | Another long heading |\n|---|---|\n| `x\\y` a\\\\\\*b | 日本語のテキストです and more words |"
	got := squeezed(new(markdown).lines(source, 30))
	for _, word := range []string{"rather", "Another", `x\y`, `a\*b`, "words"} {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from %s", word, got)
		}
	}
	if n := strings.Count(got, "heading"); n != 2 {
		t.Errorf("a heading was cut: %s", got)
	}
}

func TestATableLosesNoCharacterAtAnyWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		columns, width, source := 1+random.IntN(8), 18+random.IntN(60), ""
		for row := range 3 {
			for range columns {
				source += "| " + strings.Repeat(strings.Repeat([]string{"x", "日"}[random.IntN(2)], 1+random.IntN(12))+" ", random.IntN(4))
			}
			source += "|\n"
			if row == 0 {
				source += strings.Repeat("|-", columns) + "|\n"
			}
		}
		got := strings.Join(new(markdown).lines(source, width), "\n")
		if lipgloss.Width(got) > width || strings.Count(got, "x") != strings.Count(source, "x") || strings.Count(got, "日") != strings.Count(source, "日") {
			t.Fatalf("at width %d\n%s\nshows as\n%s", width, source, got)
		}
	}
}

func TestAStyleEndsWithEachLine(t *testing.T) {
	got := new(markdown).lines("**one *two* three**", 8)
	if want := "\x1b[1mthree\x1b[m"; len(got) != 2 || !strings.HasSuffix(got[0], "\x1b[m") || !strings.HasSuffix(got[1], want) {
		t.Errorf("got %q", got)
	}
}

func squeezed(lines []string) string {
	return strings.Join(strings.Fields(ansi.Strip(strings.Join(lines, ""))), "")
}

func hostileText(random *rand.Rand) string {
	pieces := []string{
		"word", " ", "  ", "\n", "\n\n", "\t", "\r", "\\", "*", "_", "`", "```", "~~", "&", "&amp;", "&#27;", "&#x9b;", "<b>", "<!--", "[", "](", ")", "![",
		"> ", "- ", "1. ", "# ", "|", "|-|-|", "=", ":", "日本語", "👩‍💻", "é", "\x1b[2J", "\x1b]0;title\a", "\u009b", "\u202e", "\xff", "https://example.com/a-b",
		strings.Repeat("long", 20),
	}
	var text strings.Builder
	for range random.IntN(30) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestAnyTextFitsAndCannotCommandTheTerminal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		source, width := hostileText(random), 18+random.IntN(60)
		for _, line := range new(markdown).lines(source, width) {
			bare := colourCode().ReplaceAllString(line, "")
			if strings.ContainsFunc(bare, unicode.IsControl) || strings.Contains(bare, "\u202e") || ansi.StringWidth(line) > width {
				t.Fatalf("%q at width %d has the line %q", source, width, line)
			}
		}
	}
}

func TestACardShowsEveryCharacter(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		text, width := "x"+md.Visible(strings.ToValidUTF8(hostileText(random), "?")), 18+random.IntN(60)
		for _, doc := range []md.Doc{md.Block("bash", text), md.Block("diff", text), md.Code(text), md.Text(text)} {
			source := md.NewRenderer().Markdown(doc)
			got := strings.NewReplacer("↪", "", "⏎", "").Replace(squeezed(new(markdown).lines(source, width)))
			if want := squeezed([]string{text}); got != want {
				t.Fatalf("%q at width %d\nshows %q\n want %q", source, width, got, want)
			}
		}
	}
}

func TestGrowingTextEndsAsItWouldHaveWhole(t *testing.T) {
	source := "# Title\n\nTitle\n\n- one **two**\n- one **two**\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```go\nx := 1\n```\nend"
	var growing markdown
	for i := range len(source) + 1 {
		got, want := growing.lines(source[:i], 40), new(markdown).lines(source[:i], 40)
		if strings.Join(got, "\n") != strings.Join(want, "\n") {
			t.Fatalf("after %q: got %q, want %q", source[:i], got, want)
		}
	}
}

func BenchmarkAWordAddedToALongAnswer(b *testing.B) {
	var source strings.Builder
	for i := range 100 {
		source.WriteString(md.Count(i, "paragraph") + strings.Repeat(" of **some** words", 12) + "\n\n")
	}
	var m markdown
	for i := 0; b.Loop(); i++ {
		m.lines(source.String()+md.Count(i, "word"), 100)
	}
}
