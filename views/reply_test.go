package views

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const day = 24 * time.Hour

func longReply(paragraphs int) string {
	var b strings.Builder
	b.WriteString("# Findings\n\nThe **gist** comes first.\n\n")
	for i := range paragraphs {
		fmt.Fprintf(&b, "Paragraph %d. %s\n\n", i, strings.Repeat("word ", 59)+"end.")
	}
	return b.String() + "THE-END"
}

const wideReply = "The services:\n\n| service | region | what it has been doing |\n|---|---|---|\n| api | eu-west-1 | restarting |\n\nThat is all."

func TestWhatFitsStaysInTheChat(t *testing.T) {
	g := newRig(t)
	for _, text := range []string{
		"Done.", longReply(10), "| a | b |\n|---|---|\n| [1](https://example.com/a/very/long/address/indeed) | 2 |",
		"```\n" + wideReply + "\n```", "Write `<action id=\"x\">Go</action>` for a button.",
	} {
		if got := g.reply(text); len(got) != 1 || got[0].Body != text || got[0].Buttons != nil {
			t.Errorf("%.40q became %+v", text, got)
		}
	}
	g.holds(g.say(private, "/views", "")[0].Body, "no pages")
}

func TestALongReplyKeepsItsTraitsAndRingsOnce(t *testing.T) {
	own := outbox.NewButton("Run again", "task", "1")
	for _, address := range []string{"", public} {
		for _, silent := range []bool{false, true} {
			g := newRig(t)
			g.address = address
			got := g.send(private, outbox.Message{
				Text: md.Markdown(longReply(40) + `<action id="a">Go</action>`), Kind: store.Answer, Silent: silent, Ends: []string{"9"}, Buttons: outbox.Row(own),
			})
			for i, m := range got {
				sent, err := g.DB.SentMessage(private, m.id)
				g.must(err)
				if m.Silent != (silent || i > 0) || m.Kind != store.Answer || (m.Ends != nil) != (i == len(got)-1) || sent.Reply.Conversation != g.conversation(private) {
					t.Errorf("message %d of %d: silent %v, kind %q, ends %q, reply %v", i, len(got), m.Silent, m.Kind, m.Ends, sent.Reply)
				}
			}
			want, count := []string{"Show the rest", "Run again"}, 3
			if address != "" {
				want, count = slices.Insert(want, 0, "📄 Open"), 2
			}
			if len(got) != count || !slices.Equal(got[0].labels(), want) || len(got[0].Body) > openingSize {
				t.Fatalf("at %q: %d messages, and %q under %d bytes", address, len(got), got[0].labels(), len(got[0].Body))
			}
			g.tap(got[0], "Show the rest")
			if now := g.latest(got[0]).labels(); !slices.Equal(now, slices.DeleteFunc(want, func(l string) bool { return l == "Show the rest" })) {
				t.Errorf("afterwards the buttons are %q", now)
			}
		}
	}
}

func TestOnlyAnAddressThatAPhoneCanOpenCounts(t *testing.T) {
	for address, want := range map[string]bool{
		public: true, "http://100.101.102.103:8099": true, "http://192.168.1.4": true, "https://[2001:db8::1]/x": true, "https://box.tail1.ts.net.": true,
		"": false, "http://localhost:8099": false, "https://LocalHost.": false, "http://app.localhost": false, "http://127.0.0.1:8099": false,
		"http://127.1": false, "http://[::1]:8099": false, "http://[::ffff:127.0.0.1]": false, "http://0.0.0.0": false, "http://box:8099": false, "ftp://example.com": false,
	} {
		if reachable(address) != want {
			t.Errorf("reachable(%q) = %v", address, !want)
		}
	}
}

