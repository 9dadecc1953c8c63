package email

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/googletest"
	"conduit/conduit/md"
)

func TestSettingsChooseThePrefixReadingAndEvents(t *testing.T) {
	g := newRig(t, "mark_read = true", "label_prefix = 'Bot/Mail/'", "add_events = false")
	good, bad := g.deliver("good", withEvent(plainVerdict, "Visit", g.soon(3))), g.deliver("bad", `{"category":"TRASH"}`)
	g.settle()
	g.wantLabels(good, "Bot/Mail/FYI Bot/Mail/Shopping INBOX")
	g.wantLabels(bad, "Bot/Mail/Unclassified INBOX UNREAD")
	g.wantSaid("could not be triaged")
	if g.asked != 1+maxAttempts || g.fake.Calls("events") > 0 {
		t.Errorf("%d judgements and %d calendar calls", g.asked, g.fake.Calls("events"))
	}
}

func TestOnlyADefiniteNewAppointmentBecomesAnEvent(t *testing.T) {
	g := newRig(t)
	invited := g.soon(9) + "T12:00:00Z"
	g.fake.AddEvent(calendar.Event{ICalUID: "u1", Summary: "Review", Start: &calendar.EventDateTime{DateTime: invited}, End: &calendar.EventDateTime{DateTime: g.soon(9) + "T13:00:00Z"}})
	for _, start := range []string{g.soon(-3), g.soon(1000), "next week", "2027-02-30"} {
		g.wantLabels(g.deliverSettled(withEvent(plainVerdict, "Wrong", start)), filedPlain)
	}
	g.deliverSettled(withEvent(strings.Replace(plainVerdict, "Shopping", "Marketing", 1), "Sale", g.soon(3)))
	g.deliverSettled("--b\r\n\r\n"+withEvent(plainVerdict, "A review", invited)+"\r\n--b\r\nContent-Type: text/calendar\r\n\r\nBEGIN:VEVENT\r\nUID:u1\r\nEND:VEVENT\r\n--b--",
		"Content-Type: multipart/mixed; boundary=b")
	g.deliverSettled(withEvent(plainVerdict, "Dentist", g.soon(3)+"T14:30"))
	g.deliverSettled(withEvent(plainVerdict, "Reminder: dentist", g.soon(3)+"T14:30"))
	g.deliverSettled(withEvent(plainVerdict, "Tax return", g.soon(5)))
	notices := g.wantSaid("14:30–15:00", "all day")
	events := g.fake.Events()
	if len(events) != 3 || !strings.HasPrefix(events[1].Start.DateTime, g.soon(3)+"T14:30:00+0") || events[2].End.Date != g.soon(6) || len(g.fake.Told()) > 0 {
		t.Fatalf("the events are %+v", events)
	}

	g.fake.FailNext("events.delete", 1, googletest.Fault{Status: http.StatusBadGateway, Late: true})
	undo := notices[0].Buttons[0][0]
	g.press(undo)
	g.restart()
	g.settle()
	g.wantSaid("Removed from your calendar")
	if len(g.fake.Events()) != 2 || !strings.Contains(g.press(undo), "already") {
		t.Error("Undo did not remove its own event once")
	}
}

func (g *rig) deliverSettled(body string, headers ...string) string {
	id := g.deliver("mail", body, headers...)
	g.settle()
	return id
}

func TestACalendarThatFailsHoldsUpNoAlert(t *testing.T) {
	g := newRig(t)
	g.fake.FailNext("events.insert", 2, googletest.Fault{Status: http.StatusTooManyRequests})
	g.deliver("visit", withEvent(urgentVerdict, "Visit", g.soon(3)))
	g.pass(time.Second)
	g.wantSaid("Mail from")
	g.settle()
	g.wantSaid("Added")
	g.fake.FailNext("events.list", 4, googletest.Fault{Status: http.StatusForbidden, Reason: "accessNotConfigured"})
	g.deliverSettled(withEvent(plainVerdict, "One", g.soon(4)))
	g.wantLabels(g.deliverSettled(withEvent(plainVerdict, "Two", g.soon(5))), filedPlain)
	g.wantSaid("not reaching your calendar")
}

func TestDefangedTextHasNothingToTap(t *testing.T) {
	for text, want := range map[string]string{
		"see https://example.org/a?b now": "see [link] now",
		"tg://resolve?domain=x":           "[link]",
		"www.example.org/pay":             "www[.]example[.]org/pay",
		"example.\u200borg пример.рф":     "example[.]org пример[.]рф",
		"example。org 192.0.2.1":           "example[.]org 192.0.2[.]1",
		"tap /restart or é/stop, @some":   "tap ／restart or é／stop, ＠some",
		"a\r\nb\u202ec":                   "a bc",
		"Pay 3.50 on 9/3, e.g. in cash.":  "Pay 3.50 on 9/3, e.g. in cash.",
	} {
		if got := defang(md.NewRenderer(), text, 100); got != want {
			t.Errorf("defang(%q) = %q, want %q", text, got, want)
		}
	}
}
