package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/requests"
	"conduit/conduit/store"
	"conduit/hooks/approval"
	"conduit/hooks/rules"
)

// turn is what is remembered of a session until its next prompt.
type turn struct {
	answered  []store.Request // by a card, and not yet seen to have run
	followUps int             // given since the last tool call
}

func (s *Service) withTurn(session int64, use func(*turn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turns[session] == nil {
		s.turns[session] = new(turn)
	}
	use(s.turns[session])
}

func (s *Service) forgetTurn(session int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.turns, session)
}

// screen enforces deny rules, protections and the gate. It never waits: "ask" brings up the
// terminal's dialog, and with it a PermissionRequest.
func (s *Service) screen(_ context.Context, c *call) (Output, error) {
	if c.mode != Remote {
		return Output{}, nil
	}
	s.withTurn(c.session.ID, func(t *turn) { t.followUps = 0 })
	q := s.request(c)
	screening, by, err := s.policy.Screen(q, nil)
	out := &specific{Event: preToolUse, Permission: "ask", PermissionReason: "Conduit asks about this while you are away."}
	switch {
	case err != nil: // with no answer, a call that the rules deny might run unasked
		s.Log.Error("screen a tool call", "error", err)
		out.PermissionReason = "Conduit could not read its rules."
	case screening == claude.Forbid:
		q.State, q.Decision.By = store.Denied, by
		if err := s.log(q); err != nil {
			s.Log.Error("log a decision", "error", err) // the denial stands
		}
		out.Permission, out.PermissionReason = "deny", refusal(q)
	case screening == claude.ForceAsk:
	case s.settings.Gate == nil || !s.settings.Gate.MatchString(c.Tool):
		return Output{}, nil
	default:
		if verdict, err := s.policy.Verdict(q); err == nil && verdict.Action == rules.Allow {
			return Output{}, nil
		}
	}
	return Output{Specific: out}, nil
}

func (s *Service) log(q store.Request) error {
	return s.DB.Update(func(tx *store.Tx) error { return s.Requests.LogDecision(tx, q) })
}

// refusal does not quote the owner's rules to another machine.
func refusal(q store.Request) string {
	if q.Call.Terminal.Host != "" && q.State == store.Denied && q.Decision.By != requests.ByOwner {
		q.Decision.By = "Conduit"
	}
	return conduit.Refusal(q)
}

// decide has the rules settle q, or else the owner. adjust, if set, sees it before its card goes out.
// The owner is asked again if the card was outdated by the time they allowed it.
func (s *Service) decide(ctx context.Context, c *call, q store.Request, check *conduit.CheckResult, adjust func(*store.Request)) (store.Request, error) {
	for {
		decided, err := s.decideOnce(ctx, c, q, check, adjust)
		if err != nil || decided.State != store.Allowed || decided.ID == "" || !s.policy.Recheck(decided.ID, decided.Call) {
			return decided, err
		}
	}
}

func (s *Service) decideOnce(ctx context.Context, c *call, q store.Request, check *conduit.CheckResult, adjust func(*store.Request)) (store.Request, error) {
	if err := s.policy.Review(&q, check); err != nil {
		return q, err
	}
	if q.State != "" {
		return q, s.log(q)
	}
	if adjust != nil {
		adjust(&q)
	}
	err := s.waitFor(ctx, c, func(ctx context.Context) (err error) {
		if delay := time.Duration(s.handBack.Load()); delay > 0 && q.Call.Terminal.HasDialog {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, delay, errDelay)
			defer cancel()
		}
		q, err = s.ask(ctx, q)
		return err
	})
	return q, err
}

// decideDialog is decide for what a terminal is asking too. Outside remote mode it leaves q with no state.
func (s *Service) decideDialog(ctx context.Context, c *call) (store.Request, error) {
	q := s.request(c)
	if c.mode != Remote || c.Tool == "" {
		return q, nil
	}
	q.Call.Terminal.HasDialog = true
	return s.decide(ctx, c, q, nil, nil)
}

func timedOut(q store.Request) bool { return q.State == store.Withdrawn && q.Decision.By == byTimeOut }

