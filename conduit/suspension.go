package conduit

import (
	"context"
	"fmt"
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
	suspensionVar = "hold"
	liftButton    = "unhold"
)

// Suspension is a spell in which Claude cannot be used, after a usage limit or a lost login.
// Every conversation's queue waits until the next try.
type Suspension struct {
	ID     string          `json:"id,omitempty"` // empty when there is none
	Kind   string          `json:"kind,omitempty"`
	Detail string          `json:"detail,omitempty"` // in Claude Code's words
	Until  time.Time       `json:"until,omitzero"`
	Resets bool            `json:"resets,omitempty"` // whether Until is a known reset, or only the next probe
	Probes int             `json:"probes,omitempty"`
	Told   []store.Address `json:"told,omitempty"`
}

// InForce says whether work must wait. A suspension is kept past that, until a turn succeeds,
// so that the same failure is not told twice.
func (s Suspension) InForce() bool { return time.Now().Before(s.Until) }

func (s Suspension) wasTold(to store.Address) bool { return slices.Contains(s.Told, to) }

// tag names the notice in the i-th chat that was told.
func (s Suspension) tag(i int) string { return fmt.Sprint("hold:", s.ID, ":", i) }

// Describe gives the cause and the way out.
func (s Suspension) Describe(zone *time.Location) md.Doc {
	cause := md.Format("Claude's usage limit is reached.")
	switch s.Kind {
	case claude.FailedLogin:
		cause = md.Format("Claude Code is not logged in: run `claude auth login` on its machine, then tap Retry.")
	case claude.FailedBilling:
		cause = md.Format("Claude refused for billing reasons: add credit to the account, then tap Retry.")
	}
	then := md.Format("Your messages are kept, and Conduit tries again now and then.")
	if s.Resets {
		then = md.Format("Your messages are kept, and go on by themselves at %s.", s.Until.In(zone).Format("15:04 on Mon 2 Jan"))
	}
	return md.Paragraphs(md.Join(" ", cause, then), md.Quote(s.Detail))
}

// suspender changes the stored Suspension, and keeps a copy at hand.
type suspender struct {
	*Deps
	changed func()
	copy    atomic.Pointer[Suspension]
}

func (s *suspender) current() Suspension {
	if current := s.copy.Load(); current != nil {
		return *current
	}
	return Suspension{}
}

func (s *suspender) load() {
	// Commits may be reported out of order, so this tries until nobody has come between.
	for {
		old, stored := s.copy.Load(), new(Suspension)
		if err := s.DB.Var(suspensionVar, stored); err != nil {
			s.Log.Error("read the suspension", "error", err)
			return
		}
		if s.copy.CompareAndSwap(old, stored) {
			return
		}
	}
}

func (s *suspender) change(tx *store.Tx, change func(*Suspension) error) error {
	var stored Suspension
	if err := tx.Var(suspensionVar, &stored); err != nil {
		return err
	}
	if err := change(&stored); err != nil {
		return err
	}
	tx.OnCommit(func() {
		s.load()
		s.changed()
	})
	return tx.SetVar(suspensionVar, stored)
}

// impose begins a suspension, or lengthens it.
func (s *suspender) impose(tx *store.Tx, kind, detail string, resetsAt time.Time) error {
	return s.change(tx, func(stored *Suspension) error {
		// The owner hears again only when there is news: another cause, or another reset time.
		resets := time.Until(resetsAt) > 0
		if stored.Kind != kind || resets && !resetsAt.Equal(stored.Until) {
			if err := s.disarm(tx, *stored); err != nil {
				return err
			}
			*stored = Suspension{ID: store.NewID(), Kind: kind}
		}
		stored.Detail, stored.Resets = s.Renderer.Plain(md.Line(detail, 300)), resets
		if resets {
			stored.Until = resetsAt
		} else if !stored.InForce() {
			stored.Probes++
			stored.Until = time.Now().Add(retry.Backoff(stored.Probes, 30*time.Second, 30*time.Minute))
		}
		return nil
	})
}

// explain tells the chat of a waiting input, once, why it waits.
func (s *suspender) explain(tx *store.Tx, waiting store.Input, audience store.Audience) error {
	return s.change(tx, func(stored *Suspension) error {
		if stored.ID == "" || stored.wasTold(waiting.From) {
			return nil
		}
		stored.Told = append(stored.Told, waiting.From)
		return s.Outbox.Send(tx, waiting.From, outbox.Message{
			Text:     md.Format("⏸ %s", stored.Describe(s.Config.Timezone.Location())),
			Audience: audience,
			Buttons:  outbox.Row(outbox.NewButton("Retry", liftButton)),
			Silent:   waiting.Job != nil && !s.QuietUntil(time.Now()).IsZero(),
			Tag:      stored.tag(len(stored.Told) - 1),
		})
	})
}

// probeNow lets the next turn try, and keeps quiet if that fails in the same way.
func (s *suspender) probeNow(tx *store.Tx) error {
	return s.change(tx, func(stored *Suspension) error {
		stored.Until = time.Time{}
		return nil
	})
}

// liftAfterSuccess ends the suspension, unless the turn that succeeded was under way before it.
func (s *suspender) liftAfterSuccess(tx *store.Tx) error {
	if current := s.current(); current.ID == "" || current.InForce() {
		return nil
	}
	return s.lift(tx)
}

// liftOnTap ends the wait at the owner's word. Another failure is then news, so it is told again.
func (s *suspender) liftOnTap(_ context.Context, a *Action) error {
	a.Disarm()
	a.Toast(md.Format("Trying again."))
	return a.Update(s.lift)
}

func (s *suspender) lift(tx *store.Tx) error {
	return s.change(tx, func(stored *Suspension) error {
		err := s.disarm(tx, *stored)
		*stored = Suspension{}
		return err
	})
}

func (s *suspender) disarm(tx *store.Tx, stored Suspension) error {
	for i := range stored.Told {
		if err := s.Outbox.Disarm(tx, stored.tag(i)); err != nil {
			return err
		}
	}
	return nil
}
