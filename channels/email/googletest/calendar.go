package googletest

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/calendar/v3"
)

func (s *Server) routeCalendar(mux *http.ServeMux) {
	const base = "www.googleapis.com/calendar/v3"
	s.route(mux, base+"/calendars/primary", "calendar.events",
		method{"GET /events", "events.list", "timeMin timeMax singleEvents orderBy q privateExtendedProperty maxResults pageToken", s.listEvents},
		method{"POST /events", "events.insert", "sendUpdates", s.insertEvent},
		method{"GET /events/{id}", "events.get", "", func(req *http.Request) (any, *Fault) { return s.event(req) }},
		method{"PATCH /events/{id}", "events.patch", "sendUpdates", s.patchEvent},
		method{"DELETE /events/{id}", "events.delete", "sendUpdates", s.deleteEvent},
	)
	s.route(mux, base, "calendar.freebusy", method{"POST /freeBusy", "freebusy.query", "", s.freeBusy})
}

// AddEvent puts an event in the calendar, and returns its id.
func (s *Server) AddEvent(e calendar.Event) string {
	s.locked(func() { s.keep(&e) })
	return e.Id
}

// EditEvent is the owner changing an event in their calendar.
func (s *Server) EditEvent(id string, edit func(*calendar.Event)) {
	s.locked(func() {
		e := s.events[slices.IndexFunc(s.events, func(e *calendar.Event) bool { return e.Id == id })]
		edit(e)
		e.Etag = s.newID()
	})
}

func (s *Server) keep(e *calendar.Event) {
	e.Id, e.Etag, e.Status = cmp.Or(e.Id, s.newID()), s.newID(), "confirmed"
	e.Organizer = cmp.Or(e.Organizer, &calendar.EventOrganizer{Email: Owner, Self: true})
	s.events = append(s.events, e)
}

// Events lists the events that are not deleted.
func (s *Server) Events() (events []calendar.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		if e.Status != "cancelled" {
			events = append(events, *e)
		}
	}
	return events
}

// Told lists the guests who have been sent a mail about an event, once for each mail.
func (s *Server) Told() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.told)
}

func (s *Server) tell(req *http.Request, e *calendar.Event) {
	for _, guest := range e.Attendees {
		if req.FormValue("sendUpdates") == "all" && !guest.Self {
			s.told = append(s.told, guest.Email)
		}
	}
}

func bounds(e *calendar.Event) (start, end time.Time, fault *Fault) {
	if e.Start == nil || e.End == nil {
		return start, end, refuse(http.StatusBadRequest, "required", "Missing start or end time.")
	}
	layout := time.RFC3339
	if e.Start.Date != "" {
		layout = time.DateOnly
	}
	start, startErr := time.Parse(layout, e.Start.Date+e.Start.DateTime) // it must have just one
	end, endErr := time.Parse(layout, e.End.Date+e.End.DateTime)
	_, zoneErr := time.LoadLocation(e.Start.TimeZone)
	switch {
	case errors.Join(startErr, endErr, zoneErr) != nil || e.Start.TimeZone == "Local":
		fault = refuse(http.StatusBadRequest, "invalid", "Invalid start or end time.")
	case end.Before(start) || end.Equal(start) && e.Start.Date != "":
		fault = refuse(http.StatusBadRequest, "timeRangeEmpty", "The specified time range is empty.")
	}
	return start, end, fault
}

// between lists the events that overlap a period, by their start.
func (s *Server) between(from, to string) (found []*calendar.Event, _ *Fault) {
	least, most, fault := bounds(&calendar.Event{
		Start: &calendar.EventDateTime{DateTime: cmp.Or(from, "1970-01-01T00:00:00Z")}, End: &calendar.EventDateTime{DateTime: cmp.Or(to, "9999-01-01T00:00:00Z")},
	})
	for _, e := range s.events {
		if start, end, _ := bounds(e); e.Status != "cancelled" && end.After(least) && start.Before(most) {
			found = append(found, e)
		}
	}
	slices.SortStableFunc(found, func(a, b *calendar.Event) int {
		x, _, _ := bounds(a)
		y, _, _ := bounds(b)
		return x.Compare(y)
	})
	return found, fault
}

