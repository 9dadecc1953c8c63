package tghtml_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
)

// pieces are what random Markdown is made of. Each % becomes a letter that the
// source has nowhere else, so that a lost one is missed.
var pieces = []string{
	"%", "%", "% ", "% ", " ", "\n", "\n", "\n\n", "\n\n", "\t", "    ", "\r\n", "\\", "  \n",
	"*", "**", "_", "__", "~", "~~", "`", "``", "**%**", "*%*", "~~%~~", "`%`",
	"\n# ", "\n### %\n", "\n===\n", "\n---\n", "\n> ", "> ", "\n- ", "\n  - ", "\n1. ", "\n- [x] ", "\n-\t",
	"\n```\n", "\n```go\n", "\n```%\n", "\n~~~ a %\n", "\n```sh\n%\n\n\t%\n```\n",
	"[", "]", "(", ")", "![", "](", "[%](https://a.io/%)", "[%](%)", "![%](https://a.io/% \"%\")", "[`%`](https://a.io/%)",
	"[](https://a.io/%)", "[ref]", "[%][ref]", "\n\n[ref]: https://a.io/% '%'\n", "\n\n[%]: %\n", "<https://a.io/%>", " https://a.io/%",
	"|", " | ", "\\|", "\n\n| % | % |\n|---|--:|\n| % | % |\n", "\n|-|\n", "\n| % | % | % |", "\n-|-\n",
	"<", ">", "&", "\"", "<b>", "</b>", "<a href=\"%\">", "\n<div>\n", "<!--", "-->", "&amp;", "&#0;", "&#10;", "&#32;", "&lt;",
	"🙂", "👨\u200d👩\u200d👧", "\u0301", "\u200b", "\u00a0", "\u202e", "\x00", "\x1b", "\r", "\xff",
}

func randomMarkdown(random *rand.Rand) string {
	// Each document favours a few pieces, or all would look alike.
	chosen := []string{"%"}
	for range 2 + random.IntN(30) {
		chosen = append(chosen, pieces[random.IntN(len(pieces))])
	}
	var b strings.Builder
	letter := '\U00020000' // a run of 40,000 ideographs, two units each
	for n := 1 << random.IntN(11); n > 0; n-- {
		piece := chosen[random.IntN(len(chosen))]
		if random.IntN(100) == 0 {
			piece = strings.Repeat(piece, random.IntN(500))
		}
		for i, between := range strings.Split(piece, "%") {
			if i > 0 {
				b.WriteRune(letter)
				letter++
			}
			b.WriteString(between)
		}
	}
	return b.String()
}

// checkNothingLost wants each of the source's letters in both forms. It leaves
// out ASCII, whose letters can be markup, as in "&amp;" and "[x]".
func checkNothingLost(t *testing.T, markdown string) {
	t.Helper()
	inHTML, inPlain := map[rune]bool{}, map[rune]bool{}
	for _, m := range render(t, markdown) {
		readable := m.Text
		for _, e := range m.Entities {
			readable += e.URL
		}
		for _, r := range readable {
			inHTML[r] = true
		}
		for _, r := range m.Plain {
			inPlain[r] = true
		}
	}
	for i, r := range markdown {
		if r > unicode.MaxASCII && unicode.IsLetter(r) && (!inHTML[r] || !inPlain[r]) {
			t.Fatalf("%q is lost (in HTML: %t, in plain: %t) from …%q", r, inHTML[r], inPlain[r], markdown[max(0, i-150):min(len(markdown), i+100)])
		}
	}
}

func TestAnyMarkdownIsValidFitsAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		checkNothingLost(t, randomMarkdown(random))
	}
}

func FuzzRender(f *testing.F) {
	for _, piece := range pieces {
		f.Add(strings.ReplaceAll("é"+piece+"ü", "%", "ß"), uint8(0))
	}
	f.Fuzz(func(t *testing.T, piece string, repeats uint8) {
		markdown := strings.Repeat(piece, 1+int(repeats))
		if strings.Contains(markdown, "][") && strings.Contains(markdown, "]:") {
			render(t, markdown) // the label in "[text][label]" is not for reading
			return
		}
		checkNothingLost(t, markdown)
	})
}
