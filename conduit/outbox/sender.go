package outbox

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"conduit/conduit/store"
)

// sender is the one goroutine that speaks in a chat. It delivers the chat's rows in order,
// and shows progress only when there are none.
type sender struct {
	*Outbox
	chat    store.Address
	channel pacedChannel // zero if the channel is switched off
	woken   chan struct{}

	// These are guarded by the outbox's lock.
	hasRows          bool
	recorded         chan struct{} // made when a row's delivery begins, and closed once its outcome is stored
	statuses         []*liveStatus
	acknowledgements []Delivery

	failures   int
	firstRow   int64     // the row that is first in line
	firstTry   time.Time // when that row was first tried
	quietUntil time.Time // nothing is sent before then
	lastStatus time.Time
}

func (s *sender) run() {
	const linger = 10 * time.Second // longer than any StatusEvery, so that lastStatus is remembered
	for s.sending.Err() == nil {
		wait := time.Until(s.quietUntil)
		if wait <= 0 && s.sendNextRow() {
			continue
		}
		if s.open.Err() != nil {
			// A sender that has been told to wait stays listed, so that no new one sends in its place.
			if wait > 0 || s.retire() {
				return
			}
			continue
		}
		if wait <= 0 {
			wait = s.sendProgress(linger)
		}
		if wait <= 0 {
			continue
		}
		select {
		case <-s.woken:
		case <-s.open.Done():
		case <-time.After(wait):
			if wait == linger && s.retire() {
				return
			}
		}
	}
}

// retire takes the sender off the list, if it has nothing to do.
func (s *sender) retire() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	hasProgress := s.open.Err() == nil && len(s.statuses)+len(s.acknowledgements) > 0
	if s.hasRows || hasProgress {
		return false
	}
	delete(s.senders, s.chat)
	return true
}

// sendNextRow tries the row that is first in line, and says whether there was one.
func (s *sender) sendNextRow() bool {
	s.mu.Lock()
	if !s.hasRows {
		s.mu.Unlock()
		return false
	}
	recorded := make(chan struct{})
	s.hasRows, s.recorded = false, recorded
	s.mu.Unlock()
	defer close(recorded)

	row, err := s.db.NextOutgoing(s.chat.Channel, s.chat.Chat)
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
		s.log.Warn("deliver a message", "channel", s.chat.Channel, "chat", s.chat.Chat, "error", err, "retry_in", delay)
	}
	s.wake(s.chat)
	return true
}

// deliver settles a row one way or another. After an error it is still first in line.
func (s *sender) deliver(row store.Outgoing) error {
	d := Delivery{To: row.To, Message: row.Message, Part: row.Part, Row: row.ID}
	if row.Tag != "" {
		switch sent, err := s.db.SentUnder(row.Tag); {
		case err == nil && sent.At.Channel == row.To.Channel:
			d.To, d.Message = sent.At, sent.Message
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	if row.Remove {
		d.Op = Remove
	}
	id, err := s.show(row, &d)
	if moved, ok := errors.AsType[*MovedError](err); ok {
		return s.MoveChat(d.To, moved.Chat)
	}
	switch {
	case err == nil:
		return s.record(func(tx *store.Tx) error { return recordDelivery(tx, row, d, id) })
	case errors.Is(err, ErrRefused):
		return s.record(func(tx *store.Tx) error { return s.divert(tx, row, err) })
	case errors.Is(err, ErrUncertain) && !row.Doubt:
		row.Doubt = true
		return errors.Join(err, s.record(func(tx *store.Tx) error { return tx.SaveOutgoing(row) }))
	}
	return err
}

// show changes or posts a message, and returns the id of the one that now shows the row, if any does.
func (s *sender) show(row store.Outgoing, d *Delivery) (string, error) {
	if s.channel.Channel == nil {
		if !hasContent(row.Part) {
			return "", nil
		}
		return "", fmt.Errorf("%w: the %s channel is not set up", ErrRefused, s.chat.Channel)
	}
	if d.Message != "" {
		_, err := s.transmit(s.sending, *d, row.Audience)
		if !errors.Is(err, ErrGone) && !errors.Is(err, ErrRefused) {
			return d.Message, err
		}
		if errors.Is(err, errOthersCanRead) { // the old message stays as it is, but for its buttons
			_, _ = s.sendBestEffort(Delivery{To: d.To, Message: d.Message}, row.Audience)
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
		d.Part.Note = addNote(d.Part.Note, "This may be a repeat.")
	}
	return s.transmit(s.sending, *d, row.Audience)
}

// record holds up the chat until change is stored, since going on would send the row again.
func (s *sender) record(change func(*store.Tx) error) error {
	if err := s.db.UpdateRetrying(s.sending, change); err != nil {
		return fmt.Errorf("record a delivery: %w", err)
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

// divert passes a refused row on to the owner's private chat or, failing that, keeps it.
func (s *sender) divert(tx *store.Tx, row store.Outgoing, why error) error {
	s.log.Warn("a message was refused", "channel", row.To.Channel, "chat", row.To.Chat, "error", why)
	home, ok := s.Home()
	if !ok || row.To == home {
		return s.keep(tx, row, why)
	}
	if row.To.Channel != home.Channel {
		row.Part.Body = "" // it is in another channel's markup
	}
	note := "Sent here because the chat or topic that it was meant for cannot be reached."
	if errors.Is(why, errOthersCanRead) {
		note = "Sent here because others can now read the chat that it was meant for."
	}
	row.To, row.Message = home, ""
	row.Part.Note = addNote(row.Part.Note, note)
	tx.OnCommit(func() { s.wake(home) })
	return tx.SaveOutgoing(row)
}

// keep takes a row that cannot be delivered out of the way of the others.
func (s *sender) keep(tx *store.Tx, row store.Outgoing, why error) error {
	row.Failure = why.Error()
	if err := tx.SaveOutgoing(row); err != nil || row.Request == "" {
		return err
	}
	for _, observer := range s.observers {
		if observer.CardLost == nil {
			continue
		}
		if err := observer.CardLost(tx, row.Request); err != nil {
			return err
		}
	}
	return nil
}

func addNote(notes, note string) string { return strings.TrimSpace(notes + " " + note) }