func (s *Server) listEvents(req *http.Request) (any, *Fault) {
	if req.FormValue("orderBy") == "startTime" && req.FormValue("singleEvents") != "true" {
		return nil, invalid("The requested ordering is not available for the particular query.")
	}
	found, fault := s.between(req.FormValue("timeMin"), req.FormValue("timeMax"))
	if fault != nil {
		return nil, fault
	}
	found = slices.DeleteFunc(found, func(e *calendar.Event) bool { return !strings.Contains(e.Summary+e.Description, req.FormValue("q")) })
	if name, value, given := strings.Cut(req.FormValue("privateExtendedProperty"), "="); given {
		found = slices.DeleteFunc(found, func(e *calendar.Event) bool {
			return e.ExtendedProperties == nil || e.ExtendedProperties.Private[name] != value
		})
	}
	found, next, fault := page(s, req, found, 250)
	return &calendar.Events{Items: found, NextPageToken: next}, fault
}

func (s *Server) insertEvent(req *http.Request) (any, *Fault) {
	e := new(calendar.Event)
	if fault := decode(req, e); fault != nil {
		return nil, fault
	}
	switch _, _, fault := bounds(e); {
	case fault != nil:
		return nil, fault
	case !regexp.MustCompile(`^([a-v0-9]{5,})?$`).MatchString(e.Id):
		return nil, refuse(http.StatusBadRequest, "invalid", "Invalid resource id value.")
	case slices.ContainsFunc(s.events, func(other *calendar.Event) bool { return other.Id == e.Id }): // deleted ones too
		return nil, refuse(http.StatusConflict, "duplicate", "The requested identifier already exists.")
	}
	if req.FormValue("sendUpdates") == "none" {
		s.t.Error("an event was inserted with sendUpdates=none, and so may not sync")
	}
	s.keep(e)
	s.tell(req, e)
	return e, nil
}

func (s *Server) event(req *http.Request) (*calendar.Event, *Fault) {
	i := slices.IndexFunc(s.events, func(e *calendar.Event) bool { return e.Id == req.PathValue("id") })
	if i < 0 {
		return nil, notFound()
	}
	if etag := req.Header.Get("If-Match"); etag != "" && etag != s.events[i].Etag {
		return nil, refuse(http.StatusPreconditionFailed, "conditionNotMet", "Precondition Failed")
	}
	return s.events[i], nil
}

// patchEvent merges the times field by field, so a date stays unless it is set to null.
func (s *Server) patchEvent(req *http.Request) (any, *Fault) {
	e, fault := s.event(req)
	if fault != nil {
		return nil, fault
	}
	change := struct { // all that this stand-in patches
		Start, End       object
		Status, Location string
	}{Status: e.Status, Location: e.Location}
	if fault := decode(req, &change); fault != nil {
		return nil, fault
	}
	merged := func(old calendar.EventDateTime, change object) *calendar.EventDateTime {
		for name, field := range map[string]*string{"date": &old.Date, "dateTime": &old.DateTime, "timeZone": &old.TimeZone} {
			if value, given := change[name]; given {
				*field, _ = value.(string)
			}
		}
		return &old
	}
	next := *e
	next.Status, next.Location = change.Status, change.Location
	next.Start, next.End, next.Etag = merged(*e.Start, change.Start), merged(*e.End, change.End), s.newID()
	if _, _, fault := bounds(&next); fault != nil {
		return nil, fault
	}
	*e = next
	s.tell(req, e)
	return e, nil
}

func (s *Server) deleteEvent(req *http.Request) (any, *Fault) {
	e, fault := s.event(req)
	if fault != nil {
		return nil, fault
	}
	if e.Status == "cancelled" {
		return nil, refuse(http.StatusGone, "deleted", "Resource has been deleted")
	}
	e.Status = "cancelled"
	s.tell(req, e)
	return nil, nil
}

// BusyFault is a call name for Fail. Any fault for it comes inside an answer of status 200.
const BusyFault = "freebusy.calendar"

func (s *Server) freeBusy(req *http.Request) (any, *Fault) {
	var query calendar.FreeBusyRequest
	if fault := decode(req, &query); fault != nil {
		return nil, fault
	}
	if query.TimeMin == "" || query.TimeMax == "" || len(query.Items) != 1 {
		return nil, invalid("timeMin, timeMax and a calendar are required")
	}
	var answer calendar.FreeBusyCalendar
	events, fault := s.between(query.TimeMin, query.TimeMax)
	if query.Items[0].Id != "primary" || s.fault != nil && s.fault(BusyFault) != nil {
		events, answer.Errors = nil, []*calendar.Error{{Domain: "global", Reason: "internalError"}}
	}
	for _, e := range events {
		if e.Transparency != "transparent" {
			start, end, _ := bounds(e)
			answer.Busy = append(answer.Busy, &calendar.TimePeriod{Start: start.UTC().Format(time.RFC3339), End: end.UTC().Format(time.RFC3339)})
		}
	}
	return &calendar.FreeBusyResponse{Calendars: map[string]calendar.FreeBusyCalendar{query.Items[0].Id: answer}}, fault
}
