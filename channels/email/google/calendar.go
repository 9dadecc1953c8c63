package google

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/conduit/config"
)

const (
	senderProperty  = "conduitSender"
	statusCancelled = "cancelled"
)

// Calendar is the primary Google Calendar as a backend.Calendar. The login's scopes cannot list the others.
type Calendar struct {
	api  *calendar.Service
	zone *config.Zone
}

// NewCalendar calls nobody.
func NewCalendar(a *Account, zone *config.Zone) Calendar { return Calendar{a.Calendar, zone} }

// Events has Google expand each series.
func (c Calendar) Events(ctx context.Context, q backend.Query) (events []backend.Event, err error) {
	call := c.api.Events.List(Primary).SingleEvents(true).OrderBy("startTime").
		TimeMin(q.Period.Start.Format(time.RFC3339)).TimeMax(q.Period.End.Format(time.RFC3339))
	if q.Words != "" {
		call.Q(q.Words)
	}
	if q.Sender != "" {
		call.PrivateExtendedProperty(senderProperty + "=" + q.Sender)
	}
	errEnough := errors.New("enough")
	// A page may be short, or even empty, and still not be the last.
	err = call.Pages(ctx, func(page *calendar.Events) error {
		for _, e := range page.Items {
			events = append(events, c.eventOf(e))
			if len(events) == q.Limit {
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return events, Explain("look at the calendar", err)
}

func (c Calendar) eventOf(e *calendar.Event) backend.Event {
	event := backend.Event{
		ID: e.Id, Key: e.Id, Version: e.Etag, UID: e.ICalUID, Title: e.Summary, Place: e.Location, Notes: e.Description,
		Free: e.Transparency == "transparent", Repeats: e.RecurringEventId != "",
	}
	if e.Start != nil && e.End != nil {
		event.Start, event.AllDay, _ = agenda.Parse(cmp.Or(e.Start.DateTime, e.Start.Date), c.zone.Location()) // Google wrote them
		event.End, _, _ = agenda.Parse(cmp.Or(e.End.DateTime, e.End.Date), c.zone.Location())
	}
	if e.ExtendedProperties != nil {
		event.Sender = e.ExtendedProperties.Private[senderProperty]
	}
	organizer := ""
	if e.Organizer != nil && !e.Organizer.Self {
		organizer, event.Locked = e.Organizer.Email, !e.GuestsCanModify
	}
	if organizer != "" {
		event.Guests = []string{organizer}
	}
	for _, a := range e.Attendees {
		switch {
		case a.Self:
			event.Response = a.ResponseStatus
		case !strings.EqualFold(a.Email, organizer):
			event.Guests = append(event.Guests, a.Email)
		}
	}
	return event
}

// Event refuses the id of a whole series.
func (c Calendar) Event(ctx context.Context, id string) (backend.Event, error) {
	e, err := c.api.Events.Get(Primary, id).Context(ctx).Do()
	switch {
	case err != nil:
		return backend.Event{}, Explain("find the event", err)
	case e.Status == statusCancelled:
		return backend.Event{}, backend.Gone.Errorf("that event has been deleted")
	case len(e.Recurrence) > 0:
		return backend.Event{}, backend.Refused.Errorf("that is a whole series, which is changed one occurrence at a time")
	}
	return c.eventOf(e), nil
}

// Busy is Google's own answer, which knows of declined events.
func (c Calendar) Busy(ctx context.Context, period agenda.Span) (busy []agenda.Span, err error) {
	answer, err := c.api.Freebusy.Query(&calendar.FreeBusyRequest{
		TimeMin: period.Start.Format(time.RFC3339), TimeMax: period.End.Format(time.RFC3339), Items: []*calendar.FreeBusyRequestItem{{Id: Primary}},
	}).Context(ctx).Do()
	if err != nil {
		return nil, Explain("ask for the busy times", err)
	}
	// A calendar that fails comes with a status of 200 and no busy times.
	primary, ok := answer.Calendars[Primary]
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

// eventTime clears the field that it does not set, so that a move can change an event's kind.
func (c Calendar) eventTime(t time.Time, allDay bool) *calendar.EventDateTime {
	t = t.In(c.zone.Location())
	if allDay {
		return &calendar.EventDateTime{Date: t.Format(time.DateOnly), NullFields: []string{"DateTime"}}
	}
	at := &calendar.EventDateTime{DateTime: t.Format(time.RFC3339), NullFields: []string{"Date"}}
	if t.Location() != time.Local { // Google would not know its name
		at.TimeZone = t.Location().String()
	}
	return at
}

// Add makes an event's Key its id.
func (c Calendar) Add(ctx context.Context, e backend.Event) (string, error) {
	if e.Calendar != "" && !strings.EqualFold(e.Calendar, Primary) {
		return "", backend.Refused.Errorf("the Google login reaches only the primary calendar: name none")
	}
	event := &calendar.Event{
		Id: e.Key, Summary: e.Title, Location: e.Place, Start: c.eventTime(e.Start, e.AllDay), End: c.eventTime(e.End, e.AllDay),
		// Google reads notes as HTML, in which guests would see other words than the card showed.
		Description: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(e.Notes),
	}
	if e.Free {
		event.Transparency = "transparent"
	}
	if e.Sender != "" {
		event.ExtendedProperties = &calendar.EventExtendedProperties{Private: map[string]string{senderProperty: e.Sender}}
	}
	for _, guest := range e.Guests {
		event.Attendees = append(event.Attendees, &calendar.EventAttendee{Email: guest})
	}
	call := c.api.Events.Insert(Primary, event)
	if len(e.Guests) > 0 { // Google warns that an event inserted with "none" may not sync
		call.SendUpdates("all")
	}
	added, err := call.Context(ctx).Do()
	switch {
	case e.Key != "" && status(err) == http.StatusConflict:
		return e.Key, nil
	case err != nil:
		return "", Explain("add the event", err)
	}
	return added.Id, nil
}

func updatesFor(e backend.Event) string {
	if len(e.Guests) > 0 {
		return "all"
	}
	return "none"
}

// Move edits in place, which keeps the owner's notes and reminders.
func (c Calendar) Move(ctx context.Context, e backend.Event) error {
	change := &calendar.Event{Location: e.Place, Start: c.eventTime(e.Start, e.AllDay), End: c.eventTime(e.End, e.AllDay), ForceSendFields: []string{"Location"}}
	call := c.api.Events.Patch(Primary, e.ID, change).SendUpdates(updatesFor(e))
	call.Header().Set("If-Match", e.Version)
	_, err := call.Context(ctx).Do()
	return Explain("change the event", err)
}

// Delete tells the event's guests.
func (c Calendar) Delete(ctx context.Context, e backend.Event) error {
	call := c.api.Events.Delete(Primary, e.ID).SendUpdates(updatesFor(e))
	call.Header().Set("If-Match", e.Version)
	return Explain("remove the event", call.Context(ctx).Do())
}

// Restore needs no backup, as Google keeps what is deleted.
func (c Calendar) Restore(ctx context.Context, id, _ string) error {
	_, err := c.api.Events.Patch(Primary, id, &calendar.Event{Status: "confirmed"}).SendUpdates("none").Context(ctx).Do()
	return Explain("bring back the event", err)
}
