package tghtml_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"conduit/channels/telegram/telegramtest"
	"conduit/channels/telegram/tghtml"
)

// message is a part, with what a phone makes of its HTML.
type message struct {
	tghtml.Part
	telegramtest.Parsed
}

// render fails the test unless both forms of every part are accepted and fit,
// with room for a note.
func render(t *testing.T, markdown string) []message {
	t.Helper()
	note := "\n\n<i>" + strings.Repeat("é", 190) + "</i>"
	var messages []message
	for i, part := range tghtml.Render(markdown, "stop", "diff", "undo") {
		shown, err := telegramtest.ParseHTML(part.HTML)
		if err == nil {
			_, err = telegramtest.ParseHTML(part.HTML + note)
		}
		if err == nil {
			_, err = telegramtest.ParsePlain(part.Plain)
		}
		if err != nil {
			t.Fatalf("part %d of %.300q: %v\n%.500q", i, markdown, err, part.HTML)
		}
		entities := len(shown.Entities) - len(shown.Tappable())
		if units(shown.Text) > 3900 || units(part.Plain) > 3900 || entities > 90 {
			t.Fatalf("part %d of %.300q has %d units, %d when plain, and %d entities",
				i, markdown, units(shown.Text), units(part.Plain), entities)
		}
		messages = append(messages, message{part, shown})
	}
	return messages
}

func units(s string) int { return len(utf16.Encode([]rune(s))) }

func joinShown(messages []message, between string) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, between)
}

type example struct{ name, markdown, html string }

func checkExamples(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			got := render(t, e.markdown)
			if len(got) != 1 {
				t.Fatalf("got %d parts, want 1", len(got))
			}
			if got[0].HTML != e.html {
				t.Errorf("got  %q\nwant %q", got[0].HTML, e.html)
			}
		})
	}
}

func TestBlocks(t *testing.T) {
	checkExamples(t, []example{
		{"heading", "# A *b* `c`\ntext", "<b>A <i>b</i> </b><code>c</code>\n\ntext"},
		{"line breaks", "a\nb  \nc\\\nd", "a\nb\nc\nd"},
		{"Windows file", "\ufeff# a\r\n\r\nb\r\n```\r\nc\r\n```\r\n", "<b>a</b>\n\nb\n\n<pre>c</pre>"},
		{"rule", "a\n\n---\nb", "a\n\n──────────\n\nb"},
		{"nested list", "- a\n  more\n  - b\n    - c\n- d", "• a\n   more\n   ◦ b\n      ▪ c\n• d"},
		{"loose list", "- a\n\n  b\n- c", "• a\n\n   b\n\n• c"},
		{"empty item", "-\n- a", "•\n• a"},
		{"numbers as written", "3. a\n7. b", "3. a\n7. b"},
		{"repeated numbers", "1) a\n1) b\n1) c", "1) a\n2) b\n3) c"},
		{"tasks", "- [ ] a\n- [x] b\n- [x](https://a.io)", "☐ a\n☑ b\n• <a href=\"https://a.io\">x</a>"},
		{"code in a list", "1. a\n   ```\n   b\n    c\n   ```\n2. ```\n   d\n   ```", "1. a\n<pre>b\n c</pre>\n2.\n<pre>d</pre>"},
		{"quotes", "> a\n>\n> > b\n> > c\n\n> d", "<blockquote>a\n\n│ b\n│ c</blockquote>\n\n<blockquote>d</blockquote>"},
		{"folded quote", "a\n\n> *Earlier:* b\n> c\n\n> \\*Earlier:\\* d", "a\n\n<blockquote expandable><i>Earlier:</i> b\nc</blockquote>\n\n<blockquote>*Earlier:* d</blockquote>"},
		{"language", "```c++\na<b\n```", `<pre><code class="language-c++">a&lt;b</code></pre>`},
		{"more than a language", "```go main.go\na\n```", "go main.go\n<pre><code class=\"language-go\">a</code></pre>"},
		{"hostile language", "```\"><b>\na\n```", "\"&gt;&lt;b&gt;\n<pre>a</pre>"},
		{"indented code", "    a\n     b", "<pre>a\n b</pre>"},
		{"tabs", "```\n\ta\n\t\tbc\td\n```", "<pre>    a\n        bc  d</pre>"},
		{"empty markup", "#", "#"},
	})
}

