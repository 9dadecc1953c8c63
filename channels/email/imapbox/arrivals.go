package imapbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"conduit/channels/email/backend"
	"conduit/conduit/retry"
)

const (
	// keptDigests covers the mail of backend.Overlap, in all but a flood.
	keptDigests = 100
	// oldestRead is the age up to which a mail is new even if it has been read.
	oldestRead = 24 * time.Hour
	// idleLasts is short, because a connection that a router has dropped shows only when IDLE is ended.
	idleLasts = 4 * time.Minute
)

// Arrivals follows the inbox's UIDs, at a cost that does not depend on how much it holds. At first,
// and after they have been renumbered, it goes by the time of arrival.
func (m *Mailbox) Arrivals(ctx context.Context, from backend.Cursor, found func([]string) error) (backend.Cursor, error) {
	next := from
	err := m.call(ctx, "look for new mail", func(s *session) error {
		if err := s.open(backend.Inbox, false); err != nil {
			return err
		}
		end, err := s.nextUID()
		if err != nil {
			return err
		}
		next.Position, next.Validity = uint64(end), s.folder.UIDValidity
		if next.Validity == from.Validity && next.Position == from.Position {
			return nil
		}
		uids, isNew, err := s.since(from, end)
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(uids, fetchChunk) {
			messages, err := m.describe(s, chunk...)
			if err != nil {
				return err
			}
			var ids []string
			for _, message := range messages {
				if isNew(message) && !m.hasTriageLabel(message) {
					ids = append(ids, message.id)
					next.Latest = append(slices.Clip(next.Latest), message.digest)
					next.Latest = next.Latest[max(len(next.Latest)-keptDigests, 0):]
				}
			}
			if err := found(ids); err != nil {
				return err
			}
		}
		return nil
	})
	return next, err
}

// since lists the mails that may have come after a cursor and before the UID end, and tells which have.
func (s *session) since(from backend.Cursor, end imap.UID) (uids []imap.UID, isNew func(message) bool, err error) {
	var criteria imap.SearchCriteria
	if s.folder.UIDValidity == from.Validity && uint64(end) > from.Position {
		criteria.UID = []imap.UIDSet{{{Start: imap.UID(from.Position), Stop: end - 1}}}
		isNew = func(m message) bool { return m.isDelivery(from.Synced) }
	} else {
		start := from.ResyncFrom()
		criteria.Since = start.UTC().AddDate(0, 0, -1)
		isNew = func(m message) bool {
			return !m.arrived.Before(start) && !m.received().Before(start.Add(-backend.Overlap)) && !slices.Contains(from.Latest, m.digest)
		}
	}
	uids, err = s.search(&criteria)
	return uids, isNew, err
}

// isDelivery tells a mail that has come since a poll from an old one that the owner has moved back
// into the inbox, which gets a new UID too. The time of arrival alone cannot, since a program that
// fetches mail from another account may keep the mail's original date.
func (m message) isDelivery(polled time.Time) bool {
	recent := polled.Add(-oldestRead)
	if !m.arrived.Before(recent) || !m.received().Before(recent) {
		return true
	}
	return !m.has(imap.FlagSeen) && m.arrived.After(polled.Add(-backend.Reach))
}

// hasTriageLabel recognises a mail that has been triaged, even after its id has changed or the
// database has forgotten it.
func (m *Mailbox) hasTriageLabel(mail message) bool {
	prefix, err := keyword(m.LabelPrefix + "/")
	return err == nil && m.LabelPrefix != "" && slices.ContainsFunc(keywords(mail.flags), func(name string) bool {
		return strings.HasPrefix(strings.ToLower(name), strings.ToLower(string(prefix)))
	})
}

// nextUID counts on from the last mail's UID if the server does not announce the next.
func (s *session) nextUID() (imap.UID, error) {
	if s.folder.UIDNext != 0 || s.folder.NumMessages == 0 {
		return max(s.folder.UIDNext, 1), nil
	}
	last, err := s.Fetch(imap.SeqSetNum(s.folder.NumMessages), &imap.FetchOptions{UID: true}).Collect()
	if err != nil || len(last) == 0 {
		return 0, errors.Join(errors.New("the server gives no UID"), err)
	}
	return last[0].UID + 1, nil
}

// Watch calls wake whenever the inbox may have new mail, after each reconnection, and when the
// password is refused, until ctx ends. It reports no failure, since a call of Arrivals meets the
// same. It returns at once if the server has no IDLE.
func (m *Mailbox) Watch(ctx context.Context, wake func()) {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := m.idle(ctx, wake)
		if time.Since(began) > time.Minute {
			failures = 1
		}
		wait := retry.Backoff(failures, time.Second, 2*time.Minute)
		if backend.KindOf(err) == backend.LoginRefused {
			wait = refusalLasts
			wake()
		}
		if err == nil || !retry.Sleep(ctx, wait) {
			return
		}
	}
}

// idle lasts as long as its connection.
func (m *Mailbox) idle(ctx context.Context, wake func()) error {
	s, err := m.connect(ctx, &imapclient.UnilateralDataHandler{Mailbox: func(data *imapclient.UnilateralDataMailbox) {
		if data.NumMessages != nil {
			wake()
		}
	}})
	if err != nil {
		return err
	}
	defer s.Close()
	stop := closeAfter(ctx, s.conn, answerLimit)
	err = s.open(backend.Inbox, false)
	stop()
	if err != nil || !s.Caps().Has(imap.CapIdle) {
		return err
	}
	wake()
	for err == nil {
		err = s.idleOnce(ctx)
	}
	return err
}

func (s *session) idleOnce(ctx context.Context) error {
	defer closeAfter(ctx, s.conn, idleLasts+answerLimit)()
	command, err := s.Idle()
	if err != nil {
		return err
	}
	select {
	case <-s.Closed():
	case <-time.After(idleLasts):
	}
	if err := command.Close(); err != nil {
		return err
	}
	return command.Wait()
}
