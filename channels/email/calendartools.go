package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/agenda"
	"conduit/channels/email/google"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

const (
	maxEvents   = 100
	maxFreeDays = 62
)

type calendarTools struct {
	account  *google.Account
	zone     *config.Zone
	renderer *md.Renderer
}

func (t calendarTools) add(r *conduit.Router) {
	const times = " Times are like 2027-03-09T14:30, in the owner's zone unless they have an offset. Bare dates mean whole days, the last included."
	conduit.AddTool(r, conduit.Tool[listInput]{
		Name: "calendar_list", Description: "Lists the events in the owner's calendar." + times,
		Access: conduit.Free, Material: "the owner's calendar", Run: t.list,
	})
	conduit.AddTool(r, conduit.Tool[freeInput]{
		Name: "calendar_free", Description: "Finds the times at which the owner is free, from now on.", Access: conduit.Free, Run: t.free,
	})
	conduit.AddTool(r, conduit.Tool[createInput]{
		Name: "calendar_create", Description: "Adds an event to the owner's calendar." + times, Check: t.checkCreate, Run: t.create,
	})
	conduit.AddTool(r, conduit.Tool[moveInput]{
		Name: "calendar_move", Description: "Moves an event, and tells its guests." + times, Check: t.checkMove, Run: t.move,
	})
	conduit.AddTool(r, conduit.Tool[namedEvent]{
		Name: "calendar_delete", Description: "Deletes an event, or one occurrence of a series, and tells its guests.", Check: t.checkDelete, Run: t.delete,
	})
}

// zoneName is empty for a zone that Google would not know.
func zoneName(zone *time.Location) string {
	if zone == time.Local {
		return ""
	}
	return zone.String()
}

// eventTime clears the field that it does not set, so that a move can change an event's kind.
func eventTime(t time.Time, allDay bool) *calendar.EventDateTime {
	if allDay {
		return &calendar.EventDateTime{Date: t.Format(time.DateOnly), NullFields: []string{"DateTime"}}
	}
	return &calendar.EventDateTime{DateTime: t.Format(time.RFC3339), TimeZone: zoneName(t.Location()), NullFields: []string{"Date"}}
}

func spanOf(e *calendar.Event, zone *time.Location) (s agenda.Span) {
	if e.Start != nil && e.End != nil {
		s.Start, s.AllDay, _ = agenda.Parse(cmp.Or(e.Start.DateTime, e.Start.Date), zone) // Google wrote them
		s.End, _, _ = agenda.Parse(cmp.Or(e.End.DateTime, e.End.Date), zone)
	}
	return s
}

// guestsOf lists everybody but the owner who hears of a change.
func guestsOf(e *calendar.Event) (guests []string) {
	organizer := ""
	if e.Organizer != nil && !e.Organizer.Self && e.Organizer.Email != "" {
		organizer, guests = e.Organizer.Email, []string{e.Organizer.Email}
	}
	for _, a := range e.Attendees {
		if !a.Self && !strings.EqualFold(a.Email, organizer) {
			guests = append(guests, a.Email)
		}
	}
	return guests
}

type listInput struct {
	From  string `json:"from,omitempty" jsonschema:"By default, today."`
	To    string `json:"to,omitempty" jsonschema:"By default, 7 days in all. For one day, the same date as from."`
	Query string `json:"query,omitempty" jsonschema:"Words to look for."`
}

type listedEvent struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Start    string   `json:"start"`
	End      string   `json:"end"`
	Place    string   `json:"place,omitempty"`
	Notes    string   `json:"notes,omitempty"`
	Guests   []string `json:"guests,omitempty"`
	Response string   `json:"owners_response,omitempty"`
	Repeats  bool     `json:"repeats,omitempty"`
}

// period reads from and to, each a date or a time.
func (t calendarTools) period(from, to string, days int) (s agenda.Span, err error) {
	if s.Start, _, err = agenda.Parse(cmp.Or(from, time.Now().In(t.zone.Location()).Format(time.DateOnly)), t.zone.Location()); err != nil {
		return s, err
	}
	s.End = agenda.DaysAfter(s.Start, days)
	if to != "" {
		var dateOnly bool
		s.End, dateOnly, err = agenda.Parse(to, t.zone.Location())
		if dateOnly {
			s.End = agenda.DaysAfter(s.End, 1)
		}
	}
	if err == nil && !s.End.After(s.Start) {
		err = errors.New("to must not be before from")
	}
	return s, err
}

