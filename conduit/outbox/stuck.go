package outbox

import (
	"errors"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

const (
	// stuckAfter is how long one row may hold up a chat that is otherwise working.
	stuckAfter = 3 * time.Minute
	// ResendButton names the button under a row that was set aside. Its handler calls Resend.
	ResendButton = "resend"
)

// deliverOrSetAside is deliver, for a row that may fail each time without being refused.
// An outage looks the same, and must reorder nothing. So the row is blamed only if calls
// get through just before and just after it, the second being the notice to the owner.
func (s *sender) deliverOrSetAside(row store.Outgoing) error {
	if row.ID != s.firstRow || s.failures == 0 {
		s.firstRow, s.firstTry = row.ID, time.Now()
	}
	suspect := false
	if time.Since(s.firstTry) >= stuckAfter && s.channel.Channel != nil {
		_, err := s.transmit(s.sending, Delivery{Op: Typing, To: row.To}, row.Audience)
		if isWait(err) {
			return err
		}
		suspect = err == nil
	}
	failure := s.deliver(row)
	if failure == nil || !suspect || isWait(failure) || errors.Is(failure, errUnknownAudience) {
		return failure
	}
	return s.setAside(row, failure)
}

func (s *sender) setAside(row store.Outgoing, failure error) error {
	s.log.Warn("a message keeps failing", "channel", s.chat.Channel, "chat", s.chat.Chat, "error", failure)
	if !hasContent(row.Part) { // it only tidies up
		return s.record(func(tx *store.Tx) error { return tx.DeleteOutgoing(row.ID) })
	}
	notice := s.split(s.chat.Channel, md.Format("⚠️ One message or file keeps failing to reach this chat, so Conduit has skipped it and is sending the rest. Tap Retry to send it again."))[0]
	notice.Buttons = s.RenderButtons(Row(NewButton("Retry", ResendButton, row.ID)))
	if _, err := s.transmit(s.sending, Delivery{To: row.To, Part: notice}, row.Audience); err != nil {
		return err
	}
	row.Aside = true
	row.Doubt = row.Doubt || errors.Is(failure, ErrUncertain)
	return s.record(func(tx *store.Tx) error { return s.keep(tx, row, failure) })
}

// Resend queues again a row that was set aside, and says whether the chat still had it.
func (o *Outbox) Resend(tx *store.Tx, chat store.Address, row int64) (bool, error) {
	tx.OnCommit(func() { o.wake(chat) })
	return tx.RetryAside(chat.Channel, chat.Chat, row)
}
