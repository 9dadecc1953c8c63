package terminal

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// This file carries the owner's messages to a session. Each is stored before it is confirmed,
// and stays until a hook has taken it or the owner has been told that none will.

// A session that is killed sends no SessionEnd. After this much silence it counts as gone.
const silence = 24 * time.Hour

// unreachable says why no message can reach a session, or is empty if one can.
func (s *Service) unreachable(db store.Reader, session store.TerminalSession) (string, error) {
	mode, err := modeOf(db, session)
	switch {
	case session.State == store.TerminalEnded:
		return "has ended", err
	case s.isGone(session):
		return "has not been heard from for a day", err
	case mode != Remote:
		return "is not in remote mode", err
	}
	return "", err
}

func (s *Service) isGone(session store.TerminalSession) bool {
	return time.Since(session.SeenAt) > silence && len(s.waiting(func(w *wait) bool { return w.session.ID == session.ID })) == 0
}

// post stores a message for a session that it can reach.
func (s *Service) post(tx *store.Tx, session store.TerminalSession, m store.TerminalMessage) error {
	takes := func(w *wait) bool { return w.isFollowUp() && w.Agent == m.Agent }
	awaited := len(s.waiting(func(w *wait) bool { return w.session.ID == session.ID && takes(w) })) > 0
	m.Session = session.ID
	if !awaited {
		m.Agent = "" // the subagent has gone, so the session itself reads it
	}
	if err := tx.AddTerminalMessage(&m); err != nil {
		return err
	}
	tx.OnCommit(func() { s.withdraw(session.ID, errFollowUp, takes) })
	text := md.Format("📨 Queued for %s.", sessionLabel(s.Renderer, session))
	switch {
	case awaited:
	case session.State == store.TerminalIdle:
		text = md.Format("%s It is idle at its prompt, and reads this only when somebody next types there.", text)
	default:
		text = md.Format("%s It reads this after its next tool call, or when it finishes.", text)
	}
	return s.reportOn(tx, m, outbox.Message{Text: text, Silent: true, Tag: messageTag(m)})
}

func messageTag(m store.TerminalMessage) string { return fmt.Sprint("terminal:message:", m.ID) }

// reportOn tells the owner what has become of a message.
func (s *Service) reportOn(tx *store.Tx, m store.TerminalMessage, say outbox.Message) error {
	say.Reply = replyTo(m.Session)
	if m.Message != "" {
		say.Ends = []string{m.Message}
	}
	return s.Outbox.Send(tx, m.From, say)
}

// claimMessages claims what waits for a call, as words for Claude.
func (s *Service) claimMessages(c *call) (string, error) {
	if c.mode != Remote {
		return "", nil
	}
	// Read under the lock, so that no message is seen here and then released by the hook that delivered it.
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.DB.TerminalMessages()
	var texts []string
	for _, m := range stored {
		if m.Session == c.session.ID && !s.claimed[m.ID] && (m.Agent == c.Agent || c.Name == stop) {
			s.claimed[m.ID] = true
			c.taken = append(c.taken, m)
			texts = append(texts, m.Text)
		}
	}
	if len(texts) == 0 {
		return "", err
	}
	return "The user is away from the keyboard, and sent this from their phone through Conduit:\n\n" + strings.Join(texts, "\n\n"), nil
}

func (s *Service) messagesAsContext(c *call) (Output, error) {
	words, err := s.claimMessages(c)
	if words == "" {
		return Output{}, err
	}
	return Output{Specific: &specific{Event: c.Name, Context: words}}, nil
}

func (s *Service) messagesAsInstruction(c *call) (Output, error) {
	words, err := s.claimMessages(c)
	if words == "" {
		return Output{}, err
	}
	if c.Name == stop {
		s.withTurn(c.session.ID, func(t *turn) {
			t.followUps++
			if t.followUps >= mostFollowUps-1 {
				words += "\n\n(From Conduit: make at least one tool call, even a trivial read, before you answer. Otherwise Claude Code stops accepting the user's messages.)"
			}
		})
	}
	return block(words), nil
}

// settleClaimed removes the messages that an answer has carried, or frees them for the next hook.
func (s *Service) settleClaimed(c *call, delivered bool) {
	if len(c.taken) == 0 {
		return
	}
	err := s.DB.Update(func(tx *store.Tx) error {
		if !delivered {
			return nil
		}
		for _, m := range c.taken {
			said := outbox.Message{Text: md.Format("📨 Delivered to %s.", sessionLabel(s.Renderer, c.session)), Silent: true, Tag: messageTag(m)}
			if err := errors.Join(tx.RemoveTerminalMessage(m.ID), s.reportOn(tx, m, said)); err != nil {
				return err
			}
		}
		session, err := tx.TerminalSession(c.session.ID)
		if err != nil || session.State != store.TerminalIdle || c.Agent != "" {
			return err
		}
		session.State = store.TerminalWorking
		return tx.PutTerminalSession(&session)
	})
	if err != nil {
		s.Log.Error("record a message's delivery to a terminal session", "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range c.taken {
		delete(s.claimed, m.ID)
	}
}

// returnUndeliverable gives back the messages that can no longer reach their session.
func (s *Service) returnUndeliverable(tx *store.Tx) error {
	stored, err := tx.TerminalMessages()
	if err != nil {
		return err
	}
	s.mu.Lock()
	stored = slices.DeleteFunc(stored, func(m store.TerminalMessage) bool { return s.claimed[m.ID] })
	s.mu.Unlock()
	for _, m := range stored {
		session, err := tx.TerminalSession(m.Session)
		if err != nil {
			return err
		}
		why, err := s.unreachable(tx.Reader, session)
		if err == nil && why != "" {
			err = errors.Join(tx.RemoveTerminalMessage(m.ID), s.Outbox.Remove(tx, m.From, messageTag(m)), s.reportOn(tx, m, outbox.Message{
				Text: md.Paragraphs(s.notDelivered(session, why), md.Quote(m.Text)), Kind: store.Failure,
			}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) notDelivered(session store.TerminalSession, why string) md.Doc {
	return md.Format("⚠️ Not delivered: %s %s.", sessionLabel(s.Renderer, session), why)
}

func (s *Service) prune(tx *store.Tx, cutoff time.Time) error {
	if err := errors.Join(s.returnUndeliverable(tx), tx.PruneTerminalSessions(cutoff)); err != nil {
		return err
	}
	live, err := s.sessions(tx.Reader)
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.turns {
		if err == nil && !slices.ContainsFunc(live, func(session store.TerminalSession) bool { return session.ID == id }) {
			delete(s.turns, id)
		}
	}
	return err
}
