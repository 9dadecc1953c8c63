package views

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"conduit/views/page"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save pictures of the pages")

// startBrowser gives a context for tabs of one Chromium.
func startBrowser(t *testing.T) context.Context {
	program := ""
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil && program == "" {
			program = path
		}
	}
	if program == "" && os.Getenv("CONDUIT_REQUIRE_BROWSER") != "" {
		t.Fatal("CONDUIT_REQUIRE_BROWSER is set, but there is no chromium on PATH")
	}
	if program == "" {
		t.Skip("pages were not tested in a browser, as there is no chromium on PATH")
	}
	home := t.TempDir()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH="+os.Getenv("PATH")), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 { // it does not start as root otherwise
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// tab is a phone's browser, beside a rig that is served on loopback under a path prefix, as by a relay.
type tab struct {
	*rig
	ctx    context.Context
	server *httptest.Server

	requestsMu sync.Mutex
	requests   []string
}

func newTab(t *testing.T, browser context.Context) *tab {
	b := &tab{rig: newRig(t)}
	b.address = public
	b.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		b.requestsMu.Lock()
		b.requests = append(b.requests, req.URL.Path)
		b.requestsMu.Unlock()
		http.StripPrefix("/prefix", b.routes).ServeHTTP(w, req)
	}))
	t.Cleanup(b.server.Close)
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	t.Cleanup(cancel)
	b.ctx = ctx
	b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateScale(2)))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// open loads a reply's page.
func (b *tab) open(reply, fragment string) {
	b.Helper()
	b.do(chromedp.Navigate(b.server.URL + "/prefix/view/" + b.viewID(b.reply(reply)[0]) + fragment))
}

func (b *tab) value(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve(("+expression+")).then(String)", chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

func (b *tab) is(expression, want string) {
	b.Helper()
	if got := b.value(expression); got != want {
		b.Errorf("%s is %q, not %q", expression, got, want)
	}
}

// of is an expression for the first element that matches.
func of(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b *tab) click(selector string) {
	b.Helper()
	b.value(of(selector) + `.scrollIntoView({block: "center"})`) // clear of what sticks to the edges
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) outcome(state string) string {
	b.Helper()
	b.do(chromedp.WaitReady(chromedp.CSS("output." + state)))
	return b.value(of("output") + ".value")
}

func (b *tab) prefer(scheme string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
}

func (b *tab) picture(name string) {
	b.Helper()
	if *screenshots != "" {
		data, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), data, 0o600))
	}
}

// launch is the fragment with which Telegram opens a Mini App.
func (b *tab) launch() string {
	return "#" + url.Values{
		"tgWebAppData": {b.signed()}, "tgWebAppVersion": {"9.0"},
		"tgWebAppThemeParams": {`{"bg_color":"#17212b","text_color":"#f5f5f5","link_color":"url(x)","button_color":"#5288c1"}`},
	}.Encode()
}

const background = "getComputedStyle(document.documentElement).backgroundColor"

