// Package location knows where the owner is. It takes fixes from OwnTracks and from the
// chat, matches them against named places, and on arriving or leaving delivers reminders
// and runs tasks.
//
// Storing a fix and firing what it causes are one transaction, so a crash neither loses
// an arrival nor repeats it.
package location

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

const (
	historyLength = 1000

	firesWithin = 10 * time.Minute // an older fix fires nothing
	freshFor    = 30 * time.Minute // an older fix does not say where the owner is now
	// A fix from the future would make all that follow it look out of order.
	clockSkew = 5 * time.Minute
	// A trigger does not fire again this soon, since one wild fix looks like leaving and coming back.
	refireAfter = 10 * time.Minute
)

var errImpossible = errors.New("that position is impossible")

// Tasks is what a trigger needs of the scheduler.
type Tasks interface {
	Find(db store.Reader, key string) (store.Task, error)
	RunTask(tx *store.Tx, id, cause string) (started bool, err error)
	Remind(tx *store.Tx, to store.Address, text string) error
	Wake()
}

// Tracker takes fixes, and acts on them.
type Tracker struct {
	*conduit.Deps
	tasks    Tasks
	password *passwordCheck   // nil while OwnTracks is off
	now      func() time.Time // in the owner's zone
	inUse    atomic.Bool      // spares each turn a query while the feature is off
}

// Wire makes the tracker, and hands the router its tools, button and prompt context. None of
// them is on in a shared group. password is that of OwnTracks, or empty.
func Wire(r *conduit.Router, d *conduit.Deps, tasks Tasks, password string, now func() time.Time) (*Tracker, error) {
	t := &Tracker{Deps: d, tasks: tasks, now: now}
	if password != "" {
		t.password = newPasswordCheck(password)
	}
	r.AddPromptSource(conduit.PromptSource{Prepare: t.prepare})
	r.AddPruner((*store.Tx).PruneFixes)
	r.AddButton(conduit.Button{Name: hereButton, Run: t.pressHere})
	t.addTools(r)
	return t, t.Refresh()
}

// Refresh turns the feature on if another process has added a place. It stays on until a restart.
func (t *Tracker) Refresh() error {
	used, err := t.DB.HasPlacesOrFixes()
	if used || t.password != nil {
		t.inUse.Store(true)
	}
	return err
}

func checkFix(f store.Fix, now time.Time) error {
	switch {
	case checkPoint(f.Point) != nil:
		return fmt.Errorf("%w: it is not on the map", errImpossible)
	case !(f.Accuracy >= 0 && f.Accuracy <= math.Pi*earthRadius):
		return fmt.Errorf("%w: its accuracy is not a distance", errImpossible)
	case f.At.Unix() <= 0:
		return fmt.Errorf("%w: it has no time", errImpossible)
	case f.At.Sub(now) > clockSkew:
		return fmt.Errorf("%w: it is from the future, so check the clocks of the phone and of this machine", errImpossible)
	}
	return nil
}

// record stores a fix, sets its id, and fires what it causes.
func (t *Tracker) record(tx *store.Tx, f *store.Fix) error {
	now := t.now()
	if err := checkFix(*f, now); err != nil {
		return err
	}
	last, err := tx.LastFix(false)
	if err != nil {
		return err
	}
	added, err := tx.AddFix(f, historyLength)
	tx.OnCommit(func() { t.inUse.Store(true) })
	if err != nil || !added || f.Source == store.FromPin || f.At.Before(last.At) {
		return err
	}
	places, err := tx.Places()
	if err != nil {
		return err
	}
	// Silence from OwnTracks means that the phone lies still. From a chat, it means nothing.
	lostTrack := last.Source == store.FromTelegram && f.At.Sub(last.At) > presenceLasts
	for _, p := range places {
		was := p.Presence
		if lostTrack && was == store.Inside {
			was = store.SlippedOut
		}
		presence, fires := nextPresence(was, side(p, *f), now.Sub(f.At) > firesWithin)
		if presence == p.Presence && !fires {
			continue
		}
		p.Presence = presence
		if err = tx.SavePlace(&p); err == nil && fires {
			err = t.fireTriggers(tx, p, now)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fireTriggers fires the triggers of a place that the owner has just entered or left.
func (t *Tracker) fireTriggers(tx *store.Tx, p store.Place, now time.Time) error {
	triggers, err := tx.PlaceTriggers(p.ID)
	if err != nil {
		return err
	}
	for _, trigger := range triggers {
		if trigger.Leaving != (p.Presence == store.Outside) || now.Sub(trigger.FiredAt) < refireAfter {
			continue
		}
		fired, err := t.fire(tx, p, trigger)
		switch {
		case store.IsFault(err):
		case err != nil:
			// Refusing the fix would have the phone send it for ever, and hold up all later ones.
			t.Log.Error("fire a place's trigger", "trigger", trigger.ID, "error", err)
			continue
		case fired && trigger.Repeats:
			err = tx.MarkPlaceTriggerFired(trigger.ID, now)
		case fired:
			err = tx.DeletePlaceTrigger(trigger.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fire gives false for a task that is paused or still running.
func (t *Tracker) fire(tx *store.Tx, p store.Place, trigger store.PlaceTrigger) (bool, error) {
	cause := "you arrived at " + p.Name
	if trigger.Leaving {
		cause = "you left " + p.Name
	}
	if trigger.Task != "" {
		return t.tasks.RunTask(tx, trigger.Task, cause)
	}
	if trigger.Todo != 0 {
		todo, err := tx.Reminder(trigger.Todo)
		if err != nil {
			return false, err
		}
		// The to-do's own reminder has a Done that ticks it off. It cannot be used if it is
		// set for another time, or would tell a shared chat where the owner is.
		if todo.NextAt.IsZero() && !todo.Repeats() && todo.MadeIn.Audience() == store.Owner {
			todo.NextAt = t.now()
			tx.OnCommit(t.tasks.Wake)
			return true, tx.SaveReminder(todo)
		}
	}
	return true, t.tasks.Remind(tx, store.Address{}, fmt.Sprintf("%s (%s)", trigger.Text, cause))
}

// prepare tells Claude the named place, and never the coordinates.
func (t *Tracker) prepare(_ context.Context, p *conduit.Prompt) error {
	if !t.inUse.Load() {
		return nil
	}
	now := t.now()
	w, err := Locate(t.DB.Reader, now)
	if err != nil {
		return err
	}
	switch {
	case w.Fresh && len(w.Places) > 0:
		p.Notes = append(p.Notes, fmt.Sprintf("The owner is at the place named %s (as of %s).", names(w.Places), ago(w.Fix.At, now)))
	case w.Fresh && w.Fix.Source == store.FromTelegram:
		p.Notes = append(p.Notes, fmt.Sprintf("The owner shared their location %s. It is at no named place; where_am_i gives it.", ago(w.Fix.At, now)))
	}
	if w.Pin != nil {
		p.Notes = append(p.Notes, fmt.Sprintf("The owner sent a pin on the map %s; where_am_i gives it.", ago(w.Pin.At, now)))
	}
	return nil
}
