package conduit

import (
	"context"
	"errors"
	"sync"
	"time"

	"conduit/conduit/store"
)

const lastRunVar = "last_run"

// Starts this close together are a crash loop, of which the owner hears once.
const crashLoop = 15 * time.Minute

// lastRun is what one daemon leaves for the next.
type lastRun struct {
	StartedAt time.Time      `json:"started_at"`
	Told      bool           `json:"told"`            // the owner has heard of this start, or of the loop that it is part of
	Clean     bool           `json:"clean"`           // it shut down in order
	Asked     *store.Address `json:"asked,omitempty"` // where /restart was sent
}

// recover puts right whatever the last daemon left, and wakes all that has work.
func (r *Router) recover() error {
	children, err := r.DB.Children()
	if err != nil {
		return err
	}
	var ending sync.WaitGroup
	for _, ch := range children {
		ending.Go(ch.Family.End)
	}
	ending.Wait()

	r.hold.load()
	why := cause{"Conduit itself ended unexpectedly", true}
	err = r.Update(func(tx *store.Tx) error {
		if err := r.noteStart(tx); err != nil {
			return err
		}
		for _, ch := range children {
			if err := r.forgetChild(tx, ch, why.words); err != nil {
				return err
			}
		}
		return errors.Join(r.lapsePending(tx), r.closeOpenTurns(tx, why))
	})
	if err != nil {
		return err
	}
	if err := r.slow.resume(); err != nil {
		return err
	}
	return r.wakeAll()
}

func (r *Router) noteStart(tx *store.Tx) error {
	var last lastRun
	if err := tx.Var(lastRunVar, &last); err != nil {
		return err
	}
	if !last.Clean {
		if err := tx.DoubtFirstOutgoing(); err != nil {
			return err
		}
	}
	var err error
	switch {
	case last.Asked != nil:
		err = r.Outbox.Send(tx, *last.Asked, Message{Text: "Conduit has restarted."})
	case last.StartedAt.IsZero(), last.Told && time.Since(last.StartedAt) < crashLoop:
	case last.Clean:
		err = r.Outbox.Tell(tx, Message{Text: "Conduit has restarted.", Silent: true})
	default:
		err = r.Outbox.Tell(tx, Message{Text: "Conduit has restarted after ending unexpectedly. If that keeps happening, see `conduit service logs`.", Silent: true})
	}
	if err != nil {
		return err
	}
	return tx.SetVar(lastRunVar, lastRun{StartedAt: time.Now(), Told: !last.StartedAt.IsZero() && last.Asked == nil})
}

func (r *Router) changeLastRun(tx *store.Tx, change func(*lastRun)) error {
	var run lastRun
	if err := tx.Var(lastRunVar, &run); err != nil {
		return err
	}
	change(&run)
	return tx.SetVar(lastRunVar, run)
}

func (r *Router) noteCleanExit(tx *store.Tx) error {
	return r.changeLastRun(tx, func(run *lastRun) { run.Clean = true })
}

func (r *Router) lapsePending(tx *store.Tx) error {
	pending, err := tx.Requests(store.Pending)
	for _, q := range pending {
		if err == nil {
			err = r.Requests.lapse(tx, q, "a restart")
		}
	}
	return err
}

func (r *Router) closeOpenTurns(tx *store.Tx, why cause) error {
	turns, err := tx.OpenTurns()
	if err != nil {
		return err
	}
	for _, t := range turns {
		inputs, err := tx.TurnInputs(t.ID, store.Running)
		if err != nil {
			return err
		}
		t.Outcome = interruptedOutcome(t, inputs, why)
		if err := errors.Join(r.removeStatus(tx, t), r.settleInterrupted(tx, t, inputs, why), tx.PutTurn(t)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Router) wakeAll() error {
	chats, err := r.DB.ChatQueues()
	if err != nil {
		return err
	}
	for _, q := range chats {
		r.Outbox.wake(q.Chat)
	}
	backlogs, err := r.DB.Backlogs()
	if err != nil {
		return err
	}
	for _, b := range backlogs {
		r.post(b.Conversation, (*conversation).reload)
	}
	return r.WarmLatest()
}

// WarmLatest starts the child of the latest conversation, or of the owner's chat, ahead of need.
func (r *Router) WarmLatest() error {
	latest, err := r.DB.LatestConversation()
	if errors.Is(err, store.ErrNotFound) {
		home, ok := r.Home()
		if !ok {
			return nil
		}
		latest, err = r.ConversationAt(Origin{From: home})
	}
	if err != nil {
		return err
	}
	r.pool.setLatest(latest.ID)
	r.post(latest.ID, func(c *conversation) { c.warm = true })
	return nil
}

func (r *Router) askRestart(ctx context.Context, a *Action) error {
	if err := r.CheckRestart(ctx); err != nil {
		a.Say(Message{Text: "⚠️ Conduit was not restarted, as it would not have come back.\n\n" + Sentence(err)})
		return nil
	}
	a.Say(Message{Text: "Restarting once the running turns have ended.", Silent: true})
	// The receipt is committed first, so a redelivered /restart cannot restart again.
	return a.Update(func(tx *store.Tx) error {
		tx.OnCommit(func() {
			r.draining.Store(true)
			signal(r.restart)
		})
		return r.changeLastRun(tx, func(run *lastRun) { run.Asked = &a.From })
	})
}

// awaitRestart leaves intake running while turns end, so that /stop can hurry one up.
func (r *Router) awaitRestart(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-r.restart:
	}
	r.drain(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return ErrRestart
}
