package outbox

import (
	"context"
	"errors"
	"time"

	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// Channel is a way out. All that it is given has had its secrets blanked.
type Channel interface {
	// Split renders Markdown as the bodies of one or more messages. It must not block.
	Split(markdown string) []store.Part
	// Audience finds out who can read a chat at this moment. It fails if it cannot tell.
	Audience(ctx context.Context, chat store.Address) (store.Audience, error)
	// Send makes one delivery, and returns the id of any message it made. Here and in
	// Audience, any error but those in this file means "try again later".
	Send(ctx context.Context, d Delivery) (string, error)
}

// Pace says how often a channel can show progress.
type Pace struct {
	StatusAfter time.Duration // how long a turn runs before it gets a status
	StatusEvery time.Duration // the least time between two statuses in one chat
	TypingEvery time.Duration // zero for no typing indicator
	// Budget, if set, says how many sends and edits a chat takes in a minute. Its statuses then
	// keep to a part of that, and slow down as their turns age. Rows never wait for it.
	Budget func(chat store.Address) int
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

// RetryDelay is how long to leave a channel alone after err.
func RetryDelay(err error, failures int) time.Duration {
	if wait, ok := errors.AsType[*WaitError](err); ok {
		return wait.For
	}
	return retry.Backoff(failures, 500*time.Millisecond, 15*time.Second)
}

func isWait(err error) bool {
	_, ok := errors.AsType[*WaitError](err)
	return ok
}

func isMoved(err error) bool {
	_, ok := errors.AsType[*MovedError](err)
	return ok
}
