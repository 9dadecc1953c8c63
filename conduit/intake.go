package conduit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// Origin is where and how something from the owner arrived.
type Origin struct {
	// Keys identify it at its source, which may deliver it again. There are several
	// when a channel has joined pieces.
	Keys  []string
	From  store.Address
	Title string // the chat's name, if the channel knows it
	// Audience says who can read the chat. A channel that cannot tell keeps the message until it can,
	// since store.Owner makes a shared conversation private again.
	Audience store.Audience
	// Conversation, if set, is reached instead of the one bound to From.
	Conversation int64
}

// Inbound is a message from the owner. The channel has checked that it is the owner's.
type Inbound struct {
	Origin
	Message     string    // its id
	ReplyTo     string    // the id of the message it replies to
	SentAt      time.Time // zero if it has come straight from the owner
	Text        string    // only what the owner typed
	Styled      bool      // the app has made bold, italic or the like of some of Text, so its marks may not be those that were typed
	Material    []store.Material
	Attachments []store.Attachment
	Quote       *store.Material // what it replies to
	// Unsupported, if set, is the answer: a sentence on why the message cannot be used.
	Unsupported md.Doc
}

// isTyped says whether the message is only words that the owner typed.
func (in Inbound) isTyped() bool { return len(in.Material)+len(in.Attachments) == 0 }

// Tap is the owner's press of a button.
type Tap struct {
	Origin
	Message string // the id of the message that has the button
	Data    string
}

// A path such as /etc/hosts is not a command.
var commandPattern = lazy.Regexp(`(?s)^\s*/([A-Za-z][\w:-]*)(?:\s+(.*))?$`)

// Receive stores a message, or acts on it if it is a command or a feature wants it. After an
// error the channel must not confirm the message to its source.
func (r *Router) Receive(ctx context.Context, in Inbound) error {
	a, err := r.Conversations.newAction(in.Origin)
	if err != nil {
		return err
	}
	if a == nil { // its first delivery may still be waiting for the disk
		return r.sync(ctx)
	}
	a.Own, a.Styled, a.SentAt = in.Message, in.Styled, in.SentAt
	if !in.Unsupported.IsEmpty() {
		a.Say(outbox.Message{Text: in.Unsupported, Kind: store.Failure})
		return a.Update(nil)
	}
	input := store.Input{
		Conversation: a.Conversation.ID, From: in.From, Message: in.Message,
		Content: store.Content{Text: in.Text, Material: in.Material, Attachments: in.Attachments, SentAt: in.SentAt},
	}
	if match := commandPattern().FindStringSubmatch(in.Text); match != nil && in.isTyped() {
		if command, ok := r.command(match[1]); ok {
			a.Args = strings.TrimSpace(match[2])
			return a.run(ctx, command.Run, command.InShared)
		}
		input.Text, input.Command = strings.TrimSpace(in.Text), true
	}
	switch {
	case in.ReplyTo != "":
		err = r.followReply(ctx, a, in, &input)
	case in.isTyped() && !input.Command && in.Quote == nil: // with a quote, it replies to something in another chat
		err = r.offerWords(ctx, a, in, NoReply)
	default:
		err = ErrPass
	}
	if !errors.Is(err, ErrPass) {
		return err
	}
	if in.Quote != nil && !input.Command {
		input.Material = slices.Insert(input.Material, 0, *in.Quote)
	}
	return r.enqueue(ctx, a, input)
}

// enqueue lets the turn start while it waits for the disk. Until it returns, the source still has
// the message, and neither a tool nor the answer can come before a commit that waits for the disk too.
func (r *Router) enqueue(ctx context.Context, a *Action, input store.Input) error {
	r.deps.Log.Debug("message", "conversation", input.Conversation, "text", input.Text)
	r.Conversations.pool.setLatest(a.Conversation.ID)
	err := a.commit(r.deps.DB.UpdateUnsynced, func(tx *store.Tx) error { return r.Conversations.Enqueue(tx, input) })
	if err != nil {
		return err
	}
	return r.sync(ctx)
}

// sync makes what has been committed so far survive a power cut.
func (r *Router) sync(ctx context.Context) error {
	if err := store.Retry(ctx, r.deps.DB.Sync); err != nil {
		return fmt.Errorf("wait for the disk: %w", err)
	}
	return nil
}

func (r *Router) command(name string) (Command, bool) {
	name = strings.ToLower(name)
	for _, c := range r.commands {
		if c.Name == name || slices.Contains(c.Aliases, name) {
			return c, true
		}
	}
	return Command{}, false
}

// followReply offers a reply to the handlers of the message that it answers. If none takes it,
// it returns ErrPass, and points input at the conversation that wrote that message.
func (r *Router) followReply(ctx context.Context, a *Action, in Inbound, input *store.Input) error {
	target, err := r.deps.Outbox.ReplyTarget(in.From, in.ReplyTo)
	if err != nil {
		return err
	}
	name, params := outbox.ParseRoute(target.Route)
	if in.isTyped() {
		a.setParams(params)
		a.Message = in.ReplyTo
		if err := r.offerWords(ctx, a, in, name); !errors.Is(err, ErrPass) {
			return err
		}
	} else if target.Conversation == 0 && slices.ContainsFunc(r.replies, func(h Reply) bool { return h.Name == name && h.WordsOnly }) {
		notice := outbox.Message{Text: md.Format("Only typed text can answer that message. What you sent has gone to Claude as a new message instead."), Audience: a.Audience()}
		a.replies = append(a.replies, func(tx *store.Tx) error { return r.deps.Outbox.Send(tx, in.From, notice) })
	}
	// Private work is not carried on in front of others, and private words do not enter their session.
	if other, err := r.deps.DB.Conversation(target.Conversation); err == nil && other.Audience() == a.Audience() {
		input.Conversation = other.ID
	}
	return ErrPass
}

// offerWords tries the reply handlers of one name. It returns ErrPass if none wants the words.
func (r *Router) offerWords(ctx context.Context, a *Action, in Inbound, name string) error {
	a.Words = in.Text
	for _, handler := range r.replies {
		if handler.Name != name || !availableTo(a.Conversation.Audience(), handler.InShared) {
			continue
		}
		if err := a.run(ctx, handler.Run, handler.InShared); !errors.Is(err, ErrPass) {
			return err
		}
	}
	return ErrPass
}

// Press acts on a tap, and returns a few words for the channel to flash.
func (r *Router) Press(ctx context.Context, tap Tap) (string, error) {
	a, err := r.Conversations.newAction(tap.Origin)
	if a == nil {
		return "", err
	}
	r.deps.Requests.NoteTap()
	name, params := outbox.ParseRoute(tap.Data)
	button, ok := r.buttons[name]
	if !ok {
		return "This button no longer does anything.", nil
	}
	a.setParams(params)
	a.Message = tap.Message
	err = a.run(ctx, button.Run, button.InShared)
	return r.deps.Renderer.Plain(a.toast), err
}
