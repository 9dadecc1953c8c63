package conduit

import (
	"context"
	"errors"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Handlers run in the order of arrival, so one that takes its time holds up its channel. See Router.Slow.
const actionLimit = 15 * time.Second

// Handler acts at once on a command, a tap or a reply. Its error is shown to the owner.
type Handler func(context.Context, *Action) error

// ErrPass is returned by a reply handler to have the reply treated as an ordinary message.
var ErrPass = errors.New("not for this handler")

// Command is a chat command.
type Command struct {
	Name    string
	Aliases []string
	Help    string // a short line, for the menu and /help
	Run     Handler
	// Unlisted keeps it out of Telegram's menu, for a feature that is not set up yet.
	Unlisted bool

	section string // its heading in /help
}

// Action is one command, tap or reply being handled.
type Action struct {
	Conversation store.Conversation // the one bound to From
	From         store.Address
	Args         string // what follows the command, or the arguments of the button or route
	Words        string // the text of a reply
	Message      string // the message that has the button, or that was replied to
	Own          string // the id of the owner's own message; empty for a tap

	r      *Router
	keys   []string
	toast  string
	unsaid []func(*store.Tx) error
}

// Say answers with a new message.
func (a *Action) Say(m Message) {
	m.Ends = a.ends()
	a.unsaid = append(a.unsaid, func(tx *store.Tx) error { return a.r.Outbox.Send(tx, a.From, m) })
}

// Revise replaces the message that has the button. After a command it is the same as Say.
func (a *Action) Revise(m Message) {
	m.Ends = a.ends()
	a.unsaid = append(a.unsaid, func(tx *store.Tx) error {
		return a.r.Outbox.queue(tx, store.Outgoing{To: a.From, Message: a.Message}, m)
	})
}

func (a *Action) ends() []string {
	if a.Own == "" {
		return nil
	}
	return []string{a.Own}
}

// Disarm takes the buttons off the message that was tapped.
func (a *Action) Disarm() {
	a.unsaid = append(a.unsaid, func(tx *store.Tx) error { return a.r.Outbox.add(tx, store.Outgoing{To: a.From, Message: a.Message}) })
}

// Toast flashes a few words after a tap.
func (a *Action) Toast(words string) { a.toast = words }

// Update commits change together with the action's receipt and all it has said so far,
// so that a redelivery neither repeats the change nor loses the answer.
func (a *Action) Update(change func(*store.Tx) error) error { return a.update(a.r.DB.Update, change) }

func (a *Action) update(commit committer, change func(*store.Tx) error) error {
	err := a.r.update(commit, func(tx *store.Tx) error {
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
		for _, say := range a.unsaid {
			if err := say(tx); err != nil {
				return err
			}
		}
		// The owner is here, so what this chat refused may now get through.
		return a.r.Outbox.retryFailed(tx, a.From)
	})
	a.unsaid = nil
	if err == nil {
		a.keys = nil
	}
	return err
}

func (a *Action) run(ctx context.Context, handler Handler) error {
	limited, cancel := context.WithTimeout(ctx, actionLimit)
	defer cancel()
	switch err := a.r.contain(func() error { return handler(limited, a) }); {
	case err == nil:
	case errors.Is(err, ErrPass), store.IsFault(err), ctx.Err() != nil:
		return err // not handled, so the source keeps it
	case errors.Is(err, ErrSettled):
		a.unsaid, a.toast = nil, "That is already settled."
		// A crash can leave a copy of a card that was never recorded, and so is never redrawn.
		if _, err := a.r.DB.SentMessage(a.From, a.Message); errors.Is(err, store.ErrNotFound) && a.Own == "" {
			a.Disarm()
		}
	default:
		a.unsaid = nil
		a.Say(Message{Text: "⚠️ " + Sentence(err), Kind: store.Failure})
	}
	if a.keys == nil && a.unsaid == nil {
		return nil
	}
	return a.Update(nil)
}

// Sentence is an error as Markdown for the owner. Its `code` stays code.
func Sentence(err error) string { return md.Sentence(err.Error()) }
