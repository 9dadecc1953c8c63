package tghtml_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

// pieces are what random Markdown is made of. Each % becomes a letter that the
// source has nowhere else, so that a lost one is missed.
var pieces = []string{
	"%", "%", "% ", "% ", " ", "\n", "\n", "\n\n", "\n\n", "\t", "    ", "\r\n", "\\", "  \n",
	"*", "**", "_", "__", "~", "~~", "`", "``", "**%**", "*%*", "~~%~~", "`%`",
	"\n# ", "\n### %\n", "\n===\n", "\n---\n", "\n> ", "\n> *Earlier:* ", "> ", "\n- ", "\n  - ", "\n1. ", "\n- [x] ", "\n-\t",
	"\n```\n", "\n```go\n", "\n```%\n", "\n~~~ a %\n", "\n```sh\n%\n\n\t%\n```\n",
	"[", "]", "(", ")", "![", "](", "[%](https://a.io/%)", "[%](%)", "![%](https://a.io/% \"%\")", "[`%`](https://a.io/%)",
	"[](https://a.io/%)", "[ref]", "[%][ref]", "\n\n[ref]: https://a.io/% '%'\n", "\n\n[%]: %\n", "<https://a.io/%>", " https://a.io/%",
	"|", " | ", "\\|", "\n\n| % | % |\n|---|--:|\n| % | % |\n", "\n|-|\n", "\n| % | % | % |", "\n-|-\n",
	"<", ">", "&", "\"", "<b>", "</b>", "<a href=\"%\">", "\n<div>\n", "<!--", "-->", "&amp;", "&#0;", "&#10;", "&#32;", "&lt;",
	`C:\%\.%`, `\(`, `\)`, "$", "%*%*%", "**/", "/", ".", "%.md", " /tmp", "@", "__init__", "%[%](%)", "：", "**%：**", "<br>",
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

// phrase is something that an answer may hold, and what the owner must get of it.
type phrase struct {
	markdown, shown string
	bold            string // the part of shown that is
	tappable        bool   // the whole of it
}

// randomPhrase is a path, a glob, a formula, a name, styled words or something to tap.
func randomPhrase(random *rand.Rand) phrase {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	several := func(between string, choices ...string) string {
		text := pick(choices...)
		for range 1 + random.IntN(3) {
			text += between + pick(choices...)
		}
		return text
	}
	file := pick("README", "deploy", "__init__", "my_file", "_a_", "été", "说明") + pick(".md", ".sh", ".py", ".rs", ".zip", ".go", ".tar.gz")
	var text string
	switch random.IntN(8) {
	case 0:
		text = pick(`C:\`, `C:\My Files\`, `\\server\share\`, `..\..\`) + several(`\`, "work", ".cache", "_old", "$Bin", "#1", "*", "(x86)") + `\` + file
	case 1:
		text = pick("", "/", "~/", "./", "@scope/") + pick(file, "tmp", several("/", "pkg", "__pycache__", "_build", ".git", "v1.2")+"/"+file)
	case 2:
		text = pick("", "src/", "**/", "src/**/", "src/*/") + pick("*.py", "*_test.go", "test_*.rs", "*.*", "*a*.md")
	case 3:
		text = several(pick("*", "**", " * "), "a", "2", "π", "(b+c)", "x_1", "m[i]")
		text = pick(text, several("*", "长", "单价", "높이", "2"))
	case 4:
		inner := pick("注意：", "「重要」", "（必須）", "“好”", "확인(OK)", "重点")
		before, after := pick("", "これは", "请"), pick("请先备份", "です", "를")
		return phrase{markdown: before + "**" + inner + "**" + after, shown: before + inner + after, bold: inner}
	case 5:
		inner, mark := pick("bold", "two words", "a*b*c", "Note:"), pick("**", "__")
		return phrase{markdown: mark + inner + mark, shown: inner, bold: inner}
	case 6:
		text = pick("https://a.sh/__b__/c.md", "example.com/README.md", "www.example.md", "me@example.sh", "/stop")
		return phrase{markdown: text, shown: text, tappable: true}
	default:
		text = file
	}
	return phrase{markdown: text, shown: text}
}

func boldStretches(m message) (found []string) {
	text := utf16.Encode([]rune(m.Text))
	for _, e := range m.Entities {
		if e.Type == models.MessageEntityTypeBold {
			found = append(found, string(utf16.Decode(text[e.Offset:e.Offset+e.Length])))
		}
	}
	return found
}

func TestProseReadsAsItWasWrittenAndOnlyRealLinksAreTappable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		block := [][2]string{{"", ""}, {"> ", ""}, {"- ", "• "}}[random.IntN(3)]
		markdown, shown := block[0]+"See", block[1]+"See"
		var bold, tappable []string
		for range 1 + random.IntN(6) {
			p := randomPhrase(random)
			around := [][2]string{{" ", ""}, {" ", ","}, {" ", "."}, {" (", ")"}, {` "`, `"`}}[random.IntN(5)]
			markdown += around[0] + p.markdown + around[1]
			shown += around[0] + p.shown + around[1]
			if p.bold != "" {
				bold = append(bold, p.bold)
			}
			if p.tappable {
				tappable = append(tappable, p.shown)
			}
		}
		m := render(t, markdown)[0]
		if m.Text != shown || m.Plain != strings.TrimPrefix(block[0], "- ")+shown || !slices.Equal(boldStretches(m), bold) || !slices.Equal(m.Tappable(), tappable) {
			t.Fatalf("%s\nbecame\n%s\nin which %q can be tapped", markdown, m.HTML, m.Tappable())
		}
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
