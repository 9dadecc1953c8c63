package scheduler

import (
	"errors"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// ended records a run's result, and decides whether the owner hears of it.
func (s *Scheduler) ended(tx *store.Tx, e *conduit.Ending) error {
	if len(e.Inputs) == 0 {
		return nil
	}
	t, run, ours, err := runOf(tx.Reader, e.Inputs[0].Job)
	if errors.Is(err, store.ErrNotFound) { // deleted while it ran
		e.Reply = outbox.Message{}
		tx.OnCommit(s.Wake)
		return nil
	}
	if !ours || err != nil {
		return err
	}
	tx.OnCommit(s.Wake) // a payload may be waiting for this
	// A run ends again only after the owner has tapped Retry, Continue or a card.
	again := run.Outcome != ""
	failed := e.Turn.Outcome == store.Failed || e.Turn.Outcome == store.Interrupted
	run.Outcome, run.EndedAt, run.Problem = e.Turn.Outcome, s.Now(), ""
	run.Output = md.JoinParagraphs(run.Output, strings.TrimSpace(s.output.Hide(e.Turn.Answer)))
	if len(e.Earlier) > 0 {
		run.Output = md.JoinParagraphs(run.Output, "Earlier: "+strings.Join(e.Earlier, "\n"))
	}
	switch {
	case failed:
		run.Problem = strings.TrimPrefix(s.Renderer.Plain(e.Reply.Text), "⚠️ ")
		if !again {
			t.Failures++
		}
	case e.Turn.Outcome == store.Answered:
		t.Failures = 0
	}

	attended := run.Manual || again
	wanted := t.Notify == notifyAlways || t.Notify == notifyAuto && (!asksForSilence(e.Turn.Answer) || len(run.Warnings) > 0)
	run.Notified = (failed || attended || wanted) && !e.Reply.Text.IsEmpty() && e.Turn.To != (store.Address{})
	if run.Notified {
		e.Reply.Text = md.Paragraphs(s.heading(t, run), e.Reply.Text)
		e.Reply.Silent = !attended && s.isQuiet()
	} else {
		e.Reply = outbox.Message{}
	}
	if err := errors.Join(tx.SaveTaskRun(run), tx.SaveTask(t)); err != nil {
		return err
	}
	why, err := s.overLimit(tx.Reader, t, run)
	if err != nil || why == "" {
		return err
	}
	// The run's own message goes first, and leaves the sound to the notice.
	e.Reply.Silent = true
	return errors.Join(s.sendReply(tx, e), s.pause(tx, t, why))
}

// sendReply queues the reply now, where the router would do so after the hooks.
func (s *Scheduler) sendReply(tx *store.Tx, e *conduit.Ending) error {
	reply := e.Reply
	e.Reply = outbox.Message{}
	if e.Turn.Outcome == store.Answered {
		return s.output.Send(tx, e.Turn.To, reply)
	}
	return s.Outbox.Send(tx, e.Turn.To, reply)
}

func (s *Scheduler) heading(t store.Task, run store.TaskRun) md.Doc {
	heading := md.Join(" · ", md.Format("⏰ %s", md.Bold(t.Name)), md.Line(run.Cause, 200))
	if run.Late {
		heading = s.markLate(heading, run.DueAt)
	}
	for _, warning := range run.Warnings {
		heading = md.Lines(heading, md.Format("⚠️ %s", warning))
	}
	return heading
}

func (s *Scheduler) markLate(text md.Doc, due time.Time) md.Doc {
	return md.Format("%s · late, was due %s", text, s.When(due))
}
