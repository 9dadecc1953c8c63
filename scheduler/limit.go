package scheduler

import (
	"errors"
	"fmt"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const mostFailures = 3

// charge adds a turn's cost to its run.
func (s *Scheduler) charge(tx *store.Tx, job store.Job, dollars float64) error {
	t, run, ours, err := runOf(tx.Reader, &job)
	if !ours || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	run.Cost += dollars
	// Only a stopped run has had its ending already, which is where the limits are checked.
	if err := tx.SaveTaskRun(run); err != nil || run.Outcome != store.Stopped {
		return err
	}
	why, err := s.overLimit(tx.Reader, t, run)
	if err != nil || why == "" {
		return err
	}
	return s.pause(tx, t, why)
}

// overLimit says why a task must be paused after a run, if it keeps failing or has used up its cap.
func (s *Scheduler) overLimit(db store.Reader, t store.Task, run store.TaskRun) (string, error) {
	switch {
	case t.Paused != "":
		return "", nil
	case isFinished(t) && (run.Cause == "" || run.Manual): // it has no further run, and no trigger starts it
		return "", nil
	case t.Failures >= mostFailures:
		return fmt.Sprintf("after %d failures in a row", t.Failures), nil
	case t.DailyCap == 0:
		return "", nil
	}
	now := s.Now()
	since := now.Add(-day)
	if t.ResumedAt.After(since) && !t.ResumedAt.After(now) {
		since = t.ResumedAt
	}
	switch spent, err := db.TaskSpending(t.Serial, since, now); {
	case err != nil:
		return "", err
	case spent.Dollars >= t.DailyCap:
		return fmt.Sprintf("as it used %s within 24 hours, and its cap is %s", money(spent.Dollars), money(t.DailyCap)), nil
	case spent.Unknown >= mostFailures:
		return fmt.Sprintf("as %d runs within 24 hours were cut off before they could report their cost", spent.Unknown), nil
	}
	return "", nil
}

// isFinished says whether a task had times to run at, and the last has gone.
func isFinished(t store.Task) bool {
	return (t.Repeats() || !t.At.IsZero()) && t.NextAt.IsZero() && t.Paused == ""
}

// isPaused says whether a task is paused, until a date or until it is resumed.
func (ts *TaskStore) isPaused(t store.Task) bool {
	return t.Paused != "" || t.PausedUntil.After(ts.Now())
}

func (s *Scheduler) pause(tx *store.Tx, t store.Task, why string) error {
	t.Paused, t.NextAt, t.Requested = why, time.Time{}, false
	if err := tx.SaveTask(t); err != nil {
		return err
	}
	return s.notify(tx, t.MadeIn, outbox.Message{
		Text:       md.Format("⏸ %s is paused %s.", md.Bold(t.Name), why),
		Buttons:    outbox.Row(taskButton("▶️ Resume", verbEnable, t, noPage)),
		Silent:     s.isQuiet(),
		Unprompted: true,
	})
}
