package conduit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"conduit/conduit/store"
)

// Audience says who can read a chat.
type Audience int

// When a channel cannot tell, a known conversation keeps its audience and a new one is shared.
const (
	Private Audience = iota
	Shared
	UnknownAudience
)

// Origin is where and how something from the owner arrived.
type Origin struct {
	// Keys identify it at its source, which may deliver it again. There are several
	// when a channel has joined pieces.
	Keys     []string
	From     store.Address
	Title    string // the chat's name, if the channel knows it
	Audience Audience
	// Conversation, if set, is reached instead of the one bound to From.
	Conversation int64
}

// Inbound is a message from the owner. The channel has checked that it is the owner's.
type Inbound struct {
	Origin
	Message     string // its id
	ReplyTo     string // the id of the message it replies to
	Text        string // only what the owner typed
	Material    []store.Material
	Attachments []store.Attachment
	Quote       *store.Material // what it replies to
	// Unsupported, if set, is the answer: a sentence on why the message cannot be used.
	Unsupported string
}

// Tap is the owner's press of a button.
type Tap struct {
	Origin
	Message string // the id of the message that has the button
	Data    string
}

// A path such as /etc/hosts is not a command.
var commandPattern = regexp.MustCompile(`(?s)^\s*/([A-Za-z][\w:-]*)(?:\s+(.*))?$`)

// Receive stores a message, or acts on it if it is a command. After an error the
// channel must not confirm the message to its source.
func (r *Router) Receive(ctx context.Context, in Inbound) error {
	a, err := r.begin(in.Origin)
	if err != nil {
		return err
	}
	if a == nil { // its first delivery may still be waiting for the disk
		return r.sync(ctx)
	}
	a.Own = in.Message
	if in.Unsupported != "" {
		a.Say(Message{Text: in.Unsupported, Kind: store.Failure})
		return a.Update(nil)
	}
	content := store.Content{Text: in.Text, Material: in.Material, Attachments: in.Attachments}
	plain := len(in.Material)+len(in.Attachments) == 0
	if match := commandPattern.FindStringSubmatch(in.Text); match != nil && plain {
		if command, ok := r.command(match[1]); ok {
			a.Args = strings.TrimSpace(match[2])
			return a.run(ctx, command.Run)
		}
		content.Text, content.Command = strings.TrimSpace(in.Text), true
	}
	conversation := a.Conversation.ID
	if in.ReplyTo != "" {
		target, err := r.Outbox.replyTarget(in.From, in.ReplyTo)
		if err != nil {
			return err
		}
		name, args, _ := strings.Cut(target.Route, ":")
		if handler := r.replies[name]; handler != nil && plain {
			a.Args, a.Words, a.Message = args, in.Text, in.ReplyTo
			if err := a.run(ctx, handler); !errors.Is(err, ErrPass) {
				return err
			}
		}
		if !plain && target.Conversation == 0 && slices.Contains(r.wordsOnly, name) {
			a.unsaid = append(a.unsaid, func(tx *store.Tx) error {
				return r.Outbox.Send(tx, in.From, Message{Text: "Only typed text can answer that message, so this goes to this chat's own Claude."})
			})
		}
		// What was begun in private is not carried on where others now read.
		if other, err := r.DB.Conversation(target.Conversation); err == nil && (other.Shared || !a.Conversation.Shared) {
			conversation = other.ID
		}
	}
	if plain && !content.Command && in.ReplyTo == "" {
		a.Words = in.Text
		for _, intercept := range r.intercepts {
			if err := a.run(ctx, intercept); !errors.Is(err, ErrPass) {
				return err
			}
		}
	}
	if in.Quote != nil && !content.Command {
		content.Material = slices.Insert(content.Material, 0, *in.Quote)
	}
	r.Log.Debug("message", "conversation", conversation, "text", in.Text)
	r.pool.setLatest(a.Conversation.ID)
	// The turn starts while we wait for the disk. Until we return, the source still has the message,
	// and neither a tool nor the answer can come before a commit that waits for the disk too.
	err = a.update(r.DB.UpdateUnsynced, func(tx *store.Tx) error {
		return r.Enqueue(tx, store.Input{Conversation: conversation, From: in.From, Message: in.Message, Content: content})
	})
	if err != nil {
		return err
	}
	return r.sync(ctx)
}

