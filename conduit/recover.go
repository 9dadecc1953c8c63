package conduit

import (
	"errors"
	"sync"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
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

func changeLastRun(tx *store.Tx, change func(*lastRun)) error {
	var run lastRun
	if err := tx.Var(lastRunVar, &run); err != nil {
		return err
	}
	change(&run)
	return tx.SetVar(lastRunVar, run)
}

// recover puts right whatever the last daemon left.
func (cs *Conversations) recover() error {
	children, err := cs.deps.DB.Children()
	if err != nil {
		return err
	}
	var ending sync.WaitGroup
	for _, ch := range children {
		ending.Go(ch.Family.End)
	}
	ending.Wait()

	cs.suspender.load()
	why := becauseOfFailure(md.Format("Conduit itself ended unexpectedly"))
	return cs.deps.DB.Update(func(tx *store.Tx) error {
		if err := noteStart(tx, cs.deps.Outbox); err != nil {
			return err
		}
		for _, ch := range children {
			// The record does not say who could read the child's conversation.
			if err := cs.settler.forgetChild(tx, ch, store.Owner, why); err != nil {
				return err
			}
		}
		// A login that comes from a variable is mended by a restart.
		return errors.Join(cs.deps.Requests.LapsePending(tx), cs.closeOpenTurns(tx, why), cs.suspender.probeLogin(tx))
	})
}

func noteStart(tx *store.Tx, out *outbox.Outbox) error {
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
		err = out.Send(tx, *last.Asked, outbox.Message{Text: md.Format("Conduit has restarted."), Audience: store.Group})
	case last.StartedAt.IsZero(), last.Told && time.Since(last.StartedAt) < crashLoop:
	case last.Clean:
		err = out.Tell(tx, outbox.Message{Text: md.Format("Conduit has restarted."), Silent: true})
	default:
		err = out.Tell(tx, outbox.Message{Text: md.Format("Conduit has restarted after ending unexpectedly. If that keeps happening, see `conduit service logs`."), Silent: true})
	}
	if err != nil {
		return err
	}
	return tx.SetVar(lastRunVar, lastRun{StartedAt: time.Now(), Told: !last.StartedAt.IsZero() && last.Asked == nil})
}

func (cs *Conversations) closeOpenTurns(tx *store.Tx, why cause) error {
	turns, err := openTurns(tx)
	if err != nil {
		return err
	}
	for _, t := range turns {
		t.Outcome = t.outcomeAfter(why)
		if err := errors.Join(cs.settler.removeStatus(tx, t.Turn), cs.settler.settleInterrupted(tx, t, why), tx.PutTurn(t.Turn)); err != nil {
			return err
		}
	}
	return nil
}

// openTurns takes each turn's audience from its conversation. The transaction that makes one
// shared also closes its turns, so none that was begun in private can be open in a shared one.
func openTurns(tx *store.Tx) ([]turnRecord, error) {
	turns, err := tx.OpenTurns()
	if err != nil {
		return nil, err
	}
	records := make([]turnRecord, len(turns))
	for i, t := range turns {
		inputs, inputsErr := tx.TurnInputs(t.ID, store.Running)
		conversation, conversationErr := tx.Conversation(t.Conversation)
		if err := errors.Join(inputsErr, conversationErr); err != nil {
			return nil, err
		}
		records[i] = turnRecord{Turn: t, inputs: inputs, audience: conversation.Audience()}
	}
	return records, nil
}

func (cs *Conversations) wakeBacklogs() error {
	backlogs, err := cs.deps.DB.Backlogs()
	for _, b := range backlogs {
		cs.post(b.Conversation, (*conversation).reload)
	}
	return err
}

// WarmLatest starts the child of the latest conversation, or of the owner's chat, ahead of need.
func (cs *Conversations) WarmLatest() error {
	latest, err := cs.deps.DB.LatestConversation()
	if errors.Is(err, store.ErrNotFound) {
		home, ok := cs.deps.Outbox.Home()
		if !ok {
			return nil
		}
		latest, err = cs.At(Origin{From: home})
	}
	if err != nil {
		return err
	}
	cs.pool.setLatest(latest.ID)
	cs.post(latest.ID, func(c *conversation) { c.warm = true })
	return nil
}
