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
	tickEvery = time.Second
	// A longer gap between two ticks means that the machine slept, or its clock was set.
	longestGap = 5 * time.Second
	// What has waited longer than this is late, whatever held it up.
	longestDelay = time.Minute
)

// Scheduler starts tasks and delivers reminders when they are due.
type Scheduler struct {
	*TaskStore
	*conduit.Deps
	conversations *conduit.Conversations
	output        *conduit.Output
	woken         chan struct{}
	watchersWoken chan struct{}

	// Only tick uses these.
	tickedAt   time.Time
	awakeSince time.Time // whatever was due before then is late
	nextDue    time.Time
	alignedTo  string // the zone that the schedules agree with; empty until they agree with the clock too
}

// Wire makes the scheduler, and hands the router its service, commands, buttons and tools.
func Wire(r *conduit.Router, d *conduit.Deps, tasks *TaskStore) *Scheduler {
	s := register(r, d, tasks)
	r.AddService(s.serve)
	return s
}

// register is Wire without the service that follows the clock. Everything except the zone and
// watchers works in a shared group, which is shown only what was made there.
func register(r *conduit.Router, d *conduit.Deps, tasks *TaskStore) *Scheduler {
	s := &Scheduler{
		TaskStore: tasks, Deps: d, conversations: r.Conversations, output: r.Output,
		woken: make(chan struct{}, 1), watchersWoken: make(chan struct{}, 1),
	}
	r.AddService(s.serveWatchers)
	r.AddPromptSource(conduit.PromptSource{InShared: true, SystemPrompt: systemPrompt, Prepare: s.prepare})
	r.AddOutputFilter(conduit.OutputFilter{Hide: hideNotify})
	r.AddTurnHook(conduit.TurnHook{InShared: true, Ended: s.ended, Charged: s.charge})
	r.AddPruner((*store.Tx).PruneTaskRuns)
	r.AddPruner((*store.Tx).PruneReminders)
	r.AddCommand(conduit.Command{Name: "tasks", Aliases: []string{"task"}, Help: "List, run, pause and delete scheduled tasks", InShared: true, Run: s.tasksCommand})
	r.AddCommand(conduit.Command{Name: "todo", Aliases: []string{"todos", "reminders"}, Help: "Keep the to-do list and reminders", InShared: true, Run: s.todoCommand})
	r.AddCommand(conduit.Command{Name: "remind", Help: "Add a reminder: /remind call Sam tomorrow 9", InShared: true, Run: s.remindCommand})
	r.AddButton(conduit.Button{Name: watcherButton, Run: s.pressWatcher})
	r.AddButton(conduit.Button{Name: taskButtonName, InShared: true, Run: s.pressTask})
	r.AddButton(conduit.Button{Name: todoButton, InShared: true, Run: s.pressTodo})
	r.AddButton(conduit.Button{Name: reminderButton, InShared: true, Run: s.pressReminder})
	s.addTaskTools(r)
	s.addReminderTools(r)
	s.addZoneParts(r)
	return s
}

// Wake has the scheduler look at the database again, after somebody has changed it.
func (s *Scheduler) Wake() {
	for _, woken := range []chan struct{}{s.woken, s.watchersWoken} {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
}

func (s *Scheduler) serve(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	changed, failing := true, false
	for {
		wait, err := s.tick(ctx, changed)
		if err != nil && !failing { // a failure that lasts is logged once
			s.Log.Error("start what is due", "error", err)
		}
		failing = err != nil
		changed = failing // so that the next tick tries again
		if failing {
			wait = tickEvery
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
	if now.Sub(s.tickedAt) > longestGap {
		s.awakeSince = now
	}
	if zone := s.Settings.Timezone.String(); zone != s.alignedTo || s.tickedAt.Sub(now) > longestGap {
		s.alignedTo = ""
		changed = true
		if err = s.DB.Update(func(tx *store.Tx) error { return s.realign(tx, now) }); err == nil {
			s.alignedTo = zone
		}
	}
	if changed {
		err = errors.Join(err, s.cancelDeleted())
	}
	if changed || isDue(s.nextDue, now) {
		err = errors.Join(err, s.fire(ctx, now))
	}
	s.tickedAt = s.Now().Round(0)
	if s.nextDue.IsZero() {
		return tickEvery, err
	}
	return min(s.nextDue.Sub(s.tickedAt), tickEvery), err
}

func (s *Scheduler) isLate(due, now time.Time) bool {
	return due.Before(s.awakeSince) || now.Sub(due) > longestDelay
}

func isDue(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

// fire starts the reminders, tasks and payloads that are due. Each has its own transaction,
// so that one that fails holds up no other.
func (s *Scheduler) fire(ctx context.Context, now time.Time) error {
	each := func(due func(time.Time) ([]int64, error), fire func(*store.Tx, int64, time.Time) error) error {
		ids, first := due(now)
		for _, id := range ids {
			if ctx.Err() != nil {
				break
			}
			err := s.DB.Update(func(tx *store.Tx) error { return fire(tx, id, now) })
			// What is not found has been deleted meanwhile.
			if first == nil && !errors.Is(err, store.ErrNotFound) {
				first = err
			}
		}
		return first
	}
	db := s.DB
	withPayloads := func(time.Time) ([]int64, error) { return db.TasksWithPayloads() }
	failed := errors.Join(each(db.DueReminders, s.fireReminder), each(db.DueTasks, s.fireTask), each(withPayloads, s.firePayload))
	next, err1 := db.NextDue()
	waiting, err2 := db.TasksWithPayloads()
	// Nothing wakes the scheduler when a pause ends, or a run is stopped before it has begun.
	if soon := now.Add(busyDelay); len(waiting) > 0 && !isDue(next, soon) {
		next = soon
	}
	s.nextDue = next
	return errors.Join(failed, err1, err2)
}
