package conduit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// cause is why a turn could not finish.
type cause struct {
	words string // a plain clause, such as "Conduit was stopped"
	blame bool   // whether the attempt counts against its inputs
}

func (c *conversation) resulted(e claude.Result) {
	t := c.turn
	switch {
	case e.NoSession:
		c.child.noSession = true
	case t != nil && (len(t.uuids) == 0 || !t.stoppedAt.IsZero() || t.answeredBy(e)):
		c.finish(t, e)
	case t == nil && c.next != nil && c.next.answeredBy(e):
		c.finish(c.next, e)
	case e.Failed && !c.child.began:
		c.child.lastError = e.Text // it failed to start, and is about to exit
	case e.Text != "" && !aborted(e):
		// Leftover work of the child's own. The owner's turn stays open for its real answer.
		if t != nil {
			t.written = nil
		}
		c.relay(c.address(), Message{Text: e.Text, Kind: store.Answer})
	}
}

func (t *turn) answeredBy(e claude.Result) bool {
	return slices.ContainsFunc(t.uuids, func(id string) bool { return slices.Contains(e.Inputs, id) })
}

func aborted(e claude.Result) bool { return strings.HasPrefix(e.Reason, "aborted") }

// finish closes a turn on its result.
func (c *conversation) finish(t *turn, e claude.Result) {
	t.Usage = store.Usage(e.Usage)
	switch {
	case !e.Failed:
		c.answer(t, t.answer(e.Text))
	case !t.stoppedAt.IsZero(), aborted(e) && len(t.inputs) == 0:
		c.closeTurn(t, store.Stopped, nil)
	case !t.overdueAt.IsZero():
		c.timeOut(t)
	case t.failure == claude.FailedLogin || t.failure == claude.FailedLimit || t.failure == claude.FailedBilling:
		c.holdBack(t, e.Text)
	case e.OutOfTurns:
		c.fail(t, fmt.Sprintf("It was stopped at its limit of %s.", md.Count(t.errand().MaxTurns, "turn")))
	case e.Reason == "prompt_too_long":
		c.fail(t, "This conversation no longer fits Claude's context window. Send /compact or /clear first.")
	default:
		c.fail(t, "Claude could not finish: "+md.Text(md.Head(c.r.Redactor.Replace(cmp.Or(e.Text, e.Reason, "it gave no reason")), 1000)))
	}
}

func (c *conversation) answer(t *turn, text string) {
	t.Answer = md.Paragraphs(append(t.remarks, text)...)
	reply := Message{Text: strings.TrimSpace(c.r.Hide(t.Answer)), Kind: store.Answer}
	if reply.Text == "" && len(t.inputs) > 0 && t.stoppedAt.IsZero() {
		reply.Text = "Claude finished without a reply."
		if t.spoke || t.inputs[0].Command {
			reply.Text = "Done."
		}
	}
	c.closeTurn(t, store.Answered, func(tx *store.Tx) error {
		if _, err := tx.ChangeConversation(c.id, func(row *store.Conversation) { row.Answered = true }); err != nil {
			return err
		}
		if err := moveInputs(tx, t.inputs, store.Done, t.ID); err != nil {
			return err
		}
		if err := c.r.hold.lift(tx); err != nil || !t.stoppedAt.IsZero() { // a stopped turn has been concluded
			return errors.Join(err, c.r.SendWords(tx, c.safeAddress(t.To), reply))
		}
		return c.r.conclude(tx, t.Turn, t.inputs, reply)
	})
}

// closeTurn ends a turn and settles its inputs in one transaction. The status goes last,
// so that the chat is never without either.
func (c *conversation) closeTurn(t *turn, outcome store.Outcome, settle func(*store.Tx) error) {
	shown := c.r.Outbox.endProgress(t.To, t.ID)
	t.Outcome = outcome
	if t.cancelPrompt != nil {
		t.cancelPrompt()
	}
	c.save(func(tx *store.Tx) error {
		if err := c.r.charge(tx, t.payer, t.Usage.Cost); err != nil {
			return err
		}
		if settle != nil {
			if err := settle(tx); err != nil {
				return err
			}
		}
		if shown || t.hung {
			if err := c.r.removeStatus(tx, t.Turn); err != nil {
				return err
			}
		}
		return tx.PutTurn(t.Turn)
	})
	if t == c.turn {
		c.turn = nil
	} else {
		c.next = nil
	}
	if c.child != nil {
		c.child.idleSince = time.Now()
		c.child.mayHoldMaterial = c.child.mayHoldMaterial || t.hasMaterial
		if len(c.child.jobs) == 0 {
			clear(c.child.calls)
		}
	}
	c.r.Log.Info("turn ended", "conversation", c.id, "outcome", outcome, "inputs", len(t.inputs), "took", time.Since(t.StartedAt).Round(time.Millisecond))
}

func (r *Router) removeStatus(tx *store.Tx, t store.Turn) error {
	if err := r.Outbox.Remove(tx, t.To, statusTag(t.ID)); err != nil {
		return err
	}
	return r.Outbox.Remove(tx, t.To, hungTag(t.ID))
}

// fail ends a turn with a reason, and a button that takes the work up again.
func (c *conversation) fail(t *turn, reason string) {
	t.Answer = md.Paragraphs(append(t.remarks, t.written...)...)
	c.closeTurn(t, store.Failed, func(tx *store.Tx) error {
		// What Claude had written goes apart, so that it cannot pass for the notice.
		written := Message{Text: strings.TrimSpace(c.r.Hide(t.Answer)), Kind: store.Remark, Silent: true, Reply: store.ReplyTarget{Conversation: c.id}}
		if errandOf(t.inputs) != nil {
			written.Text = "" // its feature has it
		}
		return errors.Join(c.r.SendWords(tx, c.safeAddress(t.To), written), c.r.setAside(tx, t.Turn, t.inputs, "⚠️ "+reason))
	})
}