func TestAWideTableStaysInTheChatAndItsPageIsOffered(t *testing.T) {
	g := newRig(t)
	g.address = "http://localhost:8099"
	got := g.send(private, outbox.Message{Text: md.Markdown(wideReply), Buttons: outbox.Row(outbox.NewButton("Run again", "task", "1"))})
	if len(got) != 1 || got[0].Body != wideReply || !slices.Equal(got[0].labels(), []string{"📄 As a page", "Run again"}) {
		t.Fatalf("got %+v", got)
	}
	added, _ := g.tap(got[0], "As a page")
	if len(added) != 1 || added[0].File.Name != "the-services.html" {
		t.Fatalf("a tap added %+v", added)
	}
	g.holds(string(added[0].File.Data), "<table>", "restarting", "That is all.")

	g.address = public
	for form, want := range map[string][]string{
		"":                           {"📄 Open"},
		`<action id="a">Go</action>`: {"💬 Go", "📄 Open"},
		"<action id=\"a\" type=\"checkbox\">\n- b\n</action>": {"💬 ☐ b", "Submit", "📄 Open"},
	} {
		got := g.reply(wideReply + "\n\n" + form)
		if len(got) != 1 || strings.TrimSpace(got[0].Body) != wideReply || !slices.Equal(got[0].labels(), want) {
			t.Fatalf("with %q, got %+v", form, got)
		}
		g.holds(g.request(http.MethodGet, "/view/"+g.viewID(got[0]), "").Body.String(), "restarting")
	}
}

func TestTheOpeningOfALongReplyStopsAtAWideTable(t *testing.T) {
	got := newRig(t).reply(wideReply + "\n\n" + longReply(40))
	if want := "The services:\n\n📊 Table: service · region · what it has been doing"; got[0].Body != want {
		t.Errorf("it opens with %q", got[0].Body)
	}
}

func TestTextStaysWholeWithoutPages(t *testing.T) {
	g := newRig(t)
	if got := g.send(terminal, outbox.Message{Text: md.Markdown(longReply(40) + `<action id="a">Go</action>`)}); len(got) != 1 || got[0].Body != longReply(40) || !slices.Equal(got[0].labels(), []string{"💬 Go"}) {
		t.Errorf("the terminal got %d messages, the first with %q", len(got), got[0].labels())
	}
	g = newRig(t, "[views]", "long_replies = false")
	if got := g.reply(longReply(40)); len(got) != 1 || got[0].Body != longReply(40) {
		t.Errorf("with long_replies off, got %d messages", len(got))
	}
}

func TestShowTheRestPostsEverythingOnceAndInHelpings(t *testing.T) {
	g := newRig(t)
	text := longReply(300)
	m := g.reply(text)[0]
	pieces := []string{m.Body}
	for m.Buttons != nil {
		added, _ := g.tap(m, "Show the rest")
		if again, toast := g.tap(m, "Show the rest"); len(again) > 0 || toast == "" || g.latest(m).Buttons != nil {
			t.Fatalf("a second tap posted %d messages, and left %q", len(again), g.latest(m).labels())
		}
		m, pieces = added[0], append(pieces, added[0].Body)
	}
	if strings.Join(pieces, "\n\n") != text || len(pieces) != 4 {
		t.Errorf("%d pieces do not make up the reply", len(pieces))
	}
}

func TestAPageExpiresAndItsTextOutlivesIt(t *testing.T) {
	g := newRig(t)
	g.address = public
	first, second := g.reply(longReply(40))[0], g.reply(longReply(40))[0]
	id := g.viewID(first)
	after := func(d time.Duration) int {
		g.ahead.Store(int64(d))
		g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PruneViews(g.now(), g.now().Add(-30*day)) }))
		return g.request(http.MethodGet, "/view/"+id, "").Code
	}
	if status := after(7*day - time.Hour); status != http.StatusOK {
		t.Errorf("before it expires: %d", status)
	}
	if status := after(36 * day); status != http.StatusGone {
		t.Errorf("once it has expired: %d", status)
	}
	if v, err := g.DB.View(id); err != nil || v.Source != "" {
		t.Errorf("%d bytes of the page are kept: %v", len(v.Source), err)
	}
	added, _ := g.tap(first, "Show the rest")
	g.holds(added[0].Body, "THE-END")
	if g.latest(first).Buttons != nil {
		t.Errorf("an expired page keeps %q", g.latest(first).labels())
	}
	if status := after(38 * day); status != http.StatusNotFound {
		t.Errorf("once it is pruned: %d", status)
	}
	added, _ = g.tap(second, "Show the rest")
	g.holds(added[0].Body, "no longer kept")
}

func TestAPageIsServedPrivatelyAndWithoutSecrets(t *testing.T) {
	g := newRig(t)
	g.address = public
	escaped := strings.ReplaceAll(botToken, "_", `\_`)
	id := g.viewID(g.reply("# " + escaped + "\n\n```go\nx := " + botToken + "\n```\n\n" + longReply(40) + "\n\n# " + escaped)[0])
	w := g.request(http.MethodGet, "/view/"+id, "")
	if len(id) < 26 || strings.Contains(w.Body.String(), "AAFakeToken") {
		t.Errorf("the id %q is short, or the page holds the token", id)
	}
	for name, want := range map[string]string{
		"Content-Security-Policy": "default-src 'none'", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex", "Cache-Control": "no-store",
	} {
		g.holds(w.Header().Get(name), want)
	}
}

