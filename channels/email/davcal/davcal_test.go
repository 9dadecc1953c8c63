package davcal

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-ical"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/channels/email/mailtest"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
)

const owner = "owner@example.com"

const newYork = `BEGIN:VTIMEZONE
TZID:Eastern Standard Time
BEGIN:STANDARD
DTSTART:16010101T020000
TZOFFSETFROM:-0400
TZOFFSETTO:-0500
RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11
END:STANDARD
BEGIN:DAYLIGHT
DTSTART:16010101T020000
TZOFFSETFROM:-0500
TZOFFSETTO:-0400
RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3
END:DAYLIGHT
END:VTIMEZONE
`

func event(uid string, lines ...string) string {
	return "BEGIN:VEVENT\nUID:" + uid + "\nSUMMARY:" + uid + "\n" + strings.Join(lines, "\n") + "\nEND:VEVENT\n"
}

type rig struct {
	*testing.T
	*Calendar
	servers *mailtest.Servers
}

func berlin(t *testing.T) *time.Location {
	zone, err := time.LoadLocation("Europe/Berlin")
	conduittest.Must(t, err)
	return zone
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, mailtest.Start(t, owner))
}

func rigOn(t *testing.T, servers *mailtest.Servers) *rig {
	calendar, err := New(servers.Account, config.NewZone(berlin(t)))
	conduittest.Must(t, err)
	t.Cleanup(calendar.Close)
	return &rig{t, calendar, servers}
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

func (g *rig) span(start, end string) agenda.Span {
	span, err := agenda.ParseSpan(start, end, g.zone.Location())
	g.must(err)
	return span
}

func (g *rig) wantEvents(from, to string, want ...string) []backend.Event {
	g.Helper()
	events, err := g.Events(g.Context(), backend.Query{Period: g.span(from, to)})
	g.must(err)
	var got []string
	for _, e := range events {
		got = append(got, e.Calendar+" "+e.Title+" "+e.String())
	}
	if !slices.Equal(got, want) {
		g.Fatalf("the events are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return events
}

// America changes its clocks on 14 March 2027, and Europe on the 28th.
func TestEveryCalendarIsListedWithItsSeriesZonesAndWholeDays(t *testing.T) {
	g := newRig(t)
	g.servers.PutEvent("work/call.ics", newYork+event("call",
		"DTSTART;TZID=Eastern Standard Time:20200106T090000", "DTEND;TZID=Eastern Standard Time:20200106T093000", "RRULE:FREQ=WEEKLY;BYDAY=MO",
		"EXDATE;TZID=Eastern Standard Time:20270301T090000,20270322T090000"))
	g.servers.PutEvent("personal/birthday.ics", event("birthday", "DTSTART;VALUE=DATE:19900328", "DTEND;VALUE=DATE:19900329", "RRULE:FREQ=YEARLY"))
	g.servers.PutEvent("personal/floating.ics", event("floating", "DTSTART:20270310T070000", "DURATION:PT45M"))
	g.servers.PutEvent("personal/off.ics", event("off", "DTSTART:20270311T070000Z", "DURATION:PT1H", "STATUS:CANCELLED"))
	g.wantEvents("2027-03-01", "2027-03-31",
		"Work call Mon 8 Mar 2027, 15:00–15:30 CET", "Personal floating Wed 10 Mar 2027, 07:00–07:45 CET", "Work call Mon 15 Mar 2027, 14:00–14:30 CET",
		"Personal birthday Sun 28 Mar 2027, all day", "Work call Mon 29 Mar 2027, 15:00–15:30 CEST")
	g.wantEvents("2027-03-28T00:10", "", "Personal birthday Sun 28 Mar 2027, all day")
	g.wantEvents("2027-03-29T00:00", "")
}

func TestOneOccurrenceIsChangedAndItsSeriesStays(t *testing.T) {
	g := newRig(t)
	g.servers.PutEvent("work/a b.ics", newYork+event("call", "DTSTART;TZID=Eastern Standard Time:20270308T090000", "DURATION:PT30M", "RRULE:FREQ=WEEKLY;COUNT=3",
		"X-OWN:kept", "BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:soon", "TRIGGER:-PT5M", "END:VALARM"))
	g.servers.PutEvent("personal/bins.ics", event("bins", "DTSTART;VALUE=DATE:20270401", "RRULE:FREQ=DAILY;UNTIL=20270402"))
	events := g.wantEvents("2027-03-01", "2027-04-30",
		"Work call Mon 8 Mar 2027, 15:00–15:30 CET", "Work call Mon 15 Mar 2027, 14:00–14:30 CET", "Work call Mon 22 Mar 2027, 14:00–14:30 CET",
		"Personal bins Thu 1 Apr 2027, all day", "Personal bins Fri 2 Apr 2027, all day")
	change := func(i int, do func(backend.Event) error) {
		g.Helper()
		e, err := g.Event(t.Context(), events[i].ID)
		g.must(err)
		g.must(do(e))
	}
	remove := func(e backend.Event) error { return g.Delete(t.Context(), e) }
	for _, start := range []string{"2027-03-16T10:00", "2027-05-04T11:00"} {
		change(1, func(e backend.Event) error {
			e.Span = g.span(start, "")
			return g.Move(t.Context(), e)
		})
	}
	change(2, remove)
	change(3, remove)
	g.wantEvents("2027-03-01", "2027-04-30", "Work call Mon 8 Mar 2027, 15:00–15:30 CET", "Personal bins Fri 2 Apr 2027, all day")
	g.wantEvents("2027-05-04", "", "Work call Tue 4 May 2027, 11:00–11:30 CEST")
	stored := g.servers.Event("work/a b.ics")
	conduittest.Holds(t, stored, "RECURRENCE-ID;TZID=Eastern Standard Time:20270315T090000", "EXDATE;TZID=Eastern Standard Time:20270322T090000")
	if strings.Count(stored, "X-OWN:kept") != 2 || strings.Count(stored, "BEGIN:VALARM") != 2 {
		t.Errorf("the owner's own lines are not in both events of\n%s", stored)
	}
	change(1, remove)
	g.wantEvents("2027-03-09", "2027-05-31", "Personal bins Fri 2 Apr 2027, all day")
	if _, err := g.Event(t.Context(), events[1].ID); backend.KindOf(err) != backend.Gone {
		t.Errorf("a deleted occurrence gave %v", err)
	}
}

func TestAnEditBetweenReadingAndWritingIsNotLost(t *testing.T) {
	g := newRig(t)
	for _, change := range []func(stored){func(stored) {}, func(s stored) { s.series.exclude(s.found) }} {
		g.servers.PutEvent("work/a.ics", event("a", "DTSTART:20270310T070000Z", "DURATION:PT1H"))
		e := g.wantEvents("2027-03-10", "", "Work a Wed 10 Mar 2027, 08:00–09:00 CET")[0]
		err := g.edit(t.Context(), "change it", e, func(s stored) {
			g.servers.PutEvent("work/a.ics", event("a", "DTSTART:20270310T090000Z", "DURATION:PT1H"))
			change(s)
		})
		if backend.KindOf(err) != backend.Changed {
			t.Errorf("the error is %v", err)
		}
		g.wantEvents("2027-03-10", "", "Work a Wed 10 Mar 2027, 10:00–11:00 CET")
	}
}

func TestGuestsAreNeverPromisedAMailThatTheServerWillNotSend(t *testing.T) {
	g := newRig(t)
	g.servers.PutEvent("work/a.ics", event("a", "DTSTART:20270310T070000Z", "DURATION:PT1H", "ORGANIZER:mailto:boss@example.org",
		"ATTENDEE:MAILTO:boss@example.org", "ATTENDEE;PARTSTAT=DECLINED:mailto:Owner@example.com", "ATTENDEE;EMAIL=ann@example.org:urn:uuid:1"))
	e, err := g.Event(t.Context(), g.wantEvents("2027-03-10", "", "Work a Wed 10 Mar 2027, 08:00–09:00 CET")[0].ID)
	if err != nil || !e.Locked || !e.GuestsUntold || e.Response != backend.Declined || !slices.Equal(e.Guests, []string{"boss@example.org", "ann@example.org"}) {
		t.Errorf("the invitation is %+v (%v)", e, err)
	}
	if busy, err := g.Busy(t.Context(), g.span("2027-03-10", "")); err != nil || len(busy) > 0 {
		t.Errorf("a declined event is busy: %v (%v)", busy, err)
	}
	party := backend.Event{Calendar: " work", Title: "Party\r\nATTENDEE:mailto:x@example.org", Span: g.span("2027-03-11", ""), Guests: []string{"ann@example.org"}}
	if _, err := g.Add(t.Context(), party); err == nil || !strings.Contains(err.Error(), "sends no invitations") {
		t.Errorf("the error is %v", err)
	}
	g = rigOn(t, mailtest.StartInMemory(t, owner, mailtest.Quirks{TellsGuests: true}))
	id, err := g.Add(t.Context(), party)
	g.must(err)
	if e, err := g.Event(t.Context(), id); err != nil || e.Calendar != "Work" || e.Locked || e.GuestsUntold || !slices.Equal(e.Guests, party.Guests) {
		t.Errorf("the party is %+v (%v)", e, err)
	}
}

func TestCalendarsAreFoundFromTheServersName(t *testing.T) {
	g := newRig(t)
	for _, path := range []string{"", "/.well-known/caldav"} {
		account := g.servers.Account
		account.CalDAV.URL, _, _ = strings.Cut(account.CalDAV.URL, "/"+owner)
		account.CalDAV.URL += path
		found, names, err := Find(t.Context(), account, "WORK")
		if err != nil || found.URL != g.servers.Account.CalDAV.URL || !slices.Equal(names, []string{"Work", "Personal"}) || !strings.HasSuffix(found.Usual, "/work/") {
			t.Errorf("from %q it found %s, %s and %q (%v)", path, found.URL, found.Usual, names, err)
		}
	}
	if _, _, err := Find(t.Context(), g.servers.Account, "Play"); err == nil || !strings.Contains(err.Error(), `"Personal", "Work"`) {
		t.Errorf("a wrong name gave %v", err)
	}
}

func TestThePasswordGoesOnlyOverVerifiedTLSAndToOneSite(t *testing.T) {
	t.Parallel()
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made in the clear") }))
	defer plain.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, map[string]string{"/plain": plain.URL, "/away": "https://elsewhere.invalid/", "/loop": "/loop"}[req.URL.Path], http.StatusFound)
	}))
	defer server.Close()
	account := config.MailAccount{Authority: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
	try := func(address, want string) {
		account.CalDAV.URL = address
		if _, _, err := Find(t.Context(), account, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", address, err)
		}
	}
	try(plain.URL, "not an https address")
	try(server.URL+"/plain", "not an https address")
	try(server.URL+"/away", "not sent on")
	try(server.URL+"/loop", "too often")
	account.Authority = ""
	try(server.URL+"/loop", "certificate")
}

