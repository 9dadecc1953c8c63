package scheduler

import (
	"cmp"
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

const reminderButton = "reminder"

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
	if isSnoozeOrNag := m.AwaitsDone && m.NextAt.Equal(m.AgainAt); !isSnoozeOrNag {
		m.LastAt = m.NextAt
	}
	m.AwaitsDone = true
	// A snooze that ends later stays, unless the reminder nags until Done anyway.
	if m.Nag > 0 || !m.AgainAt.After(now) {
		m.AgainAt = s.nextNag(m, now)
	}
	if err := s.reschedule(&m, now); err != nil {
		text = md.Lines(text, md.Format("⚠️ It will not repeat. %s", md.Sentence(err.Error())))
	}
	return errors.Join(s.saveReminder(tx, m), s.deliver(tx, m, text))
}

func (s *Scheduler) deliver(tx *store.Tx, m store.Reminder, text md.Doc) error {
	buttons := [][]outbox.Button{{outbox.NewButton("✅ Done", reminderButton, m.ID, "done")}, nil}
	for i, snooze := range snoozes {
		buttons[1] = append(buttons[1], outbox.NewButton(snooze.label, reminderButton, m.ID, i))
	}
	return s.send(tx, m.MadeIn, outbox.Message{Text: md.Format("🔔 %s", text), Buttons: buttons, Unprompted: true})
}

func (s *Scheduler) pressReminder(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		m, err := findReminder(tx.Reader, a.Params.ID(0), chatOf(a))
		if errors.Is(err, store.ErrNotFound) || err == nil && m.Done {
			a.Toast(md.Format("That reminder is already done or deleted."))
			a.Disarm()
			return nil
		}
		if err != nil {
			return err
		}
		tx.OnCommit(s.Wake)
		if a.Params.Text(1) == "done" {
			return s.pressDone(tx, a, m)
		}
		return s.pressSnooze(tx, a, m, a.Params.Int(1))
	})
}

func (s *Scheduler) pressDone(tx *store.Tx, a *conduit.Action, m store.Reminder) error {
	if err := s.acknowledge(&m, s.localNow()); err != nil {
		return err
	}
	a.Revise(outbox.Message{Text: s.tickedOff(m, md.Text(m.Text))})
	return s.saveReminder(tx, m)
}

func (s *Scheduler) pressSnooze(tx *store.Tx, a *conduit.Action, m store.Reminder, choice int) error {
	if choice < 0 || choice >= len(snoozes) {
		return requests.ErrSettled
	}
	now := s.localNow()
	until, err := parseFuture(snoozes[choice].until, now)
	if err != nil {
		return err
	}
	next, err := s.snooze(tx, m, until, now)
	if err != nil {
		return err
	}
	a.Revise(outbox.Message{Text: md.Format("💤 %s · again %s", m.Text, s.When(next))})
	return nil
}

// tickedOff says that a reminder's text is done, and when it comes again if it does.
func (s *Scheduler) tickedOff(m store.Reminder, text md.Doc) md.Doc {
	if m.NextAt.IsZero() {
		return md.Format("✅ %s", text)
	}
	return md.Format("✅ %s · next %s", text, s.When(m.NextAt))
}