func (s *Service) permissionAsked(ctx context.Context, c *call) (Output, error) {
	// That it asks again shows that an earlier denial held.
	s.takeAnswered(c, func(q store.Request) bool { return q.State != store.Allowed })
	q, err := s.decideDialog(ctx, c)
	if err != nil {
		return Output{}, err
	}
	d := &decision{Behavior: "allow", Input: q.Decision.Input}
	switch {
	case q.State == store.Denied, timedOut(q):
		d = &decision{Behavior: "deny", Message: refusal(q)}
	case q.State != store.Allowed:
		return Output{}, nil
	case c.Tool == planTool: // a bare allow would leave its dialog open
		d.Input, d.Updates = c.Input, []modeUpdate{{"setMode", cmp.Or(q.Decision.Mode, claude.ModeDefault), "session"}}
	}
	if err := s.closeDialog(c); err != nil {
		s.Log.Error("note that a dialog has closed", "error", err) // the decision stands
	}
	if q.ID != "" {
		const most = 20
		s.withTurn(c.session.ID, func(t *turn) { t.answered = append(t.answered[max(0, len(t.answered)-most):], q) })
	}
	return Output{Specific: &specific{Event: permissionRequest, Decision: d}}, nil
}

// takeAnswered finds and forgets the request that a card answered for the same call, if it matches.
func (s *Service) takeAnswered(c *call, match func(store.Request) bool) (q store.Request, found bool) {
	s.withTurn(c.session.ID, func(t *turn) {
		i := slices.IndexFunc(t.answered, func(q store.Request) bool {
			return c.isCall(q.Call.Terminal.Agent, q.Call.Tool, q.Call.Input) && match(q)
		})
		found = i >= 0
		if found {
			q = t.answered[i]
			t.answered = slices.Delete(t.answered, i, i+1)
		}
	})
	return q, found
}

// isCall has to compare inputs, as a PermissionRequest carries no id. An answer changes the input of a question or a plan.
func (e Event) isCall(agent, tool string, input json.RawMessage) bool {
	if agent != e.Agent || tool != e.Tool {
		return false
	}
	var x, y any
	return tool == QuestionTool || tool == planTool || json.Unmarshal(input, &x) == nil && json.Unmarshal(e.Input, &y) == nil && reflect.DeepEqual(x, y)
}

// toolEnded is how a Yes at the terminal is noticed: Claude Code leaves the hook running, and ignores its answer.
func (s *Service) toolEnded(_ context.Context, c *call) (Output, error) {
	var err error
	switch q, found := s.takeAnswered(c, func(store.Request) bool { return true }); {
	case found && q.State == store.Allowed:
		err = s.policy.Ended(q.ID, cmp.Or(c.Failure, dropCutEdge(s.Renderer, toolOutput(c.Response))), c.Name == postToolUseFailure)
	case found:
		err = s.policy.Overtaken(q.ID)
	default:
		same := s.waiting(func(w *wait) bool { return w.session.ID == c.session.ID && c.isCall(w.Agent, w.Tool, w.Input) })
		if len(same) > 0 {
			same[0].cancel(errTerminal)
		}
	}
	out, messagesErr := s.messagesAsContext(c)
	return out, errors.Join(err, messagesErr)
}

func (s *Service) agentRequest(ctx context.Context, c *call) (result Result, err error) {
	c.session = store.TerminalSession{Host: c.Host, Folder: c.Folder}
	if c.mode, err = modeOf(s.DB.Reader, c.session); err != nil {
		return result, err
	}
	q, err := s.decideDialog(ctx, c)
	return resultOf(q), err
}

func resultOf(q store.Request) Result {
	switch answers := approval.Answers(q); {
	case q.State == store.Allowed && answers != nil:
		return Result{Outcome: Answered, Answer: strings.Join(slices.Concat(answers...), "\n"), Answers: answers}
	case q.State == store.Allowed:
		return Result{Outcome: Allowed}
	case q.State == store.Denied:
		return Result{Outcome: Denied, Answer: q.Decision.Words, Reason: refusal(q)}
	case timedOut(q):
		return Result{Outcome: TimedOut, Reason: refusal(q)}
	}
	return Result{Outcome: Unanswered}
}
