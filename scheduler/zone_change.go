package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

const (
	zoneVar     = "tasks.zone" // the zone in which the stored times were worked out
	oneOffsVar  = "tasks.one_offs"
	mostShown   = 10
	everyOneOff = 0 // in a button, in place of one's number
)

// zoneChange is what a new zone has done to the schedules that have no zone of their own.
// What repeats keeps its time on the clock. A one-off keeps its moment, unless the owner says otherwise.
type zoneChange struct {
	moved    []md.Doc
	question oneOffQuestion
}

// oneOffQuestion asks which one-offs should keep their time on the clock. Only the latest is stored.
type oneOffQuestion struct {
	ID      string   `json:"id"`
	OneOffs []oneOff `json:"one_offs"`
}

// oneOff is a task or a reminder that is to happen once.
type oneOff struct {
	Task     int64     `json:"task,omitempty"`
	Reminder int64     `json:"reminder,omitempty"`
	Name     string    `json:"name"`
	At       time.Time `json:"at"`
	Wall     time.Time `json:"wall"` // what the clocks were to show at that time
}

// followZone moves the schedules if the owner's zone is not the one that they were worked out in.
func (s *Scheduler) followZone(tx *store.Tx, now time.Time) (change zoneChange, err error) {
	var name string
	zone := s.Settings.Timezone.Location()
	if err := tx.Var(zoneVar, &name); err != nil || name == zone.String() {
		return change, err
	}
	was, err := time.LoadLocation(name)
	if name == "" || err != nil {
		was = zone
	}
	tasks, err1 := tx.Tasks()
	reminders, err2 := tx.OpenReminders()
	err = cmp.Or(err1, err2, tx.SetVar(zoneVar, zone.String()))
	var oneOffs []oneOff
	// move keeps a series to its times on the clock, with what it skips and the end of its pause.
	// last is the latest of its times that has come.
	move := func(name string, r *store.Recurrence, last, next time.Time) (time.Time, bool) {
		for _, t := range []*time.Time{&r.Skipped, &r.PausedUntil} {
			if t.After(now) {
				*t = whenTheWallShows(onTheWall(t.In(was)), zone)
			}
		}
		times, err := s.series(*r)
		if err != nil || times.every != 0 || !next.After(now) {
			return next, false
		}
		// The clock has gone back or forward over what lies between now and oldClock.
		oldClock := whenTheWallShows(onTheWall(now.In(was)), zone)
		if again := times.first(now); isDue(again, oldClock) && times.isSameDaysTime(again, last.In(was)) {
			r.Skipped, times.Skipped = again, again
		}
		moved := times.first(now)
		switch jumped := times.first(oldClock); {
		case isDue(jumped, now) && !times.isSameDaysTime(jumped, last.In(was)) && (moved.IsZero() || moved.Sub(now) > day):
			change.moved = append(change.moved, md.Format("- %s: now, as its time has passed here", md.Line(name, 60)))
			return jumped, true
		case !moved.IsZero() && !moved.Equal(next):
			change.moved = append(change.moved, md.Format("- %s: next %s", md.Line(name, 60), s.When(moved)))
		}
		return moved, true
	}
	for _, t := range tasks {
		if err != nil || t.Zone != "" {
			continue
		}
		if t.At.After(now) {
			oneOffs = append(oneOffs, oneOff{Task: t.Serial, Name: t.Name, At: t.At})
			continue
		}
		var last time.Time
		if last, err = tx.LastScheduledRun(t.Serial); err != nil {
			break
		}
		if next, moves := move(t.Name, &t.Recurrence, last, t.NextAt); moves {
			t.NextAt = next
			err = tx.SaveTask(t)
		}
	}
	for _, m := range reminders {
		if err != nil || m.Zone != "" || m.Paused {
			continue
		}
		if !m.Repeats() && m.AgainAt.IsZero() && m.NextAt.After(now) {
			oneOffs = append(oneOffs, oneOff{Reminder: m.ID, Name: m.Text, At: m.NextAt})
		} else if next, moves := move(m.Text, &m.Recurrence, m.LastAt, m.NextAt); moves {
			if m.NextAt = next; !isDue(next, now) {
				err = s.reschedule(&m, now)
			}
			if err == nil {
				err = tx.SaveReminder(m)
			}
		}
	}
	if err == nil {
		change.question, err = s.askAboutOneOffs(tx, oneOffs, was)
	}
	return change, err
}

// isSameDaysTime says whether t is the series' only time on a date, and last had that date in its own zone.
func (s series) isSameDaysTime(t, last time.Time) bool {
	date := onTheWall(t.In(s.zone)).Truncate(day)
	if t.IsZero() || last.IsZero() || !onTheWall(last).Truncate(day).Equal(date) {
		return false
	}
	first, second := s.pattern.Next(whenTheWallShows(date, s.zone).Add(-time.Second)), s.pattern.Next(t)
	return first.Equal(t) && (second.IsZero() || !second.Before(whenTheWallShows(date.Add(day), s.zone)))
}

