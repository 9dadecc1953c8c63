// Package scheduler keeps the owner's standing jobs: tasks, which Claude runs, and
// reminders and to-dos, which need no model.
//
// Each has its next time in the database. Starting a run and moving that time on are one
// transaction, so a crash neither loses a run nor repeats it.
package scheduler

import (
	"context"
	"errors"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

const (
	// Timers stand still while the machine sleeps, so the wall clock is read this often.
	glance = time.Second
	// A longer gap between two glances means that the machine slept, or its clock was set.
	absence = 5 * time.Second
	// What has waited longer than this is late, whatever held it up.
	longestDelay = time.Minute
)

// Scheduler starts tasks and delivers reminders when they are due.
type Scheduler struct {
	*Book
	router *conduit.Router
	woken  chan struct{}

	// Only tick uses these.
	glancedAt  time.Time
	awakeSince time.Time // whatever was due before then is late
	nextDue    time.Time
	aligned    bool // the schedules agree with the clock and the zone
}

// Wire makes the scheduler, and hands the router its service, commands, buttons and tools.
func Wire(r *conduit.Router, book *Book) *Scheduler {
	s := join(r, book)
	r.AddService(s.serve)
	return s
}

func join(r *conduit.Router, book *Book) *Scheduler {
	s := &Scheduler{Book: book, router: r, woken: make(chan struct{}, 1)}
	r.AddPreparer(s.prepare)
	r.AddHider(hideNotify)
	r.AddCharger(s.charge)
	r.AddTurnEnded(s.ended)
	r.SetQuietHours(s.quietUntil)
	r.AddPruner((*store.Tx).PruneTaskRuns)
	r.AddPruner((*store.Tx).PruneReminders)
	r.AddCommand(conduit.Command{Name: "tasks", Aliases: []string{"task"}, Help: "List, run, pause and delete scheduled tasks", Run: s.tasksCommand})
	r.AddCommand(conduit.Command{Name: "todo", Aliases: []string{"todos", "reminders"}, Help: "Keep the to-do list and reminders", Run: s.todoCommand})
	r.AddButton(taskButtonName, s.pressTask)
	r.AddButton(todoButton, s.pressTodo)
	r.AddButton(reminderButton, s.pressReminder)
	s.addTaskTools()
	s.addReminderTools()
	return s
}

// Wake has the scheduler look at the database again, after somebody has changed it.
func (s *Scheduler) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *Scheduler) serve(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for changed, failing := true, false; ; {
		wait, err := s.tick(ctx, changed)
		if err != nil && !failing {
			s.router.Log.Error("start what is due", "error", err)
		}
		changed, failing = err != nil, err != nil
		if failing {
			wait = glance
		}
		timer.Reset(wait)
		select {
		case <-ctx.Done():
			return nil
		case <-s.woken:
			changed = true
		case <-timer.C:
		}
	}
}

// tick starts whatever is due, and says when to look again. It leaves the database alone
// unless that has changed or something is due.
func (s *Scheduler) tick(ctx context.Context, changed bool) (wait time.Duration, err error) {
	now := s.Now().Round(0) // the monotonic reading would hide a sleep
	if now.Sub(s.glancedAt) > absence {
		s.awakeSince = now
	}
	if !s.aligned || s.glancedAt.Sub(now) > absence {
		err = s.router.Update(func(tx *store.Tx) error { return s.realign(tx, now) })
		s.aligned, changed = err == nil, true
	}
	if changed {
		err = errors.Join(err, s.cancelDeleted())
	}
	if changed || isDue(s.nextDue, now) {
		err = errors.Join(err, s.fire(ctx, now))
	}
	s.glancedAt = s.Now().Round(0)
	if s.nextDue.IsZero() {
		return glance, err
	}
	return min(s.nextDue.Sub(s.glancedAt), glance), err
}

func (s *Scheduler) isLate(due, now time.Time) bool {
	return due.Before(s.awakeSince) || now.Sub(due) > longestDelay
}

func isDue(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

// fire gives each its own transaction, so that one that fails holds up no other.
func (s *Scheduler) fire(ctx context.Context, now time.Time) error {
	each := func(due func(time.Time) ([]int64, error), fire func(*store.Tx, int64, time.Time) error) error {
		ids, first := due(now)
		for _, id := range ids {
			if ctx.Err() != nil {
				break
			}
			// What is not found has been deleted meanwhile.
			if err := s.router.Update(func(tx *store.Tx) error { return fire(tx, id, now) }); first == nil && !errors.Is(err, store.ErrNotFound) {
				first = err
			}
		}
		return first
	}
	db := s.router.DB
	failed := errors.Join(each(db.DueReminders, s.fireReminder), each(db.DueTasks, s.fireTask))
	var err error
	s.nextDue, err = db.NextDue()
	return errors.Join(failed, err)
}

// quietUntil is when the quiet hours around t end, or zero outside them.
func (s *Scheduler) quietUntil(t time.Time) time.Time {
	from, until := s.Settings.Tasks.QuietFrom, s.Settings.Tasks.QuietUntil
	wall := onTheWall(t.In(s.Settings.Timezone))
	forward := func(from, to time.Duration) time.Duration { return (to - from + day) % day }
	clock := wall.Sub(wall.Truncate(day))
	if forward(from, clock) >= forward(from, until) {
		return time.Time{}
	}
	return whenTheWallShows(wall.Add(forward(clock, until)), s.Settings.Timezone)
}
