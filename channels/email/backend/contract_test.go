package backend_test

import (
	"io"
	"net/mail"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/channels/email/davcal"
	"conduit/channels/email/google"
	"conduit/channels/email/googletest"
	"conduit/channels/email/imapbox"
	"conduit/channels/email/letter"
	"conduit/channels/email/mailtest"
	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

// subject is a back end under the contract, with the levers that a test needs on its servers.
type subject struct {
	*testing.T
	backend.Mailbox
	backend.Calendar
	zone   *time.Location
	cursor backend.Cursor
	known  []string

	store        func(raw string, arrived time.Time)
	losePosition func()
	revoke       func()
	wentOut      func() []string // the text of each mail that was sent
}

// contract runs a test against both back ends.
func contract(t *testing.T, test func(*subject)) {
	t.Parallel()
	berlin, err := time.LoadLocation("Europe/Berlin")
	conduittest.Must(t, err)
	for name, open := range map[string]func(*subject){"google": openGoogle, "imap and caldav": openStandard} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &subject{T: t, zone: berlin, cursor: backend.Cursor{Began: time.Now().Add(-time.Minute)}}
			open(s)
			test(s)
		})
	}
}

func openGoogle(s *subject) {
	fake, path := googletest.New(s.T), filepath.Join(s.TempDir(), "login")
	fake.LogIn(path)
	account, err := google.Open(path, fake.URL)
	s.must(err)
	s.Cleanup(account.Close)
	s.Mailbox, s.Calendar = google.NewMailbox(account), google.NewCalendar(account, config.NewZone(s.zone))
	s.store = func(raw string, arrived time.Time) { fake.Store(googletest.Mail{Raw: raw, At: arrived}) }
	s.losePosition, s.revoke = fake.ExpireHistory, fake.Revoke
	s.wentOut = func() (all []string) {
		for _, m := range fake.Labelled("SENT") {
			all = append(all, m.Raw)
		}
		return all
	}
}

func openStandard(s *subject) {
	servers := mailtest.Start(s.T, googletest.Owner)
	mailbox := imapbox.New(servers.Account)
	s.Cleanup(mailbox.Close)
	calendar, err := davcal.New(servers.Account, config.NewZone(s.zone))
	s.must(err)
	s.Cleanup(calendar.Close)
	s.Mailbox, s.Calendar = mailbox, calendar
	s.store = func(raw string, arrived time.Time) { servers.Store(backend.Inbox, raw, arrived) }
	s.losePosition, s.revoke = servers.Renumber, func() { servers.SetPassword("another-made-up-password") }
	s.wentOut = func() (all []string) {
		for _, m := range servers.Outside.Received() {
			all = append(all, m.Raw)
		}
		return all
	}
}

func (s *subject) must(err error) {
	s.Helper()
	conduittest.Must(s.T, err)
}

func (s *subject) wantKind(err error, want backend.Kind) {
	s.Helper()
	if backend.KindOf(err) != want {
		s.Errorf("the error is %v, of the kind %d, want %d", err, backend.KindOf(err), want)
	}
}

// poll gives the ids that are new, as triage would record them.
func (s *subject) poll() (fresh []string) {
	s.Helper()
	next, err := s.Arrivals(s.Context(), s.cursor, func(ids []string) error {
		for _, id := range ids {
			if !slices.Contains(s.known, id) {
				s.known, fresh = append(s.known, id), append(fresh, id)
			}
		}
		return nil
	})
	s.must(err)
	s.cursor, s.cursor.Synced = next, time.Now()
	return fresh
}

func (s *subject) deliver(subject, body string, headers ...string) string {
	s.Helper()
	s.poll()
	s.store(googletest.Plain(subject, body, headers...), time.Now())
	ids := s.poll()
	if len(ids) != 1 {
		s.Fatalf("one mail arrived as %q", ids)
	}
	return ids[0]
}

