package email

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/agenda"
	"conduit/channels/email/google"
	"conduit/channels/email/letter"
	"conduit/conduit"
)

// This file has the tools that change the calendar.

// reaching gives a change its access and its sendUpdates: whatever reaches guests is like sending mail.
func reaching(guests []string) (conduit.Access, string) {
	if len(guests) > 0 {
		return conduit.AlwaysAsks, "all"
	}
	return conduit.Asks, "none"
}

func changeFailed(action string, err error) error {
	switch {
	case google.Status(err) == http.StatusPreconditionFailed:
		return errors.New("nothing was changed, as somebody has just edited the event: list it again")
	case google.Uncertain(err):
		return fmt.Errorf("%w. It may have happened all the same: look with calendar_list before you try again", google.Explain(action, err))
	}
	return google.Explain(action, err)
}

type createInput struct {
	Title  string   `json:"title"`
	Start  string   `json:"start"`
	End    string   `json:"end,omitempty" jsonschema:"By default, after 30 minutes or one day."`
	Place  string   `json:"place,omitempty"`
	Notes  string   `json:"notes,omitempty"`
	Guests []string `json:"guests,omitempty" jsonschema:"Addresses to invite. Each is sent a mail."`
}

func (t calendarTools) parseCreate(in createInput) (span agenda.Span, guests []string, err error) {
	if strings.TrimSpace(in.Title) == "" || len(in.Title) > 1000 || len(in.Place) > 1000 || len(in.Notes) > 8000 {
		return span, nil, errors.New("an event needs a title; that and its place may have 1 kB each, and its notes 8 kB")
	}
	if span, err = agenda.ParseSpan(in.Start, in.End, t.zone.Location()); err == nil {
		guests, err = letter.Addresses(in.Guests)
	}
	return span, guests, err
}

func (t calendarTools) checkCreate(_ conduit.Caller, in createInput) (conduit.CheckResult, error) {
	span, guests, err := t.parseCreate(in)
	access, _ := reaching(guests)
	return conduit.CheckResult{Access: access, Title: "Add an event", Details: details(
		"Title", in.Title, "When", span.String(), "Place", in.Place, "Invitations go to", strings.Join(guests, ", "), "Notes", in.Notes,
	)}, err
}

func (t calendarTools) create(ctx context.Context, _ conduit.Caller, in createInput) (string, error) {
	span, guests, err := t.parseCreate(in)
	if err != nil {
		return "", err
	}
	event := &calendar.Event{
		Summary: in.Title, Location: in.Place, Start: eventTime(span.Start, span.AllDay), End: eventTime(span.End, span.AllDay),
		// Google reads notes as HTML, in which guests would see other words than the card showed.
		Description: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(in.Notes),
	}
	for _, guest := range guests {
		event.Attendees = append(event.Attendees, &calendar.EventAttendee{Email: guest})
	}
	_, updates := reaching(guests)
	if event, err = t.account.Calendar.Events.Insert(google.Primary, event).SendUpdates(updates).Context(ctx).Do(); err != nil {
		return "", changeFailed("add the event", err)
	}
	return fmt.Sprintf("Added for %s, with the id %s.", span, event.Id), nil
}

// namedEvent is an event as the card shows it. A card cannot wait for Google, so Claude
// says what the event is, and find holds it to that.
type namedEvent struct {
	ID     string   `json:"id"`
	Title  string   `json:"title" jsonschema:"As calendar_list gives it."`
	Start  string   `json:"start" jsonschema:"As calendar_list gives it."`
	End    string   `json:"end" jsonschema:"As calendar_list gives it."`
	Guests []string `json:"guests,omitempty" jsonschema:"All that calendar_list gives."`
}

func (t calendarTools) checkChange(title string, in namedEvent, more ...string) (conduit.CheckResult, error) {
	span, err := t.namedSpan(in)
	access, _ := reaching(in.Guests)
	lines := slices.Concat([]string{"Event", in.Title, "When", span.String()}, more, []string{"Guests who are told", strings.Join(in.Guests, ", ")})
	return conduit.CheckResult{Access: access, Title: title, Details: details(lines...)}, errors.Join(checkID(in.ID), err)
}

