package views

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"conduit/views/form"
)

// edge is an expression for one edge of the first element that matches.
func edge(selector, side string) string { return of(selector) + ".getBoundingClientRect()." + side }

// paste puts text into a box as a paste does, which a maxlength would cut.
func (b *tab) paste(selector, text string) {
	b.Helper()
	b.click(selector)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.must(err)
}

func TestOnAPhoneInABrowser(t *testing.T) {
	browser := startBrowser(t)

	t.Run("Arabic runs from the right, but for its code", func(t *testing.T) {
		arabic, err := os.ReadFile("testdata/arabic.md")
		if err != nil {
			t.Fatal(err)
		}
		b := newTab(t, browser)
		b.open(string(arabic), "")
		b.prefer("light")
		b.picture("arabic")
		b.is("document.documentElement.scrollWidth", "390")
		b.is(`Array.from(document.querySelectorAll("li input")).every(box => {
			const words = new Range();
			words.selectNodeContents(box.parentNode);
			words.setStartAfter(box);
			return words.getBoundingClientRect().right <= box.getBoundingClientRect().left;
		})`, "true")
		b.is("getComputedStyle("+of("blockquote")+").borderRightWidth", "3px")
		b.is("getComputedStyle("+of("ol:has(input) li")+").listStyleType", "decimal")
		b.is(edge("th", "left")+" > "+edge("th + th", "left"), "true")
		b.is(of("td.long")+".offsetWidth < 300", "true")
		b.is("getComputedStyle("+of("pre")+").direction", "ltr")
		for _, link := range []string{"sup a", ".back", `a[href="#h1"]`} {
			b.click(link)
			b.is(`"#" + `+of(":target")+".id === "+of(link)+".hash", "true")
		}
	})

	t.Run("a chosen option can be cleared, and a reopened page has the latest answer", func(t *testing.T) {
		b := newTab(t, browser)
		b.open(survey, "")
		const production, chosen = `[value="Production"]`, `document.querySelectorAll(":checked").length`
		b.click(production)
		b.paste("textarea", "Fixes <login>")
		b.click(".submit")
		b.outcome("confirm")
		b.do(chromedp.Reload())
		b.is("["+of(production)+".checked, "+of("textarea")+".value]", "true,Fixes <login>")
		b.picture("reopened")
		for _, want := range []string{"0", "1"} {
			b.click(production + " + span")
			b.is(chosen, want)
		}
		for _, want := range []string{"0", "1"} {
			b.do(chromedp.SendKeys(chromedp.CSS(production), " "))
			b.is(chosen, want)
		}
	})

	t.Run("a paste that is too long stays whole, and is refused", func(t *testing.T) {
		b := newTab(t, browser)
		b.open(survey, b.launch())
		b.paste("textarea", strings.Repeat("word ", form.MaxText/5)+"the end")
		b.is(of("textarea")+".value.length", fmt.Sprint(form.MaxText+7))
		b.holds(b.value(of(".excess")+".textContent"), "7 over the limit")
		b.click(".submit")
		b.holds(b.outcome("refused"), "over 4000")
		b.picture("too-long")
		b.unanswered()
	})

	t.Run("sending times out, and can be tried again", func(t *testing.T) {
		b := newTab(t, browser)
		b.open(survey, b.launch())
		b.value(`window.real = {fetch, setTimeout},
			window.fetch = (_, {signal}) => new Promise((_, fail) => signal.addEventListener("abort", fail)),
			window.setTimeout = (fire) => { window.fire = fire }, 0`)
		b.click(".choice")
		b.is(of("output")+".value", "Sending…")
		b.value("fire(), Object.assign(window, real), 0")
		b.holds(b.outcome("refused"), "did not answer in time")
		b.click(".choice")
		b.outcome("sent")
	})
}