func TestASecretIsBlankedBeforeAReplyIsCut(t *testing.T) {
	g := newRig(t)
	disguised := strings.Replace(botToken, ":", "&#58;", 1)
	for _, text := range []string{
		"# " + strings.Repeat("x", 55) + disguised + "\n\n" + longReply(40),
		"| " + strings.Repeat("x", 85) + disguised + " |\n|---|\n| a |\n\n" + longReply(40),
		`<action id="a">xxxxx` + disguised + "</action>",
		strings.Repeat("x", openingSize-25) + botToken + strings.Repeat("x", 4000),
	} {
		for _, m := range slices.Concat(g.reply(text), g.say(private, "/views", "")) {
			shown := strings.ReplaceAll(m.Body, disguised, "") + fmt.Sprint(m.labels())
			if m.File != nil {
				shown += m.File.Name + string(m.File.Data)
			}
			conduittest.Lacks(t, shown, botToken[:15])
		}
	}
}

func TestViewsListsPagesAndKeepsPrivateOnesFromAGroup(t *testing.T) {
	g := newRig(t)
	for i := range listLength + 1 {
		g.ahead.Add(int64(time.Minute))
		g.reply(fmt.Sprintf("# Private %d\n\n%s", i, wideReply))
	}
	g.ahead.Add(int64(time.Minute))
	g.send(group, outbox.Message{Text: md.Markdown("# For all\n\n" + wideReply), Audience: store.Group})

	shared := g.say(group, "/views", "")[0]
	if !reflect.DeepEqual(shared.labels(), []string{"📄 1. For all"}) || strings.Contains(shared.Body, "Private") {
		t.Errorf("the group sees %q under %q", shared.labels(), shared.Body)
	}
	list := g.say(private, "/views", "")[0]
	if added, _ := g.tapData(shared, g.button(list, "Private 8").Data); added[0].File != nil {
		t.Error("a private page was attached in the group")
	}
	g.tap(list, "Next")
	added, _ := g.tap(g.latest(list), "10. Private 0")
	g.holds(string(added[0].File.Data), "Private 0")

	g.address = public
	g.holds(g.button(g.say(private, "/views", "")[0], "Private 8").URL, public+"/view/")
	added, _ = g.tap(g.say(terminal, "/views", "")[0], "Private 8")
	g.holds(added[0].Body, wideReply)
	g.ahead.Add(int64(7 * day))
	g.holds(g.say(private, "/views", "")[0].Body, "no pages")
}

func BenchmarkShortReply(b *testing.B) {
	g := newRig(b)
	m := outbox.Message{Text: md.Markdown("The build is **green**, and I pushed it to `main`.")}
	for b.Loop() {
		_, err := g.present(nil, private, m)
		g.must(err)
	}
}

// BenchmarkLongReply is all that happens to a reply with no public address: it is parsed, cut, stored and rendered.
func BenchmarkLongReply(b *testing.B) {
	section := "## A section\n\nSome **bold** words, `code` and [a link](https://example.com). " + strings.Repeat("More words follow. ", 12) +
		"\n\n- one\n- [x] two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
	code := "```go\n" + strings.Repeat("if err := run(ctx, \"a\", 12); err != nil { // why\n", 10) + "```\n\n"
	for _, kind := range []struct{ name, start, unit string }{
		{"prose", "", section}, {"code", "", section + code}, {"diff", "```diff\n", "@@ -1,2 +1,2 @@\n a line that stays\n-old := value(1)\n+new := value(1)\n"},
	} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%dkB", kind.name, size/1000), func(b *testing.B) {
				g := newRig(b)
				m := outbox.Message{Text: md.Markdown("<action id=\"a\">Go</action>\n\n" + kind.start + strings.Repeat(kind.unit, size/len(kind.unit)))}
				before := cpuTime(b)
				for b.Loop() {
					g.must(g.DB.Update(func(tx *store.Tx) error {
						_, err := g.present(tx, private, m)
						return err
					}))
				}
				b.ReportMetric(float64((cpuTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
			})
		}
	}
}

// cpuTime, unlike the clock, does not grow with a machine's other work.
func cpuTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
