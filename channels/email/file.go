package email

import (
	"context"
	"crypto/sha256"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/calendar/v3"

	"conduit/channels/email/agenda"
	"conduit/channels/email/google"
	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// senderProperty marks an event, unseen, with the sender of the mail that it came from.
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
		t.mended(aboutLabels)
	case google.Gone(err):
		return t.advance(m, store.MailDone)
	case stopsAll(err):
		return err
	case !google.Refused(err) && t.postpone(&m):
		return t.save(m)
	default:
		t.report(aboutLabels, "Mail could not be labelled.", err)
	}
	// With no chat, the owner would get neither word of the event nor its Undo.
	if _, paired := t.router.Home(); m.Event == nil || !paired {
		return t.advance(m, store.MailDone)
	}
	added, err := t.addEvent(ctx, m)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		t.mended(aboutCalendar)
	case !google.Refused(err) && t.postpone(&m): // the calendar's trouble must not stop the mail
		return t.save(m)
	default:
		t.report(aboutCalendar, "Appointments from mail are not reaching your calendar, starting with "+md.Bold(m.Event.Title)+".", err)
	}
	if m.Event.Added = added; !added || m.Batch != "" {
		return t.advance(m, store.MailDone)
	}
	return t.advance(m, store.MailDone, t.eventNotice(m))
}

func (t *Triage) label(name string) string { return t.settings.LabelPrefix + "/" + name }

// eventID is the same at each try. Hex digits are among those that the calendar allows.
func eventID(mail string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("conduit "+mail)))[:32]
}

func (t *Triage) span(a *store.Appointment) agenda.Span {
	zone := t.router.Config.Timezone
	return agenda.Span{Start: a.Start.In(zone), End: a.End.In(zone), AllDay: a.AllDay}
}

// addEvent says false if the calendar had the appointment already, from an invitation,
// an earlier mail or the owner.
func (t *Triage) addEvent(ctx context.Context, m store.Mail) (bool, error) {
	a, span, id := m.Event, t.span(m.Event), eventID(m.ID)
	var present []*calendar.Event
	err := t.account.Calendar.Events.List(google.Primary).SingleEvents(true).
		TimeMin(a.Start.Format(time.RFC3339)).TimeMax(a.End.Format(time.RFC3339)).Pages(ctx, func(page *calendar.Events) error {
		present = append(present, page.Items...)
		return nil
	})
	switch {
	case err != nil:
		return false, google.Explain("look at the calendar", err)
	case slices.ContainsFunc(present, func(e *calendar.Event) bool { return e.Id == id }):
		return true, nil
	case slices.ContainsFunc(present, func(e *calendar.Event) bool { return repeats(m, span, e) }):
		return false, nil
	}
	event := &calendar.Event{
		Id: id, Summary: a.Title, Location: a.Place, Start: eventTime(span.Start, a.AllDay), End: eventTime(span.End, a.AllDay),
		Description:        html.EscapeString("Added by Conduit, from a mail.\nFrom: " + m.From + "\nSubject: " + m.Subject),
		ExtendedProperties: &calendar.EventExtendedProperties{Private: map[string]string{senderProperty: m.From}},
	}
	if a.AllDay {
		event.Transparency = "transparent" // a deadline leaves the day free
	}
	_, err = t.account.Calendar.Events.Insert(google.Primary, event).SendUpdates("none").Context(ctx).Do()
	if err == nil || google.Status(err) == http.StatusConflict {
		return true, nil
	}
	return false, google.Explain("add the event", err)
}

func repeats(m store.Mail, span agenda.Span, e *calendar.Event) bool {
	if m.Event.UID != "" && e.ICalUID == m.Event.UID {
		return true
	}
	other := spanOf(e, span.Start.Location())
	// One sender may well have two deadlines on a day, but hardly two appointments at a minute.
	sameSender := !span.AllDay && e.ExtendedProperties != nil && m.From != "" && e.ExtendedProperties.Private[senderProperty] == m.From
	return other.Start.Equal(span.Start) && other.AllDay == span.AllDay && (sameSender || strings.EqualFold(e.Summary, m.Event.Title))
}

// undo takes a mail's event out of the calendar again.
func (t *Triage) undo(ctx context.Context, m store.Mail) error {
	err := t.account.Calendar.Events.Delete(google.Primary, eventID(m.ID)).SendUpdates("none").Context(ctx).Do()
	notice := t.eventNotice(m)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil, google.Gone(err):
		if m.Event.Added = false; m.Batch != "" {
			return t.advance(m, store.MailDone)
		}
		notice = t.eventNotice(m)
	case !google.Refused(err) && t.postpone(&m):
		return t.save(m)
	default:
		notice.Tag, notice.Silent = "", false
		notice.Text = md.Paragraphs("⚠️ This is still in your calendar: "+t.eventLine(m), conduit.Sentence(google.Explain("remove it", err)))
	}
	return t.advance(m, store.MailDone, notice)
}