// askAboutOneOffs stores a question about those whose time on the clock has changed. One that the
// last question left open keeps the time that it had then.
func (s *Scheduler) askAboutOneOffs(tx *store.Tx, oneOffs []oneOff, was *time.Location) (oneOffQuestion, error) {
	var last oneOffQuestion
	if err := tx.Var(oneOffsVar, &last); err != nil {
		return last, err
	}
	open := map[[2]int64]oneOff{}
	for _, o := range last.OneOffs {
		open[[2]int64{o.Task, o.Reminder}] = o
	}
	q := oneOffQuestion{ID: store.NewID()}
	for _, o := range oneOffs {
		o.Name, o.Wall = s.Renderer.Plain(md.Line(o.Name, 60)), onTheWall(o.At.In(was))
		if earlier := open[[2]int64{o.Task, o.Reminder}]; earlier.At.Equal(o.At) {
			o.Wall = earlier.Wall
		}
		if !s.byTheClock(o).Equal(o.At) {
			q.OneOffs = append(q.OneOffs, o)
		}
	}
	slices.SortStableFunc(q.OneOffs, func(a, b oneOff) int { return a.At.Compare(b.At) })
	return q, tx.SetVar(oneOffsVar, q)
}

// byTheClock is when a one-off would happen if it kept its time on the clock.
func (s *Scheduler) byTheClock(o oneOff) time.Time {
	return whenTheWallShows(o.Wall, s.Settings.Timezone.Location())
}

func (s *Scheduler) zoneMessages(change zoneChange) []outbox.Message {
	text := md.Format("🌍 Your time zone is now %s.", s.zoneWithTime())
	if len(change.moved) > 0 {
		text = md.Paragraphs(text, md.Format("These repeat at their usual times, by the new clock:"), firstLines(change.moved))
	}
	if len(change.question.OneOffs) == 0 {
		return []outbox.Message{{Text: text}}
	}
	return []outbox.Message{{Text: text, Silent: true}, s.showOneOffs(change.question, false)}
}

func firstLines(lines []md.Doc) md.Doc {
	if len(lines) <= mostShown {
		return md.Lines(lines...)
	}
	return md.Paragraphs(md.Lines(lines[:mostShown]...), md.Format("And %d more.", len(lines)-mostShown))
}

func (s *Scheduler) showOneOffs(q oneOffQuestion, settled bool) outbox.Message {
	var lines []md.Doc
	var buttons []outbox.Button
	for i, o := range q.OneOffs {
		line, kept := md.Format("%s %s: %s", fmt.Sprint(i+1, "."), o.Name, s.When(o.At)), s.byTheClock(o)
		switch {
		case settled || kept.Equal(o.At):
		case !kept.After(s.Now()):
			line = md.Format("%s (it was %s, which has passed here)", line, o.Wall.Format("15:04"))
		default:
			line = md.Format("%s (it was %s)", line, s.When(kept))
			if i < mostShown && len(q.OneOffs) > 1 {
				buttons = append(buttons, outbox.NewButton(fmt.Sprintf("%d at %s", i+1, o.Wall.Format("15:04")), zoneRoute, zoneKeepClock, q.ID, i+1))
			}
		}
		lines = append(lines, line)
	}
	if settled {
		return outbox.Message{Text: md.Paragraphs(md.Format("By the new clock, these happen at:"), firstLines(lines))}
	}
	return outbox.Message{
		Text: md.Paragraphs(md.Format("These happen once, and have kept their moment, so their time on the clock has changed. Move them to the old times on your new clock?"), firstLines(lines)),
		Buttons: append(slices.Collect(slices.Chunk(buttons, 3)), []outbox.Button{
			outbox.NewButton("🕘 Keep the clock times", zoneRoute, zoneKeepClock, q.ID, everyOneOff), outbox.NewButton("Leave as shown", zoneRoute, zoneKeepAsIs, q.ID),
		}),
	}
}

func (s *Scheduler) answerOneOffs(tx *store.Tx, a *conduit.Action) error {
	var q oneOffQuestion
	if err := tx.Var(oneOffsVar, &q); err != nil {
		return err
	}
	if q.ID == "" || q.ID != a.Params.Text(1) {
		return requests.ErrSettled
	}
	chosen := a.Params.Int(2)
	for i := range q.OneOffs {
		if a.Params.Text(0) == zoneKeepClock && (chosen == everyOneOff || chosen == i+1) {
			if err := s.keepClockTime(tx, &q.OneOffs[i]); err != nil {
				return err
			}
		}
	}
	tx.OnCommit(s.Wake)
	settled := chosen == everyOneOff
	a.Revise(s.showOneOffs(q, settled))
	if settled {
		q = oneOffQuestion{}
	}
	return tx.SetVar(oneOffsVar, q)
}

// keepClockTime leaves alone what has happened, or been changed or deleted, since the question was asked.
func (s *Scheduler) keepClockTime(tx *store.Tx, o *oneOff) error {
	was, kept := o.At, s.byTheClock(*o)
	if !kept.After(s.Now()) || !was.After(s.Now()) {
		return nil
	}
	t, err1 := tx.TaskNumbered(o.Task)
	m, err2 := tx.Reminder(o.Reminder)
	switch {
	case t.At.Equal(was):
		o.At, t.At = kept, kept
		if t.Paused == "" {
			t.NextAt = kept
		}
		return tx.SaveTask(t)
	case m.NextAt.Equal(was):
		o.At, m.NextAt = kept, kept
		return tx.SaveReminder(m)
	}
	return cmp.Or(unlessMissing(err1), unlessMissing(err2))
}

func unlessMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
