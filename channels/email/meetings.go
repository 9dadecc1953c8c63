package email

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"conduit/channels/email/agenda"
	"conduit/channels/email/backend"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	// lookEvery is how soon a meeting that was added at short notice is seen.
	lookEvery = 5 * time.Minute
	// maxReminders limits what one look at the calendar sends, since anybody can send invitations.
	maxReminders = 5
	// reportMeetingsAfter is shorter than reportAfter, as a reminder cannot be caught up on.
	reportMeetingsAfter = 15 * time.Minute
)

// meetings reminds the owner of one account's events. It looks at the calendar again when a
// reminder is due, so that none comes for a meeting that has been moved or called off.
type meetings struct {
	reporter
	reminders Reminders
	before    time.Duration

	lookAt  time.Time
	failing backoff
}

func (m *meetings) step(ctx context.Context, now time.Time) time.Duration {
	if now.Before(m.lookAt) {
		return m.lookAt.Sub(now)
	}
	m.lookAt = now.Add(lookEvery)
	switch err := m.look(ctx, now); {
	case ctx.Err() != nil:
	case err == nil:
		m.failing = backoff{}
		m.clearReport(aboutMeetings)
	default:
		m.fail(err, now)
	}
	return m.lookAt.Sub(now)
}

func (m *meetings) fail(cause error, now time.Time) {
	m.Log.Warn("look for meetings", "error", cause)
	m.failing.extend(cause, now, 30*time.Second, lookEvery)
	m.lookAt = m.failing.until
	if backend.KindOf(cause) == backend.LoginRefused {
		m.lookAt = now.Add(reportMeetingsAfter)
	}
	known, _ := m.isReported(aboutLogin) // if that cannot be read, neither can a notice be stored
	if !known && backend.KindOf(cause) != backend.LoggedOut && now.Sub(m.failing.since) >= reportMeetingsAfter {
		m.report(aboutMeetings, md.Format("You are getting no reminders of meetings."), cause)
	}
}

func (m *meetings) look(ctx context.Context, now time.Time) error {
	if _, paired := m.Outbox.Home(); !paired {
		return nil
	}
	events, err := m.account.calendar.Events(ctx, backend.Query{Period: agenda.Span{Start: now, End: m.lookAt.Add(m.before)}})
	if err != nil {
		return err
	}
	var due []backend.Event
	for _, e := range events {
		switch at := e.Start.Add(-m.before); {
		case e.AllDay || e.Response == backend.Declined || !e.Start.After(now):
		case !at.After(now):
			due = append(due, e)
		case at.Before(m.lookAt):
			m.lookAt = at
		}
	}
	if len(due) == 0 {
		return nil
	}
	return m.DB.Update(func(tx *store.Tx) error { return m.remind(tx, due, now) })
}

// remind goes by a meeting's UID, which is the same in each calendar that has it.
func (m *meetings) remind(tx *store.Tx, due []backend.Event, now time.Time) error {
	var texts []string
	for _, e := range due {
		isNew, err := tx.AddReceipt(fmt.Sprint("meeting:", fingerprint(cmp.Or(e.UID, e.ID)), ":", e.Start.Unix()))
		if err != nil {
			return err
		}
		if isNew {
			texts = append(texts, m.describe(e, now))
		}
	}
	if more := len(texts) - maxReminders; more > 0 {
		texts = append(texts[:maxReminders], "Also soon in your calendar: "+md.Count(more, "more event"))
	}
	for _, text := range texts {
		if err := m.reminders.Remind(tx, store.Address{}, text); err != nil {
			return err
		}
	}
	return nil
}

func (m *meetings) describe(e backend.Event, now time.Time) string {
	layout := "at 15:04"
	if e.Start.Format(time.DateOnly) != now.In(e.Start.Location()).Format(time.DateOnly) {
		layout = "on Monday at 15:04"
	}
	text := cmp.Or(defang(m.Renderer, e.Title, 200), "A meeting") + ", " + e.Start.Format(layout)
	if place := defang(m.Renderer, e.Place, 200); place != "" {
		text += ", " + place
	}
	return text
}
