package scheduler

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"conduit/conduit/store"
)

const (
	causeManual = "run by you"
	causeTrial  = "trial run"

	// How long a task that runs once waits for its trial run to end, before it looks again.
	busyDelay = 10 * time.Second
)

// RunTask starts a task for a trigger, inside the caller's transaction. cause is a phrase
// for the output's heading, such as "you arrived at home". A task that is paused, or still
// running, is not started, and that is no error.
func (s *Scheduler) RunTask(tx *store.Tx, id, cause string) (started bool, err error) {
	t, err := tx.Task(id)
	if err != nil || s.isPaused(t) {
		return false, err
	}
	if t.MadeIn.Audience() == store.Group {
		cause = "a trigger" // the cause may say where the owner is
	}
	if err = s.start(tx, t, store.TaskRun{Cause: cause}); errors.Is(err, ErrBusy) {
		return false, nil
	}
	return err == nil, err
}

func (s *Scheduler) fireTask(tx *store.Tx, serial int64, now time.Time) error {
	t, err := tx.TaskNumbered(serial)
	if err != nil {
		return err
	}
	run := store.TaskRun{Manual: t.Requested, Cause: causeManual}
	if isDue(t.NextAt, now) {
		run.Cause, run.DueAt = "", t.NextAt
		if !t.Repeats() {
			run.DueAt = t.At
		}
		run.Late = s.isLate(run.DueAt, now)
		if t.NextAt, err = s.following(t.Recurrence, t.NextAt, now); err != nil {
			return s.pause(tx, t, "as "+err.Error())
		}
	} else if !t.Requested {
		return nil // it has been changed meanwhile
	}
	t.Requested = false
	switch err := s.begin(tx, t, run); {
	case err == nil:
	case !errors.Is(err, ErrBusy):
		return err
	case !t.Repeats() && !run.DueAt.IsZero(): // it has no later time to make up for this one
		t.NextAt = now.Add(busyDelay)
	default:
		s.Log.Info("run skipped, as the last one has not ended", "task", t.ID)
	}
	return tx.SaveTask(t)
}

// begin starts a run, or for a watcher the check that may lead to one.
func (s *Scheduler) begin(tx *store.Tx, t store.Task, run store.TaskRun) error {
	if t.WhenChanged != "" {
		return s.queueCheck(tx, t, run)
	}
	return s.start(tx, t, run)
}

// start puts a run in the inbox, with what has caused it, unless the last one is still there.
func (s *Scheduler) start(tx *store.Tx, t store.Task, run store.TaskRun, material ...store.Material) error {
	if err := checkIdle(tx.Reader, t); err != nil {
		return err
	}
	last, err := lastRun(tx.Reader, t)
	if err == nil && last.ID != 0 {
		err = s.supersede(tx, t, last)
	}
	if err != nil {
		return err
	}
	conversation, resumed, err := s.conversationFor(tx, t, last)
	if err != nil {
		return err
	}
	run.Task, run.Conversation, run.StartedAt = t.Serial, conversation.ID, s.Now()
	if err := tx.AddTaskRun(&run); err != nil {
		return err
	}
	job := jobOf(run)
	job.Name, job.MaxTurns, job.TimeLimit = t.ID, t.MaxTurns, t.TimeLimit
	job.Recall, job.SkipMemoryHooks = t.MemoryQuery, t.SkipMemoryHooks
	content := store.Content{Text: t.Prompt, Job: &job}
	earlier := last
	if !resumed {
		if earlier, err = runToCompare(tx.Reader, t); err != nil {
			return err
		}
	}
	if earlier.Output != "" {
		content.Material = append(content.Material, store.Material{Source: "the output of this task's last run", Text: earlier.Output})
	}
	content.Material = append(content.Material, material...)
	for _, path := range t.ContextFiles { // read by prepare, as the run may wait for hours
		content.Material = append(content.Material, store.Material{Source: fileSource + path})
	}
	return s.conversations.Enqueue(tx, store.Input{Conversation: conversation.ID, From: conversation.Address, Content: content})
}

