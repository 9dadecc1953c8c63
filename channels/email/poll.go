package email

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/google"
	"conduit/conduit/store"
)

const (
	cursorVar = "mail.cursor"
	batchVar  = "mail.batch" // the backlog that has had no digest yet
	pageSize  = 500
	// More new mails than this at once are a backlog.
	backlogFrom = 20
	// overlap is how far a resync reaches back, for clocks that differ and mail that was slow to show.
	overlap = time.Hour
)

// cursor is how far the mailbox has been read.
type cursor struct {
	Login   time.Time `json:"login"` // the Since of the login that it is for
	History uint64    `json:"history"`
	Began   time.Time `json:"began"` // nothing older is triaged
	Synced  time.Time `json:"synced"`
}

// forgetCursor makes the next poll start from its own time.
func forgetCursor(tx *store.Tx) error { return tx.SetVar(cursorVar, cursor{}) }

// poll records the mail that has come since the cursor. It moves the cursor last, so
// that a crash only makes it see the same ids again.
func (t *Triage) poll(ctx context.Context) (err error) {
	if t.login, err = t.account.Login(); err != nil {
		return err
	}
	var old cursor
	if err := t.DB.Var(cursorVar, &old); err != nil {
		return err
	}
	next := old
	next.Synced = t.now()
	if !old.Login.Equal(t.login.Since) {
		next.Login, next.Began = t.login.Since, next.Synced
		next.History, err = t.presentHistory(ctx)
	} else if next.History, err = t.followHistory(ctx, old.History); google.Gone(err) {
		next.History, err = t.resync(ctx, old)
	}
	if err != nil {
		return err
	}
	t.clearReport(aboutLogin)
	if next.History == old.History && next.Login.Equal(old.Login) && next.Synced.Sub(old.Synced) < overlap {
		return nil // a quiet mailbox leaves the disk alone
	}
	return t.DB.Update(func(tx *store.Tx) error { return errors.Join(gatherBacklog(tx), tx.SetVar(cursorVar, next)) })
}

func (t *Triage) presentHistory(ctx context.Context) (uint64, error) {
	profile, err := t.account.Gmail.Users.GetProfile(google.Me).Context(ctx).Do()
	if err != nil {
		return 0, google.Explain("open the mailbox", err)
	}
	return profile.HistoryId, nil
}

func (t *Triage) followHistory(ctx context.Context, from uint64) (to uint64, err error) {
	call := t.account.Gmail.Users.History.List(google.Me).StartHistoryId(from).HistoryTypes("messageAdded").LabelId(labelInbox).MaxResults(pageSize)
	err = call.Pages(ctx, func(page *gmail.ListHistoryResponse) error {
		var added []*gmail.Message
		for _, record := range page.History {
			for _, change := range record.MessagesAdded {
				added = append(added, change.Message)
			}
		}
		to = page.HistoryId
		return t.record(added)
	})
	return to, google.Explain("ask Gmail for new mail", err)
}

// resync lists the inbox by date, once Gmail has dropped the history at the cursor. The
// new cursor is taken first, so that what arrives meanwhile is in one or the other.
func (t *Triage) resync(ctx context.Context, old cursor) (uint64, error) {
	present, err := t.presentHistory(ctx)
	if err != nil {
		return 0, err
	}
	since := max(old.Synced.Add(-overlap).Unix(), old.Began.Unix())
	call := t.account.Gmail.Users.Messages.List(google.Me).LabelIds(labelInbox).Q(fmt.Sprint("after:", since)).MaxResults(pageSize)
	var found []*gmail.Message
	err = call.Pages(ctx, func(page *gmail.ListMessagesResponse) error {
		found = append(found, page.Messages...)
		return nil
	})
	if err != nil {
		return 0, google.Explain("list the inbox", err)
	}
	slices.Reverse(found) // oldest first
	return present, t.record(found)
}

func (t *Triage) record(messages []*gmail.Message) error {
	if len(messages) == 0 {
		return nil
	}
	return t.DB.Update(func(tx *store.Tx) error {
		for _, m := range messages {
			if err := tx.AddMail(m.Id, t.now()); err != nil {
				return err
			}
		}
		return nil
	})
}

// gatherBacklog has a crowd of new mail reported in one digest.
func gatherBacklog(tx *store.Tx) error {
	var batch string
	if err := tx.Var(batchVar, &batch); err != nil {
		return err
	}
	if batch == "" {
		batch = store.NewID()
	}
	if gathered, err := tx.BatchMails(batch, backlogFrom); !gathered {
		return err
	}
	return tx.SetVar(batchVar, batch)
}

// prune keeps every mail that a resync could find again.
func prune(tx *store.Tx, cutoff time.Time) error {
	var c cursor
	var batch string
	if err := errors.Join(tx.Var(cursorVar, &c), tx.Var(batchVar, &batch)); err != nil {
		return err
	}
	if reach := c.Synced.Add(-24 * overlap); !c.Synced.IsZero() && reach.Before(cutoff) {
		cutoff = reach
	}
	return tx.PruneMails(cutoff, batch)
}
