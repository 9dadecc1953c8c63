package email

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/googletest"
	"conduit/conduit"
)

var caller conduit.Caller

// gives checks a tool's output.
func (g *rig) gives(pieces ...string) func(string, error) {
	return func(output string, err error) {
		g.Helper()
		g.must(err)
		for _, piece := range pieces {
			if !strings.Contains(output, piece) {
				g.Errorf("%q is missing from %s", piece, output)
			}
		}
	}
}

// fails checks a tool's error.
func (g *rig) fails(piece string) func(any, error) {
	return func(_ any, err error) {
		g.Helper()
		if err == nil || !strings.Contains(err.Error(), piece) {
			g.Errorf("the error is %v, want %q in it", err, piece)
		}
	}
}

func (g *rig) asks(access conduit.Access, pieces ...string) func(conduit.CheckResult, error) {
	return func(v conduit.CheckResult, err error) {
		g.Helper()
		g.gives(pieces...)(fmt.Sprint(v.Details), err)
		if v.Access != access {
			g.Errorf("%s has the access %d, want %d", v.Title, v.Access, access)
		}
	}
}

// sendApproved sends a mail as if the owner had just allowed its card.
func (g *rig) sendApproved(tools mailTools, in composeInput) (string, error) {
	g.Helper()
	card, err := tools.checkSend(caller, in)
	g.must(err)
	return tools.send(g.Context(), conduit.Caller{Fingerprint: card.Fingerprint}, in)
}

func TestSearchReadAndLabel(t *testing.T) {
	g := newRig(t)
	tools, ctx := g.service.mailTools(), t.Context()
	long := g.deliver("=?utf-8?q?Gr=C3=BC=C3=9Fe?=", strings.Repeat("é", readLength)+"the end")
	g.deliver("newer", "hello")
	g.gives("newer", `"next_page":"page1"`)(tools.search(ctx, caller, searchInput{Limit: 1}))
	g.gives("Grüße", long, `["INBOX","UNREAD"]`)(tools.search(ctx, caller, searchInput{Limit: 1, Page: "page1"}))
	g.fake.FailNext("messages.get", 1, googletest.Fault{Status: http.StatusNotFound})
	g.gives(`{"mails":[]}`)(tools.search(ctx, caller, searchInput{Query: "subject:newer"}))
	g.gives("Subject: Grüße", "goes on at offset 20000")(tools.read(ctx, caller, readInput{ID: long}))
	g.gives("\n\nthe end")(tools.read(ctx, caller, readInput{ID: long, Offset: readLength}))
	g.fails("not an id")(tools.read(ctx, caller, readInput{ID: "../labels"}))
	g.wantLabels(long, untouched)

	change := labelInput{IDs: []string{long}, Add: []string{" Trips/Rome", "starred"}, Remove: []string{"unread"}}
	g.asks(conduit.Asks, "Trips/Rome", "unread", "Sender <sender@example.org>: Grüße")(tools.checkLabel(caller, change))
	g.gives("1 mail")(tools.label(ctx, caller, change))
	g.wantLabels(long, "INBOX STARRED Trips/Rome")
	g.gives(`"Trips","Trips/Rome"`)(tools.labels(ctx, caller, struct{}{}))
	g.asks(conduit.AlwaysAsks)(tools.checkLabel(caller, labelInput{IDs: []string{long}, Add: []string{"trash "}}))
	g.fails("no label")(tools.label(ctx, caller, labelInput{IDs: []string{long}, Remove: []string{"Nothing"}}))
}

func TestACardNamesEachMailOrIsRefused(t *testing.T) {
	g := newRig(t)
	tools := g.service.mailTools()
	alerted, other := g.deliver("Contract", urgentVerdict), g.deliver("Receipt", plainVerdict)
	g.settle()
	change := labelInput{IDs: []string{alerted, other}, Add: []string{"TRASH"}}
	g.fails("mail_search")(tools.checkLabel(caller, change))
	g.gives(other)(tools.search(t.Context(), caller, searchInput{Query: "subject:Receipt"}))
	g.asks(conduit.AlwaysAsks, ": Contract", "Sender <sender@example.org>: Receipt")(tools.checkLabel(caller, change))
	for i := range maxCaptions {
		tools.captions.note(fmt.Sprint(i), "", "")
	}
	g.fails("mail_search")(tools.checkLabel(caller, change))
	g.fails("not an id")(tools.checkSend(caller, composeInput{To: []string{"a@example.org"}, InReplyTo: "../labels"}))
}

