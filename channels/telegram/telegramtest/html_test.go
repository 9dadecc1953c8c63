package telegramtest_test

import (
	"fmt"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
)

func TestParseHTML(t *testing.T) {
	for _, c := range []struct{ source, text, entities string }{
		{" 🙂<B>a</B>\n", "🙂a", "bold 2+1"},
		{"&lt;&#65;&#x42;&copy; & >", "<AB&copy; & >", ""},
		{"a\tb\r\u202ec", "a bc", ""},
		{`<pre><code class="language-go">  a</code></pre>`, "  a", "pre 0+3 go"},
		{`<a href='https://a.io/?b&amp;c' rel=x>a</a>`, "a", "text_link 0+1 https://a.io/?b&c"},
		{`<a href="http://localhost">a</a><a href="/b.go">b</a>`, "ab", ""},
		{`<a href="https://a.io"><code>a</code></a>`, "a", "code 0+1"},
		{"<b>a<code><i>b</i></code>c</b>", "abc", "bold 0+1, code 1+1, bold 2+1"},
		{"<blockquote expandable>a<blockquote>b</blockquote></blockquote>", "ab", "expandable_blockquote 0+2"},
		{strings.Repeat("🙂", 4096), strings.Repeat("🙂", 4096), ""},
	} {
		got, err := telegramtest.ParseHTML(c.source)
		var entities []string
		for _, e := range got.Entities {
			entities = append(entities, strings.TrimSpace(fmt.Sprintf("%s %d+%d %s", e.Type, e.Offset, e.Length, e.URL+e.Language)))
		}
		if err != nil || got.Text != c.text || strings.Join(entities, ", ") != c.entities {
			t.Errorf("%.80q gave %.80q, %q, %v", c.source, got.Text, entities, err)
		}
	}
}

func TestTelegramFindsLinksAndCommandsByItself(t *testing.T) {
	for source, want := range map[string]string{
		"🙂 README.md, (deploy.sh) and MAIN.PY:12.":                                            "README.md deploy.sh MAIN.PY:12",
		"main.go src/main.py my_file.py .sh the end.It v1.2 a..md":                            "",
		`C:\work\notes.md a<b>b.r</b>s`:                                                       "notes.md ab.rs",
		"(https://a.example/b_(c)). sftp://a.io 10.0.0.1":                                     "https://a.example/b_(c) 10.0.0.1",
		"/tmp, ~/bin /my-skill /stop@some_bot":                                                "/tmp /bin /my /stop@some_bot",
		"/etc/hosts and/or &lt;/b&gt; / a":                                                    "",
		"me@a.io @types/node @a":                                                              "me@a.io @types",
		`<code>a.md</code> <pre>/tmp</pre> <code>a</code>.sh <a href="https://a.io">b.md</a>`: "",
	} {
		got, err := telegramtest.ParseHTML(source)
		if found := strings.Join(got.Tappable(), " "); err != nil || found != want {
			t.Errorf("in %q it found %q, %v", source, found, err)
		}
	}
}

func TestParseHTMLRefuses(t *testing.T) {
	for _, c := range []struct{ source, want string }{
		{"é<br>", `Unsupported start tag "br" at byte offset 2`},
		{"a < b", `Unsupported start tag "" at byte offset 2`},
		{"a<b", "Unclosed start tag at byte offset 1"},
		{`<a href="b>c`, "Unclosed start tag at byte offset 0"},
		{"<b>a</b", "Unclosed end tag at byte offset 4"},
		{"a</b>", "Unexpected end tag at byte offset 1"},
		{"<b =>a</b>", `Empty attribute name in the tag "b" at byte offset 0`},
		{"<span>a</span>", `Tag "span" must have class "tg-spoiler" at byte offset 0`},
		{"<b>a</i>", `Unmatched end tag at byte offset 4, expected "</b>", found "</i>"`},
		{"<b>a", `Can't find end tag corresponding to start tag "b"`},
		{"", "message text is empty"},
		{"<b> </b>", "text must be non-empty"},
		{"\xff", "text must be encoded in UTF-8"},
		{strings.Repeat("a", 4097), "message is too long"},
		{"a" + strings.Repeat("<b></b>", 4700), "text is too long"},
		{strings.Repeat("<b>a</b> ", 101), "ENTITIES_TOO_LONG"},
		{strings.Repeat(`<a href="https://a.io/`+strings.Repeat("b", 1000)+`">a</a> `, 10), "ENTITIES_TOO_LONG"},
	} {
		if _, err := telegramtest.ParseHTML(c.source); err == nil || !strings.HasSuffix(err.Error(), ": "+c.want) {
			t.Errorf("%.40q gave %v, want %s", c.source, err, c.want)
		}
	}
}
