package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/md"
)

const (
	maxEvents   = 100
	maxFreeDays = 62
)

type calendarTools struct {
	accounts *accounts
	zone     *config.Zone
	renderer *md.Renderer
}

func (t calendarTools) add(r *conduit.Router) {
	offered := t.accounts.haveCalendar
	conduit.AddTool(r, conduit.Tool[listInput]{
		Name:        "calendar_list",
		Description: "Lists the owner's events." + timeFormat,
		Offered:     offered, Access: conduit.Free, Material: "the owner's calendar", Run: t.list,
	})
	conduit.AddTool(r, conduit.Tool[freeInput]{
		Name: "calendar_free", Description: "Finds the times at which the owner is free, from now on.", Offered: offered, Access: conduit.Free, Run: t.free,
	})
	conduit.AddTool(r, conduit.Tool[createInput]{
		Name: "calendar_create", Description: "Adds an event." + timeFormat, Offered: offered, Check: t.checkCreate, Run: t.create,
	})
	conduit.AddTool(r, conduit.Tool[moveInput]{
		Name: "calendar_move", Description: "Moves an event, given as calendar_list has it, and tells its guests." + timeFormat,
		Offered: offered, Check: t.checkMove, Run: t.move,
	})
	conduit.AddTool(r, conduit.Tool[namedEvent]{
		Name: "calendar_delete", Description: "Deletes an event or one occurrence, given as calendar_list has it, and tells its guests.",
		Offered: offered, Check: t.checkDelete, Run: t.delete,
	})
}

// timeFormat ends the description of each tool that takes times, since Claude may load that one alone.
const timeFormat = " Times are like 2027-03-09T14:30, in the owner's zone unless they have an offset. Bare dates mean whole days, the last included."

type listInput struct {
	From  string `json:"from,omitempty" jsonschema:"By default, today."`
	To    string `json:"to,omitempty" jsonschema:"By default, 7 days in all. For one day, the same date as from."`
	Query string `json:"query,omitempty" jsonschema:"Words to look for."`
}

type listedEvent struct {
	ID       string   `json:"id"`
	Account  string   `json:"account,omitempty"` // if there are several
	Calendar string   `json:"calendar,omitempty"`
	Title    string   `json:"title"`
	Start    string   `json:"start"`
	End      string   `json:"end"`
	Place    string   `json:"place,omitempty"`
	Notes    string   `json:"notes,omitempty"`
	Guests   []string `json:"guests,omitempty"`
	Response string   `json:"owners_response,omitempty"`
	Repeats  bool     `json:"repeats,omitempty"`

	start time.Time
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
	events := []listedEvent{}
	all := t.accounts.withCalendar()
	var problems []string
	for _, a := range all {
		found, err := a.calendar.Events(ctx, backend.Query{Period: period, Words: in.Query, Limit: maxEvents + 1})
		if err != nil && len(all) == 1 {
			return "", err
		}
		if err != nil {
			problems = append(problems, a.address()+": "+err.Error())
		}
		for _, e := range found {
			events = append(events, t.describe(a, e))
		}
	}
	slices.SortStableFunc(events, func(a, b listedEvent) int { return a.start.Compare(b.start) })
	return asJSON(struct {
		Events   []listedEvent `json:"events"`
		More     bool          `json:"more_follow,omitempty"`
		Problems []string      `json:"problems,omitempty"`
	}{events[:min(len(events), maxEvents)], len(events) > maxEvents, problems})
}

func (t calendarTools) describe(a *account, e backend.Event) listedEvent {
	listed := listedEvent{
		ID: e.ID, Account: t.accounts.nameOf(a), Calendar: t.renderer.Plain(md.Line(e.Calendar, 100)), Title: titleOf(t.renderer, e.Title),
		Place: t.renderer.Plain(md.Line(e.Place, 200)), Notes: t.renderer.Plain(md.Head(e.Notes, 400)),
		Guests: e.Guests, Response: e.Response, Repeats: e.Repeats, start: e.Start,
	}
	listed.Start, listed.End = e.Texts()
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

// parseClock reads a time of day as the time after midnight.
func parseClock(text string) (time.Duration, error) {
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
	hours.From, errs[1] = parseClock(cmp.Or(in.DayStarts, "08:00"))
	hours.To, errs[2] = parseClock(cmp.Or(in.DayEnds, "18:00"))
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
	var busy []agenda.Span
	for _, a := range t.accounts.withCalendar() {
		more, err := a.calendar.Busy(ctx, period)
		if err != nil { // a time is not free just because a calendar is silent
			return "", err
		}
		busy = append(busy, more...)
	}
	var lines []string
	for _, slot := range agenda.Free(period, hours, busy, time.Duration(cmp.Or(in.Minutes, 30))*time.Minute) {
		lines = append(lines, slot.String())
	}
	return cmp.Or(strings.Join(lines, "\n"), "There is no free slot of that length."), nil
}
