package email

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/google"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file lets a mail propose to move or remove an event that triage made from its sender's
// earlier mail. Only the owner's tap does it: From can be forged, and a booking service sends
// from one address for all its customers.

const (
	maxEarlier = 50
	// lookupLimit is short, as each mail's alert waits for the lookup.
	lookupLimit = 15 * time.Second

	statusCancelled = "cancelled"
)

var errEdited = errors.New("the event has been changed since")

// amendable leaves out what the owner has made into more than an appointment of their own.
func amendable(e *calendar.Event) bool {
	return len(guestsOf(e)) == 0 && len(e.Recurrence) == 0 && e.RecurringEventId == ""
}

func (t *Triage) appointmentOf(e *calendar.Event) store.Appointment {
	span := spanOf(e, t.Config.Timezone.Location())
	return store.Appointment{
		ID: e.Id, Title: titleOf(t.Renderer, e.Summary), Place: e.Location,
		Start: span.Start, End: span.End, AllDay: span.AllDay, Cancelled: e.Status == statusCancelled,
	}
}

// earlierEvents lists the coming events that a sender may amend. It asks the calendar,
// which has the owner's own edits, and outlasts the rows of finished mails.
func (t *Triage) earlierEvents(ctx context.Context, sender string) (found []store.Appointment, err error) {
	if sender == "" || !t.settings.AddEvents {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	call := t.account.Calendar.Events.List(google.Primary).PrivateExtendedProperty(senderProperty + "=" + sender).TimeMin(t.now().Format(time.RFC3339))
	err = call.Pages(ctx, func(page *calendar.Events) error {
		for _, e := range page.Items {
			if e.Status != statusCancelled && amendable(e) {
				found = append(found, t.appointmentOf(e))
			}
		}
		return nil
	})
	slices.SortStableFunc(found, func(a, b store.Appointment) int { return a.Start.Compare(b.Start) })
	return found[:min(len(found), maxEarlier)], google.Explain("look at the calendar", err)
}

func (t *Triage) numbered(events []store.Appointment) string {
	var lines []string
	for i, a := range events {
		lines = append(lines, t.Renderer.Plain(md.Line(md.Format("%d. %s: %s %s", i+1, t.span(&a), a.Title, a.Place), 300)))
	}
	return strings.Join(lines, "\n")
}

// amendment is what becomes of an earlier event, or nil if it stays as it is. With no
// new time, the old one is off all the same.
func amendment(was store.Appointment, to *store.Appointment, keepsLength bool) *store.Appointment {
	next := was
	next.Was, next.Cancelled = &was, to == nil
	if to == nil {
		return &next
	}
	next.Start, next.End, next.AllDay, next.Place, next.UID = to.Start, to.End, to.AllDay, cmp.Or(to.Place, was.Place), to.UID
	if keepsLength && !to.AllDay && !was.AllDay {
		next.End = to.Start.Add(was.End.Sub(was.Start))
	}
	if alike(next, was) {
		return nil
	}
	return &next
}

func alike(a, b store.Appointment) bool {
	if a.Cancelled || b.Cancelled {
		return a.Cancelled == b.Cancelled
	}
	return a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.AllDay == b.AllDay && a.Place == b.Place
}

// amend takes an event from one state to another, so it is also its own undoing. It edits
// in place, which keeps the owner's notes and reminders. Doing it twice is harmless.
func (t *Triage) amend(ctx context.Context, from, to store.Appointment) error {
	events := t.account.Calendar.Events
	event, err := events.Get(google.Primary, from.ID).Context(ctx).Do()
	if err != nil {
		return google.Explain("find the event", err)
	}
	switch present := t.appointmentOf(event); {
	case alike(present, to):
		return nil
	case !alike(present, from) || !amendable(event):
		return errEdited
	case to.Cancelled:
		call := events.Delete(google.Primary, event.Id).SendUpdates("none")
		call.Header().Set("If-Match", event.Etag)
		return google.Explain("remove the event", call.Context(ctx).Do())
	}
	span := t.span(&to)
	call := events.Patch(google.Primary, event.Id, &calendar.Event{
		Status:   "confirmed", // which brings back a deleted one
		Location: to.Place, Start: eventTime(span.Start, to.AllDay), End: eventTime(span.End, to.AllDay), ForceSendFields: []string{"Location"},
	}).SendUpdates("none")
	call.Header().Set("If-Match", event.Etag)
	_, err = call.Context(ctx).Do()
	return google.Explain("change the event", err)
}
