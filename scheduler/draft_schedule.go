package scheduler

import (
	"cmp"
	"errors"
	"time"

	"conduit/conduit/store"
)

// applySchedule takes all of a draft that decides when a task runs.
func (ts *TaskStore) applySchedule(t *store.Task, d Draft) error {
	before, now := *t, ts.Now()
	kinds := 0
	for _, chosen := range []bool{given(d.Cron), given(d.RRule), given(d.At), d.OnDemand} {
		if chosen {
			kinds++
		}
	}
	if kinds > 1 || kinds == 0 && t.Serial == 0 {
		return errors.New("a task needs exactly one of a cron schedule, a recurrence rule, a single time to run at, or \"on demand\"")
	}
	if given(d.At) || d.OnDemand {
		t.Recurrence = store.Recurrence{Zone: t.Zone}
	}
	if kinds > 0 {
		t.At = time.Time{}
	}
	if d.Zone != nil {
		t.Zone = ""
	}
	repeat := SeriesDraft{Cron: orEmpty(d.Cron), RRule: orEmpty(d.RRule), Zone: orEmpty(d.Zone), Starts: orEmpty(d.Starts), Ends: orEmpty(d.Ends)}
	if _, err := ts.applySeries(&t.Recurrence, repeat, now); err != nil {
		return err
	}
	if given(d.At) {
		zone, err := ts.zone(t.Zone)
		if err != nil {
			return err
		}
		if t.At, err = parseFuture(*d.At, now.In(zone)); err != nil {
			return err
		}
	}
	if err := ts.applyPause(t, d, now); err != nil {
		return err
	}
	if err := ts.setNextRun(t, before, now); err != nil || !d.SkipNext {
		return err
	}
	return ts.skipRun(t, now)
}

func (ts *TaskStore) applyPause(t *store.Task, d Draft, now time.Time) error {
	until := oneLine(d.PauseUntil)
	switch {
	case until != "" && !t.At.IsZero():
		return errNoSeries
	case until == "" && d.Enabled == nil:
		return nil
	case until == "" && !*d.Enabled:
		t.Paused = cmp.Or(t.Paused, pausedByOwner)
		return nil
	case t.Paused != "":
		t.Paused, t.Failures, t.ResumedAt = "", 0, now
	}
	if err := ts.pauseUntil(&t.Recurrence, cmp.Or(until, "now"), now); err != nil || until == "" || !t.Repeats() {
		return err
	}
	return ts.checkTimeLeft(t.Recurrence, now)
}

// setNextRun leaves the next run alone if nothing that decides it has changed.
func (ts *TaskStore) setNextRun(t *store.Task, before store.Task, now time.Time) error {
	resumes := before.Paused != "" && t.Paused == ""
	switch {
	case t.Paused != "", !t.Repeats() && t.At.IsZero():
		t.NextAt = time.Time{}
	case t.Repeats() && (resumes || t.Recurrence != before.Recurrence):
		s, err := ts.series(t.Recurrence)
		if err != nil {
			return err
		}
		t.NextAt = s.first(now)
	case !t.At.Equal(before.At), resumes && t.At.After(now):
		t.NextAt = t.At
	}
	return nil
}

func (ts *TaskStore) skipRun(t *store.Task, now time.Time) (err error) {
	switch {
	case !t.Repeats():
		return errors.New("it does not repeat, so there is no time to skip")
	case t.NextAt.IsZero():
		return errors.New("it has no next run to skip")
	}
	t.Skipped = t.NextAt
	t.NextAt, err = ts.following(t.Recurrence, t.NextAt, now)
	return err
}
