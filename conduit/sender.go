package conduit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/conduit/store"
)

// sender is the one goroutine that speaks in a chat: outbox rows in order, and progress
// only when there are none.
type sender struct {
	o       *Outbox
	chat    store.Address
	channel pacedChannel // zero if the channel is switched off
	woken   chan struct{}

	// Guarded by the outbox's lock.
	hasRows  bool
	recorded chan struct{} // while a row is on its way; closed once its fate is stored
	statuses []*status
	casual   []Delivery

	failures   int
	trying     int64     // the row that is first in line
	firstTry   time.Time // of that row
	quietUntil time.Time // nothing is sent before then
	lastStatus time.Time
}

func (s *sender) run() {
	const linger = 10 * time.Second // longer than any Pace, so the chat's budget is remembered
	for s.o.ctx.Err() == nil {
		wait := time.Until(s.quietUntil)
		if wait <= 0 && s.sendNextRow() {
			continue
		}
		select {
		case <-s.o.flushing:
			if s.retire(wait > 0) {
				return
			}
			continue
		default:
		}
		if wait <= 0 {
			wait = s.sendProgress(linger)
			if wait <= 0 {
				continue
			}
		}
		select {
		case <-s.woken:
		case <-s.o.flushing:
		case <-time.After(wait):
			if wait == linger && s.retire(false) {
				return
			}
		}
	}
}

// retire takes the sender off the books, if it has nothing to do or must go regardless.
func (s *sender) retire(regardless bool) bool {
	s.o.mu.Lock()
	defer s.o.mu.Unlock()
	ending := s.o.r.closing.Err() != nil
	if !regardless && (s.hasRows || !ending && len(s.statuses)+len(s.casual) > 0) {
		return false
	}
	if !regardless { // otherwise it stays listed, so that no successor breaks the silence
		delete(s.o.senders, s.chat)
	}
	return true
}

func (s *sender) sendNextRow() bool {
	s.o.mu.Lock()
	if !s.hasRows {
		s.o.mu.Unlock()
		return false
	}
	recorded := make(chan struct{})
	s.hasRows, s.recorded = false, recorded
	s.o.mu.Unlock()
	defer close(recorded)

	row, err := s.o.r.DB.NextOutgoing(s.chat.Channel, s.chat.Chat)
	if errors.Is(err, store.ErrNotFound) {
		return false
	}
	if err == nil {
		err = s.deliverOrSetAside(row)
	}
	if err == nil {
		s.failures = 0
	} else {
		s.failures++
		delay := RetryDelay(err, s.failures)
		s.quietUntil = time.Now().Add(delay)
		s.o.r.Log.Warn("deliver a message", "channel", s.chat.Channel, "chat", s.chat.Chat, "error", err, "retry_in", delay)
	}
	s.o.wake(s.chat)
	return true
}

// RetryDelay is how long to leave a channel alone after err.
func RetryDelay(err error, failures int) time.Duration {
	if wait, ok := errors.AsType[*WaitError](err); ok {
		return wait.For
	}
	return Backoff(failures, 500*time.Millisecond, 15*time.Second)
}

