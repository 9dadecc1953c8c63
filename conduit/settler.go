package conduit

import (
	"errors"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// turnRecord is all that the database knows of a turn.
type turnRecord struct {
	store.Turn
	inputs   []store.Input
	audience store.Audience // Group only if its conversation was shared from its opening until a child had it
	earlier  []string       // see Ending.Earlier; it is not stored, so recovery has none
}

// job is zero for the owner's own turns.
func (t turnRecord) job() store.Job {
	if job := store.JobOf(t.inputs); job != nil {
		return *job
	}
	return store.Job{}
}

// replayable says whether running the turn's inputs again can repeat no side effect.
func (t turnRecord) replayable() bool { return t.LastTool == "" && len(t.inputs) > 0 }

// outcomeAfter is the outcome of a turn that was cut short.
func (t turnRecord) outcomeAfter(why cause) store.Outcome {
	switch {
	case !t.replayable():
		return store.Interrupted
	case why.countsAsAttempt && t.inputs[0].Attempts >= maxAttempts:
		return store.Failed
	}
	return store.Retried
}

// cause is why a turn could not finish.
type cause struct {
	words md.Doc // a clause, such as "Conduit was stopped"
	// countsAsAttempt is set where the turn's inputs may be to blame.
	countsAsAttempt bool
}

func because(words string) cause { return cause{words: md.Text(words)} }

func becauseOfFailure(words md.Doc) cause { return cause{words: words, countsAsAttempt: true} }

// settler decides what becomes of a closing turn's inputs, and queues what the owner hears of
// it. It works from rows alone, since recovery has nothing else.
type settler struct {
	*Deps
	output *Output
	hooks  []TurnHook
}

// conclude shows an ending to the features, and queues what is left of its reply.
func (s *settler) conclude(tx *store.Tx, t turnRecord, reply outbox.Message) error {
	reply, err := s.showEnding(tx, t, reply)
	switch {
	case err != nil:
		return err
	case t.Outcome == store.Answered:
		return s.output.Send(tx, t.To, reply)
	}
	return s.Outbox.Send(tx, t.To, reply)
}

// showEnding returns the reply as the features leave it.
func (s *settler) showEnding(tx *store.Tx, t turnRecord, reply outbox.Message) (outbox.Message, error) {
	conversation, err := tx.Conversation(t.Conversation)
	if err != nil {
		return reply, err
	}
	reply.Audience, reply.Reply.Conversation, reply.Ends = t.audience, t.Conversation, store.MessageIDs(t.inputs...)
	reply.Unprompted = !conversation.Bound // The chat's own Claude has no part in a job's conversation.
	if t.Outcome == store.Answered {
		reply.Reply.Route = outbox.Route(answerRoute, t.ID)
	}
	e := Ending{Conversation: conversation, Turn: t.Turn, Inputs: t.inputs, Earlier: t.earlier, Reply: reply}
	for _, hook := range s.hooks {
		// The chat may have become private again while the turn ran.
		if hook.Ended == nil || t.audience == store.Group && !hook.InShared {
			continue
		}
		before := e
		done, err := tryStep(s.Log, tx, "tell a feature that a turn has ended", func() error { return hook.Ended(tx, &e) })
		if err != nil {
			return reply, err
		}
		if !done {
			e = before
		}
	}
	return e.Reply, nil
}

// charge tells the features what a turn of a job has cost.
func (s *settler) charge(tx *store.Tx, conversation store.Conversation, job *store.Job, dollars float64) error {
	if job == nil || dollars == 0 {
		return nil
	}
	for _, hook := range s.hooks {
		if hook.Charged == nil || !availableTo(conversation.Audience(), hook.InShared) {
			continue
		}
		if _, err := tryStep(s.Log, tx, "charge a job", func() error { return hook.Charged(tx, *job, dollars) }); err != nil {
			return err
		}
	}
	return nil
}

// settleInterrupted runs a turn that was cut short again if that is safe, or else sets it aside.
func (s *settler) settleInterrupted(tx *store.Tx, t turnRecord, why cause) error {
	switch t.outcomeAfter(why) {
	case store.Interrupted:
		return s.setAside(tx, t, md.Format("Interrupted: %s.", why.words))
	case store.Failed:
		return s.giveUp(tx, t, why)
	}
	return requeue(tx, t.inputs, why.countsAsAttempt)
}

// giveUp sets aside a turn that has used up its attempts.
func (s *settler) giveUp(tx *store.Tx, t turnRecord, why cause) error {
	reason := md.Format("This message was set aside after %d attempts. The last time, %s.", maxAttempts, why.words)
	if !t.job().Unattended() {
		return s.setAside(tx, t, reason)
	}
	notice, err := s.hold(tx, t, reason)
	if err == nil {
		notice, err = s.showEnding(tx, t, notice)
	}
	if err != nil {
		return err
	}
	return s.sendMerged(tx, t, notice, why)
}

// putBack queues a turn's work again: its inputs if no tool had started, or else a continuation.
func (s *settler) putBack(tx *store.Tx, t turnRecord) error {
	if t.replayable() {
		return requeue(tx, t.inputs, false)
	}
	return s.replaceWithContinuation(tx, t, store.Queued)
}

func requeue(tx *store.Tx, inputs []store.Input, countsAsAttempt bool) error {
	for _, in := range inputs {
		in.State, in.Repeated = store.Queued, in.Repeated || in.Attempts > 0
		if countsAsAttempt {
			in.NotBefore = time.Now().Add(time.Duration(in.Attempts-1) * 2 * time.Second)
		} else {
			in.Attempts = max(in.Attempts-1, 0)
		}
		if err := tx.SaveInput(in); err != nil {
			return err
		}
	}
	return nil
}

// setAside holds a turn's work behind a button, and tells the owner.
func (s *settler) setAside(tx *store.Tx, t turnRecord, reason md.Doc, remedies ...[]outbox.Button) error {
	notice, err := s.hold(tx, t, reason)
	if err != nil {
		return err
	}
	notice.Buttons = append(notice.Buttons, remedies...)
	return s.conclude(tx, t, notice)
}

// hold holds a turn's inputs if no tool had started, or else a continuation. It returns the notice with their button.
func (s *settler) hold(tx *store.Tx, t turnRecord, reason md.Doc) (outbox.Message, error) {
	text := md.Format("⚠️ %s", reason)
	if len(t.inputs) > 0 && !t.inputs[0].Continuation && t.inputs[0].Job == nil {
		text = md.Paragraphs(text, md.Quote(md.Line(t.inputs[0].Text, 120)))
	}
	if t.LastTool != "" {
		text = md.Paragraphs(text, md.Format("The last step that Claude started was %s. Nothing runs again unless you tap Continue.", md.Code(t.LastTool)))
	}
	notice := outbox.Message{Text: text, Kind: store.Failure, Buttons: outbox.Row(resumeButtonOf(t.ID, !t.replayable())), Tag: heldTag(t.ID)}
	if t.replayable() {
		return notice, tx.MoveInputs(t.inputs, store.Held, t.ID)
	}
	return notice, s.replaceWithContinuation(tx, t, store.Held)
}

func resumeButtonOf(turn string, continues bool) outbox.Button {
	if continues {
		return ResumeButton("Continue", turn)
	}
	return ResumeButton("Retry", turn)
}

func (s *settler) replaceWithContinuation(tx *store.Tx, t turnRecord, state store.InputState) error {
	if err := tx.MoveInputs(t.inputs, store.Done, t.ID); err != nil {
		return err
	}
	return tx.AddInput(&store.Input{
		Conversation: t.Conversation, From: t.To, State: state, Turn: t.ID, ReceivedAt: time.Now(),
		Content: store.Content{
			Text: continuation(t.Turn, s.Config.Timezone.Location()), Continuation: true, StandsFor: store.MessageIDs(t.inputs...), Job: store.JobOf(t.inputs),
			Originals: originalsOf(t.ID, t.inputs),
		},
	})
}

// heldTag names the message whose button queues the inputs that are held behind a turn.
func heldTag(turn string) string { return "held:" + turn }

// dropContinuation withdraws the offer to continue a turn.
func (s *settler) dropContinuation(tx *store.Tx, turn string) error {
	held, err := tx.TurnInputs(turn, store.Held)
	if err != nil || len(held) != 1 || !held[0].Continuation {
		return err
	}
	return s.dropInput(tx, held[0])
}

// dropInput finishes an input that has not run, and takes away its button unless others wait behind that.
func (s *settler) dropInput(tx *store.Tx, in store.Input) error {
	if err := tx.MoveInputs([]store.Input{in}, store.Done, in.Turn); err != nil {
		return err
	}
	others, err := tx.TurnInputs(in.Turn, store.Held)
	if err != nil || len(others) > 0 {
		return err
	}
	return s.Outbox.Disarm(tx, heldTag(in.Turn))
}

func (s *settler) removeStatus(tx *store.Tx, t store.Turn) error {
	return errors.Join(s.Outbox.Remove(tx, t.To, outbox.StatusTag(t.ID)), s.Outbox.Remove(tx, t.To, hungTag(t.ID)))
}

// forgetChild drops a child's record, and says which background work died with it.
func (s *settler) forgetChild(tx *store.Tx, ch store.Child, audience store.Audience, why cause) error {
	if len(ch.Background) > 0 {
		lines := []md.Doc{md.Format("⚠️ Background work was cut short, as %s:", why.words)}
		for _, task := range ch.Background {
			lines = append(lines, md.Format("- %s", md.Code(md.Line(task.Description, 100))))
		}
		if err := s.Outbox.Send(tx, ch.To, outbox.Message{Text: md.Lines(lines...), Audience: audience, Unprompted: true}); err != nil {
			return err
		}
	}
	return tx.DeleteChild(ch)
}
