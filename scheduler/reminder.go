package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

const (
	reminderButton  = "reminder"
	longestReminder = 2000
	mostReminders   = 10_000
)

// snoozes are the buttons under a reminder, with the time that each stands for.
var snoozes = [...]struct{ label, until string }{
	{"💤 10 min", "in 10m"}, {"💤 1 hour", "in 1h"}, {"💤 Until 09:00", "09:00"},
}

// Remind delivers a plain reminder now, with its Done and snooze buttons, inside the
// caller's transaction. A zero address is the owner's chat. What it says is taken to be
// private, so the owner's chat also stands in for one that others can read.
func (s *Scheduler) Remind(tx *store.Tx, to store.Address, text string) error {
	here, err := chatAt(tx.Reader, to, store.Owner)
	m := store.Reminder{Text: text, MadeIn: here, UpdatedAt: s.Now()}
	if err = cmp.Or(err, tx.AddReminder(&m)); err != nil {
		return err
	}
	return s.deliver(tx, m, md.Text(text))
}

func (s *Scheduler) fireReminder(tx *store.Tx, id int64, now time.Time) error {
	m, err := tx.Reminder(id)
	if err != nil || !isDue(m.NextAt, now) {
		return err
	}
	text := md.Text(m.Text)
	if s.isLate(m.NextAt, now) {
		text = s.markLate(text, m.NextAt)
	}
	if m.NextAt, err = s.following(m.Cron, m.Zone, m.FirstAt, now); err != nil {
		text = md.Lines(text, md.Format("⚠️ It will not repeat. %s", md.Sentence(err.Error())))
	}
	m.UpdatedAt = now
	return errors.Join(tx.SaveReminder(m), s.deliver(tx, m, text))
}

func (s *Scheduler) deliver(tx *store.Tx, m store.Reminder, text md.Doc) error {
	buttons := [][]outbox.Button{{outbox.NewButton("✅ Done", reminderButton, m.ID, "done")}, nil}
	for i, snooze := range snoozes {
		buttons[1] = append(buttons[1], outbox.NewButton(snooze.label, reminderButton, m.ID, i))
	}
	return s.send(tx, m.MadeIn, outbox.Message{Text: md.Format("🔔 %s", text), Buttons: buttons})
}

func (s *Scheduler) pressReminder(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		m, err := findReminder(tx.Reader, a.Params.ID(0), chatOf(a))
		if errors.Is(err, store.ErrNotFound) || err == nil && m.Done {
			a.Toast(md.Format("That is done or deleted already."))
			a.Disarm()
			return nil
		}
		if err != nil {
			return err
		}
		if a.Params.Text(1) == "done" {
			a.Revise(outbox.Message{Text: md.Format("✅ %s", m.Text)})
			if m.Cron != "" && !m.Todo { // done for this time only
				return nil
			}
			return s.finish(tx, m)
		}
		i := a.Params.Int(1)
		if i < 0 || i >= len(snoozes) {
			return requests.ErrSettled
		}
		until, err := ParseTime(snoozes[i].until, s.localNow())
		if err != nil {
			return err
		}
		// A snooze must not swallow the next time of one that repeats.
		if m.Cron == "" || m.NextAt.IsZero() || until.Before(m.NextAt) {
			m.NextAt = until
		}
		a.Revise(outbox.Message{Text: md.Format("💤 %s · again %s", m.Text, s.When(m.NextAt))})
		return s.saveReminder(tx, &m)
	})
}

func findReminder(db store.Reader, id int64, here store.MadeIn) (store.Reminder, error) {
	m, err := db.Reminder(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !sees(here, m.MadeIn) {
		return store.Reminder{}, fmt.Errorf("the reminder or to-do %d was %w", id, store.ErrNotFound)
	}
	return m, err
}

func remindersSeen(db store.Reader, here store.MadeIn) ([]store.Reminder, error) {
	open, err := db.OpenReminders()
	return slices.DeleteFunc(open, func(m store.Reminder) bool { return !sees(here, m.MadeIn) }), err
}

func (s *Scheduler) finish(tx *store.Tx, m store.Reminder) error {
	m.Done, m.NextAt = true, time.Time{}
	return s.saveReminder(tx, &m)
}

// saveReminder gives a new one its id.
func (s *Scheduler) saveReminder(tx *store.Tx, m *store.Reminder) error {
	tx.OnCommit(s.Wake)
	m.UpdatedAt = s.Now()
	if m.ID != 0 {
		return tx.SaveReminder(*m)
	}
	open, err := tx.CountOpenReminders()
	if err == nil && open >= mostReminders {
		err = fmt.Errorf("there can be at most %d reminders and to-dos: finish or delete some", mostReminders)
	}
	if err != nil {
		return err
	}
	return tx.AddReminder(m)
}

// reminderDraft is a reminder as somebody typed it. What is empty stays as it is.
type reminderDraft struct {
	Text string `json:"text,omitempty" jsonschema:"The words that the owner will read."`
	At   string `json:"at,omitempty" jsonschema:"To remind once: 2027-01-05 08:00, or in 20m."`
	Cron string `json:"cron,omitempty" jsonschema:"To remind repeatedly: five cron fields, @daily, or @every 90m."`
	Zone string `json:"timezone,omitempty" jsonschema:"An IANA zone for at or cron, if not the owner's."`
}

func (ts *TaskStore) applyReminder(m *store.Reminder, d reminderDraft) error {
	m.Text = cmp.Or(strings.TrimSpace(d.Text), m.Text)
	zone, err := ts.zone(cmp.Or(tidy(d.Zone), m.Zone))
	if err != nil {
		return err
	}
	if given(&d.Zone) {
		m.Zone = zone.String()
	}
	switch now := ts.Now().In(zone); {
	case m.Text == "":
		return errors.New("say what it is about")
	case given(&d.At) && given(&d.Cron):
		return errors.New("give a time or a cron schedule, not both")
	case given(&d.At):
		m.Cron, m.Done = "", false
		m.NextAt, err = parseFuture(d.At, now)
	case given(&d.Cron), given(&d.Zone) && m.Cron != "":
		c, err := ParseCron(cmp.Or(tidy(d.Cron), m.Cron), zone)
		if err != nil {
			return err
		}
		m.Cron, m.Done = c.String(), false
		m.FirstAt = c.Next(now)
		m.NextAt = m.FirstAt
	case m.ID == 0 && !m.Todo:
		return errors.New("a reminder needs a time or a cron schedule")
	}
	return cmp.Or(err, checkLength("a reminder or to-do", m.Text, longestReminder))
}

// timing says when a reminder is next delivered, if ever.
func (ts *TaskStore) timing(m store.Reminder) string {
	if m.NextAt.IsZero() {
		return ""
	}
	if c, err := ts.cron(m.Cron, m.Zone); err == nil {
		return c.Words() + inZone(m.Zone) + ", next " + ts.When(m.NextAt)
	}
	return ts.When(m.NextAt)
}
