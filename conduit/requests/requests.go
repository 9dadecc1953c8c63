// Package requests holds everything that waits for the owner's decision, whether a child, a
// terminal session or a script asks. A request is a row, its cards are drawn from that row,
// and the first answer wins.
package requests

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// ByOwner is Decision.By for a tap or a reply.
const ByOwner = "you"

// ErrSettled means that a request has been answered already, or is unknown.
var ErrSettled = errors.New("that is already settled")

// Options is what Requests is made from.
type Options struct {
	DB       *store.DB
	Outbox   *outbox.Outbox
	Renderer *md.Renderer
	Log      *slog.Logger
	// QuietUntil says when the quiet hours around a time end, or gives zero outside them. An
	// unattended job's cards are silent until then, and their time-out starts then.
	QuietUntil func(time.Time) time.Time
}

// Requests opens, changes and settles requests.
type Requests struct {
	options      Options
	presenters   map[string]Presenter
	onLateAnswer func(tx *store.Tx, q store.Request, prompt string) error
	wake         chan struct{}
	lastTap      atomic.Pointer[time.Time]

	mu      sync.Mutex
	callers map[string]func(store.Request)
}

// New makes Requests with no kinds. Deadlines pass and cards ring only while WatchDeadlines runs.
func New(o Options) *Requests {
	rs := &Requests{options: o, presenters: map[string]Presenter{}, wake: make(chan struct{}, 1), callers: map[string]func(store.Request){}}
	o.Outbox.Observe(outbox.Observer{CardLost: func(tx *store.Tx, id string) error {
		return rs.End(tx, id, store.Denied, "Conduit, as its card could not be delivered")
	}})
	return rs
}

// AddKind sets the presenter for a kind of request, at wiring time.
func (rs *Requests) AddKind(kind string, p Presenter) { rs.presenters[kind] = p }

// OnLateAnswer is for wiring. take gets each answer to a conversation's request that had
// lapsed, with the words that tell Claude of it.
func (rs *Requests) OnLateAnswer(take func(tx *store.Tx, q store.Request, prompt string) error) {
	rs.onLateAnswer = take
}

// Open stores a request and queues its cards. settled is called once, when it stops
// being pending, and must not block.
func (rs *Requests) Open(q store.Request, settled func(store.Request)) (string, error) {
	if len(q.To) == 0 {
		return "", errors.New("there is no chat to ask in: pair Telegram with `conduit setup`")
	}
	q.ID, q.State, q.CreatedAt = store.NewID(), store.Pending, time.Now()
	if until := rs.quietUntil(q); !until.IsZero() && !q.Deadline.IsZero() {
		q.Deadline = q.Deadline.Add(time.Until(until))
	}
	rs.mu.Lock()
	rs.callers[q.ID] = settled
	rs.mu.Unlock()
	if err := rs.options.DB.Update(func(tx *store.Tx) error { return rs.post(tx, q, 0) }); err != nil {
		rs.takeCaller(q.ID)
		return "", err
	}
	rs.wakeWatcher()
	return q.ID, nil
}

// Ask is Open for a caller that waits. If ctx ends first, the request is withdrawn by
// its cause, which should read as a phrase. It returns the request as it was settled.
func (rs *Requests) Ask(ctx context.Context, q store.Request) (store.Request, error) {
	done := make(chan store.Request, 1)
	id, err := rs.Open(q, func(q store.Request) { done <- q })
	if err != nil {
		return q, err
	}
	select {
	case q = <-done:
		return q, nil
	case <-ctx.Done():
	}
	by := "its caller"
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		by = cause.Error()
	}
	if err := rs.options.DB.Update(func(tx *store.Tx) error { return rs.End(tx, id, store.Withdrawn, by) }); err != nil {
		rs.takeCaller(id)
		return q, err
	}
	return <-done, nil // an answer may have won the race
}

// ShowAt puts an open request's cards at an address that does not have them yet.
func (rs *Requests) ShowAt(tx *store.Tx, id string, to store.Address) error {
	q, err := tx.Request(id)
	if err != nil || !q.State.Open() || slices.Contains(q.To, to) {
		return err
	}
	return rs.postAt(tx, q, to)
}

