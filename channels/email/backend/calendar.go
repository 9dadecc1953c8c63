package backend

import (
	"context"

	"conduit/channels/email/agenda"
)

// Calendar is an account's calendars. Its times are in the owner's zone, and a series is given
// as its occurrences. It is safe for concurrent use.
type Calendar interface {
	// Events lists by their start.
	Events(ctx context.Context, q Query) ([]Event, error)
	// Event fails with Gone for one that is deleted.
	Event(ctx context.Context, id string) (Event, error)
	Busy(ctx context.Context, period agenda.Span) ([]agenda.Span, error)
	// Add invites an event's guests, and returns its id. With a Key, doing it twice is harmless.
	Add(ctx context.Context, e Event) (string, error)
	// Move gives an event the Span and Place of e, and tells its guests. Like Delete, it fails
	// with Changed unless the event still has the Version of e.
	Move(ctx context.Context, e Event) error
	Delete(ctx context.Context, e Event) error
	// Restore brings back a deleted event that was no part of a series, from its Backup.
	Restore(ctx context.Context, id, backup string) error
}

// Query picks the events that overlap a period.
type Query struct {
	Period agenda.Span
	Words  string // that each must hold
	Sender string // that each must have
	Limit  int    // zero for all
}

// Event is an event, or one occurrence of a series. Anybody may have written its text.
type Event struct {
	ID       string
	Version  string
	Calendar string // its name; for Add, empty means the usual one
	// Key is 32 hex digits, chosen by whoever added it.
	Key string
	UID string // as in an invitation

	Title, Place, Notes string
	agenda.Span
	Free bool // it leaves its time free
	// Sender stands, unseen, for the address of the mail that it came from.
	Sender string

	Guests   []string // everybody but the owner who hears of a change
	Response string   // the owner's, if invited: needsAction, accepted, tentative or Declined
	Repeats  bool
	Locked   bool // somebody else organises it, and only they can move it

	// Only Calendar.Event sets the rest.
	GuestsUntold bool // its server sends guests no mail
	Backup       string
}

// Declined is the Response of an owner who will not attend.
const Declined = "declined"