// interrupt ends a turn that has lost its child.
func (c *conversation) interrupt(t *turn, why cause) {
	if !t.stoppedAt.IsZero() {
		c.closeTurn(t, store.Stopped, nil)
		return
	}
	c.closeTurn(t, interruptedOutcome(t.Turn, t.inputs, why), func(tx *store.Tx) error {
		return c.r.settleInterrupted(tx, t.Turn, t.inputs, why)
	})
}

// abandon ends all work, as the daemon stops.
func (c *conversation) abandon(why cause) {
	c.stopChild(why)
	if t := c.next; t != nil && !t.sent {
		c.interrupt(t, why)
	}
}

func interruptedOutcome(t store.Turn, inputs []store.Input, why cause) store.Outcome {
	switch {
	case !replayable(t, inputs):
		return store.Interrupted
	case why.blame && inputs[0].Attempts >= maxAttempts:
		return store.Failed
	}
	return store.Retried
}

// replayable says whether running a turn's inputs again can repeat no side effect.
func replayable(t store.Turn, inputs []store.Input) bool { return t.LastTool == "" && len(inputs) > 0 }

// settleInterrupted decides what becomes of the inputs of a turn that was cut short.
// It works from rows alone, since recovery has nothing else.
func (r *Router) settleInterrupted(tx *store.Tx, t store.Turn, inputs []store.Input, why cause) error {
	switch interruptedOutcome(t, inputs, why) {
	case store.Interrupted:
		return r.setAside(tx, t, inputs, "⚠️ Interrupted: "+md.Text(why.words)+".")
	case store.Failed:
		return r.setAside(tx, t, inputs, fmt.Sprintf("⚠️ This message was set aside after %d attempts. The last time, %s.", maxAttempts, md.Text(why.words)))
	}
	return requeue(tx, inputs, why.blame)
}

func requeue(tx *store.Tx, inputs []store.Input, blame bool) error {
	for _, in := range inputs {
		in.State, in.Repeated = store.Queued, true
		if blame {
			in.NotBefore = time.Now().Add(time.Duration(in.Attempts-1) * 2 * time.Second)
		} else {
			in.Attempts--
		}
		if err := tx.SaveInput(in); err != nil {
			return err
		}
	}
	return nil
}

func moveInputs(tx *store.Tx, inputs []store.Input, state store.InputState, turn string) error {
	for _, in := range inputs {
		in.State, in.Turn = state, turn
		if err := tx.SaveInput(in); err != nil {
			return err
		}
	}
	return nil
}

// setAside holds a turn's work behind a button: the inputs themselves if no tool had
// started, or else a continuation.
func (r *Router) setAside(tx *store.Tx, t store.Turn, inputs []store.Input, notice string) error {
	label := "Retry"
	if len(inputs) > 0 && !inputs[0].Continuation && inputs[0].Errand == nil {
		notice = md.Paragraphs(notice, md.Quote(r.excerpt(inputs[0].Text, 120)))
	}
	var err error
	if replayable(t, inputs) {
		err = moveInputs(tx, inputs, store.Held, t.ID)
	} else {
		label = "Continue"
		if t.LastTool != "" {
			notice += "\n\nThe last step begun was " + md.Code(t.LastTool) + ". Nothing is repeated unless you continue."
		}
		err = r.replaceWithContinuation(tx, t, inputs, store.Held)
	}
	if err != nil {
		return err
	}
	return r.conclude(tx, t, inputs, Message{Text: notice, Kind: store.Failure, Buttons: Row(ResumeButton(label, t.ID)), Tag: heldTag(t.ID)})
}

func (r *Router) replaceWithContinuation(tx *store.Tx, t store.Turn, inputs []store.Input, state store.InputState) error {
	if err := moveInputs(tx, inputs, store.Done, t.ID); err != nil {
		return err
	}
	next := store.Input{
		Conversation: t.Conversation, From: t.To, State: state, Turn: t.ID, ReceivedAt: time.Now(),
		Content: store.Content{Text: r.continuation(t), Continuation: true, Errand: errandOf(inputs)},
	}
	if len(inputs) > 0 { // so that its answer ends the message that began it
		next.Message = inputs[len(inputs)-1].Message
	}
	return tx.AddInput(&next)
}

func heldTag(turn string) string { return "held:" + turn }

// dropContinuation withdraws the offer to continue a turn.
func (r *Router) dropContinuation(tx *store.Tx, turn string) error {
	held, err := tx.TurnInputs(turn, store.Held)
	if err != nil || len(held) != 1 || !held[0].Continuation {
		return err
	}
	if err := moveInputs(tx, held, store.Done, turn); err != nil {
		return err
	}
	return r.Outbox.Disarm(tx, heldTag(turn))
}

// holdBack keeps a turn's work queued until Claude can be used again.
func (c *conversation) holdBack(t *turn, detail string) {
	c.closeTurn(t, store.Retried, func(tx *store.Tx) error {
		var err error
		if replayable(t.Turn, t.inputs) {
			err = requeue(tx, t.inputs, false)
		} else {
			err = c.r.replaceWithContinuation(tx, t.Turn, t.inputs, store.Queued)
		}
		if err != nil {
			return err
		}
		return c.r.hold.impose(tx, t.failure, detail, t.resetsAt)
	})
	if t.failure == claude.FailedLogin {
		c.stopIdleChild() // the next one reads the new login
	}
}
