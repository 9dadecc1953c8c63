package conduit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// A card that follows a tap this closely is silent: the owner is looking.
const attentive = 10 * time.Second

// ErrSettled means that a request has been answered already, or is unknown.
var ErrSettled = errors.New("that is already settled")

// Presenter shows one kind of request. Its methods must not block.
type Presenter interface {
	// Draw makes the request's messages from its row alone. Those that change are edited in
	// place, and one that becomes empty is removed.
	Draw(q store.Request) []Message
	// Reply takes the owner's words, typed in reply to one of those messages, or to none if card is -1.
	Reply(q *store.Request, card int, words string) error
	// Resume tells Claude of an answer that came after the request had lapsed. Empty means say nothing.
	Resume(q store.Request) string
}

// Requests holds everything that waits for the owner's decision. The first answer wins.
type Requests struct {
	r          *Router
	presenters map[string]Presenter
	untaken    func(*Action, store.Request) error
	changed    chan struct{}

	mu      sync.Mutex
	callers map[string]func(store.Request)
}

func newRequests(r *Router) *Requests {
	rs := &Requests{r: r, presenters: map[string]Presenter{}, changed: make(chan struct{}, 1), callers: map[string]func(store.Request){}}
	r.AddWordsReply("request", rs.replied)
	return rs
}

// AddKind sets the presenter for a kind of request, at wiring time.
func (rs *Requests) AddKind(kind string, p Presenter) { rs.presenters[kind] = p }

// SetUntaken has take see each reply that its card did not take, at wiring time.
// It returns ErrPass for those that it does not want.
func (rs *Requests) SetUntaken(take func(*Action, store.Request) error) { rs.untaken = take }

// NewID makes an id that cannot be guessed, nor be mistaken for one in an earlier database.
func NewID() string { return rand.Text()[:16] }

// Open stores a request and queues its cards. settled is called once, when it stops
// being pending, and must not block.
func (rs *Requests) Open(q store.Request, settled func(store.Request)) (string, error) {
	if len(q.To) == 0 {
		return "", errors.New("there is no chat to ask in: pair Telegram with `conduit setup`")
	}
	q.ID, q.State, q.CreatedAt = NewID(), store.Pending, time.Now()
	if until := rs.quietUntil(q); !until.IsZero() && !q.Deadline.IsZero() {
		q.Deadline = q.Deadline.Add(time.Until(until))
	}
	rs.mu.Lock()
	rs.callers[q.ID] = settled
	rs.mu.Unlock()
	if err := rs.r.Update(func(tx *store.Tx) error { return rs.save(tx, q, nil) }); err != nil {
		rs.takeCaller(q.ID)
		return "", err
	}
	signal(rs.changed)
	return q.ID, nil
}

func (rs *Requests) quietUntil(q store.Request) time.Time {
	if q.Call.Task == "" {
		return time.Time{}
	}
	return rs.r.quietNow()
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
	if err := rs.r.Update(func(tx *store.Tx) error { return rs.End(tx, id, store.Withdrawn, by) }); err != nil {
		rs.takeCaller(id)
		return q, err
	}
	return <-done, nil // an answer may have won the race
}

// ShowAt puts an open request's cards at one more address.
func (rs *Requests) ShowAt(tx *store.Tx, id string, to store.Address) error {
	q, err := tx.Request(id)
	if err != nil || !q.State.Open() || slices.Contains(q.To, to) {
		return err
	}
	q.To = append(q.To, to)
	return errors.Join(rs.show(tx, q, nil, len(q.To)-1), tx.PutRequest(q))
}