func TestASeriesIsExpandedAsTheStandardSays(t *testing.T) {
	t.Parallel()
	const berlinStart = "DTSTART;TZID=Europe/Berlin:"
	for name, c := range map[string]struct{ events, want string }{
		"a skipped time":    {event("a", berlinStart+"20270327T023000", "RRULE:FREQ=DAILY;COUNT=3"), "03-27 02:30+01/0s 03-28 03:30+02/0s 03-29 02:30+02/0s"},
		"a repeated time":   {event("a", berlinStart+"20271031T023000", "DURATION:PT1H"), "10-31 02:30+02/1h0m0s"},
		"a day by its name": {event("a", berlinStart+"20270327T120000", "DURATION:P1D"), "03-27 12:00+01/23h0m0s"},
		"UNTIL in UTC":      {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=DAILY;UNTIL=20270602T080000Z"), "06-01 10:00+02/0s 06-02 10:00+02/0s"},
		"UNTIL as a date":   {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=DAILY;UNTIL=20270602;"), "06-01 10:00+02/0s 06-02 10:00+02/0s"},
		"the 31st":          {event("a", "DTSTART;VALUE=DATE:20270131", "RRULE:FREQ=MONTHLY;COUNT=2"), "01-31 00:00+01/24h0m0s 03-31 00:00+02/24h0m0s"},
		"the last weekday": {
			event("a", berlinStart+"20270129T100000", "RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;COUNT=2"), "01-29 10:00+01/0s 02-26 10:00+01/0s",
		},
		"added and excluded": {
			event("a", berlinStart+"20270601T100000", "RRULE:FREQ=DAILY;COUNT=3", "RDATE:20270610T080000Z,20270601T080000Z", "EXDATE:20270602T080000Z", "EXDATE;VALUE=DATE:20270603"),
			"06-01 10:00+02/0s 06-10 10:00+02/0s",
		},
		"overrides": {
			event("a", "RECURRENCE-ID:20270602T080000Z", "DTSTART:20270605T060000Z") + event("a", berlinStart+"20270601T100000", "RRULE:FREQ=DAILY;COUNT=3") +
				event("a", "RECURRENCE-ID;TZID=Europe/Berlin:20270603T100000", berlinStart+"20270603T100000", "STATUS:CANCELLED"),
			"06-01 10:00+02/0s 06-05 08:00+02/0s",
		},
		"one occurrence alone": {event("a", "RECURRENCE-ID:20270602T080000Z", "DTSTART:20270602T080000Z"), "06-02 10:00+02/0s"},
		"an unknown zone":      {event("a", "DTSTART;TZID=Nowhere:20270601T100000"), "06-01 10:00+02/0s"},
		"no start":             {event("a", "DTSTART:soon"), ""},
		"every second":         {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=SECONDLY"), "06-01 10:00+02/0s"},
		"an hour never met":    {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=HOURLY;INTERVAL=2;BYHOUR=1"), "06-01 10:00+02/0s"},
		"a day never met":      {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"), "06-01 10:00+02/0s"},
		"no interval":          {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=DAILY;INTERVAL=0;COUNT=2"), "06-01 10:00+02/0s 06-02 10:00+02/0s"},
		"a rule past its ends": {event("a", berlinStart+"20270601T100000", "RRULE:FREQ=MONTHLY;BYDAY=53MO"), "06-01 10:00+02/0s"},
	} {
		data, err := ical.NewDecoder(strings.NewReader("BEGIN:VCALENDAR\n" + c.events + "END:VCALENDAR\n")).Decode()
		conduittest.Must(t, err)
		year, _ := agenda.ParseSpan("2027-01-01", "2027-12-31", berlin(t))
		var got []string
		for _, o := range newSeries(data, berlin(t)).during(year) {
			got = append(got, o.Start.Format("01-02 15:04-07/")+o.End.Sub(o.Start).String())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
