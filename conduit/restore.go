package conduit

import (
	"errors"
	"slices"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// SettleRestored readies a database from a backup for its first start. The daemon that it
// was copied from went on working, so what looks unfinished may have been done since: it
// is held behind Continue, and not run again unasked.
func SettleRestored(tx *store.Tx, renderer *md.Renderer) error {
	err := errors.Join(
		tx.ForgetChildren(),
		tx.ForgetCheckpoints(),
		tx.SetVar(lastRunVar, lastRun{Clean: true}),
		tx.SetVar(slowVar, []slowAction{}),
		requeueReplayable(tx),
		withdrawOpen(tx),
	)
	if err != nil {
		return err
	}
	backlogs, err := tx.Backlogs()
	for _, b := range backlogs {
		if err == nil {
			err = holdRestored(tx, renderer, b.Conversation)
		}
	}
	return err
}

// requeueReplayable closes the turns that recovery would run again. It offers Continue for the others.
func requeueReplayable(tx *store.Tx) error {
	turns, err := openTurns(tx)
	for _, t := range turns {
		if err == nil && t.replayable() {
			t.Outcome = store.Retried
			removeStatus := store.Outgoing{To: t.To, Tag: outbox.StatusTag(t.ID), Remove: true, QueuedAt: time.Now()}
			err = errors.Join(requeue(tx, t.inputs, false), tx.PutTurn(t.Turn), tx.AddOutgoing(&removeStatus))
		}
	}
	return err
}

// withdrawOpen withdraws the open requests. It leaves their cards as they are, since those show what
// became of each request after the backup.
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

func holdRestored(tx *store.Tx, renderer *md.Renderer, conversation int64) error {
	queued, err := tx.Inputs(conversation, store.Queued)
	if err != nil {
		return err
	}
	// What was not yet due has not been done.
	queued = slices.DeleteFunc(queued, func(in store.Input) bool { return time.Now().Before(in.NotBefore) })
	if len(queued) == 0 {
		return nil
	}
	id := store.NewID()
	text := md.Format("Conduit was restored from a backup that holds %s, which may have been dealt with since. Nothing runs again unless you tap Continue. The oldest begins: %s",
		md.Count(len(queued), "unfinished message"), md.Line(queued[0].Text, 120))
	// No channel is at hand to render it, so it goes as plain text.
	notice := store.Part{Plain: renderer.Plain(text), Buttons: [][]store.Button{{{Label: "Continue", Data: outbox.Route(resumeButton, id)}}}}
	return errors.Join(tx.MoveInputs(queued, store.Held, id),
		tx.AddOutgoing(&store.Outgoing{To: queued[0].From, Tag: heldTag(id), Part: notice, QueuedAt: time.Now()}))
}
