package views

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// review loads the page of /diff.
func (b *tab) review(fragment string) {
	b.Helper()
	b.do(chromedp.Navigate(b.server.URL + "/prefix/view/" + b.viewID(b.diff(private, "")[0]) + fragment))
}

// copied presses a button, and returns what it puts on the clipboard.
func (b *tab) copied(selector string) string {
	b.Helper()
	b.value(`navigator.clipboard ?? Object.defineProperty(navigator, "clipboard", {value: {}}),
		window.copied = new Promise(done => navigator.clipboard.writeText = async text => done(text)), 0`)
	b.click(selector)
	return b.value("window.copied")
}

func TestAReviewInABrowser(t *testing.T) {
	browser := startBrowser(t)

	t.Run("a copied patch applies, whatever characters it has", func(t *testing.T) {
		b := newTab(t, browser)
		b.sh(`git init; seq 40 | sed 's/$/\r/' > crlf.txt; printf 'a\nb\n' > ends.txt; printf '\357\273\277a\n' > marks.go; seq 20 > old; echo x > gone; commit
			sed -i.bak 's/^20/twenty/' crlf.txt; rm crlf.txt.bak gone; printf 'a\r\nb\rc' > ends.txt; printf '\357\273\277a\342\200\256\f<&\302\240\n\n' > marks.go
			mv old 'né "w"'; echo 21 >> 'né "w"'; printf 'new\r\n' > 'new file'; chmod +x 'new file'`)
		b.review("")
		var patch strings.Builder
		for i := 1; fmt.Sprint(i-1) != b.value(`document.querySelectorAll(".diff").length`); i++ {
			patch.WriteString(b.copied(fmt.Sprintf(".diff:nth-of-type(%d) .copy", i)))
		}
		file := filepath.Join(t.TempDir(), "patch")
		b.must(os.WriteFile(file, []byte(patch.String()), 0o600))
		if differences := b.sh("commit; git checkout -q HEAD~; git apply --index --whitespace=nowarn " + file + "; git diff --cached @{-1}"); differences != "" {
			t.Errorf("the patch\n%s\nleft\n%s", &patch, differences)
		}
	})

	t.Run("folding a file keeps the reader's place", func(t *testing.T) {
		b := newTab(t, browser)
		b.sh(`git init; for name in a b c; do seq 300 > $name.txt; done`)
		for _, load := range []func(){
			func() { b.review("") },
			func() {
				b.open("```diff\n"+strings.Repeat("--- a/a\n+++ b/a\n"+strings.Repeat("+a longer line\n", 300), 3)+"```", "")
			},
		} {
			load()
			b.value("scrollTo(0, 3000)")
			b.do(chromedp.MouseClickXY(100, 15))
			b.is(of(".diff")+".open", "false")
			b.is("Math.abs("+of(".diff summary")+".getBoundingClientRect().top) < 2", "true")
		}
	})

	const twoFiles = `git init; seq -f 'line %g' 100 > a.txt; commit; sed -i.bak 's/^line 50$/line fifty/' a.txt; rm a.txt.bak; seq 200 > b.txt`
	const shownLines = `Array.from(document.querySelectorAll("#f0 [data-n]")).filter(line => line.checkVisibility()).map(line => line.dataset.n)`

	t.Run("comments outlast folding and a reload, and are sent together", func(t *testing.T) {
		b := newTab(t, browser)
		b.sh(twoFiles)
		b.review(b.launch())
		b.click("#f0 .up")
		b.click(`#f0 [data-n="30"]`)
		b.write("In the context")
		b.click(`#f0 [data-n="51"]`)
		b.click(`#f0 .del`)
		b.write("Why <b>?")
		b.click(`#f1 [data-n="3"]`)
		b.click(`#f1 [data-n="3"]`)
		b.click("#f0 .name")
		b.do(chromedp.Reload())
		b.is(`Array.from(document.querySelectorAll(".comment"), box => [box.querySelector("strong").textContent, box.lastChild.value, box.checkVisibility()])`,
			"Line 30,In the context,true,Lines 50–51,Why <b>?,true")
		b.is(of(".submit")+".textContent", "Send 2 comments")
		b.click(".submit")
		b.outcome("sent")
		b.answered("\"a.txt\", line 30:\nIn the context", "\"a.txt\", lines 50–51:\nWhy <b>?")
		b.do(chromedp.Reload())
		b.is(`[document.querySelectorAll(".sent").length, document.querySelectorAll("textarea").length, localStorage.length]`, "2,0,0")
	})

	t.Run("a plain link keeps its drafts until they are confirmed", func(t *testing.T) {
		b := newTab(t, browser)
		b.sh(twoFiles)
		b.review("")
		b.value(of("#f1 .lines") + ".focus()")
		b.do(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown))
		// Chromedp would type a line break even though the page cancels the key.
		b.value(`document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", bubbles: true}))`)
		b.write("By keyboard")
		question := b.during(func() {
			b.click(".submit")
			b.outcome("confirm")
		})
		b.is(of("textarea")+".value", "By keyboard")
		b.tap(question[0], "Send now")
		b.answered("\"b.txt\", line 2:\nBy keyboard")
		b.do(chromedp.Reload())
		b.is("["+of("textarea")+", "+of(".sent div")+".textContent]", ",By keyboard")
	})

	t.Run("an attached page expands its context, and copies its comments", func(t *testing.T) {
		b := newTab(t, browser)
		b.address = ""
		b.sh(twoFiles)
		file := filepath.Join(t.TempDir(), "page.html")
		b.must(os.WriteFile(file, b.diff(private, "")[1].File.Data, 0o600))
		b.do(chromedp.Navigate("file://" + file))
		b.is(shownLines, "47,48,49,50,50,51,52,53")
		patch := b.copied("#f0 .copy")
		b.click("#f0 .down")
		b.is(shownLines+".pop()", "73")
		b.click("#f0 .count")
		b.is(shownLines+".length", "74")
		b.click(`#f0 .add`)
		b.write("Use digits")
		if now := b.copied("#f0 .copy"); now != patch {
			t.Errorf("the patch has become %q", now)
		}
		b.do(chromedp.Reload())
		b.holds(b.copied(".submit"), "a.txt, line 50:\n> +line fifty\nUse digits")
	})

	t.Run("a realistic change fits the screen, and its pictures are inert", func(t *testing.T) {
		b := newTab(t, browser)
		b.seedShop()
		b.review("")
		b.is(`[document.querySelectorAll("nav.files a").length, document.documentElement.scrollWidth]`, "28,390")
		b.is(`Promise.all(Array.from(document.images, image => image.decode().then(() => image.naturalWidth)))`, "96,240,240")
		b.is("window.ran", "undefined")
		b.is(`Array.from(document.querySelectorAll(".diff:not([open]) .title"), title => title.textContent)`,
			"package-lock.json lock file,public/app.min.js new minified,test/fixtures/orders.csv new")
		for _, scheme := range []string{"dark", "light"} {
			b.prefer(scheme)
			b.screen("review-" + scheme)
		}
		b.click(".show-files")
		b.screen("review-files")
		b.click(`dialog [href="#f12"]`)
		b.is("[Math.abs("+of("#f12")+".getBoundingClientRect().top) < 2, "+of("dialog[open]")+"]", "true,")
		b.click("#f12 .del")
		b.click("#f12 .add")
		b.write("Round once, on the total. Rounding each line can be a cent out.")
		b.value(of("#f12") + ".scrollIntoView()")
		b.screen("review-comment")
		b.prefer("dark")
		b.value("scrollTo(0, 0)")
		b.picture("review-whole")
		b.do(chromedp.EmulateViewport(1366, 900))
		b.is(of("nav")+".getBoundingClientRect().right <= "+of("main")+".getBoundingClientRect().left", "true")
		b.screen("review-desktop")
		b.requestsMu.Lock()
		defer b.requestsMu.Unlock()
		if len(b.requests) != 1 {
			t.Errorf("the page asked for %q", b.requests)
		}
	})
}

// write types into whatever has the focus.
func (b *tab) write(text string) {
	b.Helper()
	b.do(chromedp.KeyEvent(text))
}

// screen saves what the screen shows.
func (b *tab) screen(name string) {
	b.Helper()
	if *screenshots != "" {
		data, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.must(err)
		b.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), data, 0o600))
	}
}

// seedShop makes an uncommitted change of 28 files.
func (g *rig) seedShop() {
	g.Helper()
	script, err := os.ReadFile("testdata/shop.sh")
	g.must(err)
	pictures := g.TempDir()
	for name, ink := range map[string]color.RGBA{"old": {200, 80, 60, 255}, "new": {40, 120, 210, 255}} {
		banner := image.NewRGBA(image.Rect(0, 0, 240, 120))
		draw.Draw(banner, banner.Rect.Inset(20), image.NewUniform(ink), image.Point{}, draw.Src)
		var encoded bytes.Buffer
		g.must(png.Encode(&encoded, banner))
		g.must(os.WriteFile(filepath.Join(pictures, name), encoded.Bytes(), 0o600))
	}
	g.sh("pictures='" + pictures + "'\n" + string(script))
}