func (s *subject) read(id string) (l letter.Letter, place backend.Placement) {
	s.Helper()
	place, err := s.Read(s.Context(), id, func(raw io.Reader) { l, _ = letter.Read(raw, md.NewRenderer()) })
	s.must(err)
	return l, place
}

func (s *subject) wantArrivals(subjects ...string) {
	s.Helper()
	var got []string
	for _, id := range s.poll() {
		l, _ := s.read(id)
		got = append(got, l.Subject)
	}
	if !slices.Equal(got, subjects) {
		s.Errorf("%q arrived, want %q", got, subjects)
	}
}

func (s *subject) search(query string) []backend.Summary {
	s.Helper()
	found, _, err := s.Search(s.Context(), query, 20, "")
	s.must(err)
	return found
}

// wantLabels ignores case, as both back ends do.
func (s *subject) wantLabels(subject string, want ...string) {
	s.Helper()
	found := s.search("subject:" + subject)
	if len(found) != 1 {
		s.Fatalf("the search found %+v", found)
	}
	got := strings.Fields(strings.ToLower(strings.Join(found[0].Labels, " ")))
	got = slices.DeleteFunc(got, func(label string) bool { return label == "archive" }) // Gmail has no such folder
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Errorf("the labels are %q, want %q", got, want)
	}
}

func TestArrivalsStartWhereTheCursorBeganAndOutlastALostPosition(t *testing.T) {
	contract(t, func(s *subject) {
		s.store(googletest.Plain("old", "text"), time.Now().Add(-10*time.Minute))
		s.store(googletest.Plain("first", "text"), time.Now())
		s.wantArrivals("first")
		s.store(googletest.Plain("second", "text"), time.Now())
		s.wantArrivals("second")
		s.wantArrivals()
		s.store(googletest.Plain("third", "text"), time.Now())
		s.losePosition()
		s.store(googletest.Plain("fourth", "text"), time.Now())
		s.wantArrivals("third", "fourth")
		if l, _ := s.read(s.known[0]); l.Subject != "first" {
			s.Errorf("the first mail's id now gives %q", l.Subject)
		}
		s.store(googletest.Plain("fifth", "text"), time.Now())
		s.wantArrivals("fifth")
	})
}

func TestReadingAndSearchingLeaveMailUnread(t *testing.T) {
	contract(t, func(s *subject) {
		s.store(googletest.Plain("older", "text"), time.Now().Add(-time.Hour))
		id := s.deliver("=?utf-8?q?Gr=C3=BC=C3=9Fe?= newer", "Hello there.", "From: Ann <ann@example.org>")
		l, place := s.read(id)
		if l.Body != "Hello there." || !place.InInbox || place.Discarded || time.Since(place.Arrived).Abs() > time.Minute {
			s.Errorf("it reads %q, at %+v", l.Body, place)
		}
		first, page, err := s.Search(s.Context(), "is:unread in:inbox", 1, "")
		s.must(err)
		second, end, err := s.Search(s.Context(), "is:unread in:inbox", 1, page)
		s.must(err)
		if len(first) != 1 || first[0].ID != id || first[0].Subject != "Grüße newer" || first[0].From != "Ann <ann@example.org>" || first[0].Snippet != "Hello there." ||
			len(second) != 1 || second[0].Subject != "older" || end != "" {
			s.Errorf("the pages are %+v and %+v", first, second)
		}
		if len(s.search("from:ann@example.org Hello")) != 1 || len(s.search("from:ann@example.org absent")) != 0 {
			s.Error("a search does not take all its terms")
		}
		s.wantLabels("newer", "inbox", "unread")
		_, err = s.Read(s.Context(), id[:len(id)-1]+"x", func(io.Reader) {})
		s.wantKind(err, backend.Gone)
	})
}

