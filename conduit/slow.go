package conduit

import (
	"context"
	"slices"
	"sync"
	"time"

	"conduit/conduit/outbox"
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
	Params       outbox.Params `json:"params,omitempty"`
	Message      string        `json:"message,omitempty"`
	Own          string        `json:"own,omitempty"`
	// InShared is checked again when it runs, as others may have joined the chat by then.
	InShared bool `json:"in_shared,omitempty"`
}

// slowLane runs such actions beside intake, each conversation's in order. They are stored
// until they are done, so the next daemon takes up any that this one leaves.
type slowLane struct {
	*Deps
	conversations *Conversations
	handlers      map[string]slowHandler

	mu     sync.Mutex
	queues map[int64][]slowAction // by conversation, the running one first
}

type slowHandler struct {
	run   Handler
	limit time.Duration
}

func newSlowLane(d *Deps, cs *Conversations) *slowLane {
	return &slowLane{Deps: d, conversations: cs, handlers: map[string]slowHandler{}, queues: map[int64][]slowAction{}}
}

// Slow is for wiring a command or button that may take over a second. The handler that it
// returns only stores the action, so /stop and taps do not wait for h. Only the conversation's
// next turn does. h can show no toast, and is run again if a crash comes before its
// Action.Update. name tells it from the others.
func (r *Router) Slow(name string, h Handler) Handler {
	return r.SlowWithin(name, actionLimit, h)
}

// SlowWithin is Slow for a handler that may need longer than the others have.
func (r *Router) SlowWithin(name string, limit time.Duration, h Handler) Handler {
	r.slow.handlers[name] = slowHandler{h, limit}
	return func(_ context.Context, a *Action) error {
		s := slowAction{
			Key: "slow:" + store.NewID(), Handler: name, Conversation: a.Conversation.ID, From: a.From,
			Args: a.Args, Params: a.Params, Message: a.Message, Own: a.Own, InShared: a.inShared,
		}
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
	err := l.DB.Var(slowVar, &left)
	for _, s := range left {
		l.add(s)
	}
	return err
}

func (l *slowLane) add(s slowAction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queues[s.Conversation] = append(l.queues[s.Conversation], s)
	if len(l.queues[s.Conversation]) > 1 {
		return
	}
	l.conversations.setBlocked(s.Conversation, true)
	l.conversations.spawn(func() {
		for more := true; more; s, more = l.next(s.Conversation) {
			l.carryOut(s)
		}
	})
}

// next drops the action that has just run.
func (l *slowLane) next(conversation int64) (slowAction, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	rest := l.queues[conversation][1:]
	if len(rest) == 0 || l.conversations.closing.Err() != nil {
		delete(l.queues, conversation)
		l.conversations.setBlocked(conversation, false)
		return slowAction{}, false
	}
	l.queues[conversation] = rest
	return rest[0], true
}

func (l *slowLane) carryOut(s slowAction) {
	closing := l.conversations.closing
	err := store.Retry(closing, func() error {
		a, err := l.conversations.newAction(Origin{Keys: []string{s.Key}, From: s.From, Conversation: s.Conversation})
		if a == nil {
			return err
		}
		a.Args, a.Params, a.Message, a.Own = s.Args, s.Params, s.Message, s.Own
		handler := l.handlers[s.Handler]
		a.limit = handler.limit
		return a.run(closing, handler.run, s.InShared)
	})
	if closing.Err() != nil {
		return // its receipt tells the next daemon whether it was done
	}
	if err != nil {
		l.Log.Error("carry out a slow action", "handler", s.Handler, "error", err)
	}
	l.conversations.write(func(tx *store.Tx) error {
		return changeSlowActions(tx, func(all []slowAction) []slowAction {
			return slices.DeleteFunc(all, func(other slowAction) bool { return other.Key == s.Key })
		})
	})
}
