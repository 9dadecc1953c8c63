package page

import (
	"strings"
	"testing"

	"conduit/conduit/conduittest"
)

func holdsAll(t *testing.T, cases map[string][]string) {
	t.Helper()
	for markdown, want := range cases {
		_, got, _ := strings.Cut(render(t, markdown, 0), "<body")
		got, _, _ = strings.Cut(got, "</main>")
		conduittest.Holds(t, got, want...)
		conduittest.Lacks(t, got, markPrefix)
	}
}

func TestFootnotes(t *testing.T) {
	holdsAll(t, map[string][]string{
		"A[^7] and b[^7].\n\n[^7]: https://example.com/x": {
			`A<sup id="ref0"><a href="#note0">[7]</a></sup> and b<sup><a href="#note0">[7]</a></sup>.`,
			`<li id="note0" value="7"><a href="https://example.com/x"`, `</a> <a class="back" href="#ref0"`,
		},
		"A[^Why]\n[^unused]: Kept.\n[^why]: *One*.\n\n    Two[^unused].": {
			`href="#note1">[2]<`, `value="1">` + "\n<p>Kept.</p>", "<em>One</em>.</p>\n<p>Two<sup", `</sup>. <a class="back" href="#ref1"`,
		},
		"`[^a]` \\[^a] [^0-9]\n```\n[^b]: code [^a]\n```\n<div>[^a]\n\n[^a]: Note": {"<code>[^a]</code> [^a] [^0-9]", "[^b]: code [^a]\n", "&lt;div&gt;[^a]"},
		"| a |\n|-|\n| x[^1] |\n\n[^1]: Note":                                      {`<td>x<sup id="ref0">`},
		"A[^1]\n\n[^1]: First\n\n[^1]: Second one":                                 {"First", "Second one"},
	})
}

func TestAlerts(t *testing.T) {
	holdsAll(t, map[string][]string{
		"> [!WARNING]\n> Back **up**.":  {`<blockquote class="alert warning"><p>Warning</p>` + "\n<p>Back <strong>up</strong>.</p>"},
		"> [!tip]  \n>\n> - One":        {`"alert tip"><p>Tip</p>` + "\n<ul>"},
		"- > [!NOTE] On the same line.": {"<p>Note</p>\n<p>On the same line.</p>"},
		"> [!OTHER]\n> a\n\n[!NOTE]":    {"<blockquote>\n<p>[!OTHER]<br>", "<p>[!NOTE]</p>"},
	})
}

func TestAnchors(t *testing.T) {
	holdsAll(t, map[string][]string{
		"[a](#2-whats-next) [b](#2--What's-Next)\n## 2. What's `next`?":         {`<a href="#h1">a</a> <a href="#h1">b</a>`, `<h2 id="h1">`},
		"[a](#notes-1)\n## Notes\n### Notes":                                    {"<h2>Notes", `<h3 id="h1">`},
		"[a](#%D9%86%D8%B9%D9%85)\n## نعم":                                      {`href="#h1"`, `id="h1"`},
		"[a](#nowhere), [b](#top)":                                              {`<p>a, <a href="#top">b</a>`},
		"[a](#two)\n## One\n## Two\n## Three\n" + strings.Repeat("word ", 1000): {`<a href="#s2">a</a>`, `<h2 id="s2">Two`},
	})
}

func TestEachBlockRunsInTheDirectionOfItsWords(t *testing.T) {
	const arabic, english = "هذه جملة عربية من عدة كلمات طويلة\n\n", "This is a sentence of quite a few English words.\n\n"
	holdsAll(t, map[string][]string{
		arabic + "Docker يشغل `the web app`\n\nIn English.":      {` dir="rtl">`, "<p>Docker", `<p dir="ltr">In English.`},
		arabic + "- [ ] مهمة أولى\n- [x] Ship it!":               {"<ul>", `type="checkbox"> <span dir="ltr">Ship it!</span>`},
		english + "- שלום עולם\n\n> نعم\n\n| نعم |\n|-|\n| لا |": {` dir="ltr">`, `<ul dir="rtl">`, `<blockquote dir="rtl">`, `tabindex="0" dir="rtl"><table>`},
		english + "- نعم means yes\n- لا means no":               {"<ul>\n<li>نعم"},
		`<action id="a" type="text">ما اسم الفرع؟</action>`:      {` dir="rtl">`},
	})
}
