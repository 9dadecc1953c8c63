package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// After a change of zone, what happens only once keeps its moment, and so has another local time.
// This file asks the owner which should have their old local time back.

const (
	oneOffsVar  = "tasks.one_offs"
	everyOneOff = 0 // in a button, in place of one's number
)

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
		o.Name, o.Wall = s.Renderer.Plain(md.Line(o.Name, 60)), wallClock(o.At.In(was))
		if earlier := open[[2]int64{o.Task, o.Reminder}]; earlier.At.Equal(o.At) {
			o.Wall = earlier.Wall
		}
		if !s.atChosenClockTime(o).Equal(o.At) {
			q.OneOffs = append(q.OneOffs, o)
		}
	}
	slices.SortStableFunc(q.OneOffs, func(a, b oneOff) int { return a.At.Compare(b.At) })
	return q, tx.SetVar(oneOffsVar, q)
}

// atChosenClockTime is when a one-off would happen if it kept its time on the clock.
func (s *Scheduler) atChosenClockTime(o oneOff) time.Time {
	return fromWallClock(o.Wall, s.Settings.Timezone.Location())
}

func (s *Scheduler) showOneOffs(q oneOffQuestion, settled bool) outbox.Message {
	var lines []md.Doc
	var buttons []outbox.Button
	for i, o := range q.OneOffs {
		line, kept := md.Format("%s %s: %s", fmt.Sprint(i+1, "."), o.Name, s.When(o.At)), s.atChosenClockTime(o)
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
		return outbox.Message{Text: md.Paragraphs(md.Format("In your new time zone, these happen at:"), firstLines(lines))}
	}
	return outbox.Message{
		Text: md.Paragraphs(md.Format("These were set for one time in your old zone, so they now fall at another time of day. Keep the clock times that you chose, or leave them as shown?"), firstLines(lines)),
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
	was, kept := o.At, s.atChosenClockTime(*o)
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
