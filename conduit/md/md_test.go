package md_test

import (
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"conduit/conduit/md"
)

// hostile is text made of whatever means something in Markdown.
func hostile(random *rand.Rand) string {
	pieces := []string{"`", "```", "*", "**", "_", "~~", "[", "](x)", "![", "<b>", "</b>", "&amp;", "\\", "|", "---", "===", "# ", "> ", "- ", "+ ", "1. ", "2) ",
		":-:", "[a]: b", "\n", "\n\n", "    ", "\t", " ", "word", "é"}
	var text string
	for range 1 + random.IntN(12) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

var tag = regexp.MustCompile(`<(/?\w+)[^>]*>`)

// rendered gives the text that Markdown shows, and the tags that it makes besides those allowed.
func rendered(t *testing.T, markdown string, allowed ...string) (text string, stray []string) {
	t.Helper()
	var out strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	for _, match := range tag.FindAllStringSubmatch(out.String(), -1) {
		if !strings.Contains(" "+strings.Join(allowed, " ")+" ", " "+strings.TrimPrefix(match[1], "/")+" ") {
			stray = append(stray, match[0])
		}
	}
	return html.UnescapeString(tag.ReplaceAllString(out.String(), "")), stray
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

func TestOutsideTextStaysText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		source := hostile(random)
		for _, c := range []struct{ markdown, want, tags string }{
			{md.Text(source), source, "p br"},
			{md.Quote(source), source, "p br blockquote"},
			{"x " + md.Bold("a"+source) + " y", "xa" + source + "y", "p strong"},
			{"x " + md.Code("a"+source) + " y", "xa" + strings.ReplaceAll(source, "\n", "⏎") + "y", "p code"},
		} {
			if text, stray := rendered(t, c.markdown, c.tags); squeeze(text) != squeeze(c.want) || stray != nil {
				t.Fatalf("%q, written as %q, shows as %q with %v", source, c.markdown, text, stray)
			}
		}
		want := strings.TrimSuffix(source, "\n") + "\n\n"
		if text, stray := rendered(t, md.Block("sh", source), "pre code"); text != want || stray != nil {
			t.Fatalf("%q in a block shows as %q with %v", source, text, stray)
		}
	}
}

func TestWhatWouldNotShowIsSpeltOut(t *testing.T) {
	for text, want := range map[string]string{
		"rm\u00a0x":          "rm⟨U+00A0⟩x",
		"a\u202eb\u2066":     "a⟨U+202E⟩b⟨U+2066⟩",
		"a\u200bb\U000e0041": "a⟨U+200B⟩b⟨U+E0041⟩",
		"\x1b[2J\r\u009b":    "⟨U+001B⟩[2J⟨U+000D⟩⟨U+009B⟩",
		"\u3164\u2800":       "⟨U+3164⟩⟨U+2800⟩",
		"naïve 日本\t🙂\n":      "naïve 日本\t🙂\n",
	} {
		if got := md.Visible(text); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestCutsFallBetweenCharacters(t *testing.T) {
	for got, want := range map[string]string{
		md.Head("日本語", 2): "日本…", md.Head("abc", 3): "abc", md.Tail("日本語", 2): "…本語", md.Tail("xyz", 3): "xyz", md.Line(" a\n\n b  c", 3): "a b…",
		md.Sentence("run `a_b` for <x>"): "Run `a_b` for \\<x\\>.",
	} {
		if got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	}
}