func TestInlines(t *testing.T) {
	checkExamples(t, []example{
		{"styles", "**a *b*** ~~c~~ `d`", "<b>a <i>b</i></b> <s>c</s> <code>d</code>"},
		{"single tildes", "~/a ~/b and a~b~c", "<code>~/a</code> <code>~/b</code> and a~b~c"},
		{"escapes", `\*a\* \a \&amp; &amp;lt; &copy; &#35; &nope;`, `*a* \a &amp;amp; &amp;lt; © # &amp;nope;`},
		{"no escapes in code", "`\\* &amp;`", `<code>\* &amp;amp;</code>`},
		{"bare URL", "see https://a.io/_b_/__c__.py", "see https://a.io/_b_/__c__.py"},
		{"link", `[a **b**](https://a.io/?x=1&y="2")`, `<a href="https://a.io/?x=1&amp;y=&#34;2&#34;">a <b>b</b></a>`},
		{"title", `[a](https://a.io "b")`, `<a href="https://a.io">a</a> (b)`},
		{"image", "![a](https://a.io/b.png)", `<a href="https://a.io/b.png">a</a>`},
		{"image without a label", "![](https://a.io/b.png)", `<a href="https://a.io/b.png">https://a.io/b.png</a>`},
		{"path", "[a](src/a.go) [README.md](README.md)", "a (src/a.go) <code>README.md</code>"},
		{"localhost", "[a](http://localhost:3000)", "a (http://localhost:3000)"},
		{"other schemes", "[a](javascript:x()) [b](tg://user?id=1)", "a (javascript:x()) b (tg://user?id=1)"},
		{"code as the label", "[**`a`**](https://a.io)", "<code>a</code> (https://a.io)"},
		{"code in the label", "[the `a`](https://a.io)", `<a href="https://a.io">the a</a>`},
		{"used definition", "[a][B]\n\n[b]: https://a.io", `<a href="https://a.io">a</a>`},
		{"unused definition", "a\n\n[warning]: deprecated", "a\n\n[warning]: deprecated"},
		{"second definition", "[a]\n\n[a]: b\n[a]: c", "a (b)\n\n[a]: c"},
	})
}

func TestNamesThatTelegramWouldMisreadAreCode(t *testing.T) {
	checkExamples(t, []example{
		{"files", "See README.md, (deploy.sh) and src/main.py:12.", "See <code>README.md</code>, (<code>deploy.sh</code>) and <code>src/main.py:12</code>."},
		{"paths", `/tmp, ~/bin, ./run or C:\a\b.zip`, `<code>/tmp</code>, <code>~/bin</code>, <code>./run</code> or <code>C:\a\b.zip</code>`},
		{"fields and packages", "user.name @types/node icon@2x.png", "<code>user.name</code> <code>@types/node</code> <code>icon@2x.png</code>"},
		{"capitals", "Safari.app", "<code>Safari.app</code>"},
		{"among Chinese", "请看README.md 和 说明.md", "请看<code>README.md</code> 和 <code>说明.md</code>"},
		{"across styles", "**the config**.py", "<b>the </b><code>config.py</code>"},
		{"in a quote and a heading", "# On a.md\n> b.md", "<b>On </b><code>a.md</code>\n\n<blockquote><code>b.md</code></blockquote>"},
		{"struck out", "~~old.sh~~", "<s>old.\u2060sh</s>"},
		{"a link's label", "[a.md](https://a.io)", `<a href="https://a.io">a.md</a>`},
	})
	for _, text := range []string{
		"main.go, Node.js, *.py and .sh files, e.g. v1.2", "/etc/hosts and/or 1/2 km/h", "Send /stop, /diff branch or /undo.",
		"example.com/a/README.md?b=/c bbc.co.uk www.a.md https://a.sh/b.py me@a.sh @BotFather",
	} {
		checkExamples(t, []example{{"left alone", text, text}})
	}
}