func (t calendarTools) list(ctx context.Context, _ conduit.Caller, in listInput) (string, error) {
	period, err := t.period(in.From, in.To, 7)
	if err != nil {
		return "", err
	}
	call := t.account.Calendar.Events.List(google.Primary).SingleEvents(true).OrderBy("startTime").MaxResults(maxEvents).
		TimeMin(period.Start.Format(time.RFC3339)).TimeMax(period.End.Format(time.RFC3339))
	if in.Query != "" {
		call.Q(in.Query)
	}
	events, errEnough := []listedEvent{}, errors.New("enough")
	// A page may be short, or even empty, and still not be the last.
	err = call.Pages(ctx, func(page *calendar.Events) error {
		for _, e := range page.Items {
			if len(events) == maxEvents {
				return errEnough
			}
			events = append(events, t.describe(e))
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return "", google.Explain("list the events", err)
	}
	return asJSON(struct {
		Events []listedEvent `json:"events"`
		More   bool          `json:"more_follow,omitempty"`
	}{events, err != nil})
}

func (t calendarTools) describe(e *calendar.Event) listedEvent {
	listed := listedEvent{
		ID: e.Id, Title: titleOf(t.renderer, e.Summary), Guests: guestsOf(e), Repeats: e.RecurringEventId != "",
		Place: t.renderer.Plain(md.Line(e.Location, 200)), Notes: t.renderer.Plain(md.Head(e.Description, 400)),
	}
	listed.Start, listed.End = spanOf(e, t.zone.Location()).Texts()
	for _, a := range e.Attendees {
		if a.Self {
			listed.Response = a.ResponseStatus
		}
	}
	return listed
}

func titleOf(r *md.Renderer, summary string) string {
	return cmp.Or(r.Plain(md.Line(summary, 1024)), "(no title)")
}

type freeInput struct {
	From      string `json:"from,omitempty" jsonschema:"A date such as 2027-03-09. By default, today."`
	To        string `json:"to,omitempty" jsonschema:"The last date. By default, the same as from."`
	DayStarts string `json:"day_starts,omitempty" jsonschema:"By default, 08:00."`
	DayEnds   string `json:"day_ends,omitempty" jsonschema:"By default, 18:00."`
	Minutes   uint16 `json:"minutes,omitempty" jsonschema:"The shortest slot of use. By default, 30."`
}

func clock(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if text == "24:00" {
		return 24 * time.Hour, nil
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%.20q is not a time of day such as 08:00", text)
	}
	return time.Duration(t.Hour()*60+t.Minute()) * time.Minute, nil
}

func (t calendarTools) free(ctx context.Context, _ conduit.Caller, in freeInput) (string, error) {
	var hours agenda.Hours
	var period agenda.Span
	var errs [3]error
	period, errs[0] = t.period(in.From, in.To, 1)
	hours.From, errs[1] = clock(cmp.Or(in.DayStarts, "08:00"))
	hours.To, errs[2] = clock(cmp.Or(in.DayEnds, "18:00"))
	if now := time.Now().In(t.zone.Location()).Truncate(time.Minute).Add(time.Minute); period.Start.Before(now) {
		period.Start = now
	}
	switch err := errors.Join(errs[:]...); {
	case err != nil:
		return "", err
	case hours.To <= hours.From:
		return "", errors.New("day_ends must be after day_starts")
	case !period.End.After(period.Start):
		return "", errors.New("that time has passed")
	case period.Days() > maxFreeDays:
		return "", fmt.Errorf("ask for at most %d days at a time", maxFreeDays)
	}
	busy, err := t.busy(ctx, period)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, slot := range agenda.Free(period, hours, busy, time.Duration(cmp.Or(in.Minutes, 30))*time.Minute) {
		lines = append(lines, slot.String())
	}
	return cmp.Or(strings.Join(lines, "\n"), "There is no free slot of that length."), nil
}

func (t calendarTools) busy(ctx context.Context, period agenda.Span) (busy []agenda.Span, err error) {
	answer, err := t.account.Calendar.Freebusy.Query(&calendar.FreeBusyRequest{
		TimeMin: period.Start.Format(time.RFC3339), TimeMax: period.End.Format(time.RFC3339), Items: []*calendar.FreeBusyRequestItem{{Id: google.Primary}},
	}).Context(ctx).Do()
	if err != nil {
		return nil, google.Explain("ask for the busy times", err)
	}
	// A calendar that fails comes with a status of 200 and no busy times.
	primary, ok := answer.Calendars[google.Primary]
	if !ok || len(primary.Errors) > 0 {
		return nil, errors.New("the calendar's busy times could not be read: try again later")
	}
	for _, b := range primary.Busy {
		start, startErr := time.Parse(time.RFC3339, b.Start)
		end, endErr := time.Parse(time.RFC3339, b.End)
		busy, err = append(busy, agenda.Span{Start: start, End: end}), errors.Join(err, startErr, endErr)
	}
	return busy, err
}
