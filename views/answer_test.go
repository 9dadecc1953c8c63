package views

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/views/form"
)

const survey = `# Release

<action id="env" type="select" label="Where to?">
- Staging
- Production
</action>
<action id="steps" type="checkbox" label="What first?">
- Run the tests
- Back up the database
- Tag the commit
</action>
<action id="note" type="text" placeholder="For the changelog">Anything to add?</action>
<action id="cancel">Not today</action>`

// surveyed returns a rig with a public address, and an open survey.
func surveyed(t *testing.T) (g *rig, m message, id string) {
	g = newRig(t)
	g.address = public
	m = g.reply(survey)[0]
	return g, m, g.viewID(m)
}

func (g *rig) signed() string { return launchData(botToken, owner, g.now()) }

func TestAButtonBecomesOneTurnAndNeverACommand(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	own := outbox.Row(outbox.NewButton("Run again", "task", "1"))
	m := g.send(private, outbox.Message{Text: md.Markdown("Go on?\n\n<action id=\"a\">/clear</action> <action id=\"b\">✅ Allow</action>"), Buttons: own})[0]
	if m.Body != "Go on?" || !slices.Equal(m.labels(), []string{"💬 /clear", "💬 ✅ Allow", "Run again"}) {
		t.Fatalf("got %q with %q", m.Body, m.labels())
	}
	record, _ := g.tap(m, "/clear")
	g.holds(record[0].Body, "You answered", "/clear")
	if _, toast := g.tap(m, "Allow"); toast != errAnswered.Error() || !slices.Equal(g.latest(m).labels(), []string{"Run again"}) {
		t.Errorf("a second tap flashed %q, and the buttons are %q", toast, g.latest(m).labels())
	}
	if in := g.answered(`a: I pressed "/clear"`); in.Command || strings.HasPrefix(in.Text, "/") || in.From != private {
		t.Errorf("the input is %+v", in)
	}
}

func TestAnOptionTooLongForItsButtonIsSpelledOut(t *testing.T) {
	g := newRig(t)
	long := "Yes, that looks right to me, and also delete the backups"
	g.holds(g.reply("<action id=\"a\" type=\"select\">\n- No\n- " + long + "\n</action>")[0].Body, long)
	g.holds(g.reply(longReply(40) + `<action id="a">` + long + "</action>")[2].Body, long)
}

func TestAWholeFormCanBeFilledInTheChat(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	m := g.reply(survey)[0]
	if _, toast := g.tap(m, "Submit"); toast != "Choose or write something first." {
		t.Errorf("an empty form flashed %q", toast)
	}
	for _, label := range []string{"Staging", "Production", "Tag the commit", "Back up the database", "Run the tests", "Back up the database"} {
		g.tap(m, label)
	}
	prompt, _ := g.tap(m, "Anything to add?")
	g.holds(g.say(private, strings.Repeat("x", form.MaxText+1), prompt[0].id)[0].Body, "over 4000")
	g.say(private, "Fixes the login", prompt[0].id)
	want := []string{"💬 ○ Staging", "💬 ● Production", "💬 ☑ Run the tests", "💬 ☐ Back up the database", "💬 ☑ Tag the commit", "💬 ✎ Fixes the login", "💬 Not today", "Submit"}
	if got := g.latest(m).labels(); !slices.Equal(got, want) {
		t.Errorf("the buttons are %q", got)
	}
	g.unanswered()
	g.tap(m, "Submit")
	g.answered(`env: I chose "Production"`, `steps: I ticked "Run the tests", "Tag the commit"`, `note: I wrote "Fixes the login"`)

	g.say(private, "and another thing", prompt[0].id)
	if inputs := g.inputs(private); len(inputs) != 2 || inputs[1].Text != "and another thing" {
		t.Errorf("a late reply gave %+v", inputs)
	}
}

func TestALoneTextFieldIsSentByItsReply(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	prompt, _ := g.tap(g.reply(`<action id="name" type="text" placeholder="Branch name"/>`)[0], "Branch name")
	g.say(private, "fix-login", prompt[0].id)
	g.answered(`name: I wrote "fix-login"`)
}

func TestAFormTooLargeForButtonsIsListed(t *testing.T) {
	g := newRig(t)
	g.address = public
	var options strings.Builder
	for i := range mostButtons + 1 {
		fmt.Fprintln(&options, "- option", i)
	}
	m := g.reply("<action id=\"a\" type=\"select\">\n" + options.String() + "</action>")[0]
	g.holds(m.Body, "option 40")
	if !slices.Equal(m.labels(), []string{"📄 Open"}) {
		t.Errorf("the buttons are %q", m.labels())
	}
}

func TestStaleAndMalformedTapsDoNothing(t *testing.T) {
	g, m, id := surveyed(t)
	for _, data := range []string{"form:", "form:" + id + ":9:0", "form:" + id + ":0:2", "form:" + id + ":0:-1", "form:" + id + ":-2:0", "form:none:0:0", "form-ok:" + id + ":0", "rest:" + id + ":0:o"} {
		if added, toast := g.tapData(m, data); len(added) > 0 || toast == "" {
			t.Errorf("%q posted %+v and flashed %q", data, added, toast)
		}
	}
	g.ahead.Store(int64(7 * day))
	if _, toast := g.tap(m, "Not today"); toast != errExpired.Error() {
		t.Errorf("an expired form flashed %q", toast)
	}
	g.unanswered()
}

