// Package backend says what triage and the tools need of an account: a mailbox, a calendar,
// and errors that tell what became of a call. Google's APIs are one back end, and IMAP with
// submission and CalDAV is the other.
package backend

import (
	"context"
	"io"
	"time"

	"conduit/channels/email/letter"
)

// The labels that every mailbox knows, by Gmail's names.
const (
	Inbox   = "INBOX"
	Unread  = "UNREAD"
	Starred = "STARRED"
	Spam    = "SPAM"
	Trash   = "TRASH"
)

// Overlap is how far Arrivals reaches back when the server has lost the cursor's position,
// for clocks that differ and mail that was slow to show.
const Overlap = time.Hour

// Reach is how far before a cursor's Synced a mail may have arrived, and still be listed again.
// Without a limit, the import of an old mailbox would have years of mail triaged.
const Reach = 30 * 24 * time.Hour

// Mailbox is an account's mail. A mail keeps its id wherever it is moved. Nothing but Relabel
// marks or moves a mail. It is safe for concurrent use.
type Mailbox interface {
	// Arrivals gives found the ids of the mail that has come into the inbox since a cursor, oldest
	// first, and returns the cursor with its new position. It may give an id again. From a cursor
	// with no position it gives what has come since the cursor began.
	Arrivals(ctx context.Context, from Cursor, found func(ids []string) error) (Cursor, error)
	// Read gives a mail's text to read as it arrives.
	Read(ctx context.Context, id string, read func(raw io.Reader)) (Placement, error)
	// Search takes a query in Gmail's syntax, and lists the newest first.
	Search(ctx context.Context, query string, limit int, page string) (found []Summary, nextPage string, err error)
	Labels(ctx context.Context) ([]string, error)
	// Relabel makes any label that is new. Doing it twice is harmless.
	Relabel(ctx context.Context, id string, add, remove []string) error
	// SaveDraft and Send take the id of the mail that is answered, if any.
	SaveDraft(ctx context.Context, mail letter.Outgoing, answers string) error
	// Send tries once. Unless its error is Uncertain, nothing has gone out.
	Send(ctx context.Context, mail letter.Outgoing, answers string) (Sent, error)
	// FileSent puts a Sent's Copy among the sent mail, unless it is there.
	FileSent(ctx context.Context, raw []byte) error
}

// Login says whose an account is.
type Login struct {
	Address string
	Since   time.Time // when it was first set up
	Ends    time.Time // when the server will stop honouring it, if that is known
}

// Cursor is how far a mailbox has been read.
type Cursor struct {
	Login  time.Time `json:"login"` // the Since of the login that it is for
	Began  time.Time `json:"began"` // nothing older is triaged
	Synced time.Time `json:"synced"`
	// Rebuilt is when Validity was last seen to change, as it does in a restore.
	Rebuilt time.Time `json:"rebuilt,omitzero"`

	// The rest is the position, which is the mailbox's own.
	Position uint64   `json:"history"`            // Gmail's history id, or IMAP's next UID
	Validity uint32   `json:"validity,omitempty"` // IMAP's UIDVALIDITY
	Latest   []string `json:"latest,omitempty"`   // digests of the last mails that IMAP listed
}

// ResyncFrom is the time from which mail is listed if there is no position, or it is lost.
func (c Cursor) ResyncFrom() time.Time {
	from := c.Synced.Add(-Overlap)
	if from.Before(c.Began) {
		from = c.Began
	}
	return from.Truncate(time.Second)
}

// Placement is when a mail came, and where it is now.
type Placement struct {
	Arrived   time.Time
	InInbox   bool
	Discarded bool // as spam or trash
}

// Summary is a mail in a listing. Its snippet may be cut anywhere.
type Summary struct {
	ID, Thread              string
	From, To, Date, Subject string
	Snippet                 string
	Labels                  []string
}

// Sent is a mail that a server has accepted.
type Sent struct {
	ID        string // if the server has filed it
	NewThread bool   // it answers a mail, but is shown apart from it
	Copy      []byte // what is left to file, if anything
}
