package conduit

import (
	"context"
	"slices"

	"conduit/conduit/store"
)

const slowVar = "slow_actions"

// slowAction is a command or tap that has been taken from its channel, and not yet answered.
type slowAction struct {
	Key          string        `json:"key"` // of the receipt that says it is done
	Handler      string        `json:"handler"`
	Conversation int64         `json:"conversation"`
	From         store.Address `json:"from"`
	Args         string        `json:"args,omitempty"`
	Message      string        `json:"message,omitempty"`
	Own          string        `json:"own,omitempty"`
}

// slowLane runs such actions beside intake, each conversation's in order. They are stored
// until they are done, so the next daemon takes up any that this one leaves.
type slowLane struct {
	r        *Router
	handlers map[string]Handler
	queues   map[int64][]slowAction // by conversation, the running one first; guarded by the router's lock
}

// Slow is for wiring a command or button that may take over a second. The handler that it
// returns only stores the action, so /stop and taps do not wait for h. Only the conversation's
// next turn does. h can show no toast, and is run again if a crash comes before its
// Action.Update. name tells it from the others.
func (r *Router) Slow(name string, h Handler) Handler {
	r.slow.handlers[name] = h
	return func(_ context.Context, a *Action) error {
		s := slowAction{"slow:" + NewID(), name, a.Conversation.ID, a.From, a.Args, a.Message, a.Own}
		return a.Update(func(tx *store.Tx) error {
			tx.OnCommit(func() { r.slow.add(s) })
			return changeSlowActions(tx, func(all []slowAction) []slowAction { return append(all, s) })
		})
	}
}

func changeSlowActions(tx *store.Tx, change func([]slowAction) []slowAction) error {
	var all []slowAction
	if err := tx.Var(slowVar, &all); err != nil {
		return err
	}
	return tx.SetVar(slowVar, change(all))
}

// resume takes up what the last daemon left.
func (l *slowLane) resume() error {
	var left []slowAction
	err := l.r.DB.Var(slowVar, &left)
	for _, s := range left {
		l.add(s)
	}
	return err
}

func (l *slowLane) add(s slowAction) {
	l.r.mu.Lock()
	defer l.r.mu.Unlock()
	if l.r.closing.Err() != nil {
		return
	}
	l.queues[s.Conversation] = append(l.queues[s.Conversation], s)
	if len(l.queues[s.Conversation]) == 1 {
		l.r.loops.Go(func() {
			for more := true; more; s, more = l.next(s.Conversation) {
				l.carryOut(s)
			}
			l.r.postAll(func(*conversation) {}) // a turn may have waited
		})
	}
}

// busy says whether a conversation has any, in which case it opens no turn.
func (l *slowLane) busy(conversation int64) bool {
	l.r.mu.Lock()
	defer l.r.mu.Unlock()
	return len(l.queues[conversation]) > 0
}

// next drops the action that has just run.
func (l *slowLane) next(conversation int64) (slowAction, bool) {
	l.r.mu.Lock()
	defer l.r.mu.Unlock()
	rest := l.queues[conversation][1:]
	if len(rest) == 0 || l.r.closing.Err() != nil {
		delete(l.queues, conversation)
		return slowAction{}, false
	}
	l.queues[conversation] = rest
	return rest[0], true
}

func (l *slowLane) carryOut(s slowAction) {
	r := l.r
	r.retryWrite(r.closing, func() error {
		a, err := r.begin(Origin{Keys: []string{s.Key}, From: s.From, Conversation: s.Conversation})
		if a == nil {
			return err
		}
		a.Args, a.Message, a.Own = s.Args, s.Message, s.Own
		err = a.run(r.closing, l.handlers[s.Handler])
		if r.closing.Err() != nil {
			return nil // its receipt tells the next daemon whether it was done
		}
		return err
	})
	if r.closing.Err() != nil {
		return
	}
	r.insist(r.closing, func(tx *store.Tx) error {
		return changeSlowActions(tx, func(all []slowAction) []slowAction {
			return slices.DeleteFunc(all, func(other slowAction) bool { return other.Key == s.Key })
		})
	})
}