func TestAMailKeepsItsIDThroughLabelsAndMoves(t *testing.T) {
	contract(t, func(s *subject) {
		s.deliver("other", "text")
		id := s.deliver("labelled", "text")
		relabel := func(add, remove string) {
			s.Helper()
			for range 2 {
				s.must(s.Relabel(s.Context(), id, strings.Fields(add), strings.Fields(remove)))
			}
		}
		relabel("Conduit/Work Conduit/FYI", "")
		s.wantLabels("labelled", "conduit/fyi", "conduit/work", "inbox", "unread")
		labels, err := s.Labels(s.Context())
		s.must(err)
		conduittest.Holds(s.T, strings.ToLower(strings.Join(labels, " ")), "inbox", "conduit/work")
		relabel("STARRED", "UNREAD Conduit/FYI INBOX")
		s.wantLabels("labelled", "conduit/work", "starred")
		if _, place := s.read(id); place.InInbox || place.Discarded {
			s.Errorf("once archived it is at %+v", place)
		}
		relabel("INBOX UNREAD", "STARRED")
		s.wantLabels("labelled", "conduit/work", "inbox", "unread")
		s.wantArrivals()
		relabel("TRASH", "")
		if _, place := s.read(id); !place.Discarded || len(s.search("subject:labelled")) != 0 {
			s.Errorf("once in the trash it is at %+v", place)
		}
		s.wantLabels("other", "inbox", "unread")
	})
}

func TestAReplyIsThreadedAndFiledOnce(t *testing.T) {
	contract(t, func(s *subject) {
		id := s.deliver("Lunch", "Noon?", "References: <first@example.org>")
		reply, err := letter.New([]string{"sender@example.org"}, nil, []string{"copy@example.org"}, "Re: Lunch", "Yes.\n.\nGrüße")
		s.must(err)
		reply.Files = []letter.File{{Name: "menü.pdf", Data: []byte(strings.Repeat("\x00\xff\r\n", 500))}}
		s.must(s.SaveDraft(s.Context(), reply, id))
		if len(s.search("in:draft")) != 1 || len(s.wentOut()) != 0 {
			s.Fatal("the draft is missing, or was sent")
		}
		sent, err := s.Send(s.Context(), reply, id)
		s.must(err)
		for range 2 {
			if sent.Copy != nil {
				s.must(s.FileSent(s.Context(), sent.Copy))
			}
		}
		out, filed := s.wentOut(), s.search("in:sent")
		if len(out) != 1 || len(filed) != 1 || sent.NewThread {
			s.Fatalf("%d went out, and %d are filed: %+v", len(out), len(filed), sent)
		}
		parsed, err := mail.ReadMessage(strings.NewReader(out[0]))
		s.must(err)
		if h := parsed.Header; h.Get("In-Reply-To") != "<original@example.org>" || h.Get("References") != "<first@example.org> <original@example.org>" {
			s.Errorf("the headers are %v", h)
		}
		file, err := letter.ReadAttachment(strings.NewReader(out[0]), md.NewRenderer(), "menü.pdf")
		if l, _ := s.read(filed[0].ID); err != nil || !slices.Equal(file.Data, reply.Files[0].Data) || l.Body != reply.Body {
			s.Errorf("it reads %q, with %d bytes attached (%v)", l.Body, len(file.Data), err)
		}
		_, err = s.Send(s.Context(), reply, id[:len(id)-1]+"x")
		s.wantKind(err, backend.Refused)
	})
}

func TestARevokedLoginIsKnownByItsKindAndNamesItsRemedy(t *testing.T) {
	contract(t, func(s *subject) {
		s.poll()
		s.revoke()
		_, polling := s.Arrivals(s.Context(), s.cursor, nil)
		_, sending := s.Send(s.Context(), letter.Outgoing{To: []string{"a@example.org"}}, "")
		_, listing := s.Events(s.Context(), backend.Query{Period: s.span("2099-01-01", "")})
		for _, err := range []error{polling, sending, listing} {
			if s.wantKind(err, backend.LoginRefused); err != nil {
				conduittest.Holds(s.T, err.Error(), "run `conduit ")
			}
		}
	})
}

func (s *subject) span(start, end string) agenda.Span {
	s.Helper()
	span, err := agenda.ParseSpan(start, end, s.zone)
	s.must(err)
	return span
}

