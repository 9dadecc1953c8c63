package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/channels/email/backend"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	cursorVar = "mail.cursor"
	batchVar  = "mail.batch" // the backlog that has had no digest yet
	// More new mails than this at once are a backlog.
	backlogFrom = 20
)

// forgetCursor makes an account's next poll start from its own time.
func forgetCursor(tx *store.Tx, key string) error {
	return tx.SetVar(variableOf(key, cursorVar), backend.Cursor{})
}

// poll records the mail that has come since the cursor. It moves the cursor last, so
// that a crash only makes it see the same ids again.
func (t *Triage) poll(ctx context.Context) (err error) {
	if t.login, err = t.account.whose(); err != nil {
		return err
	}
	var old backend.Cursor
	if err := t.DB.Var(t.account.variable(cursorVar), &old); err != nil {
		return err
	}
	now := t.now()
	if !old.Login.Equal(t.login.Since) {
		old = backend.Cursor{Login: t.login.Since, Began: now}
		if now.Sub(t.login.Since) < backend.Overlap { // the owner may have sent a mail to try it, before the daemon ran
			old.Began = t.login.Since
		}
	}
	next, err := t.account.mailbox.Arrivals(ctx, old, t.record)
	if err != nil {
		return err
	}
	next.Synced = now
	t.clearReport(aboutLogin)
	if old.Validity != 0 && next.Validity != old.Validity {
		next.Rebuilt = now
		t.clearReport(aboutRestore)
	}
	if next.Position == old.Position && next.Validity == old.Validity && now.Sub(old.Synced) < backend.Overlap {
		return nil // a quiet mailbox leaves the disk alone
	}
	return t.DB.Update(func(tx *store.Tx) error {
		return errors.Join(t.gatherBacklog(tx), tx.SetVar(t.account.variable(cursorVar), next))
	})
}

func (t *Triage) record(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return t.DB.Update(func(tx *store.Tx) error {
		for _, id := range ids {
			if err := tx.AddMail(t.account.key, id, t.now()); err != nil {
				return err
			}
		}
		return nil
	})
}

// finishGone ends the triage of a mail that the server no longer has. The owner has usually deleted it.
// If the inbox has been rebuilt since it came, it may have been changed past recognition, and they are told.
func (t *Triage) finishGone(ctx context.Context, m store.Mail) error {
	var cursor backend.Cursor
	err := t.poll(ctx) // The inbox may have been rebuilt since the last one.
	if err == nil {
		err = t.DB.Var(t.account.variable(cursorVar), &cursor)
	}
	if err != nil {
		return errors.Join(err, t.save(m))
	}
	if m.SeenAt.Before(cursor.Rebuilt) {
		seen := m.SeenAt.In(t.Config.Timezone.Location()).Format("2 January at 15:04")
		t.report(aboutRestore, md.Format("Some mail that waited for triage can no longer be found."),
			fmt.Errorf("the server has rebuilt your inbox, as in a restore. Look through the mail that has no label, starting with what had come by %s", seen))
	}
	return t.finish(m)
}

// gatherBacklog has a crowd of new mail reported in one digest.
func (t *Triage) gatherBacklog(tx *store.Tx) error {
	var batch string
	if err := tx.Var(t.account.variable(batchVar), &batch); err != nil {
		return err
	}
	if batch == "" {
		batch = store.NewID()
	}
	if gathered, err := tx.BatchMails(t.account.key, batch, backlogFrom); !gathered {
		return err
	}
	return tx.SetVar(t.account.variable(batchVar), batch)
}

func (s *Service) prune(tx *store.Tx, cutoff time.Time) error {
	keys, err := tx.MailAccounts()
	for _, key := range keys {
		if s.accounts.withKey(key) == nil && s.accounts.lastProblem() == nil {
			err = errors.Join(err, tx.ForgetMails(key, cutoff))
		} else {
			err = errors.Join(err, pruneAccount(tx, key, cutoff))
		}
	}
	return errors.Join(err, tx.PruneSentMails(cutoff))
}

// pruneAccount keeps the id of a mail for as long as a poll could list it again, however early cutoff drops the rest.
func pruneAccount(tx *store.Tx, key string, cutoff time.Time) error {
	var c backend.Cursor
	var batch string
	if err := errors.Join(tx.Var(variableOf(key, cursorVar), &c), tx.Var(variableOf(key, batchVar), &batch)); err != nil {
		return err
	}
	reach := cmp.Or(c.Synced, cutoff).Add(-backend.Reach)
	return errors.Join(tx.PruneMails(key, cutoff, batch), tx.ForgetPrunedMails(key, reach))
}