func TestInABrowser(t *testing.T) {
	browser := startBrowser(t)
	data, err := os.ReadFile("testdata/report.md")
	if err != nil {
		t.Fatal(err)
	}
	report := strings.Replace(string(data), "## Next", strings.Repeat("A sentence that makes the page long. ", 34)+"\n\n## Next", 1)

	t.Run("a page fits the screen in both themes, and runs and loads nothing", func(t *testing.T) {
		b := newTab(t, browser)
		b.open(report, "")
		for scheme, colour := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(21, 25, 31)"} {
			b.prefer(scheme)
			b.is(background, colour)
			b.picture("phone-" + scheme)
		}
		b.is("document.documentElement.scrollWidth", "390")
		b.is(of(".table")+".scrollWidth > 390", "true")
		b.holds(b.value("document.body.innerText"), "<script>window.ran = true</script>", "Map<K, V>")
		b.is("[window.ran, document.images.length]", ",0")
		// The policy holds even against markup that got in.
		b.is(`new Promise(done => {
			addEventListener("securitypolicyviolation", e => done(e.effectiveDirective));
			document.body.appendChild(document.createElement("script")).text = "window.ran = true";
		})`, "script-src-elem")
		b.requestsMu.Lock()
		if len(b.requests) != 1 {
			t.Errorf("the page asked for %q", b.requests)
		}
		b.requestsMu.Unlock()

		b.click("nav summary")
		b.click(`nav a[href="#s3"]`)
		b.is("Math.round("+of("#s3")+".getBoundingClientRect().top)", "16")
		b.click(".diff .name")
		b.is(of(".diff")+".open", "false")

		b.prefer("light")
		b.do(chromedp.EmulateViewport(1366, 900), chromedp.Reload())
		b.is(of("nav")+".getBoundingClientRect().right <= "+of("main")+".getBoundingClientRect().left", "true")
		b.picture("desktop")
	})

	t.Run("an attached page stands alone, and its code can be copied", func(t *testing.T) {
		b := newTab(t, browser)
		b.address = ""
		file := filepath.Join(t.TempDir(), "page.html")
		tooLong := report + strings.Repeat("\n\nOne more paragraph.", 300) // A reply that fits is attached only on request.
		b.must(os.WriteFile(file, b.reply(tooLong)[1].File.Data, 0o600))
		b.do(chromedp.Navigate("file://" + file))
		b.is(of("meta[http-equiv]")+".content", page.Policy())
		b.is("["+of("fieldset")+".disabled, "+of("output")+".value]", "true,Answer in the chat.")
		for selector, want := range map[string]string{".code": "// One round trip for the whole cart.\nprices, err", ".diff": "+++ b/shop/checkout.go\n@@ -41,6"} {
			b.value(`window.copied = new Promise(done => navigator.clipboard.writeText = async text => done(text)), 0`)
			b.click(selector + " .copy")
			b.holds(b.value("window.copied"), want)
		}
		b.is(of(".diff")+".open", "true")
		// As over plain HTTP.
		b.value(`navigator.clipboard.writeText = undefined, window.copied = new Promise(done => addEventListener("copy", e => done(e.clipboardData.getData("text/plain")))), 0`)
		b.click(".code .copy")
		b.holds(b.value("window.copied"), "prices, err")
	})

	t.Run("a Mini App takes Telegram's theme, and its answer needs no tap", func(t *testing.T) {
		b := newTab(t, browser)
		b.prefer("light")
		b.open(survey, b.launch())
		b.is("location.hash", "")
		b.do(chromedp.Reload())
		b.is("["+background+", getComputedStyle("+of(".choice")+").color]", "rgb(23, 33, 43),rgb(108, 180, 255)")
		b.click(".submit")
		b.holds(b.outcome("refused"), "something first")
		b.click(`[value="Production"]`)
		b.click(`[value="Run the tests"]`)
		b.click(`[value="Tag the commit"]`)
		b.do(chromedp.SendKeys(chromedp.CSS("textarea"), "Fixes <login>"))
		b.do(chromedp.SendKeys(chromedp.CSS(`[value="Production"]`), "\r"))
		b.outcome("sent")
		b.picture("mini-app")
		b.answered(`"Production"`, `"Run the tests", "Tag the commit"`, `"Fixes <login>"`)
		if strings.Contains(b.answered().Text, "Not today") {
			t.Error("Enter pressed one of the model's buttons")
		}
		b.is(of("fieldset")+".disabled", "true")
		b.value(`Telegram.WebView.receiveEvent("theme_changed", {theme_params: {bg_color: "#fafafa"}})`)
		b.is("["+background+", document.documentElement.dataset.theme]", "rgb(250, 250, 250),light")
	})

	t.Run("a plain link's answer is confirmed in the chat", func(t *testing.T) {
		b := newTab(t, browser)
		b.open(survey, "")
		question := b.during(func() {
			b.click(".choice")
			b.holds(b.outcome("confirm"), "Send now")
		})
		b.unanswered()
		b.tap(question[0], "Send now")
		b.answered(`"Not today"`)
		b.do(chromedp.Reload())
		b.is("["+of("fieldset")+".disabled, "+of(".choice")+".ariaPressed]", "true,true")
	})
}
