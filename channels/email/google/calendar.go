package google

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/conduit/config"
)

const (
	primary         = "primary" // the API's name for the owner's own calendar
	senderProperty  = "conduitSender"
	statusCancelled = "cancelled"
)

// event is what Conduit reads of Google's Event resource.
type event struct {
	ID                 string    `json:"id"`
	Etag               string    `json:"etag"`
	ICalUID            string    `json:"iCalUID"`
	Status             string    `json:"status"`
	Summary            string    `json:"summary"`
	Location           string    `json:"location"`
	Description        string    `json:"description"`
	Transparency       string    `json:"transparency"`
	Start              *dateTime `json:"start"`
	End                *dateTime `json:"end"`
	Recurrence         []string  `json:"recurrence"`
	RecurringEventID   string    `json:"recurringEventId"`
	Organizer          *person   `json:"organizer"`
	Attendees          []person  `json:"attendees"`
	GuestsCanModify    bool      `json:"guestsCanModify"`
	ExtendedProperties struct {
		Private map[string]string `json:"private"`
	} `json:"extendedProperties"`
}

type dateTime struct {
	Date     string `json:"date"`
	DateTime string `json:"dateTime"`
}

type person struct {
	Email          string `json:"email"`
	Self           bool   `json:"self"`
	ResponseStatus string `json:"responseStatus"`
}

type eventPage struct {
	paged
	Items []event `json:"items"`
}

// CheckCalendar fails if Google Calendar does not answer under the login.
func (a *Account) CheckCalendar(ctx context.Context) error {
	return Explain("open the calendar", request{url: eventsURL, query: url.Values{"maxResults": {"1"}}}.do(ctx, a.signed, nil))
}

// Calendar is the primary Google Calendar as a backend.Calendar. The login's scopes cannot list the others.
type Calendar struct {
	client *http.Client
	zone   *config.Zone
}

// NewCalendar makes no network call.
func NewCalendar(a *Account, zone *config.Zone) Calendar { return Calendar{a.signed, zone} }

