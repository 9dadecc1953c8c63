package md_test

import (
	"errors"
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
		":-:", "[a]: b", "\n", "\n\n", "    ", "\t", " ", "word", "é", "1.", "7", "\r",
		"C:", "/", ".", "$", "$$", "(", ")", "__init__", "：", "注"}
	var text string
	for range 1 + random.IntN(12) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

var tag = regexp.MustCompile(`<(/?\w+)[^>]*>`)

// standard reads Markdown as a client of the WebSocket may, and renders what md.Parse has read.
var standard = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough))

func toHTML(t *testing.T, markdown string) string {
	t.Helper()
	var out strings.Builder
	if err := standard.Renderer().Render(&out, []byte(markdown), md.Parse([]byte(markdown))); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// rendered gives the text that Markdown shows, and the tags that it makes besides those allowed.
// It fails the test unless md.Parse and a standard parser agree.
func rendered(t *testing.T, markdown string, allowed ...string) (text string, stray []string) {
	t.Helper()
	var out strings.Builder
	if err := standard.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	if own := toHTML(t, markdown); squeeze(own) != squeeze(out.String()) {
		t.Fatalf("%q is %q to md.Parse, and %q to a standard parser", markdown, own, out.String())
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
	r := md.NewRenderer()
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		source := hostile(random)
		for _, c := range []struct{ markdown, want, tags string }{
			{r.Markdown(md.Text(source)), source, "p br"},
			{r.Markdown(md.Format("%s", source)), source, "p br"},
			{r.Markdown(md.Format("x\n%v", errors.New(source))), "x" + source, "p br"},
			{r.Markdown(md.Head(source, 100)), source, "p br"},
			{r.Markdown(md.Quote(source)), source, "p br blockquote"},
			{r.Markdown(md.Format("x %s y", md.Bold("a"+source))), "xa" + source + "y", "p strong"},
			{r.Markdown(md.Format("x %s y", md.Bold("/"+source+"/"))), "x/" + source + "/y", "p strong"},
			{r.Markdown(md.Format("%s%s,", md.Code(`a\b`), "a"+source)), `a\ba` + source + ",", "p br code"},
			{r.Markdown(md.Format("x %s y", md.Code("a"+source))), "xa" + strings.ReplaceAll(md.Visible(source), "\n", "⏎") + "y", "p code"},
		} {
			if text, stray := rendered(t, c.markdown, c.tags); squeeze(text) != squeeze(c.want) || stray != nil {
				t.Fatalf("%q, written as %q, shows as %q with %v", source, c.markdown, text, stray)
			}
		}
		want := strings.TrimSuffix(md.Visible(source), "\n") + "\n\n"
		if text, stray := rendered(t, r.Markdown(md.Block("sh", source)), "pre code"); text != want || stray != nil {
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

func TestADocRendersAsMarkdownAndAsPlainText(t *testing.T) {
	r := md.NewRenderer()
	for _, c := range []struct {
		doc             md.Doc
		markdown, plain string
	}{
		{md.Head("日本語", 2), "日本…", "日本…"},
		{md.Head("abc", 3), "abc", "abc"},
		{md.Tail("日本語", 2), "…本語", "…本語"},
		{md.Tail("xyz", 3), "xyz", "xyz"},
		{md.Line(" a\n\n b  c", 3), "a b…", "a b…"},
		{md.Code(md.Head("a_b_c", 2)), "`a_…`", "a_…"},
		{md.Code(""), `""`, `""`},
		{md.Block("sh", ""), "```sh\n\n```", "\n"},
		{md.Sentence("run `a_b` for <x>"), "Run `a_b` for \\<x\\>.", "Run `a_b` for <x>."},
		{md.Format("**%d%%** of %s at %s, $%.2f", 5, "a*b", "12:30", 1.5), "**5%** of a\\*b at 12:30, $1.50", "**5%** of a*b at 12:30, $1.50"},
		{md.Paragraphs(md.Text("a"), md.Quote(""), md.Line(" ", 5), md.Markdown("*b*")), "a\n\n*b*", "a\n\n*b*"},
	} {
		if markdown, plain := r.Markdown(c.doc), r.Plain(c.doc); markdown != c.markdown || plain != c.plain {
			t.Errorf("got %q and %q, not %q and %q", markdown, plain, c.markdown, c.plain)
		}
	}
}
