package scheduler

import (
	"cmp"
	"errors"
	"time"

	"conduit/conduit/store"
)

// If a clock that ran ahead made a run early by less than this, the run is not repeated when
// the clock is put back.
const earlyRunTolerance = 3 * time.Hour

// realign puts right the next times of all that repeats, after the owner's zone has changed
// or the clock has been put back. Either may have happened while the daemon was down.
func (s *Scheduler) realign(tx *store.Tx, now time.Time) error {
	change, err := s.followZone(tx, now)
	if len(change.moved)+len(change.question.OneOffs) > 0 {
		for _, m := range s.zoneMessages(change) {
			err = errors.Join(err, s.notify(tx, store.MadeIn{}, m))
		}
	}
	if err != nil {
		return err
	}
	// isWrong says whether the next time of a series is further off than it can be.
	isWrong := func(r store.Recurrence, next time.Time) (series, bool) {
		if !r.Repeats() || !next.After(now) {
			return series{}, false
		}
		times, err := s.series(r)
		return times, err == nil && times.isTooFar(next, now) // an error is reported when it is due
	}
	tasks, err1 := tx.Tasks()
	reminders, err2 := tx.OpenReminders()
	err = errors.Join(err1, err2)
	for _, t := range tasks {
		if times, wrong := isWrong(t.Recurrence, t.NextAt); err == nil && wrong {
			t.NextAt = times.first(now)
			err = tx.SaveTask(t)
		}
	}
	for _, m := range reminders {
		if times, wrong := isWrong(m.Recurrence, m.NextAt); err == nil && wrong && !m.Paused {
			m.FirstAt = times.firstAnchor(now)
			m.NextAt = times.first(now)
			m.AgainAt = time.Time{}
			err = tx.SaveReminder(m)
		}
	}
	return err
}

// isTooFar says whether a next time was worked out by a clock that ran ahead.
func (s series) isTooFar(next, now time.Time) bool {
	first := s.first(now)
	switch {
	case first.IsZero():
		return false
	case s.every != 0:
		return next.After(first) && next.After(s.ruledOutUntil(now).Add(s.every))
	case first.Sub(now) < earlyRunTolerance:
		first = cmp.Or(s.following(first, first), next)
	}
	return next.After(first)
}