// Events has Google expand each series.
func (c Calendar) Events(ctx context.Context, q backend.Query) (events []backend.Event, err error) {
	query := url.Values{
		"singleEvents": {"true"}, "orderBy": {"startTime"},
		"timeMin": {q.Period.Start.Format(time.RFC3339)}, "timeMax": {q.Period.End.Format(time.RFC3339)},
	}
	if q.Words != "" {
		query.Set("q", q.Words)
	}
	if q.Sender != "" {
		query.Set("privateExtendedProperty", senderProperty+"="+q.Sender)
	}
	errEnough := errors.New("enough")
	// A page may be short, or even empty, and still not be the last.
	err = eachPage(ctx, c.client, request{url: eventsURL, query: query}, func(page eventPage) error {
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

func (c Calendar) eventOf(e event) backend.Event {
	found := backend.Event{
		ID: e.ID, Key: e.ID, Version: e.Etag, UID: e.ICalUID, Title: e.Summary, Place: e.Location, Notes: e.Description,
		Free: e.Transparency == "transparent", Repeats: e.RecurringEventID != "", Sender: e.ExtendedProperties.Private[senderProperty],
	}
	if e.Start != nil && e.End != nil {
		found.Start, found.AllDay, _ = agenda.Parse(cmp.Or(e.Start.DateTime, e.Start.Date), c.zone.Location()) // Google wrote them
		found.End, _, _ = agenda.Parse(cmp.Or(e.End.DateTime, e.End.Date), c.zone.Location())
	}
	organizer := ""
	if e.Organizer != nil && !e.Organizer.Self {
		organizer, found.Locked = e.Organizer.Email, !e.GuestsCanModify
	}
	if organizer != "" {
		found.Guests = []string{organizer}
	}
	for _, a := range e.Attendees {
		switch {
		case a.Self:
			found.Response = a.ResponseStatus
		case !strings.EqualFold(a.Email, organizer):
			found.Guests = append(found.Guests, a.Email)
		}
	}
	return found
}

// Event refuses the id of a whole series.
func (c Calendar) Event(ctx context.Context, id string) (backend.Event, error) {
	var e event
	err := request{url: eventsURL + "/{id}", id: id}.do(ctx, c.client, &e)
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
	question := object{"timeMin": period.Start.Format(time.RFC3339), "timeMax": period.End.Format(time.RFC3339), "items": []object{{"id": primary}}}
	var answer struct {
		Calendars map[string]struct {
			Errors []object `json:"errors"`
			Busy   []struct {
				Start time.Time `json:"start"`
				End   time.Time `json:"end"`
			} `json:"busy"`
		} `json:"calendars"`
	}
	err = request{method: http.MethodPost, url: calendarURL + "/freeBusy", body: question}.do(ctx, c.client, &answer)
	if err != nil {
		return nil, Explain("ask for the busy times", err)
	}
	// A calendar that fails comes with a status of 200 and no busy times.
	own, ok := answer.Calendars[primary]
	if !ok || len(own.Errors) > 0 {
		return nil, errors.New("the calendar's busy times could not be read: try again later")
	}
	for _, b := range own.Busy {
		busy = append(busy, agenda.Span{Start: b.Start, End: b.End})
	}
	return busy, nil
}

// eventTime clears the field that it does not set, so that a move can change an event's kind.
func (c Calendar) eventTime(t time.Time, allDay bool) object {
	t = t.In(c.zone.Location())
	if allDay {
		return object{"date": t.Format(time.DateOnly), "dateTime": nil}
	}
	at := object{"dateTime": t.Format(time.RFC3339), "date": nil}
	if t.Location() != time.Local { // Google would not know its name
		at["timeZone"] = t.Location().String()
	}
	return at
}

// newEvent is the Event resource that Add sends.
func (c Calendar) newEvent(e backend.Event) object {
	fields := object{
		"id": e.Key, "summary": e.Title, "location": e.Place, "start": c.eventTime(e.Start, e.AllDay), "end": c.eventTime(e.End, e.AllDay),
		// Google reads notes as HTML, in which guests would see other words than the card showed.
		"description": strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(e.Notes),
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == "" })
	if e.Free {
		fields["transparency"] = "transparent"
	}
	if e.Sender != "" {
		fields["extendedProperties"] = object{"private": object{senderProperty: e.Sender}}
	}
	var attendees []object
	for _, guest := range e.Guests {
		attendees = append(attendees, object{"email": guest})
	}
	if attendees != nil {
		fields["attendees"] = attendees
	}
	return fields
}

// Add makes an event's Key its id.
func (c Calendar) Add(ctx context.Context, e backend.Event) (string, error) {
	if e.Calendar != "" && !strings.EqualFold(e.Calendar, primary) {
		return "", backend.Refused.Errorf("the Google login reaches only the primary calendar: name none")
	}
	insert := request{method: http.MethodPost, url: eventsURL, body: c.newEvent(e)}
	if len(e.Guests) > 0 { // Google warns that an event inserted with "none" may not sync
		insert.query = updatesFor(e)
	}
	var added event
	err := insert.do(ctx, c.client, &added)
	switch {
	case e.Key != "" && status(err) == http.StatusConflict:
		return e.Key, nil
	case err != nil:
		return "", Explain("add the event", err)
	}
	return added.ID, nil
}

// updatesFor has Google tell an event's guests of a change, if it has any.
func updatesFor(e backend.Event) url.Values {
	if len(e.Guests) > 0 {
		return url.Values{"sendUpdates": {"all"}}
	}
	return url.Values{"sendUpdates": {"none"}}
}

// Move edits in place, which keeps the owner's notes and reminders.
func (c Calendar) Move(ctx context.Context, e backend.Event) error {
	change := object{"location": e.Place, "start": c.eventTime(e.Start, e.AllDay), "end": c.eventTime(e.End, e.AllDay)}
	patch := request{method: http.MethodPatch, url: eventsURL + "/{id}", id: e.ID, query: updatesFor(e), body: change, ifMatch: e.Version}
	return Explain("change the event", patch.do(ctx, c.client, nil))
}

// Delete tells the event's guests.
func (c Calendar) Delete(ctx context.Context, e backend.Event) error {
	removal := request{method: http.MethodDelete, url: eventsURL + "/{id}", id: e.ID, query: updatesFor(e), ifMatch: e.Version}
	return Explain("remove the event", removal.do(ctx, c.client, nil))
}

// Restore needs no backup, as Google keeps what is deleted.
func (c Calendar) Restore(ctx context.Context, id, _ string) error {
	patch := request{method: http.MethodPatch, url: eventsURL + "/{id}", id: id, query: url.Values{"sendUpdates": {"none"}}, body: object{"status": "confirmed"}}
	return Explain("bring back the event", patch.do(ctx, c.client, nil))
}