// namedSpan allows an event of no length, which a calendar may hold.
func (t calendarTools) namedSpan(in namedEvent) (agenda.Span, error) {
	if start, dateOnly, err := agenda.Parse(in.Start, t.zone.Location()); err == nil && !dateOnly && in.End == in.Start {
		return agenda.Span{Start: start, End: start}, nil
	}
	return agenda.ParseSpan(in.Start, in.End, t.zone.Location())
}

// find gets the event, if it is the one that the card described. Its errors quote nothing
// of the event, as they are not marked as material.
func (t calendarTools) find(ctx context.Context, in namedEvent) (*calendar.Event, error) {
	named, err := t.namedSpan(in)
	if err != nil {
		return nil, err
	}
	event, err := t.account.Calendar.Events.Get(google.Primary, in.ID).Context(ctx).Do()
	if err != nil {
		return nil, google.Explain("find the event", err)
	}
	set := func(list []string) []string {
		return slices.Compact(slices.Sorted(strings.SplitSeq(strings.ToLower(strings.Join(trimmed(list), "\n")), "\n")))
	}
	switch span := spanOf(event, t.zone.Location()); {
	case event.Status == statusCancelled:
		return nil, errors.New("that event has been deleted")
	case len(event.Recurrence) > 0:
		return nil, errors.New("that id is a whole series: give the id of one occurrence, from calendar_list")
	case titleOf(t.renderer, event.Summary) != titleOf(t.renderer, in.Title) || !span.Start.Equal(named.Start) || !span.End.Equal(named.End):
		return nil, errors.New("nothing was changed, as the event has another title or time: give them as calendar_list does")
	case !slices.Equal(set(guestsOf(event)), set(in.Guests)):
		return nil, errors.New("nothing was changed, as the event has other guests: give all of them, as calendar_list does")
	}
	return event, nil
}

type moveInput struct {
	Event    namedEvent `json:"event" jsonschema:"The event as it is now."`
	NewStart string     `json:"new_start"`
	NewEnd   string     `json:"new_end,omitempty" jsonschema:"By default it keeps its length."`
}

func (t calendarTools) target(in moveInput) (agenda.Span, error) {
	old, err := t.namedSpan(in.Event)
	if err != nil {
		return old, err
	}
	span, err := agenda.ParseSpan(in.NewStart, in.NewEnd, t.zone.Location())
	switch {
	case strings.TrimSpace(in.NewEnd) != "" || span.AllDay != old.AllDay:
	case span.AllDay:
		span.End = agenda.DaysAfter(span.Start, old.Days())
	default:
		span.End = span.Start.Add(old.End.Sub(old.Start))
	}
	return span, err
}

func (t calendarTools) checkMove(_ conduit.Caller, in moveInput) (conduit.CheckResult, error) {
	span, err := t.target(in)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	return t.checkChange("Move an event", in.Event, "Moves to", span.String())
}

func (t calendarTools) move(ctx context.Context, _ conduit.Caller, in moveInput) (string, error) {
	span, err := t.target(in)
	if err != nil {
		return "", err
	}
	event, err := t.find(ctx, in.Event)
	if err != nil {
		return "", err
	}
	if event.Organizer != nil && !event.Organizer.Self && !event.GuestsCanModify {
		return "", errors.New("somebody else organises that event, so only they can move it")
	}
	_, updates := reaching(in.Event.Guests)
	change := &calendar.Event{Start: eventTime(span.Start, span.AllDay), End: eventTime(span.End, span.AllDay)}
	call := t.account.Calendar.Events.Patch(google.Primary, event.Id, change).SendUpdates(updates)
	call.Header().Set("If-Match", event.Etag)
	_, err = call.Context(ctx).Do()
	return "Moved to " + span.String() + ".", changeFailed("move the event", err)
}

func (t calendarTools) checkDelete(_ conduit.Caller, in namedEvent) (conduit.CheckResult, error) {
	return t.checkChange("Delete an event", in)
}

func (t calendarTools) delete(ctx context.Context, _ conduit.Caller, in namedEvent) (string, error) {
	event, err := t.find(ctx, in)
	if err != nil {
		return "", err
	}
	_, updates := reaching(in.Guests)
	call := t.account.Calendar.Events.Delete(google.Primary, event.Id).SendUpdates(updates)
	call.Header().Set("If-Match", event.Etag)
	return "Deleted.", changeFailed("delete the event", call.Context(ctx).Do())
}
