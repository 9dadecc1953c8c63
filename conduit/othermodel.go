package conduit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has the buttons that go on with another model, when one is limited or refused.

const (
	escapeLimitButton   = "limitmodel"
	escapeRefusalButton = "othermodel"
)

// otherModels lists the models of other families than the one that failed.
func otherModels(offered []claude.Model, failed string) (others []claude.Model) {
	const most, longest = 4, 24 // A longer name does not fit in a button's data.
	for _, model := range offered {
		family, _, _ := strings.Cut(model.Value, "[")
		isListed := slices.ContainsFunc(others, func(other claude.Model) bool { return other.Resolved == model.Resolved })
		isSame := model.Resolved == failed || strings.Contains(failed, family)
		if model.Value != "default" && !isSame && !isListed && len(model.Value) <= longest {
			others = append(others, claude.Model{Value: model.Value, Resolved: model.Resolved, Name: model.Name})
		}
	}
	return others[:min(len(others), most)]
}

// modelButtons have each model as their last parameter.
func modelButtons(models []claude.Model, name string, params ...any) [][]outbox.Button {
	var buttons []outbox.Button
	for _, model := range models {
		buttons = append(buttons, outbox.NewButton(md.Format("Use %s", md.Line(model.Name, 30)), name, append(slices.Clip(params), model.Value)...))
	}
	return slices.Collect(slices.Chunk(buttons, 2))
}

// leaveLimitedModel switches the model of each conversation that waits behind a suspension's notice.
func (cs *Conversations) leaveLimitedModel(ctx context.Context, a *Action) error {
	held := cs.suspender.find(func(s Suspension) bool { return s.ID == a.Params.Text(0) })
	i, model := a.Params.Int(1), a.Params.Text(2)
	a.Disarm()
	if held.Model == nil || i < 0 || i >= len(held.Told) || held.Told[i] == (store.Address{}) {
		return errors.New("that notice is out of date: choose a model with /model")
	}
	waiting, err := cs.waitingAt(held.Told[i], held)
	if err != nil {
		return err
	}
	for _, id := range waiting {
		if err := cs.switchModel(ctx, id, model); err != nil {
			return err
		}
	}
	a.Say(modelSwitched(model))
	return a.Update(func(tx *store.Tx) error { return cs.suspender.retireModelNotices(tx, held.Told[i]) })
}

// waitingAt lists the conversations that a suspension holds in a chat: its own, and the jobs that answer there.
func (cs *Conversations) waitingAt(at store.Address, held Suspension) (ids []int64, err error) {
	rows, err := cs.deps.DB.Conversations()
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if !held.covers(cs.deps.modelChoice(row)) {
			continue
		}
		queued, err := cs.deps.DB.Inputs(row.ID, store.Queued)
		if err != nil {
			return nil, err
		}
		if row.Bound && row.Address == at || len(queued) > 0 && continuationsFirst(queued)[0].From == at {
			ids = append(ids, row.ID)
		}
	}
	return ids, nil
}

// retryWithModel takes a failed turn's work up again with another model.
func (cs *Conversations) retryWithModel(ctx context.Context, a *Action) error {
	turn, model := a.Params.Text(0), a.Params.Text(1)
	held, err := cs.deps.DB.TurnInputs(turn, store.Held)
	if err != nil {
		return err
	}
	if len(held) == 0 {
		return errors.New("no message is waiting for that any more: choose a model with /model")
	}
	if err := cs.switchModel(ctx, held[0].Conversation, model); err != nil {
		return err
	}
	a.Say(modelSwitched(model))
	return cs.resume(ctx, a)
}

func modelSwitched(model string) outbox.Message {
	return outbox.Message{Text: md.Format("The model is now %s. /model changes it back.", md.Bold(model)), Silent: true}
}

// switchModel changes a conversation's model. It starts no child, as hundreds of a task's runs may be waiting.
func (cs *Conversations) switchModel(ctx context.Context, id int64, model string) error {
	commit := func() error {
		return cs.deps.DB.Update(func(tx *store.Tx) error {
			_, err := tx.ChangeConversation(id, func(row *store.Conversation) { row.Model = model })
			return err
		})
	}
	isBusy := false
	err := cs.call(id, func(c *conversation) error {
		c.stopIdleChild()
		isBusy = c.hasLiveChild()
		if isBusy {
			return nil
		}
		c.reload()
		return commit()
	})
	if isBusy {
		err = cs.reconfigure(ctx, id, claude.SetModel{Model: model}, commit)
	}
	if err != nil {
		return fmt.Errorf("the model was not changed: %w", err)
	}
	return nil
}
