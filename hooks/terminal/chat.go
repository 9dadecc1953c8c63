package terminal

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// This file works out which session the owner is writing to.

const (
	sessionRoute = "terminal"
	whichButton  = "which"
	mostListed   = 10
)

func replyTo(session int64) store.ReplyTarget {
	return store.ReplyTarget{Route: outbox.Route(sessionRoute, session)}
}

// sessions lists those that may still be running, latest first.
func (s *Service) sessions(db store.Reader) ([]store.TerminalSession, error) {
	sessions, err := db.TerminalSessions()
	return slices.DeleteFunc(sessions, s.isGone), err
}

// repliedToCard takes a reply that a session's card did not want, or that came after it was settled.
func (s *Service) repliedToCard(_ context.Context, a *conduit.Action) error {
	q, err := s.DB.Request(a.Params.Text(0))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if q.Call.Terminal == nil || q.Call.Terminal.Session == 0 {
		return conduit.ErrPass
	}
	return s.writeTo(a, q.Call.Terminal.Session, q.Call.Terminal.Agent, a.Words)
}

func (s *Service) repliedToNotice(_ context.Context, a *conduit.Action) error {
	return s.writeTo(a, a.Params.ID(0), "", a.Words)
}

// writeTo sends words to a session. If they cannot reach it, they are held for the chat's own Claude.
func (s *Service) writeTo(a *conduit.Action, id int64, agent, words string) error {
	return a.Update(func(tx *store.Tx) error {
		session, err := tx.TerminalSession(id)
		if errors.Is(err, store.ErrNotFound) {
			return s.hold(tx, a, words, md.Format("⚠️ Not delivered: that session has ended."), nil)
		}
		if err != nil {
			return err
		}
		switch why, err := s.unreachable(tx.Reader, session); {
		case err != nil:
			return err
		case why != "":
			return s.hold(tx, a, words, s.notDelivered(session, why), nil)
		}
		return s.post(tx, session, store.TerminalMessage{Agent: agent, Text: words, From: a.From, Message: a.Own})
	})
}

// hold stores words in the inbox, behind a button for each Claude that could be meant.
func (s *Service) hold(tx *store.Tx, a *conduit.Action, words string, question md.Doc, sessions []store.TerminalSession) error {
	id := store.NewID()
	m := outbox.Message{Text: md.Paragraphs(question, md.Quote(md.Line(words, 120)))}
	for _, session := range sessions[:min(len(sessions), mostListed)] {
		m.Buttons = append(m.Buttons, []outbox.Button{outbox.NewButton("🖥 "+md.Visible(sessionLabel(s.Renderer, session)), whichButton, id, session.ID)})
	}
	m.Buttons = append(m.Buttons, []outbox.Button{conduit.ResumeButton("💬 This chat's Claude", id), outbox.NewButton("Discard", whichButton, id, "")})
	a.Say(m)
	return tx.AddInput(&store.Input{
		Conversation: a.Conversation.ID, From: a.From, Message: a.Own, Content: store.Content{Text: words}, State: store.Held, Turn: id, ReceivedAt: time.Now(),
	})
}

// askWhichClaude takes a plain message in the chat where a session waits for an instruction.
func (s *Service) askWhichClaude(_ context.Context, a *conduit.Action) error {
	var sessions []store.TerminalSession
	for _, w := range slices.Backward(s.waiting((*wait).isFollowUp)) {
		if !slices.ContainsFunc(sessions, func(other store.TerminalSession) bool { return other.ID == w.session.ID }) {
			sessions = append(sessions, w.session)
		}
	}
	home, _ := s.Outbox.Home()
	if len(sessions) == 0 || a.From != home {
		return conduit.ErrPass
	}
	return a.Update(func(tx *store.Tx) error {
		return s.hold(tx, a, a.Words, md.Format("Which Claude is this for?"), sessions)
	})
}

func (s *Service) pressWhich(_ context.Context, a *conduit.Action) error {
	id, choice := a.Params.Text(0), a.Params.Text(1)
	return a.Update(func(tx *store.Tx) error {
		held, err := tx.TurnInputs(id, store.Held)
		if err != nil {
			return err
		}
		if len(held) != 1 {
			return requests.ErrSettled
		}
		in := held[0]
		in.State = store.Done
		if choice == "" {
			a.Revise(outbox.Message{Text: md.Paragraphs(md.Format("Discarded:"), md.Quote(md.Line(in.Text, 120)))})
			return tx.SaveInput(in)
		}
		session, err := tx.TerminalSession(a.Params.ID(1))
		if err != nil {
			return err
		}
		if why, err := s.unreachable(tx.Reader, session); err != nil || why != "" {
			a.Toast(md.Format("That session %s.", why))
			return err
		}
		a.Disarm()
		m := store.TerminalMessage{Text: in.Text, From: in.From, Message: in.Message}
		if waits := s.waiting(func(w *wait) bool { return w.session.ID == session.ID && w.isFollowUp() }); len(waits) > 0 {
			m.Agent = waits[len(waits)-1].Agent
		}
		return errors.Join(tx.SaveInput(in), s.post(tx, session, m))
	})
}

// msgCommand is /msg TEXT, or /msg ID TEXT with the start of a session's id.
func (s *Service) msgCommand(_ context.Context, a *conduit.Action) error {
	sessions, err := s.sessions(s.DB.Reader)
	if err != nil {
		return err
	}
	if len(sessions) == 0 {
		return errors.New("no terminal session is running. Sessions appear once `conduit hooks install` has been run")
	}
	modes, err := LoadModes(s.DB.Reader)
	if err != nil {
		return err
	}
	words := a.Args
	named := slices.DeleteFunc(slices.Clone(sessions), func(other store.TerminalSession) bool { return modes.of(other) != Remote })
	// Fewer characters could be a word, such as "add".
	if end := strings.IndexFunc(a.Args+" ", unicode.IsSpace); end >= 4 {
		prefix := strings.ToLower(a.Args[:end])
		matching := slices.DeleteFunc(slices.Clone(sessions), func(other store.TerminalSession) bool { return !strings.HasPrefix(strings.ToLower(other.Name), prefix) })
		if len(matching) > 0 {
			words, named = strings.TrimSpace(a.Args[end:]), matching
		}
	}
	switch {
	case len(named) == 0:
		return errors.New("no terminal session is in remote mode: send /afk on first")
	case words == "":
		for _, session := range named[:min(len(named), mostListed)] {
			text := md.Format("Reply to this to write to %s.", sessionLabel(s.Renderer, session))
			a.Say(outbox.Message{Text: text, WantsReply: len(named) == 1, Reply: replyTo(session.ID)})
		}
		return nil
	case len(named) == 1:
		return s.writeTo(a, named[0].ID, "", words)
	}
	return a.Update(func(tx *store.Tx) error { return s.hold(tx, a, words, md.Format("Which Claude is this for?"), named) })
}
