package email

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// file labels a judged mail and adds its event. It is harmless to repeat after a crash.
func (t *Triage) file(ctx context.Context, m store.Mail) error {
	var add, remove []string
	for _, name := range m.Labels {
		add = append(add, t.label(name))
	}
	if t.settings.MarkRead && !slices.Contains(m.Labels, labelUnclassified) {
		remove = []string{backend.Unread}
	}
	switch err := t.account.mailbox.Relabel(ctx, m.ID, add, remove); {
	case err == nil:
		t.clearReport(aboutLabels)
	case backend.KindOf(err) == backend.Gone:
		return t.finishGone(ctx, m)
	case affectsAllMail(err):
		return err
	case !backend.IsFinal(err) && t.postpone(&m):
		return t.save(m)
	default:
		t.report(aboutLabels, md.Format("Mail could not be labelled."), err)
	}
	// With no chat, the owner would get neither word of the event nor its Undo.
	if _, paired := t.Outbox.Home(); m.Event == nil || !paired || t.account.calendar == nil {
		return t.finish(m)
	}
	added, err := t.addEvent(ctx, m)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		t.clearReport(aboutCalendar)
	case !backend.IsFinal(err) && t.postpone(&m): // the calendar's trouble must not stop the mail
		return t.save(m)
	default:
		t.report(aboutCalendar, md.Format("Appointments from mail are not reaching your calendar, starting with %s.", md.Bold(m.Event.Title)), err)
	}
	m.Event.Added = added
	if inDigest(m) || !added && m.Event.Was == nil {
		return t.finish(m)
	}
	return t.finish(m, t.eventNotice(m))
}

func (r reporter) label(name string) string { return r.Config.Mail.LabelPrefix + "/" + name }

// fingerprint is in hex digits, which the calendar allows in ids and in searches for a property.
func fingerprint(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("conduit "+text)))[:32]
}

// eventKey is derived from the mail's id, so that a second try adds no second event.
func eventKey(mail string) string { return fingerprint(mail) }

// senderKey goes by the address alone, since anybody can give any name.
func senderKey(address string) string {
	if address == "" {
		return ""
	}
	return fingerprint(address)
}

func (t *Triage) span(a *store.Appointment) agenda.Span {
	zone := t.Config.Timezone.Location()
	return agenda.Span{Start: a.Start.In(zone), End: a.End.In(zone), AllDay: a.AllDay}
}

// addEvent puts a mail's appointment in the calendar. It returns false if an invitation, an earlier
// mail or the owner has put it there already, and for an amendment, which waits for the owner's tap.
func (t *Triage) addEvent(ctx context.Context, m store.Mail) (bool, error) {
	a, key := m.Event, eventKey(m.ID)
	present, err := t.account.calendar.Events(ctx, backend.Query{Period: t.span(a)})
	if err != nil {
		return false, err
	}
	own := slices.IndexFunc(present, func(e backend.Event) bool { return e.ID == a.ID || e.Key == key })
	duplicate := slices.ContainsFunc(present, func(e backend.Event) bool { return e.ID != a.ID && isSameEvent(a, e) })
	switch {
	case a.Was != nil:
		if duplicate && !a.Start.Equal(a.Was.Start) { // the new time is there, so the old one only has to go
			*a = *amendment(*a.Was, nil, false)
		}
		return false, nil
	case own >= 0:
		a.ID = present[own].ID
		return true, nil
	case duplicate:
		return false, nil
	}
	a.ID, err = t.account.calendar.Add(ctx, backend.Event{
		Key: key, Title: a.Title, Place: a.Place, Span: t.span(a), Sender: a.Sender,
		Notes: "Added by Conduit, from a mail.\nFrom: " + m.From + "\nSubject: " + m.Subject,
		Free:  a.AllDay, // a deadline leaves the day free
	})
	return err == nil, err
}

func isSameEvent(a *store.Appointment, e backend.Event) bool {
	if a.UID != "" && e.UID == a.UID {
		return true
	}
	// One sender may well have two deadlines on a day, but hardly two appointments at a minute.
	sameSender := !a.AllDay && a.Sender != "" && e.Sender == a.Sender
	return e.Start.Equal(a.Start) && e.AllDay == a.AllDay && (sameSender || strings.EqualFold(e.Title, a.Title))
}

// toggle takes a mail's event out of the calendar, or makes or undoes its amendment.
func (t *Triage) toggle(ctx context.Context, m store.Mail) error {
	switch a := m.Event; {
	case t.account.calendar == nil:
		return backend.Refused.Errorf("the account no longer has a calendar")
	case a.Was != nil && a.Added:
		return t.amend(ctx, m, *a, *a.Was)
	case a.Was != nil:
		return t.amend(ctx, m, *a.Was, *a)
	}
	added := *m.Event
	added.ID = cmp.Or(added.ID, eventKey(m.ID)) // 0.1.0 stored none, as Google's id is the key
	return t.amend(ctx, m, added, *amendment(added, nil, false))
}

// applyTap carries out the owner's tap on an event's notice.
func (t *Triage) applyTap(ctx context.Context, m store.Mail) error {
	switch err := t.toggle(ctx, m); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
	case !backend.IsFinal(err) && t.postpone(&m):
		return t.save(m)
	default:
		return t.finish(m, t.failedNotice(m, err))
	}
	m.Event.Added = !m.Event.Added
	switch {
	case inDigest(m):
		return t.finish(m)
	case m.Event.Added:
		return t.finish(m, t.eventNotice(m))
	}
	return t.finish(m, t.undoneNotice(m))
}
