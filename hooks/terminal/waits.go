package terminal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"conduit/conduit/store"
)

// longestWait bounds every wait, so that the installed hooks' time-outs hold whatever the settings.
const longestWait = 7 * 24 * time.Hour

// mostWaits keeps a script that has run wild from filling the chat.
const mostWaits = 100

// Why a card is withdrawn. Each completes "Withdrawn by".
var (
	errTerminal = errors.New("the terminal")
	errGone     = errors.New("its caller, which stopped waiting")
	errRestart  = errors.New("a restart")
	errMode     = errors.New("leaving remote mode, and left to the terminal")
	errDelay    = errors.New("the hand-back delay, and left to the terminal")
	errEnded    = errors.New("the end of its session")
	errFollowUp = errors.New("your message")
)

// byTimeOut is the router's Decision.By for a deadline.
const byTimeOut = "the time-out"

// wait is a caller that waits for the owner.
type wait struct {
	*call
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (w *wait) isFollowUp() bool {
	return w.Name == stop || w.Name == subagentStop || w.Name == sessionStart
}

// waitFor lists a call as waiting while work runs. The context that work gets ends with the reason to withdraw its card.
func (s *Service) waitFor(caller context.Context, c *call, work func(context.Context) error) error {
	w := &wait{call: c}
	w.ctx, w.cancel = context.WithCancelCause(context.WithoutCancel(caller))
	defer w.cancel(nil)
	defer context.AfterFunc(caller, func() {
		switch {
		case s.stopping():
			w.cancel(errRestart)
		case c.Name == "":
			w.cancel(errGone)
		default:
			w.cancel(errTerminal)
		}
	})()

	s.mu.Lock()
	full := len(s.waits) >= mostWaits
	if !full {
		s.waits = append(s.waits, w)
	}
	s.mu.Unlock()
	if full {
		return fmt.Errorf("%d requests are waiting already", mostWaits)
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.waits = slices.DeleteFunc(s.waits, func(other *wait) bool { return other == w })
	}()
	// The mode may have changed since it was read, and before this wait could be found.
	s.releaseIfLocal(w)
	if errors.Is(context.Cause(w.ctx), errMode) {
		return nil
	}
	if err := work(w.ctx); err != nil {
		return err
	}
	return caller.Err()
}

// ask puts q to the owner until its deadline, which is at most longestWait away.
func (s *Service) ask(ctx context.Context, q store.Request) (store.Request, error) {
	if latest := time.Now().Add(longestWait); q.Deadline.IsZero() || q.Deadline.After(latest) {
		q.Deadline, q.AllowLate = latest, false
	}
	return s.Requests.Ask(ctx, q)
}

// waiting lists the waits that match, oldest first.
func (s *Service) waiting(match func(*wait) bool) []*wait {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.waits), func(w *wait) bool { return w.ctx.Err() != nil || !match(w) })
}

// withdraw ends those of a session's waits that match.
func (s *Service) withdraw(session int64, why error, match func(*wait) bool) {
	for _, w := range s.waiting(func(w *wait) bool { return w.session.ID == session && match(w) }) {
		w.cancel(why)
	}
}

func anyWait(*wait) bool { return true }

// releaseIfLocal leaves scripts alone, which ask in every mode.
func (s *Service) releaseIfLocal(w *wait) {
	if w.Name == "" {
		return
	}
	session, err := w.session, error(nil)
	if session.ID != 0 {
		session, err = s.DB.TerminalSession(session.ID)
	}
	if mode, modeErr := modeOf(s.DB.Reader, session); err != nil || modeErr != nil || mode != Remote {
		w.cancel(errMode)
	}
}

// ModesChanged hands back whatever waits for a session that is no longer in remote mode.
func (s *Service) ModesChanged() error {
	for _, w := range s.waiting(anyWait) {
		s.releaseIfLocal(w)
	}
	return s.DB.Update(s.returnUndeliverable)
}