// Press acts on a tap, and returns a few words for the channel to flash.
func (r *Router) Press(ctx context.Context, tap Tap) (string, error) {
	a, err := r.begin(tap.Origin)
	if a == nil {
		return "", err
	}
	now := time.Now()
	r.lastTap.Store(&now)
	name, args, _ := strings.Cut(tap.Data, ":")
	handler := r.buttons[name]
	if handler == nil {
		return "This button no longer does anything.", nil
	}
	a.Args, a.Message = args, tap.Message
	err = a.run(ctx, handler)
	return a.toast, err
}

// Enqueue puts an input in the inbox.
func (r *Router) Enqueue(tx *store.Tx, in store.Input) error {
	in.State, in.ReceivedAt = store.Queued, time.Now()
	tx.OnCommit(func() { r.post(in.Conversation, func(c *conversation) { c.arrived(in) }) })
	return tx.AddInput(&in)
}

// Moved follows a chat to its new id.
func (r *Router) Moved(from store.Address, chat string) error {
	return r.Update(func(tx *store.Tx) error {
		tx.OnCommit(func() {
			r.Outbox.wake(store.Address{Channel: from.Channel, Chat: chat})
			r.postAll((*conversation).reload)
		})
		return tx.MoveChat(from.Channel, from.Chat, chat)
	})
}

// begin returns no action for what has been handled before.
func (r *Router) begin(o Origin) (*Action, error) {
	if seen, err := r.DB.Received(o.Keys[0]); seen || err != nil {
		return nil, err
	}
	conversation, err := r.ConversationAt(o)
	if err != nil {
		return nil, err
	}
	return &Action{Conversation: conversation, From: o.From, r: r, keys: o.Keys}, nil
}

// ConversationAt finds the conversation that something from o reaches, or makes it.
func (r *Router) ConversationAt(o Origin) (store.Conversation, error) {
	if o.Conversation != 0 {
		return r.DB.Conversation(o.Conversation)
	}
	row, err := r.DB.ConversationAt(o.From)
	if errors.Is(err, store.ErrNotFound) {
		err = r.Update(func(tx *store.Tx) error {
			if row, err = tx.ConversationAt(o.From); !errors.Is(err, store.ErrNotFound) {
				return err
			}
			row = store.Conversation{Address: o.From, Bound: true, Title: o.Title, Shared: o.Audience != Private, ActiveAt: time.Now()}
			return tx.AddConversation(&row)
		})
	}
	if err != nil {
		return row, err
	}
	if o.Audience == Shared && !row.Shared {
		return r.share(row)
	}
	if o.Title != "" && o.Title != row.Title || o.Audience == Private && row.Shared {
		err = r.Update(func(tx *store.Tx) error {
			row, err = r.ChangeConversation(tx, row.ID, func(c *store.Conversation) {
				if o.Title != "" {
					c.Title = o.Title
				}
				c.Shared = c.Shared && o.Audience != Private
			})
			return err
		})
	}
	return row, err
}

// share starts afresh in a chat that others have joined: its session may hold what is private.
func (r *Router) share(row store.Conversation) (store.Conversation, error) {
	err := r.call(row.ID, func(c *conversation) error {
		c.refresh()
		if c.row.Shared { // intake and the chat's sender have both found out
			return nil
		}
		return c.clear(&Action{Conversation: row, From: row.Address}, "Others can now read this chat, so it starts a fresh session in a folder of its own.",
			func(c *store.Conversation) { c.Shared, c.Folder = true, "" })
	})
	if err != nil {
		return row, fmt.Errorf("make a conversation shared: %w", err)
	}
	return r.DB.Conversation(row.ID)
}

// ChangeConversation edits a conversation's row. Its loop takes the change up before its next turn.
func (r *Router) ChangeConversation(tx *store.Tx, id int64, change func(*store.Conversation)) (store.Conversation, error) {
	tx.OnCommit(func() { r.post(id, (*conversation).reload) })
	return tx.ChangeConversation(id, change)
}
