package terminal

import (
	"context"
	"fmt"
	"strings"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// notify sends messages about a session that is not in local mode. A reply to one reaches it.
func (s *Service) notify(c *call, wanted bool, messages ...outbox.Message) error {
	if !wanted || c.mode == Local || len(messages) == 0 {
		return nil
	}
	return s.DB.Update(func(tx *store.Tx) error {
		for _, m := range messages {
			m.Reply = replyTo(c.session.ID)
			if err := s.Outbox.Tell(tx, m); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Service) quietNotice(c *call, icon, what, detail string) outbox.Message {
	return outbox.Message{Text: md.Paragraphs(approval.Heading(icon, what, c.label(s.Renderer)), md.Quote(md.Line(detail, 200))), Silent: true}
}

func (s *Service) started(ctx context.Context, c *call) (Output, error) {
	what := "Session started"
	switch c.Source {
	case "compact":
		return Output{}, nil
	case "resume":
		what = "Session resumed"
	case "clear":
		what = "Session cleared"
	}
	if s.settings.WaitAtStart && c.canWait() {
		return s.awaitFollowUp(ctx, c, followUpCard{Icon: "▶️", Title: what}, nil)
	}
	return Output{}, s.notify(c, s.settings.NotifyStart && !c.Headless, s.quietNotice(c, "▶️", what, ""))
}

func (s *Service) ended(_ context.Context, c *call) (Output, error) {
	s.withdraw(c.session.ID, errEnded, anyWait)
	s.forgetTurn(c.session.ID)
	// Its own mode ends with it, or it would come back with a resume at the terminal.
	if err := s.apply(Switch{Mode: Inherit, Session: c.session.ID}); err != nil {
		return Output{}, err
	}
	return Output{}, s.notify(c, s.settings.NotifyEnd && !c.Headless, s.quietNotice(c, "⏹", "Session ended", strings.ReplaceAll(s.Renderer.Redact(c.Reason), "_", " ")))
}

// prompted means that somebody has typed at the terminal.
func (s *Service) prompted(_ context.Context, c *call) (Output, error) {
	if match := afkPrompt().FindStringSubmatch(c.Prompt); match != nil {
		return block(s.afkInSession(c, match[1])), nil // which shows the answer, and spares the model
	}
	s.withdraw(c.session.ID, errTerminal, func(w *wait) bool { return w.Agent == "" && w.isFollowUp() })
	return s.messagesAsContext(c)
}

func (s *Service) passOnNotice(_ context.Context, c *call) (Output, error) {
	if c.Name == preCompact {
		return Output{}, s.notify(c, s.settings.NotifyCompaction, s.quietNotice(c, "🗜", "Compacting", c.Trigger))
	}
	m := s.quietNotice(c, "🔔", "Claude Code", c.Message)
	m.Silent = false
	// A card says the same, and more.
	hasCard := len(s.waiting(func(w *wait) bool { return w.session.ID == c.session.ID })) > 0
	return Output{}, s.notify(c, s.settings.NotifyAlerts && !hasCard, m)
}

func (s *Service) subagentFinished(ctx context.Context, c *call) (Output, error) {
	if c.Agent == "" || c.AgentType == "" { // Claude Code's own jobs, such as compaction
		return Output{}, nil
	}
	s.withdraw(c.session.ID, errTerminal, func(w *wait) bool { return w.Agent == c.Agent })
	what := s.Renderer.Plain(md.Format("Subagent %s finished", md.Line(c.AgentType, 40)))
	if s.settings.WaitAtSubagent && c.canWait() {
		return s.awaitFollowUp(ctx, c, followUpCard{Icon: "🧩", Title: what, Words: s.lastWords(c.Event)}, nil)
	}
	m := s.quietNotice(c, "🧩", what, s.lastWords(c.Event))
	m.Tag = fmt.Sprint("terminal:subagent:", c.session.ID) // the latest replaces the one before
	return Output{}, s.notify(c, s.settings.NotifySubagent, m)
}
