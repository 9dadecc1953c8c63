package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"conduit/conduit/store"
)

// This file has what can be done to one time of a reminder. None of it takes the schedule away.

// reschedule sets a reminder's next delivery: the next time of its series, or else a snooze,
// a nag or a moved time that comes sooner.
func (ts *TaskStore) reschedule(m *store.Reminder, now time.Time) error {
	next, err := ts.following(m.Recurrence, m.FirstAt, now)
	if m.Paused || next.IsZero() || !m.AgainAt.IsZero() && m.AgainAt.Before(next) {
		next = m.AgainAt
	}
	m.NextAt = next
	return err
}

// hasMovedTime says whether AgainAt is one of a series' times that the owner has moved. While a
// delivery awaits Done, it is a snooze or a nag instead.
func hasMovedTime(m store.Reminder) bool {
	return m.Repeats() && !m.AwaitsDone && !m.AgainAt.IsZero()
}

// splitOffMovedTime makes a reminder of its own of a moved time that is no longer the next, as after
// a change of schedule. The delivery that comes before it needs AgainAt for its snooze or nag.
func (ts *TaskStore) splitOffMovedTime(tx *store.Tx, m *store.Reminder) error {
	if !hasMovedTime(*m) || !m.AgainAt.After(m.NextAt) {
		return nil
	}
	once := store.Reminder{Text: m.Text, MadeIn: m.MadeIn, Nag: m.Nag, NextAt: m.AgainAt, UpdatedAt: ts.Now()}
	once.Zone = m.Zone
	m.AgainAt = time.Time{}
	return tx.AddReminder(&once)
}

// snooze has a reminder delivered again at a time, and says when it is next delivered. If a moved
// time holds AgainAt, the snooze becomes a reminder of its own, so that neither is lost.
func (ts *TaskStore) snooze(tx *store.Tx, m store.Reminder, until, now time.Time) (time.Time, error) {
	if hasMovedTime(m) {
		once := store.Reminder{Text: m.Text, MadeIn: m.MadeIn, Nag: m.Nag, AwaitsDone: true, AgainAt: until, NextAt: until, UpdatedAt: ts.Now()}
		return until, tx.AddReminder(&once)
	}
	m.AwaitsDone, m.AgainAt = true, until
	if err := ts.reschedule(&m, now); err != nil {
		return time.Time{}, err
	}
	return m.NextAt, ts.saveReminder(tx, m)
}

// nextNag waits for the end of the quiet hours. It is zero for a reminder that does not nag.
func (ts *TaskStore) nextNag(m store.Reminder, now time.Time) time.Time {
	if m.Nag == 0 {
		return time.Time{}
	}
	return cmp.Or(QuietUntil(ts.Settings, now.Add(m.Nag)), now.Add(m.Nag))
}

// acknowledge ticks off what has been delivered, and so ends any snooze or nag. A reminder
// that has no later time is then done.
func (ts *TaskStore) acknowledge(m *store.Reminder, now time.Time) error {
	if m.AwaitsDone || !m.Repeats() {
		m.AwaitsDone, m.AgainAt = false, time.Time{}
	}
	err := ts.reschedule(m, now)
	m.Done = m.NextAt.IsZero() && !m.Paused
	return err
}

// tickOff is for the list, where the owner names no time. It takes the one that has been delivered.
// If that is ticked off already, it takes the next, unless the last is nearer.
func (ts *TaskStore) tickOff(m *store.Reminder, now time.Time) error {
	isEarly := m.Repeats() && !m.AwaitsDone && m.NextAt.After(now) && (m.LastAt.IsZero() || m.NextAt.Sub(now) < now.Sub(m.LastAt))
	if isEarly && !m.PausedUntil.After(now) {
		m.LastAt = m.NextAt
		if err := ts.skipReminder(m, now); err != nil {
			return err
		}
	}
	return ts.acknowledge(m, now)
}

func (ts *TaskStore) skipReminder(m *store.Reminder, now time.Time) error {
	s, err := ts.series(m.Recurrence)
	switch {
	case err != nil:
		return err
	case hasMovedTime(*m) && m.AgainAt.Equal(m.NextAt):
		m.AgainAt = time.Time{}
	default:
		m.Skipped = cmp.Or(s.following(m.FirstAt, now), m.Skipped)
	}
	return ts.reschedule(m, now)
}

func (ts *TaskStore) pauseReminder(m *store.Reminder, until string, now time.Time) error {
	if !m.Repeats() {
		return errNoSeries
	}
	if err := ts.pauseUntil(&m.Recurrence, until, now); err != nil {
		return err
	}
	m.Paused, m.Done = false, false
	if m.AgainAt.Before(m.PausedUntil) {
		m.AgainAt = time.Time{}
	}
	return cmp.Or(ts.checkTimeLeft(m.Recurrence, now), ts.reschedule(m, now))
}

// moveReminder gives a reminder a time. In a series, that takes the place of the next time if
// it is on the same day or later, and otherwise comes before it.
func (ts *TaskStore) moveReminder(m *store.Reminder, typed string, now time.Time) error {
	zone, err := ts.zone(m.Zone)
	if err != nil {
		return err
	}
	at, err := parseFuture(typed, now.In(zone))
	if err != nil {
		return err
	}
	// A time that has been moved before is moved again, and no further one is given up for it.
	movesAgain := hasMovedTime(*m) && m.AgainAt.After(now) && m.Skipped.After(now)
	m.Done, m.AwaitsDone = false, false
	if !m.Repeats() {
		m.NextAt, m.AgainAt = at, time.Time{}
		return nil
	}
	s, err := ts.series(m.Recurrence)
	if err != nil {
		return err
	}
	next := s.following(m.FirstAt, now)
	if !next.IsZero() && !movesAgain && !m.Paused && !wallClock(at).Before(wallClock(next).Truncate(day)) {
		m.Skipped = next
		next = s.following(next, next)
	}
	if !next.IsZero() && !m.Paused && at.After(next) {
		return fmt.Errorf("this reminder repeats, and its next time cannot be moved past the one after that (%s): pause it, or add another reminder", ts.When(next))
	}
	m.AgainAt = at
	return ts.reschedule(m, now)
}