// Change edits a request that is still open, and redraws its cards. Setting its State
// and Decision decides it.
func (rs *Requests) Change(tx *store.Tx, id string, change func(*store.Request) error) error {
	q, err := tx.Request(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !q.State.Open() {
		return ErrSettled
	}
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

// End is Change for Conduit's own decisions, which lose quietly to an earlier answer.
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

func (rs *Requests) endLapsed(tx *store.Tx, by string, match func(store.Request) bool) error {
	lapsed, err := tx.Requests(store.Lapsed)
	for _, q := range lapsed {
		if err == nil && match(q) {
			err = rs.End(tx, q.ID, store.Withdrawn, by)
		}
	}
	return err
}

// settle tells whoever waits. After a lapse nobody does, so the answer becomes an input.
func (rs *Requests) settle(tx *store.Tx, q store.Request) error {
	tx.OnCommit(func() {
		if settled := rs.takeCaller(q.ID); settled != nil {
			settled(q)
		}
	})
	if err := LogDecision(tx, q); err != nil || !q.Decision.Late || q.State == store.Withdrawn || q.Conversation == 0 {
		return err
	}
	content := store.Content{Text: rs.presenters[q.Kind].Resume(q), Continuation: true}
	if content.Text == "" {
		return nil
	}
	if q.State == store.Allowed {
		content.Grant = &store.Grant{Request: q.ID, Call: q.Call, Decision: q.Decision}
	}
	if q.Call.Task != "" {
		began, err := tx.TurnInputs(q.Turn, store.Done)
		if err != nil {
			return err
		}
		content.Errand = errandOf(began)
	}
	// This takes up the work, so the Continue that was offered for it must not do so again.
	if err := rs.r.dropContinuation(tx, q.Turn); err != nil {
		return err
	}
	return rs.r.Enqueue(tx, store.Input{Conversation: q.Conversation, From: q.To[0], Content: content})
}

// LogDecision adds a request's outcome to the decision log. The request need not be stored.
func LogDecision(tx *store.Tx, q store.Request) error {
	return tx.LogDecision(store.LoggedDecision{
		Source: q.Source, Tool: q.Call.Tool, Summary: md.Head(Subject(q.Call.Input), 2000), Outcome: string(q.State), By: q.Decision.By,
	})
}

func (rs *Requests) takeCaller(id string) func(store.Request) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	settled := rs.callers[id]
	delete(rs.callers, id)
	return settled
}

// draw gives nothing for a kind whose feature has been switched off.
func (rs *Requests) draw(q store.Request) []Message {
	if p := rs.presenters[q.Kind]; p != nil {
		return p.Draw(q)
	}
	return nil
}

func (rs *Requests) save(tx *store.Tx, q store.Request, drawn []Message) error {
	return errors.Join(rs.show(tx, q, drawn, 0), tx.PutRequest(q))
}

// show queues each card that differs from how it was drawn before, at the addresses from first on.
func (rs *Requests) show(tx *store.Tx, q store.Request, drawn []Message, first int) error {
	tapped := rs.r.lastTap.Load()
	quiet := q.State != store.Pending || tapped != nil && time.Since(*tapped) < attentive || !rs.quietUntil(q).IsZero()
	for i, card := range rs.draw(q) {
		var before Message
		if i < len(drawn) {
			before = drawn[i]
		}
		if reflect.DeepEqual(card, before) {
			continue
		}
		card.Silent, card.Kind = card.Silent || quiet, store.Card
		card.Reply = store.ReplyTarget{Conversation: q.Conversation, Route: Route("request", fmt.Sprint(q.ID, ":", i))}
		for j, to := range q.To[first:] {
			card.Tag = fmt.Sprint("request:", q.ID, ":", i, ":", first+j)
			var err error
			if card.Text == "" && card.File == nil {
				err = rs.r.Outbox.Remove(tx, to, card.Tag)
			} else {
				err = rs.r.Outbox.queue(tx, store.Outgoing{To: to, Request: q.ID}, card)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (rs *Requests) replied(_ context.Context, a *Action) error {
	id, index, _ := strings.Cut(a.Args, ":")
	card, _ := strconv.Atoi(index) // we wrote the route
	err := a.Update(func(tx *store.Tx) error { return rs.reply(tx, id, card, a.Words) })
	if !errors.Is(err, ErrSettled) {
		return err
	}
	if q, err := rs.r.DB.Request(id); err == nil && rs.untaken != nil {
		return rs.untaken(a, q)
	}
	return ErrPass // too late for the card, but Claude still hears it
}

func (rs *Requests) reply(tx *store.Tx, id string, card int, words string) error {
	return rs.Change(tx, id, func(q *store.Request) error {
		if p := rs.presenters[q.Kind]; p != nil {
			return p.Reply(q, card, words)
		}
		return ErrSettled
	})
}

func (rs *Requests) watchDeadlines(ctx context.Context) error {
	for {
		wait := time.Minute // timers stand still while the machine sleeps
		pending, err := rs.r.DB.Requests(store.Pending)
		for _, q := range pending {
			if left := time.Until(q.Deadline); left > 0 {
				wait = min(wait, left)
			} else if !q.Deadline.IsZero() {
				err = errors.Join(err, rs.r.Update(func(tx *store.Tx) error { return rs.expire(tx, q) }))
			}
		}
		if err != nil {
			rs.r.Log.Error("time out requests", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-rs.changed:
		case <-time.After(wait):
		}
	}
}

func (rs *Requests) expire(tx *store.Tx, q store.Request) error {
	now, err := tx.Request(q.ID)
	if err != nil || now.State != store.Pending {
		return err
	}
	// Silence is consent only if the owner could have seen the card.
	unseen, err := tx.CardsUndelivered(q.ID)
	if err != nil {
		return err
	}
	if q.AllowLate && !unseen {
		return rs.End(tx, q.ID, store.Allowed, "the time-out")
	}
	return rs.lapse(tx, q, "the time-out")
}

// lapse frees a request's caller. Only a conversation can take up a late answer.
func (rs *Requests) lapse(tx *store.Tx, q store.Request, by string) error {
	if q.Conversation == 0 {
		return rs.End(tx, q.ID, store.Withdrawn, by)
	}
	return rs.End(tx, q.ID, store.Lapsed, by)
}