func TestAngleBracketsAndUnbalancedMarkupShowLiterally(t *testing.T) {
	for _, text := range []string{
		"Vec<T> & <script>", "a < b > c && d", "<b>not bold</b>", "</i>", `x <a href="a&amp;*b*">`,
		"<div>\n  *a* &amp;\n</div>", "<!-- a\n\nb -->", "<script>\na\n</script> b", `<tg-button data="allow">`,
		"**a", "a `b", "[a](b", "~~a", "snake_case_name", "2 * 3 * 4", `C:\Users\me`,
	} {
		got := render(t, text)
		if len(got) != 1 || got[0].Text != text || got[0].Plain != text || len(got[0].Entities) > 0 {
			t.Errorf("%q became %+v", text, got)
		}
	}
}

func TestHiddenCharactersBecomeVisible(t *testing.T) {
	checkExamples(t, []example{
		{"in code", "```\na\x00\x1b[2K\rb\u202ec\n```", "<pre>a␀␛[2K␍b⟨U+202E⟩c</pre>"},
		{"by reference", "&#27;&#x202e;&#xD800;", "␛⟨U+202E⟩\ufffd"},
		{"invalid UTF-8", "a\xff\xc3", "a\ufffd\ufffd"},
		{"alone", "\x01", "␁"},
	})
}

func TestTables(t *testing.T) {
	const long = "a rather long description of the thing"
	checkExamples(t, []example{
		{
			"narrow, by display width", "| id | n | ok |\n|---|--:|:-:|\n| 日本 | 100 | ✅ |\n| **a** | 2 | <no> |",
			"<pre>id      n   ok\n────  ───  ────\n日本  100   ✅\na       2  &lt;no&gt;</pre>",
		},
		{
			"wide", "| id | about |\n|-|-|\n| 1 | " + long + " |\n| 2 | `b` |\n| 3 |",
			"<b>id: 1</b>\nabout: " + long + "\n\n<b>id: 2</b>\nabout: <code>b</code>\n\n<b>id: 3</b>",
		},
		{"with a link", "| a | b |\n|-|-|\n| c | [d](https://a.io) |", "<b>a: c</b>\nb: <a href=\"https://a.io\">d</a>"},
		{"empty column", "| a | b |\n|-|-|\n| " + long + " |", "<b>a</b> · b\n\n<b>a: " + long + "</b>"},
		{"line break", "| a | b |\n|-|-|\n| c | d<br>e |", "<b>a: c</b>\nb: d\ne"},
		{"surplus cells", "| a |\n|-|\n| b | *c* |", "<pre>a\n─────\nb | c</pre>"},
		{"pipes in code", "| a |\n|-|\n| `b\\|c` |\n| `d|e` |", "<pre>a\n───\nb|c\nd|e</pre>"},
	})
}

func TestPlainKeepsTargetsAndQuotes(t *testing.T) {
	got := render(t, "# A\n\n> [b **c**](https://a.io/1)\n> d\n\n[https://a.io](https://a.io) <T>")[0].Plain
	if want := "A\n\n> b c (https://a.io/1)\n> d\n\nhttps://a.io <T>"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestBlankInputHasNoParts(t *testing.T) {
	for _, text := range []string{"", " \n\t\r\n", "\u00a0\u200b", "\ufeff"} {
		if parts := tghtml.Render(text); len(parts) > 0 {
			t.Errorf("%q gave %q", text, parts)
		}
	}
}

func TestFootnotesShowAsNumbersInBrackets(t *testing.T) {
	for markdown, want := range map[string]string{
		"A[^1] and b[^2](c).\n\n[^1]: One\n[^2]: The *second*": "A[1] and b[2](c).\n\n[1] One\n[2] The second",
		"A[^why] `[^why]` [^0-9]\n\n[^why]: Because":           "A[1] [^why] [^0-9]\n\n[1] Because",
	} {
		if got := joinShown(render(t, markdown), " "); got != want {
			t.Errorf("%q shows as %q", markdown, got)
		}
	}
}

func TestAHugeTableLosesNoRow(t *testing.T) {
	const rows = 30_000
	got := render(t, "| a | b | c |\n|---|---|---|\n"+strings.Repeat("| one | two | three |\n", rows))
	if shown := strings.Count(joinShown(got, " "), "three"); shown != rows {
		t.Errorf("%d rows are shown", shown)
	}
}
