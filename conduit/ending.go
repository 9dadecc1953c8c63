package conduit

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file has the ways in which a turn ends while its loop runs. They all lead to closeTurn.

// resulted finds the turn that a result belongs to.
func (c *conversation) resulted(e claude.Result) {
	current, pending := c.current(), c.pending()
	switch {
	case e.NoSession:
		c.child.noSession = true
	case current != nil && (len(current.uuids) == 0 || current.phase == stopping || current.answeredBy(e)):
		c.finish(current, e)
	case current == nil && pending != nil && pending.answeredBy(e):
		c.finish(pending, e)
	case e.Failed && !c.child.began:
		c.child.lastError = e.Text // it failed to start, and is about to exit
	case e.Text != "" && !aborted(e):
		// This is leftover work of the child's own. The owner's turn stays open for its real answer.
		if current != nil {
			current.written = nil
		}
		c.relay(c.address(), e.Text, outbox.Message{Kind: store.Answer})
	}
}

func (t *turn) answeredBy(e claude.Result) bool {
	return slices.ContainsFunc(t.uuids, func(id string) bool { return slices.Contains(e.Inputs, id) })
}

func aborted(e claude.Result) bool { return strings.HasPrefix(e.Reason, "aborted") }

// finish closes a turn on its result.
func (c *conversation) finish(t *turn, e claude.Result) {
	t.Usage = store.Usage(e.Usage)
	isHalted := e.Reason == "hook_stopped" || e.Reason == "stop_hook_prevented" && md.IsBlank(t.closingText(e.Text))
	switch {
	case !e.Failed && !isHalted:
		c.answer(t, t.closingText(e.Text))
	case t.phase.isStopped(), aborted(e) && len(t.inputs) == 0:
		c.closeTurn(t, store.Stopped, nil)
	case t.phase == overdue:
		c.timeOut(t)
	case t.failure.CanBeWaitedOut():
		c.suspend(t, e.Text)
	default:
		reason, remedies := c.explainFailure(t, e, isHalted)
		c.fail(t, reason, remedies...)
	}
}

// explainFailure words a failure, and has buttons for what may help where trying again does not.
func (c *conversation) explainFailure(t *turn, e claude.Result, isHalted bool) (md.Doc, [][]outbox.Button) {
	detail := md.Head(cmp.Or(e.Text, e.Reason, "it gave no reason"), 1000)
	switch {
	case isHalted:
		hook := md.Format("One of your Claude Code hooks")
		if t.halted.Hook != "" {
			hook = md.Format("Your %s hook", md.Code(md.Line(t.halted.Hook, 80)))
		}
		return md.Format("%s stopped this turn: %s", hook, md.Head(cmp.Or(t.halted.Reason, "it gave no reason."), 1000)), nil
	case e.OutOfTurns:
		return md.Format("It was stopped at its limit of %s.", md.Count(t.job().MaxTurns, "turn")), nil
	case e.Reason == "prompt_too_long":
		return md.Format("This conversation no longer fits Claude's context window. Send /compact or /clear first."), historyButtons(t.ID, c.row)
	case t.failure.Kind == claude.FailedModel:
		model := c.modelName()
		return md.Format("Claude's API refuses the model %s: %s", md.Bold(model), detail), modelButtons(otherModels(t.failure.Models, model), escapeRefusalButton, t.ID)
	case t.failure.Kind == claude.FailedRequest && (c.row.Bound || c.row.Answered): // A task's first turn has no history to leave.
		advice := md.Format("If it objects to something in the history, every message will fail until you go back a turn or start afresh.")
		return md.Paragraphs(md.Format("Claude's API refuses this conversation: %s", detail), advice), historyButtons(t.ID, c.row)
	}
	return md.Format("Claude could not finish: %s", detail), nil
}

// modelName is the child's model as it last reported it, or else as it was chosen.
func (c *conversation) modelName() string { return cmp.Or(c.child.model, c.Model(c.row)) }

func (c *conversation) answer(t *turn, text string) {
	c.recordAnswer(t, text)
	shown := t.Answer
	if c.all.output.Doc(shown).IsEmpty() { // it may hold nothing but a feature's markup
		shown = t.aside
	}
	reply := outbox.Message{Text: c.all.output.Doc(shown), Kind: store.Answer, Audience: t.audience}
	if reply.Text.IsEmpty() && len(t.inputs) > 0 {
		reply.Text = md.Format("Claude finished without a reply.")
		if t.remarked || t.inputs[0].Command {
			reply.Text = md.Format("Done.")
		}
	}
	reply.Text = md.Paragraphs(reply.Text, c.foldBriefRemarks(t, shown))
	c.closeTurn(t, store.Answered, func(tx *store.Tx) error {
		if _, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.Answered = true }); err != nil {
			return err
		}
		if err := errors.Join(tx.MoveInputs(t.inputs, store.Done, t.ID), c.all.suspender.liftAfterSuccess(tx, t.model)); err != nil {
			return err
		}
		if t.phase.isStopped() { // the stop has concluded it already
			return c.all.output.Send(tx, t.To, reply)
		}
		return c.all.settler.conclude(tx, t.turnRecord, reply)
	})
}

