package conduit

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// Handlers run in the order of arrival, so one that takes its time holds up its channel. See Router.Slow.
const actionLimit = 15 * time.Second

// Handler acts at once on a command, a tap or a reply. Its error is shown to the owner.
type Handler func(context.Context, *Action) error

// ErrPass is returned by the handler of a reply that it does not want.
var ErrPass = errors.New("not for this handler")

// Action is one command, tap or reply being handled.
type Action struct {
	Conversation store.Conversation // the one bound to From
	From         store.Address
	// Args is what follows a command. After a tap it has the Params with colons between, for a
	// handler that serves both.
	Args    string
	Params  outbox.Params // of the button's or the reply's route
	Words   string        // the text of a reply
	Message string        // the message that has the button, or that was replied to
	Own     string        // the id of the owner's own message; empty for a tap
	Styled  bool          // see Inbound
	SentAt  time.Time     // see Inbound

	deps     *Deps
	askedAt  time.Time     // when it was received, which for a slow action is before it runs
	limit    time.Duration // of its handler, if not actionLimit
	keys     []string
	inShared bool // whether its handler may act in front of others
	toast    md.Doc
	replies  []func(*store.Tx) error
}

// newAction returns nil, and no error, for a command or tap that has been handled before.
func (cs *Conversations) newAction(o Origin) (*Action, error) {
	if seen, err := cs.deps.DB.Received(o.Keys[0]); seen || err != nil {
		return nil, err
	}
	conversation, err := cs.At(o)
	if err != nil {
		return nil, err
	}
	return &Action{Conversation: conversation, From: o.From, deps: cs.deps, askedAt: time.Now(), keys: o.Keys}, nil
}

func (a *Action) setParams(params outbox.Params) {
	a.Params, a.Args = params, strings.Join(params, ":")
}

// Audience says who may read what answers the action. Say and Revise apply it by themselves.
func (a *Action) Audience() store.Audience { return a.Conversation.Audience() }

// Say answers with a new message, which is silent unless it is a failure or has taken long.
func (a *Action) Say(m outbox.Message) {
	m = a.answer(m)
	a.replies = append(a.replies, func(tx *store.Tx) error { return a.deps.Outbox.Send(tx, a.From, m) })
}

// Revise replaces the message that has the button. After a command it is the same as Say.
func (a *Action) Revise(m outbox.Message) {
	m = a.answer(m)
	a.replies = append(a.replies, func(tx *store.Tx) error { return a.deps.Outbox.Replace(tx, a.From, a.Message, m) })
}

// answer makes m the action's answer. An owner who has just typed or tapped is still looking, so
// only a failure rings then.
func (a *Action) answer(m outbox.Message) outbox.Message {
	const looksFor = 30 * time.Second
	m.Audience, m.Ends = a.Audience(), nil
	m.Silent = m.Silent || m.Kind != store.Failure && time.Since(a.askedAt) < looksFor
	if a.Own != "" {
		m.Ends = []string{a.Own}
	}
	return m
}

// Disarm takes the buttons off the message that was tapped.
func (a *Action) Disarm() {
	a.replies = append(a.replies, func(tx *store.Tx) error { return a.deps.Outbox.SetButtons(tx, a.From, a.Message, outbox.Message{}) })
}

// Toast flashes a few words after a tap.
func (a *Action) Toast(words md.Doc) { a.toast = words }

// Update commits change together with the action's receipt and all it has said so far,
// so that a redelivery neither repeats the change nor loses the answer.
func (a *Action) Update(change func(*store.Tx) error) error {
	return a.commit(a.deps.DB.Update, change)
}

func (a *Action) commit(transact func(func(*store.Tx) error) error, change func(*store.Tx) error) error {
	err := transact(func(tx *store.Tx) error {
		for _, key := range a.keys {
			if _, err := tx.AddReceipt(key); err != nil {
				return err
			}
		}
		if change != nil {
			if err := change(tx); err != nil {
				return err
			}
		}
		for _, say := range a.replies {
			if err := say(tx); err != nil {
				return err
			}
		}
		// The owner is here, so what this chat refused may now get through.
		return a.deps.Outbox.RetryRefused(tx, a.From)
	})
	a.replies = nil
	if err == nil {
		a.keys = nil
	}
	return err
}

// run has a handler act, if it may in this conversation, and commits what it leaves unsaid.
func (a *Action) run(ctx context.Context, handler Handler, inShared bool) error {
	a.inShared = inShared
	if !availableTo(a.Conversation.Audience(), inShared) {
		handler = refuseInShared
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(a.limit, actionLimit))
	defer cancel()
	switch err := catchPanic(a.deps.Log, func() error { return handler(limited, a) }); {
	case err == nil:
	case errors.Is(err, ErrPass), store.IsFault(err), ctx.Err() != nil:
		return err // it has not been handled, so the source keeps it
	case errors.Is(err, requests.ErrSettled):
		a.replies = nil
		a.Toast(md.Format("That is already settled."))
		// A crash can leave a copy of a card that was never recorded, and so is never redrawn.
		if _, err := a.deps.DB.SentMessage(a.From, a.Message); errors.Is(err, store.ErrNotFound) && a.Own == "" {
			a.Disarm()
		}
	default:
		a.replies = nil
		a.Say(outbox.Message{Text: md.Format("⚠️ %s", md.Sentence(err.Error())), Kind: store.Failure})
	}
	if a.keys == nil && a.replies == nil {
		return nil
	}
	return a.Update(nil)
}

func refuseInShared(context.Context, *Action) error {
	return errors.New("others can read this chat, so use that in your private chat")
}

// resend handles the button under a message that was set aside.
func resend(_ context.Context, a *Action) error {
	a.Disarm()
	return a.Update(func(tx *store.Tx) error {
		found, err := a.deps.Outbox.Resend(tx, a.From, a.Params.ID(0))
		if !found {
			a.Toast(md.Format("Nothing is waiting here any more."))
		}
		return err
	})
}

// replyToCard gives a request the words that were typed in reply to one of its cards.
func replyToCard(_ context.Context, a *Action) error {
	err := a.Update(func(tx *store.Tx) error { return a.deps.Requests.Reply(tx, a.Params.Text(0), a.Params.Int(1), a.Words) })
	if errors.Is(err, requests.ErrSettled) {
		return ErrPass // it is too late for the card, but Claude still hears it
	}
	return err
}
