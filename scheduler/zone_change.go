package scheduler

import (
	"cmp"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// zoneVar holds the zone in which the stored times were worked out.
const zoneVar = "tasks.zone"

// zoneChange is what a new zone has done to the schedules that have no zone of their own.
// What repeats keeps its local times. A one-off keeps its moment, unless the owner says otherwise.
type zoneChange struct {
	moved    []md.Doc
	question oneOffQuestion
}

// zoneMover moves schedules from one zone to another, and collects what the owner is to be told.
type zoneMover struct {
	*TaskStore
	from, to *time.Location
	now      time.Time

	moved   []md.Doc
	oneOffs []oneOff
}

// followZone moves the schedules if the owner's zone is not the one that they were worked out in.
func (s *Scheduler) followZone(tx *store.Tx, now time.Time) (zoneChange, error) {
	var name string
	to := s.Settings.Timezone.Location()
	if err := tx.Var(zoneVar, &name); err != nil || name == to.String() {
		return zoneChange{}, err
	}
	from, err := time.LoadLocation(name)
	if name == "" || err != nil {
		from = to
	}
	z := zoneMover{TaskStore: s.TaskStore, from: from, to: to, now: now}
	if err := cmp.Or(z.moveTasks(tx), z.moveReminders(tx), tx.SetVar(zoneVar, to.String())); err != nil {
		return zoneChange{}, err
	}
	question, err := s.askAboutOneOffs(tx, z.oneOffs, from)
	return zoneChange{moved: z.moved, question: question}, err
}

func (z *zoneMover) moveTasks(tx *store.Tx) error {
	tasks, err := tx.Tasks()
	if err != nil {
		return err
	}
	for _, t := range tasks {
		switch {
		case t.Zone != "":
		case t.At.After(z.now):
			z.oneOffs = append(z.oneOffs, oneOff{Task: t.Serial, Name: t.Name, At: t.At})
		default:
			if err := z.moveTask(tx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (z *zoneMover) moveTask(tx *store.Tx, t store.Task) error {
	times, ok := z.movableSeries(t.Recurrence, t.NextAt)
	if !ok {
		return nil
	}
	last, err := tx.LastScheduledRun(t.Serial)
	if err != nil {
		return err
	}
	t.Recurrence, t.NextAt = z.moveSeries(t.Name, times, last, t.NextAt)
	return tx.SaveTask(t)
}

func (z *zoneMover) moveReminders(tx *store.Tx) error {
	reminders, err := tx.OpenReminders()
	if err != nil {
		return err
	}
	for _, m := range reminders {
		switch {
		case m.Zone != "" || m.Paused:
		case !m.Repeats() && m.AgainAt.IsZero() && m.NextAt.After(z.now):
			z.oneOffs = append(z.oneOffs, oneOff{Reminder: m.ID, Name: m.Text, At: m.NextAt})
		default:
			if err := z.moveRepeatingReminder(tx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (z *zoneMover) moveRepeatingReminder(tx *store.Tx, m store.Reminder) error {
	times, ok := z.movableSeries(m.Recurrence, m.NextAt)
	if !ok {
		return nil
	}
	m.Recurrence, m.NextAt = z.moveSeries(m.Text, times, m.LastAt, m.NextAt)
	if !isDue(m.NextAt, z.now) { // a snooze may come sooner
		if err := z.reschedule(&m, z.now); err != nil {
			return err
		}
	}
	return z.saveReminder(tx, m)
}

// movableSeries is false for what does not repeat, has no next time, or repeats at an interval.
func (z *zoneMover) movableSeries(r store.Recurrence, next time.Time) (series, bool) {
	times, err := z.series(r)
	return times, err == nil && times.every == 0 && !next.IsZero()
}

// moveSeries gives a series' settings and its next time in the new zone. last is the latest of its
// times that has come.
//
// As when the clocks change for the summer, each local time happens once: one that the new clock
// shows again is skipped, and one that it has jumped over is due at once. A series with many times
// in a day only goes on from the new clock, since it would otherwise be silent for hours.
func (z *zoneMover) moveSeries(name string, times series, last, next time.Time) (store.Recurrence, time.Time) {
	if times.PausedUntil.After(z.now) {
		times.PausedUntil = z.sameLocalTime(times.PausedUntil)
	}
	// Skipped is set even if it has passed, since the next change of zone could not tell which
	// zone last was in.
	times.Skipped = z.lastSpentTime(times, last, next)
	if isDue(next, z.now) {
		return times.Recurrence, next
	}
	moved, jumped := times.first(z.now), times.first(z.sameLocalTime(z.now))
	comesSoon := !moved.IsZero() && moved.Sub(z.now) <= day
	switch {
	case isDue(jumped, z.now) && (!comesSoon || len(times.fewTimesOn(jumped)) > 0):
		z.moved = append(z.moved, md.Format("- %s: now, because its time has already passed here", md.Line(name, 60)))
		times.Skipped = jumped // it is spent too, should the owner go back west
		return times.Recurrence, jumped
	case !moved.IsZero() && !moved.Equal(next):
		z.moved = append(z.moved, md.Format("- %s: next %s", md.Line(name, 60), z.When(moved)))
	}
	return times.Recurrence, moved
}

// lastSpentTime is the latest of a series' times in the new zone that has been skipped, has come
// in the old zone, or is overdue there. It is zero if there is none.
func (z *zoneMover) lastSpentTime(times series, last, next time.Time) (spent time.Time) {
	switch {
	case z.from == z.to: // the old zone was not recorded
		return times.Skipped
	case times.Skipped.After(z.now):
		return z.sameLocalTime(times.Skipped)
	}
	for _, past := range []time.Time{times.Skipped, last, next} {
		if !isDue(past, z.now) {
			continue
		}
		past = z.sameLocalTime(past)
		for _, t := range times.fewTimesOn(past) {
			if !t.After(past) && t.After(spent) {
				spent = t
			}
		}
	}
	return spent
}

// sameLocalTime is when the new zone's clocks show what the old zone's show at t.
func (z *zoneMover) sameLocalTime(t time.Time) time.Time {
	return fromWallClock(wallClock(t.In(z.from)), z.to)
}

// fewTimesOn lists the times of the series' pattern on the date of t. It gives none if they are too
// many for its description to name each.
func (s series) fewTimesOn(t time.Time) (times []time.Time) {
	date := wallClock(t.In(s.zone)).Truncate(day)
	start, end := fromWallClock(date, s.zone), fromWallClock(date.Add(day), s.zone)
	for t := s.pattern.Next(start.Add(-time.Second)); !t.IsZero() && t.Before(end); t = s.pattern.Next(t) {
		if len(times) == mostTimesNamed {
			return nil
		}
		times = append(times, t)
	}
	return times
}

func (s *Scheduler) zoneMessages(change zoneChange) []outbox.Message {
	text := md.Format("🌍 Your time zone is now %s.", s.zoneWithTime())
	if len(change.moved) > 0 {
		text = md.Paragraphs(text, md.Format("These repeat at their usual times, now in the new zone:"), firstLines(change.moved))
	}
	if len(change.question.OneOffs) == 0 {
		return []outbox.Message{{Text: text}}
	}
	return []outbox.Message{{Text: text, Silent: true}, s.showOneOffs(change.question, false)}
}
