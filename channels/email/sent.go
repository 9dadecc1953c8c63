package email

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"conduit/channels/email/backend"
	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	// fileAfter gives a server that files sent mail by itself the time to do so.
	fileAfter = 5 * time.Second
	// fileWithin is how long filing is tried.
	fileWithin = 24 * time.Hour
)

// sentMail keeps a record of each mail from before it is handed over. With that, no approval sends
// a mail twice, a copy is filed even after a crash, and the owner hears of any doubt.
type sentMail struct {
	*conduit.Deps
	accounts *accounts
	woken    chan struct{}
}

func newSentMail(d *conduit.Deps, all *accounts) *sentMail {
	return &sentMail{Deps: d, accounts: all, woken: make(chan struct{}, 1)}
}

// lastSent is zero if no such mail is on record.
func lastSent(db store.Reader, digest string) (store.SentMail, error) {
	m, err := db.LastSentMail(digest)
	if errors.Is(err, store.ErrNotFound) {
		return store.SentMail{}, nil
	}
	return m, err
}

// send tries once, and only if the last sending of the same mail is still the one that its card told of.
func (s *sentMail) send(ctx context.Context, c composed, toldOf int64) (backend.Sent, error) {
	record := store.SentMail{
		Account: c.account.key, Digest: c.digest(), Recipients: strings.Join(c.mail.Recipients(), ", "), Subject: c.mail.Subject,
		State: store.MailSending, SentAt: time.Now(),
	}
	err := s.DB.Update(func(tx *store.Tx) error {
		last, err := lastSent(tx.Reader, record.Digest)
		if err != nil {
			return err
		}
		if last.ID > toldOf {
			return errors.New("the same mail has been sent since the owner was asked, or may have been")
		}
		return tx.AddSentMail(&record)
	})
	if err != nil {
		return backend.Sent{}, backend.Refused.Errorf("%w", err)
	}
	sent, failure := c.account.mailbox.Send(ctx, c.mail, c.answers)
	err = s.DB.Update(func(tx *store.Tx) error {
		switch {
		case backend.KindOf(failure) == backend.Uncertain:
			record.State = store.MailUnknown
		case failure != nil:
			return tx.DeleteSentMail(record.ID)
		case sent.Copy != nil:
			record.State, record.Copy, record.SentAt = store.MailUnfiled, sent.Copy, time.Now()
		default:
			record.State = store.MailSent
		}
		return tx.SaveSentMail(record)
	})
	if err != nil { // the record stays in doubt, which is safe
		s.Log.Error("record a sent mail", "error", err)
	}
	signal(s.woken)
	return sent, failure
}

func (s *sentMail) run(ctx context.Context) { repeat(ctx, s.woken, s.step) }

func (s *sentMail) step(ctx context.Context, now time.Time) time.Duration {
	wait := time.Minute
	unsettled, err := s.DB.UnsettledSentMails()
	for _, m := range unsettled {
		switch due := m.SentAt.Add(fileAfter); {
		case m.State == store.MailUnknown:
			if _, paired := s.Outbox.Home(); paired {
				err = errors.Join(err, s.settle(m, store.MailReported, s.doubtNotice(m)))
			}
		case now.Before(due):
			wait = min(wait, due.Sub(now))
		default:
			err = errors.Join(err, s.file(ctx, m, now))
		}
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("settle the sent mail", "error", err)
	}
	return wait
}

func (s *sentMail) doubtNotice(m store.SentMail) md.Doc {
	return md.Format("⚠️ It is not known whether your mail %s to %s went out, as the server's answer never came. "+
		"Conduit does not send it again by itself. Look in your sent mail, or ask a recipient: it may have gone without being filed.",
		md.Bold(m.Subject), md.Line(m.Recipients, 300))
}

func (s *sentMail) file(ctx context.Context, m store.SentMail, now time.Time) error {
	err := errors.New("its account has been removed")
	if a := s.accounts.withKey(m.Account); a != nil {
		err = a.mailbox.FileSent(ctx, m.Copy)
	}
	switch {
	case err == nil:
		return s.settle(m, store.MailSent, md.Doc{})
	case ctx.Err() != nil || !backend.IsFinal(err) && now.Sub(m.SentAt) < fileWithin:
		return fmt.Errorf("file a sent mail: %w", err)
	}
	return s.settle(m, store.MailSent, md.Paragraphs(md.Format("⚠️ Your mail %s went out, but is not among your sent mail.", md.Bold(m.Subject)), md.Sentence(err.Error())))
}

func (s *sentMail) settle(m store.SentMail, state store.SendState, notice md.Doc) error {
	m.State, m.Copy = state, nil
	return s.DB.Update(func(tx *store.Tx) error {
		return errors.Join(tx.SaveSentMail(m), s.Outbox.Tell(tx, outbox.Message{Text: notice}))
	})
}
