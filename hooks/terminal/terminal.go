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
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// DiffFunc makes the messages that show a folder's working-tree diff.
type DiffFunc func(ctx context.Context, folder string, to store.Address) ([]conduit.Message, error)

// Service is the daemon's side.
type Service struct {
	router   *conduit.Router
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

// Wire makes the service, and hands the router its cards, buttons and commands.
func Wire(r *conduit.Router, policy *approval.Policy, diff DiffFunc) *Service {
	s := &Service{router: r, policy: policy, settings: r.Config.AFK, diff: diff, turns: map[int64]*turn{}, claimed: map[int64]bool{}}
	s.handBack.Store(int64(s.settings.HandBackAfter))
	r.Requests.AddKind(kindFollowUp, approval.AtDesk(followUpPresenter{}))
	r.Requests.SetUntaken(s.repliedToCard)
	r.AddButton(kindFollowUp, s.pressFollowUp)
	r.AddButton(modeButton, s.afkCommand)
	r.AddButton(whichButton, s.pressWhich)
	r.AddWordsReply(sessionRoute, s.repliedToNotice)
	r.AddIntercept(s.askWhichClaude)
	unused := !s.hasBeenUsed()
	r.AddCommand(conduit.Command{Name: "afk", Help: "Answer your terminal sessions from here", Run: s.afkCommand, Unlisted: unused})
	r.AddCommand(conduit.Command{Name: "msg", Help: "Write to a terminal session", Run: s.msgCommand, Unlisted: unused})
	r.AddListing(s.listing)
	r.AddPruner(s.prune)
	r.AddService(func(ctx context.Context) error {
		s.life.Store(&ctx)
		return nil
	})
	return s
}

// hasBeenUsed says whether a mode has ever been set, or a session is on record.
func (s *Service) hasBeenUsed() bool {
	var modes *Modes
	sessions, err := s.router.DB.TerminalSessions()
	return errors.Join(err, s.router.DB.Var(modesVar, &modes)) != nil || modes != nil || len(sessions) > 0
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
	if err := s.meet(c); err != nil {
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
		return s.permit
	case postToolUse, postToolUseFailure:
		return s.toolEnded
	case stop:
		return s.finished
	case subagentStop:
		return s.subagentFinished
	case preCompact, notification:
		return s.remarked
	}
	return nil
}

// meet finds an event's session and mode. Hooks run around every tool call, so it writes only what is news.
func (s *Service) meet(c *call) (err error) {
	c.session, err = s.router.DB.TerminalSessionNamed(c.Host, c.Session)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if state := stateAfter(c.Event, c.session.State); state != c.session.State || time.Since(c.session.SeenAt) > time.Minute {
		err = s.router.Update(func(tx *store.Tx) error {
			row, err := tx.TerminalSessionNamed(c.Host, c.Session)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			if row.ID == 0 || c.Name == sessionStart {
				row.Host, row.Name, row.Folder = c.Host, c.Session, c.Folder
			}
			row.State, row.SeenAt = stateAfter(c.Event, row.State), time.Now()
			err = tx.PutTerminalSession(&row)
			c.session = row
			return err
		})
		if err != nil {
			return err
		}
	}
	c.mode, err = modeOf(s.router.DB.Reader, c.session)
	return err
}

func stateAfter(e Event, was store.TerminalState) store.TerminalState {
	switch {
	case e.Name == sessionEnd:
		return store.TerminalEnded
	case e.Name == stop, e.Name == sessionStart && e.Source != "compact":
		return store.TerminalIdle
	case e.Name == userPromptSubmit && !afkPrompt.MatchString(e.Prompt), e.Tool != "" && e.Agent == "":
		return store.TerminalWorking
	case was == "":
		return store.TerminalIdle
	}
	return was
}

// request is the start of what a call puts to the owner. It has no address before Telegram is paired.
func (s *Service) request(c *call) store.Request {
	recent := lastFew(c.Recent, s.settings.ContextMessages)
	q := store.Request{Source: c.label(), Call: store.ToolCall{
		Tool: c.Tool, Input: c.Input, Folder: c.Folder, Cwd: c.Cwd, Mode: c.PermissionMode,
		Desk: &store.Desk{Host: c.Host, Home: c.Home, Session: c.session.ID, Agent: c.Agent, Recent: recent},
	}}
	if home, ok := s.router.Home(); ok {
		q.To = []store.Address{home}
	}
	return q
}