// fail ends a turn with a reason, and a button that takes the work up again. The rows of remedies follow that.
func (c *conversation) fail(t *turn, reason md.Doc, remedies ...[]outbox.Button) {
	c.recordAnswer(t, t.written...)
	// What Claude had written goes apart, so that it cannot pass for the notice. A job's feature has it already.
	written := outbox.Message{Audience: t.audience, Kind: store.Remark, Silent: true, Reply: store.ReplyTarget{Conversation: c.id}}
	if store.JobOf(t.inputs) == nil {
		written.Text = c.all.output.Doc(t.Answer)
	}
	c.closeTurn(t, store.Failed, func(tx *store.Tx) error {
		return errors.Join(c.all.output.Send(tx, t.To, written), c.all.settler.setAside(tx, t.turnRecord, reason, remedies...))
	})
}

// interrupt ends a turn that has lost its child.
func (c *conversation) interrupt(t *turn, why cause) {
	if t.phase.isStopped() {
		c.closeTurn(t, store.Stopped, nil)
		return
	}
	if t.phase == opened { // no attempt has been counted
		c.closeTurn(t, store.Retried, func(tx *store.Tx) error { return tx.MoveInputs(t.inputs, store.Queued, t.ID) })
		return
	}
	c.closeTurn(t, t.outcomeAfter(why), func(tx *store.Tx) error { return c.all.settler.settleInterrupted(tx, t.turnRecord, why) })
}

// abandon ends all work, as the daemon stops.
func (c *conversation) abandon(why cause) {
	c.stopChild(why)
	if t := c.pending(); t != nil && !t.phase.isWithChild() {
		c.interrupt(t, why)
	}
}

// suspend keeps a turn's work queued until Claude, or its model, can be used again.
func (c *conversation) suspend(t *turn, detail string) {
	var model *HeldModel
	if t.failure.IsForOneModel() {
		model = &HeldModel{Choice: t.model, Name: c.modelName(), Others: otherModels(t.failure.Models, c.modelName())}
	}
	// After a change of model it is not known which was refused, and the next try shows it.
	c.refresh()
	isInDoubt := model != nil && t.model != c.modelChoice(c.row)
	c.closeTurn(t, store.Retried, func(tx *store.Tx) error {
		if err := c.all.settler.putBack(tx, t.turnRecord); err != nil || isInDoubt {
			return err
		}
		return c.all.suspender.impose(tx, t.failure, detail, model)
	})
	if t.failure.Kind == claude.FailedLogin || t.failure.Kind == claude.FailedPlan {
		c.stopIdleChild() // the next one reads the new login
	}
}

// closeTurn ends a turn and settles its inputs in one transaction. The status goes last,
// so that the chat is never without either.
func (c *conversation) closeTurn(t *turn, outcome store.Outcome, settle func(*store.Tx) error) {
	shown := c.Outbox.EndStatus(t.To, t.ID)
	t.Outcome = outcome
	remarks := c.briefRemarkMessages(t)
	c.save(func(tx *store.Tx) error {
		if err := c.all.settler.charge(tx, c.row, t.chargedJob, t.Usage.Cost); err != nil {
			return err
		}
		for _, remark := range remarks {
			if err := c.all.output.Send(tx, t.To, remark); err != nil {
				return err
			}
		}
		if settle != nil {
			if err := settle(tx); err != nil {
				return err
			}
		}
		// Until Claude has surely had the prompt, the next turn carries its notes and material again.
		if outcome == store.Answered || t.LastTool != "" {
			if err := c.recordPromptReceived(tx, t); err != nil {
				return err
			}
		}
		if shown || t.hung {
			if err := c.all.settler.removeStatus(tx, t.Turn); err != nil {
				return err
			}
		}
		return tx.PutTurn(t.Turn)
	})
	c.move(t, closed)
	if c.child != nil {
		c.child.turnClosed(t)
	}
	c.Log.Info("turn ended", "conversation", c.id, "outcome", outcome, "inputs", len(t.inputs), "took", time.Since(t.StartedAt).Round(time.Millisecond))
}