func TestAReplyGoesToThoseOnItsCardAndIsTriedOnce(t *testing.T) {
	g := newRig(t)
	tools, ctx := g.service.mailTools(), t.Context()
	id := g.deliver("Lunch", "hello", "Reply-To: hidden@example.net", "References: =?utf-8?q?<first@example.org>=0D=0ABcc:_hidden@example.net?=")
	in := composeInput{To: []string{"Boss <sender@example.org>"}, Cc: []string{"c@example.org"}, Bcc: []string{"b@example.org"}, Subject: "Re: Lunch", Body: "Yes.\nAt noon.", InReplyTo: id}
	g.gives("Lunch")(tools.read(ctx, caller, readInput{ID: id}))
	g.asks(conduit.AlwaysAsks, "Sender <sender@example.org>: Lunch", googletest.Owner, "sender@example.org", "c@example.org", "b@example.org", in.Subject, in.Body)(tools.checkSend(caller, in))
	g.gives("Nothing was sent")(tools.draft(ctx, caller, in))
	g.fake.ExpireAccess()
	g.gives("Sent")(g.sendApproved(tools, in))
	for _, m := range []googletest.Mail{g.fake.Labelled("DRAFT")[0], g.fake.Labelled("SENT")[0]} {
		if m.Thread != id || m.Header("Bcc") != "b@example.org" || strings.Contains(m.Raw, "hidden") || m.Header("References") != "<first@example.org> <original@example.org>" {
			t.Errorf("in thread %s: %s", m.Thread, m.Raw)
		}
	}
	in.Subject = "Another matter"
	g.gives("new thread")(g.sendApproved(tools, in))
	for _, c := range []struct {
		fault googletest.Fault
		says  string
	}{{googletest.Fault{Late: true}, "may have gone out"}, {googletest.Fault{Status: 503, Late: true}, "may have gone out"}, {googletest.Fault{Status: 429}, "was not sent"}} {
		before := g.fake.Calls("messages.send")
		g.fake.FailNext("messages.send", 1, c.fault)
		g.fails(c.says)(g.sendApproved(tools, in))
		if g.fake.Calls("messages.send") != before+1 {
			t.Errorf("after %+v it was sent again", c.fault)
		}
	}
	g.fake.FailNext("messages.send", 1, googletest.Fault{Status: http.StatusUnauthorized})
	g.gives("Sent")(g.sendApproved(tools, in))
}

func TestEventsChangeOnlyAsTheirCardsSay(t *testing.T) {
	g := newRig(t)
	tools, ctx := g.calendarTools(), t.Context()
	alone := createInput{Title: "Trip", Start: "2099-01-10", End: "2099-01-12", Notes: "<b>pack</b>"}
	party := createInput{Title: "Party", Start: "2099-01-11 19:00", End: "2099-01-11T21:00", Guests: []string{"a@example.org, b@example.org"}}
	g.asks(conduit.Asks, "Sat 10 Jan 2099 to Mon 12 Jan 2099", "<b>pack</b>")(tools.checkCreate(caller, alone))
	g.asks(conduit.AlwaysAsks, "a@example.org, b@example.org", "19:00–21:00 CET")(tools.checkCreate(caller, party))
	g.gives("Added")(tools.create(ctx, caller, alone))
	g.gives("Added")(tools.create(ctx, caller, party))
	g.fake.SetPageSize(1)
	g.gives(`"end":"2099-01-12"`, "&lt;b&gt;", `"start":"2099-01-11T19:00:00+01:00"`, "b@example.org")(tools.list(ctx, caller, listInput{From: "2099-01-11", To: "2099-01-11"}))

	events := g.fake.Events()
	trip := namedEvent{ID: events[0].Id, Title: "Trip", Start: "2099-01-10", End: "2099-01-12"}
	g.gives("Sun 1 Feb 2099 to Tue 3 Feb 2099")(tools.move(ctx, caller, moveInput{Event: trip, NewStart: "2099-02-01"}))
	g.fails("another title or time")(tools.delete(ctx, caller, trip))
	trip.Start, trip.End = "2099-02-01", "2099-02-03"
	g.gives("09:00–09:30")(tools.move(ctx, caller, moveInput{Event: trip, NewStart: "2099-02-01T09:00"}))

	named := namedEvent{ID: events[1].Id, Title: "Party", Start: party.Start, End: party.End}
	g.fails("other guests")(tools.delete(ctx, caller, named))
	named.Guests = []string{"a@example.org"}
	g.fails("other guests")(tools.move(ctx, caller, moveInput{Event: named, NewStart: "2099-01-12T18:00"}))
	if told := g.fake.Told(); len(told) != 2 {
		t.Errorf("so far %v were told", told)
	}
	named.Guests = []string{"B@example.org", "a@example.org"}
	move := moveInput{Event: named, NewStart: "2099-01-12T18:00"}
	g.asks(conduit.AlwaysAsks, "Party", "18:00–20:00", "a@example.org")(tools.checkMove(caller, move))
	g.gives("Moved")(tools.move(ctx, caller, move))
	named.Start, named.End = "2099-01-12T18:00", "2099-01-12T20:00"
	g.asks(conduit.AlwaysAsks, "Party", "a@example.org")(tools.checkDelete(caller, named))
	g.gives("Deleted")(tools.delete(ctx, caller, named))
	if !slices.Equal(g.fake.Told(), slices.Repeat([]string{"a@example.org", "b@example.org"}, 3)) || len(g.fake.Events()) != 1 {
		t.Errorf("%v were told, and %d events are left", g.fake.Told(), len(g.fake.Events()))
	}
}

func TestFreeSlotsAreInTheOwnersZone(t *testing.T) {
	g := newRig(t)
	tools := g.calendarTools()
	g.fake.AddEvent(calendar.Event{Start: &calendar.EventDateTime{DateTime: "2099-01-12T09:00:00Z"}, End: &calendar.EventDateTime{DateTime: "2099-01-12T11:00:00Z"}})
	g.gives("Mon 12 Jan 2099, 08:00–10:00 CET\nMon 12 Jan 2099, 12:00–18:00 CET")(tools.free(t.Context(), caller, freeInput{From: "2099-01-12"}))
	g.fails("has passed")(tools.free(t.Context(), caller, freeInput{From: "2020-01-12"}))
	g.fake.FailNext(googletest.BusyFault, 1, googletest.Fault{})
	g.fails("could not be read")(tools.free(t.Context(), caller, freeInput{From: "2099-01-12"}))
}
