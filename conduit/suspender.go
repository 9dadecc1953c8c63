package conduit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

const (
	suspensionVar       = "hold"        // the Suspension that covers every model
	modelSuspensionsVar = "hold.models" // the others
	liftButton          = "unhold"
)

// modelChoice is the model that a conversation's child is told to use. It is empty if Claude Code chooses.
func (d *Deps) modelChoice(c store.Conversation) string {
	return cmp.Or(c.Model, d.Config.Claude.Model)
}

// SuspensionOf gives the suspension that a conversation waits for. It is not InForce if there is none.
func (cs *Conversations) SuspensionOf(c store.Conversation) Suspension {
	return cs.suspender.inForce(cs.deps.modelChoice(c))
}

// suspender changes the stored suspensions, and keeps a copy at hand.
type suspender struct {
	*Deps
	changed func()
	cached  atomic.Pointer[[]Suspension]
}

// find gives the first suspension that matches, or zero. One that covers every model comes first.
func (s *suspender) find(match func(Suspension) bool) Suspension {
	if all := s.cached.Load(); all != nil {
		if i := slices.IndexFunc(*all, match); i >= 0 {
			return (*all)[i]
		}
	}
	return Suspension{}
}

func (s *suspender) inForce(choice string) Suspension {
	return s.find(func(stored Suspension) bool { return stored.covers(choice) && stored.InForce() })
}

func readSuspensions(r store.Reader) ([]Suspension, error) {
	var general Suspension
	var all []Suspension
	err := errors.Join(r.Var(suspensionVar, &general), r.Var(modelSuspensionsVar, &all))
	if general.ID != "" {
		all = slices.Insert(all, 0, general)
	}
	return all, err
}

// load reads the stored suspensions into the copy.
func (s *suspender) load() {
	// Commits may be reported out of order, so this tries until nobody has come between.
	for {
		old := s.cached.Load()
		stored, err := readSuspensions(s.DB.Reader)
		if err != nil {
			s.Log.Error("read the suspensions", "error", err)
			return
		}
		if s.cached.CompareAndSwap(old, &stored) {
			return
		}
	}
}

// change shows change each stored suspension, and then one that is zero. Those left with an ID are stored.
func (s *suspender) change(tx *store.Tx, change func(*Suspension) error) error {
	all, err := readSuspensions(tx.Reader)
	if err != nil {
		return err
	}
	var general Suspension
	var others []Suspension
	for _, stored := range append(all, Suspension{}) {
		switch err := change(&stored); {
		case err != nil:
			return err
		case stored.ID == "":
		case stored.Model == nil:
			general = stored
		default:
			others = append(others, stored)
		}
	}
	tx.OnCommit(func() {
		s.load()
		s.changed()
	})
	return errors.Join(tx.SetVar(suspensionVar, general), tx.SetVar(modelSuspensionsVar, others))
}

// impose begins a suspension, or lengthens the one with the same scope. model is nil for every model.
func (s *suspender) impose(tx *store.Tx, failure claude.Failure, detail string, model *HeldModel) error {
	fresh, isImposed := Suspension{ID: store.NewID(), Kind: failure.Kind, Model: model}, false
	resets := time.Until(failure.ResetsAt) > 0
	return s.change(tx, func(stored *Suspension) error {
		if isImposed || stored.ID != "" && !stored.hasScopeOf(fresh) {
			return nil
		}
		isImposed = true
		// The owner hears again only when there is news: another cause, or another reset time.
		if stored.Kind != failure.Kind || stored.Login != failure.Login || resets && !failure.ResetsAt.Equal(stored.Until) {
			if err := s.lift(tx, stored); err != nil {
				return err
			}
			*stored = fresh
		}
		stored.Detail, stored.Login = s.Renderer.Plain(md.Line(detail, 300)), failure.Login
		if resets {
			stored.Until, stored.Resets = failure.ResetsAt, true
		} else if !stored.InForce() {
			stored.Probes++
			stored.Until, stored.Resets = time.Now().Add(retry.Backoff(stored.Probes, 30*time.Second, 30*time.Minute)), false
		}
		return nil
	})
}

// explain tells the chat of a waiting input, once, why it waits.
func (s *suspender) explain(tx *store.Tx, id string, waiting store.Input, audience store.Audience) error {
	return s.change(tx, func(stored *Suspension) error {
		if stored.ID != id || stored.wasTold(waiting.From) {
			return nil
		}
		i := len(stored.Told)
		stored.Told = append(stored.Told, waiting.From)
		return s.Outbox.Send(tx, waiting.From, outbox.Message{
			Text:     md.Format("⏸ %s", stored.Describe(s.Config.Timezone.Location())),
			Audience: audience,
			Buttons:  stored.buttons(i),
			Silent:   waiting.Job != nil && !s.QuietUntil(time.Now()).IsZero(),
			Tag:      stored.tag(i),
		})
	})
}

// probeLogin lets the next turn try a lost login again, and keeps quiet if that fails in the same way.
func (s *suspender) probeLogin(tx *store.Tx) error {
	return s.change(tx, func(stored *Suspension) error {
		if stored.Kind == claude.FailedLogin {
			stored.Until = time.Time{}
		}
		return nil
	})
}

// retireModelNotices takes the buttons off the notices of a limited model, in a chat that has changed
// its model. Whatever waits there later is explained anew.
func (s *suspender) retireModelNotices(tx *store.Tx, at store.Address) error {
	return s.change(tx, func(stored *Suspension) error {
		i := slices.Index(stored.Told, at)
		if stored.Model == nil || i < 0 {
			return nil
		}
		stored.Told[i] = store.Address{}
		return s.Outbox.Disarm(tx, stored.tag(i))
	})
}

// liftAfterSuccess ends the suspensions of a model, unless the turn that succeeded was under way before them.
func (s *suspender) liftAfterSuccess(tx *store.Tx, choice string) error {
	isOver := func(stored Suspension) bool { return stored.covers(choice) && !stored.InForce() }
	if s.find(isOver).ID == "" {
		return nil
	}
	return s.liftWhere(tx, isOver)
}

// liftOnTap handles Retry. It forgets the suspension, so the owner is told again if the next try fails.
func (s *suspender) liftOnTap(_ context.Context, a *Action) error {
	a.Disarm()
	a.Toast(md.Format("Trying again."))
	return a.Update(func(tx *store.Tx) error {
		return s.liftWhere(tx, func(stored Suspension) bool { return stored.Model == nil || stored.ID == a.Params.Text(0) })
	})
}

func (s *suspender) liftWhere(tx *store.Tx, match func(Suspension) bool) error {
	return s.change(tx, func(stored *Suspension) error {
		if !match(*stored) {
			return nil
		}
		return s.lift(tx, stored)
	})
}

func (s *suspender) lift(tx *store.Tx, stored *Suspension) error {
	for i := range stored.Told {
		if err := s.Outbox.Disarm(tx, stored.tag(i)); err != nil {
			return err
		}
	}
	*stored = Suspension{}
	return nil
}
