package conduit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/conduit/store"
)

// Channel is a way in and out.
type Channel interface {
	// Receive hands the owner's messages and taps to the router until ctx ends.
	// An error ends the daemon, so it is only for what retrying cannot mend.
	Receive(ctx context.Context) error
	// Split renders Markdown as the bodies of one or more messages. It must not block.
	Split(markdown string) []store.Part
	// Send makes one delivery, and returns the id of any message it made. Any error but
	// those in this file means "try again later".
	Send(ctx context.Context, d Delivery) (string, error)
}

// Pace says how often a channel can show progress.
type Pace struct {
	StatusAfter time.Duration // how long a turn runs before it gets a status
	StatusEvery time.Duration // the least time between two statuses in one chat
	TypingEvery time.Duration // zero for no typing indicator
}

// Op is what a Delivery does.
type Op int

const (
	// Show posts Part, or replaces Message with it. A Part with no Body replaces only the buttons.
	Show Op = iota
	// Remove deletes Message.
	Remove
	// Typing shows that an answer is on its way.
	Typing
	// Acknowledge marks the owner's Message as received, without a sound.
	Acknowledge
)

// Delivery is one call on a channel.
type Delivery struct {
	Op       Op
	To       store.Address
	Message  string
	Part     store.Part
	Row      int64     // the outbox row, the same for each try; zero for what may be lost
	Progress *Progress // set if Part is a status: what it was made from
}

var (
	// ErrRefused means that this will never be delivered to this address.
	ErrRefused = errors.New("refused")
	// ErrJoined refuses a Private part, in a chat that others can now read.
	ErrJoined = fmt.Errorf("%w: others have joined the chat", ErrRefused)
	// ErrGone means that the message to replace is no longer there.
	ErrGone = errors.New("the message is gone")
	// ErrUncertain means that the delivery failed in a way that may have let it arrive.
	ErrUncertain = errors.New("it may have arrived")
)

// WaitError asks for silence in a chat.
type WaitError struct{ For time.Duration }

func (e *WaitError) Error() string { return "asked to wait " + e.For.String() }

// MovedError says that a chat has a new id.
type MovedError struct{ Chat string }

func (e *MovedError) Error() string { return "the chat has moved to " + e.Chat }

// Message is something to say, before a channel has cut it to size.
type Message struct {
	Text       string // Markdown; put outside text in with package md
	Buttons    [][]store.Button
	File       *store.File // sent after the text
	Silent     bool
	WantsReply bool // in place of buttons, open the reply box on it
	Kind       store.Kind
	Ends       []string // the ids of the owner's messages that this is the end of
	// Tag names a message that may change. Sending under the same tag again replaces it.
	Tag   string
	Reply store.ReplyTarget
}

// Button makes a button for the handler registered under name, which gets args.
// Telegram allows 64 bytes for both.
func Button(label, name, args string) store.Button {
	return store.Button{Label: label, Data: Route(name, args)}
}

// Route names a button or reply handler, with its arguments.
func Route(name, args string) string { return name + ":" + args }

// Row is a keyboard of one row.
func Row(buttons ...store.Button) [][]store.Button { return [][]store.Button{buttons} }
