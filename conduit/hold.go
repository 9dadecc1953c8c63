package conduit

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const holdVar = "hold"

// Hold is a spell in which Claude cannot be used: a usage limit, or a lost login.
// Every conversation's queue waits until the next try.
type Hold struct {
	ID     string          `json:"id,omitempty"` // empty when there is none
	Kind   string          `json:"kind,omitempty"`
	Detail string          `json:"detail,omitempty"` // in Claude Code's words
	Until  time.Time       `json:"until,omitzero"`
	Resets bool            `json:"resets,omitempty"` // whether Until is a known reset, or only our next probe
	Probes int             `json:"probes,omitempty"`
	Told   []store.Address `json:"told,omitempty"`
}

// hold keeps the stored Hold at hand. The stored one is the truth.
type hold struct {
	r       *Router
	current atomic.Pointer[Hold]
}

func (h *hold) get() Hold {
	if current := h.current.Load(); current != nil {
		return *current
	}
	return Hold{}
}

func (h *hold) until() time.Time { return h.get().Until }

func (h *hold) change(tx *store.Tx, change func(*Hold) error) error {
	var state Hold
	if err := tx.Var(holdVar, &state); err != nil {
		return err
	}
	if err := change(&state); err != nil {
		return err
	}
	tx.OnCommit(func() {
		h.load()
		h.r.postAll(func(*conversation) {})
	})
	return tx.SetVar(holdVar, state)
}

func (h *hold) load() {
	// Commits may be reported out of order, so keep trying until nobody has come between.
	for {
		old, state := h.current.Load(), new(Hold)
		if err := h.r.DB.Var(holdVar, state); err != nil {
			h.r.Log.Error("read the hold", "error", err)
			return
		}
		if h.current.CompareAndSwap(old, state) {
			return
		}
	}
}

func (h *hold) impose(tx *store.Tx, kind, detail string, resetsAt time.Time) error {
	return h.change(tx, func(s *Hold) error {
		// The owner hears again only when there is news: another cause, or another reset time.
		resets := time.Until(resetsAt) > 0
		if s.Kind != kind || resets && !resetsAt.Equal(s.Until) {
			if err := h.disarm(tx, *s); err != nil {
				return err
			}
			*s = Hold{ID: NewID(), Kind: kind}
		}
		s.Detail, s.Resets = h.r.excerpt(detail, 300), resets
		if resets {
			s.Until = resetsAt
		} else if !time.Now().Before(s.Until) {
			s.Probes++
			s.Until = time.Now().Add(Backoff(s.Probes, 30*time.Second, 30*time.Minute))
		}
		return nil
	})
}

// lift ends the hold after a turn has succeeded, unless that turn was under way before it.
func (h *hold) lift(tx *store.Tx) error {
	if s := h.get(); s.ID == "" || time.Now().Before(s.Until) {
		return nil
	}
	return h.change(tx, func(s *Hold) error {
		err := h.disarm(tx, *s)
		*s = Hold{}
		return err
	})
}

func (h *hold) disarm(tx *store.Tx, s Hold) error {
	for i := range s.Told {
		if err := h.r.Outbox.Disarm(tx, holdTag(s, i)); err != nil {
			return err
		}
	}
	return nil
}

func holdTag(s Hold, i int) string { return fmt.Sprint("hold:", s.ID, ":", i) }

// explain tells a chat, once, why its messages wait.
func (h *hold) explain(to store.Address, forTask bool) {
	if slices.Contains(h.get().Told, to) {
		return
	}
	h.r.insist(h.r.closing, func(tx *store.Tx) error {
		return h.change(tx, func(s *Hold) error {
			if s.ID == "" || slices.Contains(s.Told, to) {
				return nil
			}
			s.Told = append(s.Told, to)
			return h.r.Outbox.Send(tx, to, Message{
				Text: "⏸ " + s.Describe(h.r.Config.Timezone), Buttons: Row(Button("Retry", "unhold", "")), Tag: holdTag(*s, len(s.Told)-1),
				Silent: forTask && !h.r.quietNow().IsZero(),
			})
		})
	})
}

// Describe gives the cause and the way out, as Markdown.
func (s Hold) Describe(zone *time.Location) string {
	cause, then := "Claude's usage limit is reached.", "Your messages are kept, and Conduit tries again now and then."
	switch s.Kind {
	case claude.FailedLogin:
		cause = "Claude Code is not logged in: run `claude auth login` on its machine, then tap Retry."
	case claude.FailedBilling:
		cause = "Claude refused for billing reasons: add credit to the account, then tap Retry."
	}
	if s.Resets {
		then = "Your messages are kept, and go on by themselves at " + s.Until.In(zone).Format("15:04 on Mon 2 Jan") + "."
	}
	return md.Paragraphs(cause+" "+then, md.Quote(s.Detail))
}

// retry ends the wait at the owner's tap. Another failure is then news, so it is told again.
func (h *hold) retry(_ context.Context, a *Action) error {
	a.Disarm()
	a.Toast("Trying again.")
	return a.Update(func(tx *store.Tx) error {
		return h.change(tx, func(s *Hold) error {
			err := h.disarm(tx, *s)
			*s = Hold{}
			return err
		})
	})
}

// retryLogin probes at once: an owner who writes may just have logged in.
func (h *hold) retryLogin() {
	if s := h.get(); s.Kind == claude.FailedLogin && time.Now().Before(s.Until) {
		h.r.insist(h.r.closing, func(tx *store.Tx) error {
			return h.change(tx, func(s *Hold) error {
				s.Until = time.Time{}
				return nil
			})
		})
	}
}
