package conduit

import (
	"errors"
	"slices"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// SettleRestored readies a database from a backup for its first start. The daemon that it
// was copied from went on working, so what looks unfinished may have been done since: it
// is held behind Continue, and not run again unasked.
func SettleRestored(tx *store.Tx) error {
	if err := errors.Join(tx.ForgetChildren(), tx.SetVar(lastRunVar, lastRun{Clean: true}), tx.SetVar(slowVar, []slowAction{}),
		requeueReplayable(tx), withdrawOpen(tx)); err != nil {
		return err
	}
	backlogs, err := tx.Backlogs()
	for _, b := range backlogs {
		if err == nil {
			err = holdRestored(tx, b.Conversation)
		}
	}
	return err
}

// requeueReplayable closes the turns that recovery would run again. It offers Continue for the others.
func requeueReplayable(tx *store.Tx) error {
	turns, err := tx.OpenTurns()
	if err != nil {
		return err
	}
	for _, t := range turns {
		inputs, err := tx.TurnInputs(t.ID, store.Running)
		if err == nil && replayable(t, inputs) {
			t.Outcome = store.Retried
			err = errors.Join(requeue(tx, inputs, false), tx.PutTurn(t),
				tx.AddOutgoing(&store.Outgoing{To: t.To, Tag: statusTag(t.ID), Remove: true, QueuedAt: time.Now()}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withdrawOpen leaves the cards as they are: they show what became of each request since.
func withdrawOpen(tx *store.Tx) error {
	pending, err1 := tx.Requests(store.Pending)
	lapsed, err2 := tx.Requests(store.Lapsed)
	err := errors.Join(err1, err2)
	for _, q := range append(pending, lapsed...) {
		q.State, q.Decision = store.Withdrawn, store.Decision{By: "a restore"}
		err = errors.Join(err, tx.PutRequest(q))
	}
	return err
}

func holdRestored(tx *store.Tx, conversation int64) error {
	queued, err := tx.Inputs(conversation, store.Queued)
	if err != nil {
		return err
	}
	// What was not yet due has not been done.
	queued = slices.DeleteFunc(queued, func(in store.Input) bool { return time.Now().Before(in.NotBefore) })
	if len(queued) == 0 {
		return nil
	}
	id := NewID()
	notice := store.Part{
		Plain: "Conduit was restored from a backup that holds " + md.Count(len(queued), "unfinished message") +
			", which may have been dealt with since. Nothing is run again unless you continue. It begins: " + md.Line(queued[0].Text, 120),
		Buttons: Row(ResumeButton("Continue", id)),
	}
	return errors.Join(moveInputs(tx, queued, store.Held, id),
		tx.AddOutgoing(&store.Outgoing{To: queued[0].From, Tag: heldTag(id), Part: notice, QueuedAt: time.Now()}))
}
