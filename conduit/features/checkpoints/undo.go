package checkpoints

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"conduit/conduit"
	"conduit/conduit/features/checkpoints/snapshot"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// withChat is the parameter of the button that also takes the turns out of Claude's history.
const withChat = "chat"

// undo handles Undo files, and Undo files and chat. If the folder has changed so that the undo
// would no longer do what its card showed, the card is drawn again instead.
func (cs *Checkpoints) undo(ctx context.Context, a *conduit.Action) error {
	return cs.withUndo(a, func(u store.Undo) error {
		if u.State == store.Undoing {
			return cs.apply(ctx, u)
		}
		if u.State != store.UndoOffered {
			return requests.ErrSettled
		}
		o, err := cs.makeOffer(ctx, a, u, u.Checkpoints[0])
		if err != nil {
			return err
		}
		rewinds := a.Params.Text(2) == withChat
		if a.Params.Text(1) != o.version() || rewinds && o.rewind == nil {
			return cs.postOffer(a, o, md.Format("⚠️ Something has changed since you were asked, so nothing is undone yet. Check the list, and tap again."))
		}
		u = o.undo
		if rewinds {
			u.Rewind = o.rewind
		}
		return cs.commitAndApply(ctx, u, store.Undoing, o.plan)
	})
}

// redo takes an undo back. It needs no card, as it too leaves whatever has changed since.
func (cs *Checkpoints) redo(ctx context.Context, a *conduit.Action) error {
	return cs.withUndo(a, func(u store.Undo) error {
		if u.State == store.Redoing {
			return cs.apply(ctx, u)
		}
		if u.State != store.Undone {
			return requests.ErrSettled
		}
		first, err := cs.checkpointFor(a, u.Checkpoints[0])
		if err != nil {
			return err
		}
		if err := cs.checkIdle(first.Conversation, first.Folder); err != nil {
			return err
		}
		plan, err := cs.plan(ctx, u.Folder, snapshot.Span{From: snapshot.ID(u.Before), To: snapshot.ID(u.After)})
		if err != nil {
			return err
		}
		return cs.commitAndApply(ctx, u, store.Redoing, plan)
	})
}

// commitAndApply stores the plan before any file changes, so that a crash in the middle is finished at the next start.
func (cs *Checkpoints) commitAndApply(ctx context.Context, u store.Undo, state store.UndoState, plan snapshot.Plan) (err error) {
	u.State = state
	if u.Plan, err = json.Marshal(plan); err != nil {
		return fmt.Errorf("store the plan of an undo: %w", err)
	}
	if err := cs.DB.Update(func(tx *store.Tx) error { return tx.PutUndo(u) }); err != nil {
		return err
	}
	return cs.apply(ctx, u)
}

// finishUndos goes on with those that the last daemon left half done.
func (cs *Checkpoints) finishUndos(ctx context.Context) error {
	cs.undoing.Lock()
	defer cs.undoing.Unlock()
	undos, err := cs.DB.Undos()
	for _, u := range undos {
		if u.State == store.Undone {
			continue
		}
		if failure := cs.apply(ctx, u); failure != nil {
			notice := outbox.Message{Text: md.Format("⚠️ %s", md.Sentence(failure.Error())), Audience: u.Audience, Kind: store.Failure}
			err = errors.Join(err, cs.DB.Update(func(tx *store.Tx) error { return cs.Outbox.Send(tx, u.To, notice) }))
		}
	}
	return err
}

// apply carries out an undo's stored plan, which may be partly done. Then it tells the owner and Claude.
func (cs *Checkpoints) apply(ctx context.Context, u store.Undo) error {
	var plan snapshot.Plan
	if err := json.Unmarshal(u.Plan, &plan); err != nil {
		return fmt.Errorf("read the plan of an undo: %w", err)
	}
	// A shutdown waits for this, rather than leave the folder half changed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), workLimit)
	defer cancel()
	span, err := cs.snapshots.Apply(ctx, plan)
	if err != nil {
		return fmt.Errorf("changing the files stopped part of the way, so tap the same button again once this is mended: %w", err)
	}
	return cs.DB.Update(func(tx *store.Tx) error { return cs.conclude(tx, u, plan, span) })
}

func (cs *Checkpoints) conclude(tx *store.Tx, u store.Undo, plan snapshot.Plan, span snapshot.Span) error {
	done := outcome{undo: u, isRedo: u.State == store.Redoing, plan: plan, skipped: span.Skipped}
	for _, id := range u.Checkpoints {
		c, err := tx.ChangeCheckpoint(id, func(c *store.Checkpoint) { c.Undone = !done.isRedo })
		if err != nil {
			return err
		}
		done.turns = append(done.turns, c)
	}
	if err := cs.tellClaude(tx, &done); err != nil {
		return err
	}
	u.State, u.Plan = store.UndoClosed, nil
	if !done.isRedo {
		u.State, u.Before, u.After = store.Undone, string(span.From), string(span.To)
	}
	return errors.Join(tx.PutUndo(u), cs.Outbox.Send(tx, u.To, done.card()))
}

// tellClaude changes the conversation's history if that was asked for, and leaves a note of
// whatever the history would then not show.
func (cs *Checkpoints) tellClaude(tx *store.Tx, done *outcome) error {
	first := done.turns[0]
	conversation, err := tx.Conversation(first.Conversation)
	if errors.Is(err, store.ErrNotFound) { // a job's conversation has been pruned
		return nil
	}
	// After /cd, or once others have joined, the session is another one and knows nothing of these turns.
	if err != nil || cs.Folder(conversation) != first.Folder || conversation.Audience() != first.Audience {
		return err
	}
	if rewind := done.undo.Rewind; rewind != nil {
		from, to := rewind.From, rewind.To
		if done.isRedo {
			from, to = to, from
		}
		done.rewound = conversation.History() == from // otherwise a turn has been taken since
		if done.rewound {
			if _, err := cs.conversations.Change(tx, conversation.ID, func(c *store.Conversation) { c.SetHistory(to) }); err != nil {
				return err
			}
		}
	}
	if done.rewound && done.isComplete() {
		return nil
	}
	return tx.AddNote(done.note(cs.Renderer))
}
