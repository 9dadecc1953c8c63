package conduit

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"conduit/conduit/store"
)

// How long one row may hold up a chat that is otherwise working.
const stuckAfter = 3 * time.Minute

// deliverOrSetAside is deliver, for a row that may fail each time without being refused.
// An outage looks the same, and must reorder nothing. So the row is blamed only if calls
// get through just before and just after it, the second being the notice to the owner.
func (s *sender) deliverOrSetAside(row store.Outgoing) error {
	if row.ID != s.trying || s.failures == 0 {
		s.trying, s.firstTry = row.ID, time.Now()
	}
	suspect := false
	if time.Since(s.firstTry) >= stuckAfter && s.channel.Channel != nil {
		_, err := s.channel.Send(s.o.ctx, Delivery{Op: Typing, To: row.To})
		if isWait(err) {
			return err
		}
		suspect = err == nil
	}
	failure := s.deliver(row)
	if failure == nil || !suspect || isWait(failure) {
		return failure
	}
	s.o.r.Log.Warn("a message keeps failing", "channel", s.chat.Channel, "chat", s.chat.Chat, "error", failure)
	if !hasContent(row.Part) { // it only tidies up
		return s.record(func(tx *store.Tx) error { return tx.DeleteOutgoing(row.ID) })
	}
	notice := s.channel.Split("⚠️ One message or file keeps failing to reach this chat, so it is set aside and the others go on.")[0]
	notice.Buttons = Row(Button("Retry", "resend", fmt.Sprint(row.ID)))
	if _, err := s.channel.Send(s.o.ctx, Delivery{To: row.To, Part: notice}); err != nil {
		return err
	}
	row.Aside, row.Doubt = true, row.Doubt || errors.Is(failure, ErrUncertain)
	return s.record(func(tx *store.Tx) error { return s.o.keep(tx, row, failure) })
}

func isWait(err error) bool {
	_, ok := errors.AsType[*WaitError](err)
	return ok
}

// resend queues the row that a Retry button names.
func (o *Outbox) resend(_ context.Context, a *Action) error {
	id, _ := strconv.ParseInt(a.Args, 10, 64) // a forged one names no row
	a.Disarm()                                // whose row also wakes the sender
	return a.Update(func(tx *store.Tx) error {
		found, err := tx.RetryAside(a.From.Channel, a.From.Chat, id)
		if !found {
			a.Toast("Nothing is waiting here any more.")
		}
		return err
	})
}