func (s *subject) add(e backend.Event) string {
	s.Helper()
	id, err := s.Add(s.Context(), e)
	s.must(err)
	return id
}

func (s *subject) event(id string) backend.Event {
	s.Helper()
	e, err := s.Event(s.Context(), id)
	s.must(err)
	return e
}

func (s *subject) wantEvents(q backend.Query, want ...string) {
	s.Helper()
	events, err := s.Events(s.Context(), q)
	s.must(err)
	var got []string
	for _, e := range events {
		got = append(got, e.Title+": "+e.String())
	}
	if !slices.Equal(got, want) {
		s.Errorf("the events are %q, want %q", got, want)
	}
}

func TestEventsAreAddedOnceAndListedInTheOwnersZone(t *testing.T) {
	contract(t, func(s *subject) {
		const dentist, trip = "Dentist; bring a, b\\c: Sun 12 Jul 2099, 14:30–15:00 CEST", "Trip: Sat 11 Jul 2099 to Mon 13 Jul 2099, all day"
		keyed := backend.Event{
			Key: strings.Repeat("a1", 16), Title: "Dentist; bring a, b\\c", Place: "Hauptstraße 1, Köln", Notes: "one\ntwo", Sender: "abc", Span: s.span("2099-07-12T12:30Z", ""),
		}
		id := s.add(keyed)
		if e := s.event(s.add(keyed)); e.ID != id || e.Key != keyed.Key || e.Place != keyed.Place || e.Notes != keyed.Notes || e.Sender != "abc" || e.Repeats || e.Locked {
			s.Errorf("the event is %+v", e)
		}
		s.add(backend.Event{Title: "Trip", Span: s.span("2099-07-11", "2099-07-13"), Free: true})
		week := s.span("2099-07-10", "2099-07-17")
		s.wantEvents(backend.Query{Period: week}, trip, dentist)
		s.wantEvents(backend.Query{Period: week, Limit: 1}, trip)
		s.wantEvents(backend.Query{Period: week, Words: "bring"}, dentist)
		s.wantEvents(backend.Query{Period: week, Sender: "abc"}, dentist)
		s.wantEvents(backend.Query{Period: s.span("2099-07-12T15:00", "")}, trip)
		s.wantEvents(backend.Query{Period: s.span("2099-07-15", "")})
		busy, err := s.Busy(s.Context(), week)
		if err != nil || len(busy) != 1 || !busy[0].Start.Equal(keyed.Start) || !busy[0].End.Equal(keyed.End) {
			s.Errorf("the busy times are %v (%v)", busy, err)
		}
	})
}

func TestAnEventThatChangedMeanwhileIsNotOverwritten(t *testing.T) {
	contract(t, func(s *subject) {
		month := backend.Query{Period: s.span("2099-01-01", "2099-01-31")}
		id := s.add(backend.Event{Title: "Visit", Notes: "kept", Span: s.span("2099-01-10T09:00", "")})
		stale, moved := s.event(id), s.event(id)
		moved.Span, moved.Place = s.span("2099-01-20", ""), "Upstairs"
		s.must(s.Move(s.Context(), moved))
		stale.Span = s.span("2099-01-11T09:00", "")
		s.wantKind(s.Move(s.Context(), stale), backend.Changed)
		s.wantKind(s.Delete(s.Context(), stale), backend.Changed)
		s.wantEvents(month, "Visit: Tue 20 Jan 2099, all day")

		present := s.event(id)
		s.must(s.Delete(s.Context(), present))
		s.wantEvents(month)
		_, err := s.Event(s.Context(), id)
		s.wantKind(err, backend.Gone)
		for range 2 {
			s.must(s.Restore(s.Context(), id, present.Backup))
		}
		s.wantEvents(month, "Visit: Tue 20 Jan 2099, all day")
		if e := s.event(id); e.Notes != "kept" || e.Place != "Upstairs" {
			s.Errorf("it came back as %+v", e)
		}
	})
}