// deliver settles a row one way or another. After an error it is still first in line.
func (s *sender) deliver(row store.Outgoing) error {
	d := Delivery{To: row.To, Message: row.Message, Part: row.Part, Row: row.ID}
	if row.Tag != "" {
		switch sent, err := s.o.r.DB.SentUnder(row.Tag); {
		case err == nil && sent.At.Channel == row.To.Channel:
			d.To, d.Message = sent.At, sent.Message
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	if row.Remove {
		d.Op = Remove
	}
	id, err := s.send(row, &d)
	if moved, ok := errors.AsType[*MovedError](err); ok {
		return s.o.r.Moved(d.To, moved.Chat)
	}
	switch {
	case err == nil:
		return s.record(func(tx *store.Tx) error { return recordDelivery(tx, row, d, id) })
	case errors.Is(err, ErrRefused):
		return s.record(func(tx *store.Tx) error { return s.o.refused(tx, row, err) })
	case errors.Is(err, ErrUncertain) && !row.Doubt:
		row.Doubt = true
		return errors.Join(err, s.record(func(tx *store.Tx) error { return tx.SaveOutgoing(row) }))
	}
	return err
}

// send returns the id of the message that now shows the row, if any does.
func (s *sender) send(row store.Outgoing, d *Delivery) (string, error) {
	if s.channel.Channel == nil {
		if !hasContent(row.Part) {
			return "", nil
		}
		return "", fmt.Errorf("%w: the %s channel is not set up", ErrRefused, s.chat.Channel)
	}
	if d.Message != "" {
		_, err := s.channel.Send(s.o.ctx, *d)
		if !errors.Is(err, ErrGone) && !errors.Is(err, ErrRefused) {
			return d.Message, err
		}
		// A change that cannot be made is dropped, unless it has buttons that the owner needs.
		if len(row.Part.Buttons) == 0 {
			return "", nil
		}
		d.To, d.Message = row.To, ""
	}
	if !hasContent(row.Part) {
		return "", nil
	}
	if row.Doubt {
		d.Part.Note = joinNotes(d.Part.Note, "This may be a repeat.")
	}
	return s.channel.Send(s.o.ctx, *d)
}

func hasContent(p store.Part) bool { return p.Body != "" || p.Plain != "" || p.File != nil }

// record holds up the chat until change is stored: going on would send the row again.
func (s *sender) record(change func(*store.Tx) error) error {
	if !s.o.r.insist(s.o.ctx, change) {
		return errors.New("record a delivery: the write failed")
	}
	return nil
}

func recordDelivery(tx *store.Tx, row store.Outgoing, d Delivery, id string) error {
	var err error
	switch {
	case row.Remove:
		err = tx.ForgetSent(row.Tag)
	case id != "" && (d.Message == "" || row.Tag != ""):
		err = tx.PutSent(store.Sent{At: d.To, Message: id, Tag: row.Tag, Reply: row.Reply, SentAt: time.Now()})
	}
	if err != nil {
		return err
	}
	return tx.DeleteOutgoing(row.ID)
}

// refused passes a row on to the owner's private chat or, failing that, keeps it.
func (o *Outbox) refused(tx *store.Tx, row store.Outgoing, why error) error {
	o.r.Log.Warn("a message was refused", "channel", row.To.Channel, "chat", row.To.Chat, "error", why)
	if home, ok := o.r.Home(); ok && row.To != home {
		if row.To.Channel != home.Channel {
			row.Part.Body = "" // in another channel's markup
		}
		row.To, row.Message = home, ""
		note := "Sent here because its own chat or topic cannot be reached."
		if errors.Is(why, ErrJoined) {
			note = "Sent here because others can now read its own chat."
		}
		row.Part.Note = joinNotes(row.Part.Note, note)
		tx.OnCommit(func() { o.wake(home) })
		return tx.SaveOutgoing(row)
	}
	return o.keep(tx, row, why)
}

// keep takes a row that cannot be delivered out of the way of the others.
func (o *Outbox) keep(tx *store.Tx, row store.Outgoing, why error) error {
	row.Failure = why.Error()
	if err := tx.SaveOutgoing(row); err != nil || row.Request == "" {
		return err
	}
	return o.r.Requests.End(tx, row.Request, store.Denied, "Conduit, as its card could not be delivered")
}

func joinNotes(first, second string) string {
	if first == "" {
		return second
	}
	return first + " " + second
}

// sendCasually makes a delivery that may be lost. Only an order to wait outlasts it.
func (s *sender) sendCasually(d Delivery) (string, error) {
	ctx, cancel := context.WithTimeout(s.o.ctx, 10*time.Second)
	defer cancel()
	id, err := s.channel.Send(ctx, d)
	if wait, ok := errors.AsType[*WaitError](err); ok {
		s.quietUntil = time.Now().Add(wait.For)
	}
	if err != nil {
		s.o.r.Log.Debug("show progress", "chat", s.chat.Chat, "error", err)
	}
	return id, err
}
