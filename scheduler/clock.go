package scheduler

import (
	"errors"
	"time"

	"conduit/conduit/store"
)

// A run that a fast clock brought on less early than this is not made again.
const nearEnough = 3 * time.Hour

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
	move := func(spec, ownZone string, next *time.Time) bool {
		if spec == "" || !next.After(now) {
			return false
		}
		c, err := s.cron(spec, ownZone)
		if err != nil || !c.isTooFar(*next, now) { // an error is reported when it is due
			return false
		}
		*next = c.Next(now)
		return true
	}
	tasks, err1 := tx.Tasks()
	reminders, err2 := tx.OpenReminders()
	err = errors.Join(err1, err2)
	for _, t := range tasks {
		if err == nil && move(t.Cron, t.Zone, &t.NextAt) {
			err = tx.SaveTask(t)
		}
	}
	for _, m := range reminders {
		if err == nil && move(m.Cron, m.Zone, &m.NextAt) {
			m.FirstAt = m.NextAt
			err = tx.SaveReminder(m)
		}
	}
	return err
}

// isTooFar says whether a next time was worked out by a clock that ran ahead.
func (c Cron) isTooFar(next, now time.Time) bool {
	first := c.Next(now)
	if c.every == 0 && first.Sub(now) < nearEnough {
		first = c.Next(first)
	}
	return next.After(first)
}
