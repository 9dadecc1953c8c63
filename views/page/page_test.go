package page

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"conduit/conduit/md"
)

const secret = "made-up_secret-0123456789"

func render(t *testing.T, markdown string, highlighting time.Duration) string {
	t.Helper()
	out, err := Page{Title: md.Text(markdown), Source: md.Markdown(markdown), View: "id", Renderer: md.NewRenderer(secret), Highlighting: highlighting}.Render()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestMarkup(t *testing.T) {
	for markdown, want := range map[string]string{
		"Vec<T> & <b>x</b>":                              "Vec&lt;T&gt; &amp; &lt;b&gt;x&lt;/b&gt;",
		"<script>\nalert(1)\n</script>":                  "&lt;script&gt;\nalert(1)\n&lt;/script&gt;",
		"<!-- hidden -->":                                "&lt;!-- hidden --&gt;",
		"[warning]: deprecated":                          "[warning]: deprecated",
		"[a](java&#115;cript:x)":                         `a <span class="target">(javascript:x)</span>`,
		"[a](src/main.go)":                               `a <span class="target">(src/main.go)</span>`,
		"<javascript:x>":                                 "&lt;javascript:x&gt;",
		`[a](https://example.com/?q="&r)`:                `<a href="https://example.com/?q=%22&amp;r" target="_blank" rel="noopener noreferrer">a</a>`,
		"![a](https://example.com/p.png)":                `noreferrer"><span class="badge">image</span> a</a>`,
		"www.example.com":                                `href="http://www.example.com"`,
		"one\r\ntwo":                                     "one<br>\ntwo",
		"`a\u202eb`":                                     "a⟨U+202E⟩b",
		"- [x] done":                                     `<input checked="" disabled="" type="checkbox"> done`,
		"| a |\n|--:|\n| `x\\|y`<br>z |":                 `<td align="right"><code>x|y</code><br>z</td>`,
		"```GO\nreturn \"<\"\n```":                       `<span class="k">return</span> <span class="s">&#34;&lt;&#34;</span>`,
		"```\"><x\na\n```":                               "<figcaption>&#34;&gt;&lt;x</figcaption>",
		"```diff\n-let café = 1;\n+let cafè = 1;\n```":   "<i>+</i>let <mark>cafè</mark> = 1;",
		"```diff\n" + strings.Repeat("+a\n", openFile+1): `<details class="diff"><summary>`,
		"```diff\n--- a/a.go\n+++ b/a.go\n-return 10 + x\n+return 20 + x\n```": `<i>+</i><span class="k">return</span> <mark><span class="n">20</span></mark> + x`,
		"- <action id=\"a\">\"Go\"</action>":                                   `<li><button class="choice" name="a" value="&#34;Go&#34;"`,
		"<div>\n<action id=\"a\">Go</action>":                                  "&lt;div&gt;</p>\n<button",
	} {
		if _, got, _ := strings.Cut(render(t, markdown, time.Hour), "<main>"); !strings.Contains(got, want) {
			t.Errorf("%.80q lacks %q:\n%.400s", markdown, want, got)
		}
	}
}

func TestCodeIsPlainOnceTheTimeForColourIsUsed(t *testing.T) {
	if got := render(t, "```go\nreturn 1\n```\n```go\nreturn 2\n```", time.Nanosecond); !strings.Contains(got, "<code>return 2\n</code>") || !strings.Contains(got, " 1\n</code>") {
		t.Error("the code is coloured, or lost")
	}
}

func TestColourChangesNoCharacter(t *testing.T) {
	for _, language := range []string{"go", "php", "erb", "markdown", "console", "html", "make", "no-such"} {
		code := "<?php $a = \"é\" ?> # one\n\tx: <%= 'b\r' %>\n" + strings.Repeat("é", colouredBytes/2) + "\n"
		_, block, _ := strings.Cut(render(t, "```"+language+"\n"+code+"```", time.Second), "<code>")
		block, _, _ = strings.Cut(block, "</code>")
		if got := regexp.MustCompile(`</?span[^>]*>`).ReplaceAllString(block, ""); html.UnescapeString(got) != code {
			t.Errorf("%s gave %.200q", language, got)
		}
	}
}

func TestOnlyALongPageHasContents(t *testing.T) {
	const headings = "# Title\n## One\n### Inner\n#### Deep\n## Two `<b>`\n"
	if strings.Contains(render(t, headings, 0), "<nav>") {
		t.Error("a short page has contents")
	}
	got := render(t, headings+strings.Repeat("word ", 1000), 0)
	links := regexp.MustCompile(`<li.*</li>`).FindAllString(got, -1)
	want := []string{`<li><a href="#s1">One</a></li>`, `<li class="inner"><a href="#s2">Inner</a></li>`, `<li><a href="#s3">Two &lt;b&gt;</a></li>`}
	if !slices.Equal(links, want) || !strings.Contains(got, `<h3 id="s2">`) {
		t.Errorf("the contents are %q", links)
	}
}

func TestReferenceLinksCannotMultiplyAPagesSize(t *testing.T) {
	source := strings.Repeat("[a]\n\n", 2000) + "[a]: https://example.com/" + strings.Repeat("x", 10_000)
	if size := len(render(t, source, 0)); size > 10*len(source) {
		t.Errorf("%d bytes became %d", len(source), size)
	}
}

func TestNoSourceMakesLiveMarkup(t *testing.T) {
	pieces := []string{
		"<script>", "</script>", "</title>", "</textarea>", `<img src=x onerror=x>`, `" onclick="x`, "<", ">", `"`, "'", "&lt;", "&#x3c;", "<!--", "<![CDATA[", `\`,
		"[a](", "![a](", "[a]", "[a]: ", "javascript:x", "data:text/html,x", "https://example.com/", ")", "]", "`", "**", " ", "\x00", "\xff",
		"\n", "\n\n", "\n# ", "\n- ", "\n> ", "\n```", "html\n", "diff\n", "\n+++ ", "\n--- ", "\ndiff --git ", "\n@@", "\n+", "\n-", "|", "\n|a|\n|-|\n",
		`<action id="a">`, `<action id="a">Go</action>`, `<action type="text" placeholder='`, `'>`, `<action type="select">`, "</action>", "<conduit-field:0>",
		"[^a]", "\n[^a]: ", "<conduit-note:0>", "<conduit-reference:0>", "[!NOTE]", "#a", "](#a)", "نعم نعم", "[x] ",
	}
	elements := strings.Fields("html head meta title style body main nav footer script noscript form fieldset output label input textarea button " +
		"h1 h2 h3 h4 h5 h6 sup p br wbr hr a em strong del mark i b u span code pre ul ol li blockquote div table thead tbody tr th td figure figcaption details summary")
	safeTarget := regexp.MustCompile(`^(https://|mailto:|#(top|(s|h|note|ref)\d+)$)`)
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var source strings.Builder
		for range 25 {
			source.WriteString(pieces[random.IntN(len(pieces))])
		}
		root, err := html.Parse(strings.NewReader(render(t, source.String(), time.Hour)))
		if err != nil {
			t.Fatal(err)
		}
		scripts := 0
		for n := range root.Descendants() {
			if n.Type == html.ElementNode && n.Data == "script" {
				scripts++
			}
			if n.Type == html.CommentNode || n.Type == html.ElementNode && !slices.Contains(elements, n.Data) || scripts > 1 {
				t.Fatalf("%q made <%s>", &source, n.Data)
			}
			for _, a := range n.Attr {
				if strings.HasPrefix(a.Key, "on") || a.Key == "src" || a.Key == "style" || a.Key == "href" && !safeTarget.MatchString(a.Val) {
					t.Fatalf("%q made %s=%q", &source, a.Key, a.Val)
				}
			}
		}
	}
}

func TestNoPartOfASecretShows(t *testing.T) {
	disguised := strings.Replace(secret, "_", "&#95;", 1)
	for name, source := range map[string]string{
		"in the text":      disguised,
		"in a field":       `<action id="a">` + disguised + "</action>",
		"in the contents":  "# a\n## b\n## " + strings.Repeat("x", 185) + disguised + "\n" + strings.Repeat("word ", 1000),
		"in an anchor":     "## " + disguised + "\n[a](#" + disguised + ")",
		"in a language":    "```" + strings.Repeat("x", 15) + secret + "\na\n```",
		"in coloured code": "```go\n" + secret + "\n```",
		"in a marked diff": "```diff\n-the old value here is " + secret + "\n+the old value here is made-up_secret-x\n```",
	} {
		_, got, _ := strings.Cut(render(t, source, time.Hour), "<main>")
		if !strings.Contains(got, md.Blanked) || strings.Contains(got, "0123456789") || strings.Contains(got, "xmade-up") {
			t.Errorf("%s: the page is %.600s", name, got)
		}
	}
}