// Repost puts an open request's cards at the end of a chat, even if they are further up in it
// already. Every copy can be answered.
func (rs *Requests) Repost(tx *store.Tx, id string, to store.Address) error {
	q, err := loadOpen(tx, id)
	if err != nil {
		return err
	}
	return rs.postAt(tx, q, to)
}

// loadOpen fails with ErrSettled for a request that can no longer be answered.
func loadOpen(tx *store.Tx, id string) (store.Request, error) {
	q, err := tx.Request(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !q.State.Open() {
		return q, ErrSettled
	}
	return q, err
}

// Change edits a request that is still open, and redraws its cards. Setting its State
// and Decision decides it.
func (rs *Requests) Change(tx *store.Tx, id string, change func(*store.Request) error) error {
	q, err := loadOpen(tx, id)
	if err != nil {
		return err
	}
	was, drawn := q.State, rs.draw(q)
	if err := change(&q); err != nil {
		return err
	}
	if q.State != was {
		q.Decision.Late = was == store.Lapsed
		if err := rs.settle(tx, q); err != nil {
			return err
		}
	}
	return rs.save(tx, q, drawn)
}

// Amend changes what a request's cards show, whatever its state.
func (rs *Requests) Amend(tx *store.Tx, id string, change func(*store.Request) error) error {
	q, err := tx.Request(id)
	if err != nil {
		return err
	}
	drawn, changed := rs.draw(q), q
	if err := change(&changed); err != nil {
		return err
	}
	q.Card = changed.Card
	return rs.save(tx, q, drawn)
}

// Reply gives a request the owner's words, typed in reply to one of its cards, or to none if card is NoCard.
func (rs *Requests) Reply(tx *store.Tx, id string, card int, words string) error {
	return rs.Change(tx, id, func(q *store.Request) error {
		if p := rs.presenters[q.Kind]; p != nil {
			return p.Reply(q, card, words)
		}
		return ErrSettled
	})
}

// End is Change for Conduit's own decisions, and does nothing to a request that has been answered.
func (rs *Requests) End(tx *store.Tx, id string, state store.RequestState, by string) error {
	err := rs.Change(tx, id, func(q *store.Request) error {
		if q.State != state {
			q.State, q.Decision = state, store.Decision{By: by}
		}
		return nil
	})
	if errors.Is(err, ErrSettled) {
		return nil
	}
	return err
}

// WithdrawLapsed withdraws those of the lapsed requests that match.
func (rs *Requests) WithdrawLapsed(tx *store.Tx, by string, match func(store.Request) bool) error {
	lapsed, err := tx.Requests(store.Lapsed)
	for _, q := range lapsed {
		if err == nil && match(q) {
			err = rs.End(tx, q.ID, store.Withdrawn, by)
		}
	}
	return err
}

// settle tells the request's caller of its outcome. A lapsed request has no caller, so its answer goes to the conversation.
func (rs *Requests) settle(tx *store.Tx, q store.Request) error {
	tx.OnCommit(func() {
		if settled := rs.takeCaller(q.ID); settled != nil {
			settled(q)
		}
	})
	if err := rs.LogDecision(tx, q); err != nil {
		return err
	}
	if !q.State.Open() {
		if err := rs.clearRings(tx, q); err != nil {
			return err
		}
	}
	if !q.Decision.Late || q.State == store.Withdrawn || q.Conversation == 0 {
		return nil
	}
	prompt := rs.presenters[q.Kind].Resume(q)
	if prompt == "" {
		return nil
	}
	return rs.onLateAnswer(tx, q, prompt)
}

// LogDecision adds a request's outcome to the decision log. The request need not be stored.
func (rs *Requests) LogDecision(tx *store.Tx, q store.Request) error {
	plain := rs.options.Renderer.Plain
	return tx.LogDecision(store.LoggedDecision{
		Source:  plain(md.Text(q.Source)),
		Tool:    plain(md.Text(q.Call.Tool)),
		Summary: plain(md.Head(claude.Subject(q.Call.Input), 2000)),
		Outcome: string(q.State),
		By:      plain(md.Text(q.Decision.By)),
	})
}

func (rs *Requests) takeCaller(id string) func(store.Request) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	settled := rs.callers[id]
	delete(rs.callers, id)
	return settled
}
