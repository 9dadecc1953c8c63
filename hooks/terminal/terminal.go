// Package terminal lets the owner step away from their own Claude Code sessions, and lets any
// script ask them something. It has both ends of POST /hook: the hook program with its
// installer, and the daemon's side, which puts each request through the same rules and cards as chat.
package terminal

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// DiffFunc makes the messages that show a folder's working-tree diff.
type DiffFunc func(ctx context.Context, folder string, to store.Address) ([]outbox.Message, error)

// Service is the daemon's side.
type Service struct {
	*conduit.Deps
	output   *conduit.Output
	policy   *approval.Policy
	settings config.AFK
	diff     DiffFunc

	handBack atomic.Int64                    // a time.Duration, which changes without a restart
	life     atomic.Pointer[context.Context] // ends when the daemon stops

	mu      sync.Mutex
	waits   []*wait
	turns   map[int64]*turn // by session
	claimed map[int64]bool  // the messages that are on their way to a hook
}

// Wire makes the service, and hands the router its cards, buttons and commands. Terminal
// sessions are private, so none of them works in a shared group.
func Wire(r *conduit.Router, d *conduit.Deps, policy *approval.Policy, diff DiffFunc) *Service {
	s := &Service{Deps: d, output: r.Output, policy: policy, settings: d.Config.AFK, diff: diff, turns: map[int64]*turn{}, claimed: map[int64]bool{}}
	s.handBack.Store(int64(s.settings.HandBackAfter))
	d.Requests.AddKind(kindFollowUp, approval.WithTerminalButtons(followUpPresenter{}))
	r.AddReply(conduit.Reply{Name: requests.ReplyRoute, Run: s.repliedToCard})
	r.AddButton(conduit.Button{Name: kindFollowUp, Run: s.pressFollowUp})
	r.AddButton(conduit.Button{Name: modeButton, Run: s.afkCommand})
	r.AddButton(conduit.Button{Name: whichButton, Run: s.pressWhich})
	r.AddButton(conduit.Button{Name: openButton, Run: s.openSession})
	r.AddReply(conduit.Reply{Name: sessionRoute, WordsOnly: true, Run: s.repliedToNotice})
	r.AddReply(conduit.Reply{Name: conduit.NoReply, Run: s.askWhichClaude})
	r.AddCommand(conduit.Command{Name: "afk", Help: "Answer your terminal sessions from here", Run: s.afkCommand})
	r.AddCommand(conduit.Command{Name: "msg", Help: "Write to a terminal session", Run: s.msgCommand})
	r.AddPruner(s.prune)
	r.AddService(func(ctx context.Context) error {
		s.life.Store(&ctx)
		return nil
	})
	return s
}

func (s *Service) stopping() bool {
	life := s.life.Load()
	return life != nil && (*life).Err() != nil
}

// call is one event being answered.
type call struct {
	Event
	session store.TerminalSession // with no ID for a script or another agent
	mode    Mode
	taken   []store.TerminalMessage // what the answer carries
}

// answer gives an Output or a Result.
func (s *Service) answer(ctx context.Context, c *call) (any, error) {
	switch c.Name {
	case "":
		return s.script(ctx, c)
	case AgentRequest:
		return s.agentRequest(ctx, c)
	case ModeRequest:
		return s.modeRequest(c)
	}
	handle := s.handler(c.Name)
	if handle == nil || c.Session == "" {
		return Output{}, nil
	}
	if err := s.loadSession(c); err != nil {
		return nil, err
	}
	return handle(ctx, c)
}

func (s *Service) handler(event string) func(context.Context, *call) (Output, error) {
	switch event {
	case sessionStart:
		return s.started
	case sessionEnd:
		return s.ended
	case userPromptSubmit:
		return s.prompted
	case preToolUse:
		return s.screen
	case permissionRequest:
		return s.permissionAsked
	case postToolUse, postToolUseFailure:
		return s.toolEnded
	case stop:
		return s.finished
	case subagentStop:
		return s.subagentFinished
	case preCompact, notification:
		return s.passOnNotice
	}
	return nil
}

// loadSession finds an event's session and mode. Hooks run around every tool call, so it writes only what has changed.
func (s *Service) loadSession(c *call) (err error) {
	c.session, err = s.DB.TerminalSessionNamed(c.Host, c.Session)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	hasChanged := stateAfter(c.Event, c.session.State) != c.session.State || s.follow(c.Event, c.session.Doing) != c.session.Doing
	if hasChanged || time.Since(c.session.SeenAt) > time.Minute {
		err = s.DB.Update(func(tx *store.Tx) error {
			row, err := tx.TerminalSessionNamed(c.Host, c.Session)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			if row.ID == 0 || c.Name == sessionStart {
				row.Host, row.Name, row.Folder = c.Host, c.Session, c.Folder
			}
			state, work := stateAfter(c.Event, row.State), s.follow(c.Event, row.Doing)
			if state != row.State || work.Dialog != row.Doing.Dialog {
				work.Since = time.Now()
			}
			row.State, row.Doing, row.SeenAt = state, work, time.Now()
			err = tx.PutTerminalSession(&row)
			c.session = row
			return err
		})
		if err != nil {
			return err
		}
	}
	c.mode, err = modeOf(s.DB.Reader, c.session)
	return err
}

func stateAfter(e Event, was store.TerminalState) store.TerminalState {
	switch {
	case e.Name == sessionEnd:
		return store.TerminalEnded
	case e.Name == stop, e.Name == sessionStart && e.Source != "compact", e.Notification == idlePrompt:
		return store.TerminalIdle
	case e.Name == userPromptSubmit && !afkPrompt().MatchString(e.Prompt), e.Tool != "" && e.Agent == "":
		return store.TerminalWorking
	case was == "":
		return store.TerminalIdle
	}
	return was
}

// request is the start of what a call puts to the owner. It has no address before Telegram is paired.
func (s *Service) request(c *call) store.Request {
	recent := lastFew(s.Renderer, c.Recent, s.settings.ContextMessages)
	q := store.Request{Source: c.label(s.Renderer), Call: store.ToolCall{
		Tool: c.Tool, Input: c.Input, Folder: c.Folder, Cwd: c.Cwd, Mode: c.PermissionMode,
		Terminal: &store.TerminalCaller{Host: c.Host, Home: c.Home, Session: c.session.ID, Agent: c.Agent, Recent: recent},
	}}
	if home, ok := s.Outbox.Home(); ok {
		q.To = []store.Address{home}
	}
	return q
}
