package email

import (
	"cmp"
	"context"
	"strings"
	"time"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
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
)

var errEventEdited = backend.Changed.Errorf("the event has been changed since, so Conduit has left it as it is: change it in your calendar")

// amendable is false once the owner has added guests to an event or made it repeat.
func amendable(e backend.Event) bool { return len(e.Guests) == 0 && !e.Repeats }

func (t *Triage) appointmentOf(e backend.Event) store.Appointment {
	return store.Appointment{ID: e.ID, Title: titleOf(t.Renderer, e.Title), Place: e.Place, Start: e.Start, End: e.End, AllDay: e.AllDay}
}

// earlierEvents lists the coming events that a sender may amend. It asks the calendar,
// which has the owner's own edits, and outlasts the rows of finished mails.
func (t *Triage) earlierEvents(ctx context.Context, sender string) (found []store.Appointment, err error) {
	if sender == "" || !t.addsEvents() {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	events, err := t.account.calendar.Events(ctx, backend.Query{Period: agenda.Span{Start: t.now(), End: t.now().AddDate(yearsAhead, 0, 0)}, Sender: sender})
	for _, e := range events {
		if amendable(e) && len(found) < maxEarlier {
			found = append(found, t.appointmentOf(e))
		}
	}
	return found, err
}

func (t *Triage) numbered(events []store.Appointment) string {
	var lines []string
	for i, a := range events {
		lines = append(lines, t.Renderer.Plain(md.Line(md.Format("%d. %s: %s %s", i+1, t.span(&a), a.Title, a.Place), 300)))
	}
	return strings.Join(lines, "\n")
}

// amendment is what becomes of an earlier event, or nil if it stays as it is. A change that
// gives no new time cancels it.
func amendment(was store.Appointment, to *store.Appointment, keepsLength bool) *store.Appointment {
	next := was
	next.Was, next.Cancelled = &was, to == nil
	if to == nil {
		return &next
	}
	next.Start, next.End, next.AllDay = to.Start, to.End, to.AllDay
	next.Place = cmp.Or(to.Place, was.Place)
	next.UID = to.UID
	if keepsLength && !to.AllDay && !was.AllDay {
		next.End = to.Start.Add(was.End.Sub(was.Start))
	}
	if sameTimeAndPlace(next, was) {
		return nil
	}
	return &next
}

func sameTimeAndPlace(a, b store.Appointment) bool {
	if a.Cancelled || b.Cancelled {
		return a.Cancelled == b.Cancelled
	}
	return a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.AllDay == b.AllDay && a.Place == b.Place
}

// amend takes the event of a mail from one state to another, so it serves for Undo too.
// Doing it twice is harmless.
func (t *Triage) amend(ctx context.Context, m store.Mail, from, to store.Appointment) error {
	calendar := t.account.calendar
	event, err := calendar.Event(ctx, from.ID)
	present := t.appointmentOf(event)
	present.Cancelled = backend.KindOf(err) == backend.Gone
	switch {
	case err != nil && !present.Cancelled:
		return err
	case sameTimeAndPlace(present, to):
		return nil
	case !sameTimeAndPlace(present, from) || !amendable(event):
		return errEventEdited
	case from.Cancelled:
		return calendar.Restore(ctx, from.ID, m.Event.Backup)
	case to.Cancelled:
		m.Event.Backup = event.Backup
		if err := t.save(m); err != nil {
			return err
		}
		return calendar.Delete(ctx, event)
	}
	event.Span, event.Place = t.span(&to), to.Place
	return calendar.Move(ctx, event)
}
