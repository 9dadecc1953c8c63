package email

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/googletest"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func changing(verdict string, number int, cancelled bool) string {
	return fmt.Sprintf(`%s,"changes":{"number":%d,"cancelled":%t}}`, strings.TrimSuffix(verdict, "}"), number, cancelled)
}

// wantCalendar checks each event's title and times, as in "Dentist 2027-03-09T14:30-15:00".
func (g *rig) wantCalendar(want ...string) {
	g.Helper()
	var got []string
	for _, e := range g.fake.Events() {
		got = append(got, fmt.Sprintf("%s %.16s-%.5s", e.Summary, e.Start.DateTime, e.End.DateTime[11:]))
	}
	if !slices.Equal(got, want) {
		g.Fatalf("the calendar has %q, want %q", got, want)
	}
}

// book has triage add a visit to the dentist, and gives it as wantCalendar spells it.
func (g *rig) book() string {
	g.Helper()
	g.deliverSettled(strings.Replace(withEvent(plainVerdict, "Dentist", g.soon(3)+"T14:30"), `"start"`, `"end":"`+g.soon(3)+`T15:30","start"`, 1))
	g.wantSaid("Added")
	return "Dentist " + g.soon(3) + "T14:30-15:30"
}

// tap presses a notice's one button, and gives what is said then.
func (g *rig) tap(notice conduittest.Sent, want string) conduittest.Sent {
	g.Helper()
	g.press(notice.Buttons[0][0])
	g.settle()
	return g.wantSaid(want)[0]
}

// Anybody can put the dentist's address in From.
func TestAMailAloneNeitherMovesNorRemovesAnEvent(t *testing.T) {
	g := newRig(t)
	booked := g.book()
	g.deliverSettled(changing(withEvent(plainVerdict, "Dentist", g.soon(5)+"T09:00"), 1, false))
	g.deliverSettled(changing(plainVerdict, 1, true))
	g.wantCalendar(booked)
	for _, offer := range g.wantSaid("Change in your calendar?", "Remove from your calendar?") {
		if offer.Silent {
			t.Errorf("this came in silence: %s", offer.Body)
		}
	}
}

func TestATapMovesOrRemovesTheEventAndUndoBringsItBack(t *testing.T) {
	g := newRig(t)
	booked := g.book()
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PruneMails("", g.clock.Add(time.Hour), "") }))

	g.fake.FailNext("events.patch", 1, googletest.Fault{Status: http.StatusBadGateway, Late: true})
	g.deliverSettled(changing(withEvent(plainVerdict, "New time", g.soon(5)+"T09:00"), 1, false), "From: Front desk <SENDER@example.org>")
	offer := g.wantSaid("Change in")[0]
	conduittest.Holds(t, offer.Body, "09:00–10:00", "14:30–15:30")
	moved := g.tap(offer, "Changed in your calendar")
	g.press(offer.Buttons[0][0]) // a second tap undoes nothing
	g.settle()
	g.wantCalendar("Dentist " + g.soon(5) + "T09:00-10:00")

	g.deliverSettled(changing(withEvent(plainVerdict, "Dentist", g.soon(5)+"T09:00"), 1, true))
	cancelled := g.tap(g.wantSaid("Remove from")[0], "Removed from your calendar")
	g.wantCalendar()
	g.tap(cancelled, "Back in your calendar")
	g.tap(moved, "Back in your calendar")
	g.wantCalendar(booked)
}

func TestAMailAmendsNothingButWhatTriageMadeForItsSender(t *testing.T) {
	g := newRig(t)
	at := func(clock string) *calendar.EventDateTime {
		return &calendar.EventDateTime{DateTime: g.soon(2) + "T" + clock + ":00Z"}
	}
	g.fake.AddEvent(calendar.Event{Summary: "Own", Start: at("10:00"), End: at("11:00")})
	booked := g.book()
	g.deliverSettled(changing(plainVerdict, 1, true), `From: "sender@example.org" <other@example.org>`)
	g.deliverSettled(changing(strings.Replace(plainVerdict, "Shopping", "Marketing", 1), 1, true))
	for _, number := range []int{-1, 0, 2} {
		g.deliverSettled(changing(withEvent(plainVerdict, "Unknown", g.soon(4)), number, true))
	}
	g.deliverSettled(changing(withEvent(plainVerdict, "Reminder", g.soon(3)+"T14:30"), 1, false))
	g.fake.EditEvent(g.fake.Events()[1].Id, func(e *calendar.Event) { e.Attendees = []*calendar.EventAttendee{{Email: "guest@example.org"}} })
	g.deliverSettled(changing(plainVerdict, 1, true))
	g.wantSaid()
	g.wantCalendar("Own "+g.soon(2)+"T10:00-11:00", booked)
}

func TestATapLeavesAnEventThatTheOwnerHasEditedSince(t *testing.T) {
	g := newRig(t)
	g.book()
	g.deliverSettled(changing(withEvent(plainVerdict, "Dentist", g.soon(5)+"T09:00"), 1, false))
	g.deliverSettled(changing(plainVerdict, 1, true))
	offers := g.wantSaid("Change in", "Remove from")
	moved := g.tap(offers[0], "Changed")
	g.fake.EditEvent(g.fake.Events()[0].Id, func(e *calendar.Event) { e.Location = "Upstairs" })
	g.tap(moved, "has been changed since")
	g.tap(offers[1], "has been changed since")
	g.wantCalendar("Dentist " + g.soon(5) + "T09:00-10:00")
}

func TestAMoveToATimeThatTheCalendarHasMakesNoTwin(t *testing.T) {
	g := newRig(t)
	g.book()
	again := withEvent(plainVerdict, "Check-up", g.soon(5)+"T09:00")
	g.deliverSettled(again)
	g.deliverSettled(changing(again, 1, false))
	g.tap(g.wantSaid("Added", "Remove from")[1], "Removed")
	g.wantCalendar("Check-up " + g.soon(5) + "T09:00-09:30")
}

func TestACancellationWaitsALittleForTheCalendarAndThenIsReported(t *testing.T) {
	g := newRig(t)
	booked := g.book()
	g.fake.FailNext("events.list", 100, googletest.Fault{Status: http.StatusBadGateway})
	g.wantLabels(g.deliverSettled(changing(plainVerdict, 1, true)), filedPlain)
	g.wantSaid("may be out of date")
	g.wantCalendar(booked)
	g.fake.FailNext("events.list", 2, googletest.Fault{Status: http.StatusBadGateway})
	g.deliverSettled(changing(plainVerdict, 1, true))
	g.wantSaid("Remove from")
}

func TestACancellationDoesNotOvertakeItsBookingInABacklog(t *testing.T) {
	g := newRig(t)
	for range backlogFrom {
		g.deliver("receipt", plainVerdict)
	}
	g.deliver("booking", withEvent(plainVerdict, "Dentist", g.soon(3)+"T14:30"))
	g.pass(time.Second)
	g.deliverSettled(changing(plainVerdict, 1, true))
	removed := g.tap(g.wantSaid("Remove from", "Caught up on 22 mails")[0], "Removed")
	g.wantCalendar()
	g.tap(removed, "Back in your calendar")
}

func TestClaudeIsShownTheSendersEventsAndMayNameOne(t *testing.T) {
	g := newRig(t)
	g.book()
	g.useClaude()
	g.model.Always(answers(changing(plainVerdict, 1, true)))
	g.deliverSettled("We have to call it off.")
	conduittest.Holds(t, g.model.Requests()[0].Whole, "1. ", "14:30–15:30", "Dentist")
	g.wantSaid("Remove from")
}
