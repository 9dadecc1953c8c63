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
	AskedAt      time.Time     `json:"asked_at,omitzero"`
	// InShared is checked again when it runs, as others may have joined the chat by then.
	InShared bool `json:"in_shared,omitempty"`
}

// slowRunner runs such actions beside intake, each conversation's in order. They are stored
// until they are done, so the next daemon takes up any that this one leaves.
type slowRunner struct {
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

func newSlowRunner(d *Deps, cs *Conversations) *slowRunner {
	return &slowRunner{Deps: d, conversations: cs, handlers: map[string]slowHandler{}, queues: map[int64][]slowAction{}}
}

// Slow wraps the handler of a command or button that may take over a second. The handler that it
// returns only stores the action, so /stop and taps do not wait for h. Only the conversation's
// next turn does. h can show no toast, and is run again if a crash comes before its
// Action.Update. The action is stored under name, which must be unique.
func (r *Router) Slow(name string, h Handler) Handler {
	return r.SlowWithin(name, actionLimit, h)
}

// SlowWithin is Slow for a handler that may need longer than the others have.
func (r *Router) SlowWithin(name string, limit time.Duration, h Handler) Handler {
	r.slow.handlers[name] = slowHandler{run: h, limit: limit}
	return func(_ context.Context, a *Action) error {
		s := slowAction{
			Key: "slow:" + store.NewID(), Handler: name, Conversation: a.Conversation.ID, From: a.From,
			Args: a.Args, Params: a.Params, Message: a.Message, Own: a.Own, AskedAt: a.askedAt, InShared: a.inShared,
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
func (sr *slowRunner) resume() error {
	var left []slowAction
	err := sr.DB.Var(slowVar, &left)
	for _, s := range left {
		sr.add(s)
	}
	return err
}

func (sr *slowRunner) add(s slowAction) {
	sr.mu.Lock()
	defer sr.mu.Unlock()
	sr.queues[s.Conversation] = append(sr.queues[s.Conversation], s)
	if len(sr.queues[s.Conversation]) > 1 {
		return
	}
	sr.conversations.setBlocked(s.Conversation, true)
	sr.conversations.spawn(func() {
		for more := true; more; s, more = sr.next(s.Conversation) {
			sr.run(s)
		}
	})
}

// next drops the action that has just run.
func (sr *slowRunner) next(conversation int64) (slowAction, bool) {
	sr.mu.Lock()
	defer sr.mu.Unlock()
	rest := sr.queues[conversation][1:]
	if len(rest) == 0 || sr.conversations.closing.Err() != nil {
		delete(sr.queues, conversation)
		sr.conversations.setBlocked(conversation, false)
		return slowAction{}, false
	}
	sr.queues[conversation] = rest
	return rest[0], true
}

func (sr *slowRunner) run(s slowAction) {
	closing := sr.conversations.closing
	err := store.Retry(closing, func() error {
		a, err := sr.conversations.newAction(Origin{Keys: []string{s.Key}, From: s.From, Conversation: s.Conversation})
		if a == nil {
			return err
		}
		a.Args, a.Params, a.Message, a.Own = s.Args, s.Params, s.Message, s.Own
		a.askedAt = s.AskedAt
		handler := sr.handlers[s.Handler]
		a.limit = handler.limit
		return a.run(closing, handler.run, s.InShared)
	})
	if closing.Err() != nil {
		return // its receipt tells the next daemon whether it was done
	}
	if err != nil {
		sr.Log.Error("carry out a slow action", "handler", s.Handler, "error", err)
	}
	sr.conversations.write(func(tx *store.Tx) error {
		return changeSlowActions(tx, func(all []slowAction) []slowAction {
			return slices.DeleteFunc(all, func(other slowAction) bool { return other.Key == s.Key })
		})
	})
}
