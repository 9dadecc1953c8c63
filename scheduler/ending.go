package scheduler

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

var escapedMarkup = regexp.MustCompile(`\\([[:punct:]])`)

// ended records a run's result, and decides whether the owner hears of it.
func (s *Scheduler) ended(tx *store.Tx, e *conduit.Ending) error {
	if len(e.Inputs) == 0 {
		return nil
	}
	t, run, ours, err := runOf(tx.Reader, e.Inputs[0].Errand)
	if errors.Is(err, store.ErrNotFound) { // deleted while it ran
		e.Reply = conduit.Message{}
		tx.OnCommit(s.Wake)
		return nil
	}
	if !ours || err != nil {
		return err
	}
	// A run ends again only after the owner has tapped Retry, Continue or a card.
	again := run.Outcome != ""
	failed := e.Turn.Outcome == store.Failed || e.Turn.Outcome == store.Interrupted
	run.Outcome, run.EndedAt, run.Problem = e.Turn.Outcome, s.Now(), ""
	run.Output = md.Paragraphs(run.Output, strings.TrimSpace(s.router.Hide(e.Turn.Answer)))
	switch {
	case failed:
		run.Problem = escapedMarkup.ReplaceAllString(strings.TrimPrefix(e.Reply.Text, "⚠️ "), "$1")
		if !again {
			t.Failures++
		}
	case e.Turn.Outcome == store.Answered:
		t.Failures = 0
	}

	attended := run.Manual || again
	wanted := t.Notify == notifyAlways || t.Notify == notifyAuto && (!asksForSilence(e.Turn.Answer) || len(run.Warnings) > 0)
	run.Notified = (failed || attended || wanted) && e.Reply.Text != "" && e.Turn.To != (store.Address{})
	if run.Notified {
		e.Reply.Text = md.Paragraphs(s.heading(t, run), e.Reply.Text)
		e.Reply.Silent = !attended && s.isQuiet()
	} else {
		e.Reply = conduit.Message{}
	}
	if err := errors.Join(tx.SaveTaskRun(run), tx.SaveTask(t)); err != nil {
		return err
	}
	why, err := s.overLimit(tx.Reader, t, run)
	if err != nil {
		return err
	}
	if why == "" {
		return s.keepPrivate(tx, e)
	}
	// The run's own message goes first, and leaves the sound to the notice.
	e.Reply.Silent = true
	return errors.Join(s.keepPrivate(tx, e), s.sendReply(tx, e, e.Turn.To), s.pause(tx, t, why))
}

// keepPrivate diverts the reply if others have joined its chat since the run began.
func (s *Scheduler) keepPrivate(tx *store.Tx, e *conduit.Ending) error {
	here, err := chatAt(tx.Reader, e.Turn.To)
	if err != nil || !here.Shared || e.Conversation.Shared {
		return err
	}
	owners, err := s.destination(tx.Reader, store.MadeIn{})
	if err != nil {
		return err
	}
	return s.sendReply(tx, e, owners.Address)
}

// sendReply queues the reply in the router's place.
func (s *Scheduler) sendReply(tx *store.Tx, e *conduit.Ending, to store.Address) error {
	reply := e.Reply
	e.Reply = (conduit.Message{})
	if e.Turn.Outcome == store.Answered {
		return s.router.SendWords(tx, to, reply)
	}
	return s.router.Outbox.Send(tx, to, reply)
}

func (s *Scheduler) isQuiet() bool { return !s.quietUntil(s.Now()).IsZero() }

func (s *Scheduler) heading(t store.Task, run store.TaskRun) string {
	heading := "⏰ " + md.Bold(t.Name)
	if run.Cause != "" {
		heading += " · " + md.Text(md.Line(run.Cause, 200))
	}
	if run.Late {
		heading += s.lateMark(run.DueAt)
	}
	for _, warning := range run.Warnings {
		heading += "\n⚠️ " + md.Text(warning)
	}
	return heading
}

func (s *Scheduler) lateMark(due time.Time) string { return " · late, was due " + s.When(due) }
