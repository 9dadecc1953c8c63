package email

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
	"conduit/conduit"
)

// This file has the tools that change the calendar.

// accessFor gives a change its access: whatever reaches guests is like sending mail.
func accessFor(guests []string) conduit.Access {
	if len(guests) > 0 {
		return conduit.AlwaysAsks
	}
	return conduit.Asks
}

func changeFailed(err error) error {
	switch backend.KindOf(err) {
	case backend.Changed:
		return errors.New("nothing was changed, as somebody has just edited the event: list it again")
	case backend.Uncertain:
		return fmt.Errorf("%w. It may have happened all the same: look with calendar_list before you try again", err)
	default:
		return err
	}
}

// guestsNote tells Claude, after a change, if the guests have not heard of it.
func guestsNote(e backend.Event) string {
	if e.GuestsUntold {
		return " Its guests were not told, as this calendar's server sends no mail: tell the owner so."
	}
	return ""
}

type createInput struct {
	Title    string   `json:"title"`
	Start    string   `json:"start"`
	End      string   `json:"end,omitempty" jsonschema:"By default, after 30 minutes or one day."`
	Place    string   `json:"place,omitempty"`
	Notes    string   `json:"notes,omitempty"`
	Guests   []string `json:"guests,omitempty" jsonschema:"Addresses to invite by mail."`
	Account  string   `json:"account,omitempty" jsonschema:"Its address, if not the first."`
	Calendar string   `json:"calendar,omitempty" jsonschema:"Its name, if not the usual one."`
}

func (t calendarTools) parseCreate(in createInput) (a *account, e backend.Event, err error) {
	if strings.TrimSpace(in.Title) == "" || len(in.Title) > 1000 || len(in.Place) > 1000 || len(in.Notes) > 8000 {
		return nil, e, errors.New("an event needs a title; that and its place may have 1 kB each, and its notes 8 kB")
	}
	e = backend.Event{Calendar: strings.TrimSpace(in.Calendar), Title: in.Title, Place: in.Place, Notes: in.Notes}
	if e.Span, err = agenda.ParseSpan(in.Start, in.End, t.zone.Location()); err != nil {
		return nil, e, err
	}
	if e.Guests, err = letter.Addresses(in.Guests); err != nil {
		return nil, e, err
	}
	chosen, err := t.accounts.choose(in.Account)
	if err != nil {
		return nil, e, err
	}
	i := slices.IndexFunc(chosen, hasCalendar)
	if i < 0 {
		return nil, e, errNoCalendar
	}
	return chosen[i], e, nil
}

func (t calendarTools) checkCreate(_ conduit.Caller, in createInput) (conduit.CheckResult, error) {
	a, e, err := t.parseCreate(in)
	if err != nil {
		return conduit.CheckResult{}, err
	}
	return conduit.CheckResult{Access: accessFor(e.Guests), Title: "Add an event", Details: details(
		"Title", e.Title, "When", e.String(), "Place", e.Place, "Account", t.accounts.nameOf(a), "Calendar", e.Calendar,
		"Invitations go to", strings.Join(e.Guests, ", "), "Notes", e.Notes,
	)}, nil
}

func (t calendarTools) create(ctx context.Context, _ conduit.Caller, in createInput) (string, error) {
	a, e, err := t.parseCreate(in)
	if err != nil {
		return "", err
	}
	id, err := a.calendar.Add(ctx, e)
	if err != nil {
		return "", changeFailed(err)
	}
	return fmt.Sprintf("Added for %s, with the id %s.", e.Span, id), nil
}

// namedEvent is an event as the card shows it. A card cannot wait for a server, so Claude
// says what the event is, and find holds it to that.
type namedEvent struct {
	ID     string   `json:"id"`
	Title  string   `json:"title"`
	Start  string   `json:"start"`
	End    string   `json:"end"`
	Guests []string `json:"guests,omitempty" jsonschema:"All of them."`
}

func (t calendarTools) checkChange(title string, in namedEvent, more ...string) (conduit.CheckResult, error) {
	span, err := t.namedSpan(in)
	lines := slices.Concat([]string{"Event", in.Title, "When", span.String()}, more, []string{"Guests who are told", strings.Join(in.Guests, ", ")})
	return conduit.CheckResult{Access: accessFor(in.Guests), Title: title, Details: details(lines...)}, errors.Join(checkID(in.ID), err)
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
func (t calendarTools) find(ctx context.Context, in namedEvent) (backend.Calendar, backend.Event, error) {
	named, err := t.namedSpan(in)
	if err != nil {
		return nil, backend.Event{}, err
	}
	a, err := t.accounts.holding(in.ID)
	if err != nil {
		return nil, backend.Event{}, err
	}
	if !hasCalendar(a) {
		return nil, backend.Event{}, errNoCalendar
	}
	set := func(list []string) []string {
		return slices.Compact(slices.Sorted(strings.SplitSeq(strings.ToLower(strings.Join(trimmed(list), "\n")), "\n")))
	}
	event, err := a.calendar.Event(ctx, in.ID)
	switch {
	case err != nil:
	case titleOf(t.renderer, event.Title) != titleOf(t.renderer, in.Title) || !event.Start.Equal(named.Start) || !event.End.Equal(named.End):
		err = errors.New("nothing was changed, as the event has another title or time: give them as calendar_list does")
	case !slices.Equal(set(event.Guests), set(in.Guests)):
		err = errors.New("nothing was changed, as the event has other guests: give all of them, as calendar_list does")
	}
	return a.calendar, event, err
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
	calendar, event, err := t.find(ctx, in.Event)
	if err != nil {
		return "", err
	}
	if event.Locked {
		return "", errors.New("somebody else organises that event, so only they can move it")
	}
	event.Span = span
	return "Moved to " + span.String() + "." + guestsNote(event), changeFailed(calendar.Move(ctx, event))
}

func (t calendarTools) checkDelete(_ conduit.Caller, in namedEvent) (conduit.CheckResult, error) {
	return t.checkChange("Delete an event", in)
}

func (t calendarTools) delete(ctx context.Context, _ conduit.Caller, in namedEvent) (string, error) {
	calendar, event, err := t.find(ctx, in)
	if err != nil {
		return "", err
	}
	return "Deleted." + guestsNote(event), changeFailed(calendar.Delete(ctx, event))
}
