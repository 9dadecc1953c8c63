package websocket

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// This file shows an attached client what happens in its conversation's own chat.

func (c *Channel) turnEndedElsewhere(conversation int64) {
	present, _ := c.presence()
	for _, s := range present {
		if s.attached && s.conversation == conversation {
			signal(s.missed)
		}
	}
}

// mirrors is false for a script, which sees only its own turn.
func (s *session) mirrors() bool { return s.attached && s.at.Thread == "" }

// nextLook fires when mirror is due again: nothing tells this channel of another's progress.
func (s *session) nextLook(mirrored liveTurn) <-chan time.Time {
	switch {
	case !s.mirrors():
		return nil
	case mirrored.Busy:
		return time.After(Pace().StatusEvery)
	}
	return time.After(lookEvery)
}

// mirror is the turn that runs in the conversation's own chat, given what it returned last.
// It moves from one turn to the next only as the database does, so that a turn's question
// stands before its text, and its answer comes before its status goes.
func (s *session) mirror(last liveTurn) (liveTurn, error) {
	if !s.mirrors() {
		return last, nil
	}
	now := liveTurn{Progress: s.c.Outbox.ProgressOutside(s.conversation, s.at)}
	now.Queued = 0
	if now.Turn == last.Turn { // the queue cannot be sent into that turn from here
		return now, nil
	}
	open, err := s.c.DB.OpenTurns()
	isOpen := func(id string) bool { return slices.ContainsFunc(open, func(t store.Turn) bool { return t.ID == id }) }
	if err != nil || isOpen(last.Turn) {
		return last, err
	}
	if !isOpen(now.Turn) {
		now = liveTurn{}
	}
	return now, s.recap()
}

// recap copies the latest of what was said in the conversation's own chat. What it has
// copied before is not added again.
func (s *session) recap() error {
	const most = 10
	if !s.mirrors() {
		return nil
	}
	turns, err := s.c.DB.TurnsElsewhere(s.conversation, s.at, most)
	if err != nil {
		return err
	}
	var entries []store.Entry
	add := func(id string, at time.Time, kind store.Kind, text string) {
		if text != "" {
			part := store.Part{Kind: kind, Body: text, Silent: true}
			entries = append(entries, store.Entry{Chat: s.at.Chat, Source: id, Message: id, Op: store.Posted, Part: part, At: at})
		}
	}
	for _, t := range turns {
		state := store.Done
		if t.Outcome == "" {
			state = store.Running
		}
		inputs, err := s.c.DB.TurnInputs(t.ID, state)
		if err != nil {
			return err
		}
		for _, in := range inputs {
			if !in.Continuation {
				add(fmt.Sprint("input-", in.ID), t.StartedAt, ownKind, cmp.Or(s.c.echoOf(in.Text), "(a file or a forward)"))
			}
		}
		switch t.Outcome {
		case store.Answered:
			answer := md.Markdown(strings.TrimSpace(s.c.options.WithoutTags(s.c.router.Output.Hide(t.Answer))))
			add("end-"+t.ID, t.StartedAt, store.Answer, s.c.Renderer.Markdown(answer))
		case store.Failed, store.Interrupted:
			add("end-"+t.ID, t.StartedAt, store.Failure, "Claude did not finish a message sent from Telegram. That chat says why.")
		}
	}
	return s.c.DB.Update(func(tx *store.Tx) error {
		for _, e := range entries {
			if err := tx.AddEntry(e); err != nil {
				return err
			}
		}
		return nil
	})
}