// runToCompare is the run whose output a task is given so that it can tell what has changed.
// It is zero unless the task decides for itself whether to notify.
func runToCompare(db store.Reader, t store.Task) (store.TaskRun, error) {
	if t.Notify != notifyAuto {
		return store.TaskRun{}, nil
	}
	run, err := db.LastTaskAnswer(t.Serial)
	return visibleRun(db, run, t.MadeIn.Audience()), unlessMissing(err)
}

func jobOf(run store.TaskRun) store.Job {
	return store.Job{Feature: store.TaskFeature, Ref: strconv.FormatInt(run.ID, 10)}
}

// lastRun is zero for a task that has never run.
func lastRun(db store.Reader, t store.Task) (store.TaskRun, error) {
	runs, err := db.TaskRuns(t.Serial, 1)
	if len(runs) == 0 {
		return store.TaskRun{}, err
	}
	return runs[0], nil
}

// supersede takes away each button that could start the last run again, beside the new one.
func (s *Scheduler) supersede(tx *store.Tx, t store.Task, last store.TaskRun) error {
	lapsed, err := tx.Requests(store.Lapsed)
	for _, q := range lapsed {
		if err == nil && q.Call.Job == t.ID {
			err = s.Requests.End(tx, q.ID, store.Withdrawn, "a newer run")
		}
	}
	return errors.Join(err, s.markStopped(tx, last), s.conversations.DropHeldJob(tx, last.Conversation, jobOf(last)))
}

func (s *Scheduler) markStopped(tx *store.Tx, run store.TaskRun) error {
	if run.Outcome != "" {
		return nil
	}
	run.Outcome, run.EndedAt = store.Stopped, s.Now()
	return tx.SaveTaskRun(run)
}

// conversationFor makes a run's conversation, or finds the one that it resumes. It also
// says whether the run may know what the last one said.
func (s *Scheduler) conversationFor(tx *store.Tx, t store.Task, last store.TaskRun) (c store.Conversation, resumes bool, err error) {
	to, err := s.destination(tx.Reader, t.MadeIn)
	if err != nil {
		return c, false, err
	}
	c = store.Conversation{Address: to, Title: t.Name, Shared: t.MadeIn.Shared, Folder: t.Folder, Model: t.Model, ActiveAt: time.Now()}
	resumes = t.Session == sessionResume
	if resumes {
		old, err := tx.Conversation(last.Conversation)
		switch {
		case errors.Is(err, store.ErrNotFound): // pruned, so only its output is left
			resumes = c.Audience() == store.Owner
		case err != nil:
			return c, false, err
		case old.Audience() != c.Audience():
			resumes = false
		case old.Folder == c.Folder: // a session belongs to its folder
			c, err = s.conversations.Change(tx, old.ID, func(row *store.Conversation) {
				row.Address, row.Title, row.Model, row.Mode = c.Address, c.Title, c.Model, ""
			})
			return c, true, err
		}
	}
	err = tx.AddConversation(&c)
	return c, resumes, err
}

// stop ends a task's latest run, whether it has begun or not.
func (s *Scheduler) stop(tx *store.Tx, t store.Task) error {
	run, err := lastRun(tx.Reader, t)
	if err != nil {
		return err
	}
	busy, err := tx.TaskIsBusy(t.Serial)
	if err != nil {
		return err
	}
	if !busy {
		return fmt.Errorf("the task %q is not running", t.Name)
	}
	tx.OnCommit(func() { s.conversations.CancelJob(run.Conversation, jobOf(run), "Stop") })
	return s.markStopped(tx, run)
}

// cancelDeleted ends what deleted tasks have left. Another process may have deleted them.
func (s *Scheduler) cancelDeleted() error {
	const by = "the task's deletion"
	db := s.DB
	orphans, err := db.OrphanedRunInputs()
	for _, in := range orphans {
		s.conversations.CancelJob(in.Conversation, *in.Job, by)
	}
	lapsed, lapsedErr := db.Requests(store.Lapsed)
	err = errors.Join(err, lapsedErr)
	for _, q := range lapsed {
		if _, missing := db.Task(q.Call.Job); err == nil && q.Call.Job != "" && errors.Is(missing, store.ErrNotFound) {
			err = s.DB.Update(func(tx *store.Tx) error { return s.Requests.End(tx, q.ID, store.Withdrawn, by) })
		}
	}
	return err
}