func TestASignedAnswerIsATurnOnceInItsOwnConversation(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.address = public
	m := g.send(group, outbox.Message{Text: md.Markdown(survey), Audience: store.Group})[0]
	id, statuses := g.viewID(m), make([]int, 4)
	var posts sync.WaitGroup
	for i := range statuses {
		posts.Go(func() {
			statuses[i] = g.post(id, g.signed(), form.Answer{"env": {"Staging"}, "note": {"private words"}})
		})
	}
	posts.Wait()
	slices.Sort(statuses)
	if inputs := g.inputs(group); !slices.Equal(statuses, []int{200, 409, 409, 409}) || len(inputs) != 1 || inputs[0].From != group || g.latest(m).Buttons != nil {
		t.Errorf("statuses %v, inputs %+v, buttons %q", statuses, inputs, g.latest(m).labels())
	}
	g.unanswered()
	page := g.request(http.MethodGet, "/view/"+id, "").Body.String()
	g.holds(page, `value="Staging" checked`, "has been answered")
	if strings.Contains(page, "private words") {
		t.Error("the page shows what was written")
	}
}

func TestOnlyTheOwnersFreshSignatureCounts(t *testing.T) {
	g := newRig(t)
	good, now := g.signed(), g.now()
	if !g.signedByOwner(good) || !g.signedByOwner(launchData(botToken, owner, now.Add(-50*time.Minute))) {
		t.Fatal("the owner's signature was refused")
	}
	for name, data := range map[string]string{
		"none":           "",
		"another user":   launchData(botToken, owner+1, now),
		"another bot":    launchData("1:other", owner, now),
		"stale":          launchData(botToken, owner, now.Add(-61*time.Minute)),
		"in the future":  launchData(botToken, owner, now.Add(time.Hour)),
		"a changed user": strings.Replace(launchData(botToken, owner+1, now), "%3A43", "%3A42", 1),
		"a second user":  launchData(botToken, owner+1, now) + "&user=%7B%22id%22%3A42%7D",
		"an added field": good + "&x=1",
	} {
		if g.signedByOwner(data) {
			t.Errorf("%s was accepted", name)
		}
	}
	g.options.BotToken = ""
	if g.signedByOwner(launchData("", owner, now)) {
		t.Error("a signature was accepted with no token")
	}
}

func TestAnUnsignedAnswerWaitsForATapOnWhatWasShown(t *testing.T) {
	t.Parallel()
	g, _, id := surveyed(t)
	propose := func(note string) []message {
		return g.during(func() {
			if status := g.post(id, "", form.Answer{"env": {"Staging"}, "note": {note}}); status != http.StatusAccepted {
				t.Fatalf("status %d", status)
			}
		})
	}
	first := propose("first\u202e")[0]
	g.holds(first.Body, "Staging", "first⟨U+202E⟩")
	second := propose("second")[0]
	if again := propose("second"); len(again) > 0 || g.latest(first).id != "" {
		t.Errorf("a repeat asked again, or the first question stayed: %+v", g.shown())
	}
	g.tap(first, "Send now")
	g.tap(second, "Discard")
	g.tap(second, "Send now")
	g.unanswered()
	third := propose("third")[0]
	g.tap(third, "Send now")
	g.tap(third, "Send now")
	g.answered(`"third"`)
}

func TestALinkCannotRingThePhoneWithoutEnd(t *testing.T) {
	t.Parallel()
	g, m, id := surveyed(t)
	for i := range mostProposals + 1 {
		if status := g.post(id, "", form.Answer{"note": {fmt.Sprint(i)}}); (status == http.StatusAccepted) != (i < mostProposals) {
			t.Errorf("answer %d: status %d", i, status)
		}
	}
	g.tap(m, "Not today")
	g.answered(`cancel: I pressed "Not today"`)
}

func TestBadSubmissionsAreRefusedWithTheirCause(t *testing.T) {
	g, _, id := surveyed(t)
	body := func(id, answer string) string {
		return fmt.Sprintf(`{"viewId":%q,"initData":%q,"answer":%s}`, id, g.signed(), answer)
	}
	for _, c := range []struct {
		body, cause string
		status      int
	}{
		{"env=Staging", "must be JSON", 400},
		{body(id, `{"env":"Staging"}`), "must be JSON", 400},
		{body(id, `{"note":["`+strings.Repeat("x", maxBody)+`"]}`), "over 256 KiB", 413},
		{body(id, `{"note":["`+strings.Repeat("x", form.MaxText+1)+`"]}`), "over 4000", 400},
		{body("unknown", `{"env":["Staging"]}`), "does not exist", 404},
		{body(id, `{"note":[" "]}`), "something first", 400},
		{body(id, `{"env":["Staging"],"other":["x"]}`), "field that the form does not", 400},
		{body(id, `{"env":["Elsewhere"]}`), "no such option", 400},
		{body(id, `{"cancel":["Delete it all"]}`), "no such option", 400},
		{body(id, `{"env":["Staging","Production"]}`), "one value", 400},
	} {
		if w := g.request(http.MethodPost, "/api/action", c.body); w.Code != c.status || !strings.Contains(w.Body.String(), c.cause) {
			t.Errorf("wanted %d %q, got %d %s", c.status, c.cause, w.Code, w.Body)
		}
	}
	g.unanswered()
}

func TestTheFormButtonsOfTheFirstReleaseStillWork(t *testing.T) {
	t.Parallel()
	g, m, id := surveyed(t)
	g.tapData(m, "form:"+id+" 0 1")
	prompt := g.send(private, outbox.Message{Text: md.Format("Reply to this message."), Reply: store.ReplyTarget{Route: "form:" + id + " 2"}})[0]
	g.say(private, "Fixes the login", prompt.id)
	g.tapData(m, "form:"+id+" -1 0")
	g.answered(`env: I chose "Production"`, `note: I wrote "Fixes the login"`)
}
