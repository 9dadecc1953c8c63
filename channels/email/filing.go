package email

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/agenda"
	"conduit/channels/email/google"
	"conduit/channels/email/letter"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// senderProperty marks an event, unseen, with the senderKey of the mail that it came from.
const senderProperty = "conduitSender"

// file makes Gmail and the calendar show a judgement. A crash repeats it, to the same effect.
func (t *Triage) file(ctx context.Context, m store.Mail) error {
	var add, remove []string
	for _, name := range m.Labels {
		add = append(add, t.label(name))
	}
	if t.settings.MarkRead && m.Failure == "" {
		remove = []string{labelUnread}
	}
	switch err := relabel(ctx, t.account, m.ID, add, remove); {
	case err == nil:
		t.clearReport(aboutLabels)
	case google.Gone(err):
		return t.advance(m, store.MailDone)
	case stopsAll(err):
		return err
	case !google.Refused(err) && t.postpone(&m):
		return t.save(m)
	default:
		t.report(aboutLabels, md.Format("Mail could not be labelled."), err)
	}
	// With no chat, the owner would get neither word of the event nor its Undo.
	if _, paired := t.Outbox.Home(); m.Event == nil || !paired {
		return t.advance(m, store.MailDone)
	}
	added, err := t.showEvent(ctx, m)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		t.clearReport(aboutCalendar)
	case !google.Refused(err) && t.postpone(&m): // the calendar's trouble must not stop the mail
		return t.save(m)
	default:
		t.report(aboutCalendar, md.Format("Appointments from mail are not reaching your calendar, starting with %s.", md.Bold(m.Event.Title)), err)
	}
	m.Event.Added = added
	if inDigest(m) || !added && m.Event.Was == nil {
		return t.advance(m, store.MailDone)
	}
	return t.advance(m, store.MailDone, t.eventNotice(m))
}

func (t *Triage) label(name string) string { return t.settings.LabelPrefix + "/" + name }

// fingerprint is in hex digits, which the calendar allows in ids and in searches for a property.
func fingerprint(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("conduit "+text)))[:32]
}

// eventID is the same at each try.
func eventID(mail string) string { return fingerprint(mail) }

// senderKey goes by the address alone, since anybody can give any name.
func senderKey(l letter.Letter) string {
	if l.Sender == "" {
		return ""
	}
	return fingerprint(l.Sender)
}

func (t *Triage) span(a *store.Appointment) agenda.Span {
	zone := t.Config.Timezone.Location()
	return agenda.Span{Start: a.Start.In(zone), End: a.End.In(zone), AllDay: a.AllDay}
}

// showEvent makes the calendar show a mail's appointment. It says false if it did already,
// from an invitation, an earlier mail or the owner, and for an amendment, which it only prepares.
func (t *Triage) showEvent(ctx context.Context, m store.Mail) (bool, error) {
	a, id := m.Event, cmp.Or(m.Event.ID, eventID(m.ID))
	var present []*calendar.Event
	call := t.account.Calendar.Events.List(google.Primary).SingleEvents(true).TimeMin(a.Start.Format(time.RFC3339)).TimeMax(a.End.Format(time.RFC3339))
	err := call.Pages(ctx, func(page *calendar.Events) error {
		present = append(present, page.Items...)
		return nil
	})
	twin := slices.ContainsFunc(present, func(e *calendar.Event) bool { return e.Id != id && repeats(a, t.span(a), e) })
	switch {
	case err != nil:
		return false, google.Explain("look at the calendar", err)
	case a.Was != nil:
		if twin && !a.Start.Equal(a.Was.Start) { // the new time is there, so the old one only has to go
			*a = *amendment(*a.Was, nil, false)
		}
		return false, nil
	case slices.ContainsFunc(present, func(e *calendar.Event) bool { return e.Id == id }):
		return true, nil
	case twin:
		return false, nil
	}
	err = t.addEvent(ctx, m)
	return err == nil, err
}

func (t *Triage) addEvent(ctx context.Context, m store.Mail) error {
	a, span := m.Event, t.span(m.Event)
	event := &calendar.Event{
		Id: eventID(m.ID), Summary: a.Title, Location: a.Place, Start: eventTime(span.Start, a.AllDay), End: eventTime(span.End, a.AllDay),
		Description:        html.EscapeString("Added by Conduit, from a mail.\nFrom: " + m.From + "\nSubject: " + m.Subject),
		ExtendedProperties: &calendar.EventExtendedProperties{Private: map[string]string{senderProperty: a.Sender}},
	}
	if a.AllDay {
		event.Transparency = "transparent" // a deadline leaves the day free
	}
	_, err := t.account.Calendar.Events.Insert(google.Primary, event).SendUpdates("none").Context(ctx).Do()
	if google.Status(err) == http.StatusConflict {
		return nil
	}
	return google.Explain("add the event", err)
}

func repeats(a *store.Appointment, span agenda.Span, e *calendar.Event) bool {
	if a.UID != "" && e.ICalUID == a.UID {
		return true
	}
	other := spanOf(e, span.Start.Location())
	// One sender may well have two deadlines on a day, but hardly two appointments at a minute.
	sameSender := !span.AllDay && e.ExtendedProperties != nil && a.Sender != "" && e.ExtendedProperties.Private[senderProperty] == a.Sender
	return other.Start.Equal(span.Start) && other.AllDay == span.AllDay && (sameSender || strings.EqualFold(e.Summary, a.Title))
}

// toggle takes a mail's event out of the calendar, or makes or undoes its amendment.
func (t *Triage) toggle(ctx context.Context, m store.Mail) error {
	switch a := m.Event; {
	case a.Was != nil && a.Added:
		return t.amend(ctx, *a, *a.Was)
	case a.Was != nil:
		return t.amend(ctx, *a.Was, *a)
	}
	err := t.account.Calendar.Events.Delete(google.Primary, eventID(m.ID)).SendUpdates("none").Context(ctx).Do()
	if google.Gone(err) {
		return nil
	}
	return google.Explain("remove the event", err)
}

// applyTap carries out the owner's tap on an event's notice.
func (t *Triage) applyTap(ctx context.Context, m store.Mail) error {
	switch err := t.toggle(ctx, m); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
	case !google.Refused(err) && !errors.Is(err, errEdited) && t.postpone(&m):
		return t.save(m)
	default:
		return t.advance(m, store.MailDone, t.failedNotice(m, err))
	}
	m.Event.Added = !m.Event.Added
	switch {
	case inDigest(m):
		return t.advance(m, store.MailDone)
	case m.Event.Added:
		return t.advance(m, store.MailDone, t.eventNotice(m))
	}
	return t.advance(m, store.MailDone, t.undoneNotice(m))
}
