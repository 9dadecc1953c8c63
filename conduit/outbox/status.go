package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"conduit/conduit/store"
)

// slowestStatus is the longest that a change waits to be shown. The wait grows with the turn's age.
const slowestStatus = 15 * time.Second

// Status is the message that shows a turn's progress. It is never queued. Only the newest
// is kept, so any earlier one may never be shown.
type Status struct {
	Progress
	Audience store.Audience
	Buttons  [][]Button
	// Hide, if set, takes markup out of Text. It runs only when the status is shown.
	Hide func(string) string
}

// liveStatus is a Status as its chat's sender sees it.
type liveStatus struct {
	// These are guarded by the outbox's lock.
	Status
	to      store.Address
	changed bool // since it was last shown
	urgent  bool // the change is one that the owner may be waiting for
	tried   bool // a status message may exist

	// These are the sender's own.
	message   string
	abandoned bool // the chat will not take this status
	shownAt   time.Time
	typingAt  time.Time
}

// StatusTag is the tag under which a turn's status is sent, and by which it is removed.
func StatusTag(turn string) string { return "status:" + turn }

// ShowStatus replaces a turn's status.
func (o *Outbox) ShowStatus(to store.Address, status Status) {
	o.withSender(to, func(s *sender) {
		i := slices.IndexFunc(s.statuses, func(live *liveStatus) bool { return live.Turn == status.Turn })
		if i < 0 {
			i = len(s.statuses)
			s.statuses = append(s.statuses, &liveStatus{to: to})
		}
		live := s.statuses[i]
		live.urgent = live.urgent || status.State != live.State || status.Queued != live.Queued
		live.Status, live.changed = status, true
	})
}

// EndStatus stops showing a turn, and says whether there may be a message to remove.
func (o *Outbox) EndStatus(to store.Address, turn string) (shown bool) {
	o.withSender(to, func(s *sender) {
		if i := slices.IndexFunc(s.statuses, func(live *liveStatus) bool { return live.Turn == turn }); i >= 0 {
			shown = s.statuses[i].tried
			s.statuses = slices.Delete(s.statuses, i, i+1)
		}
	})
	return shown
}

// ProgressOutside is the progress of a conversation's oldest turn that is shown in any chat
// but the given one. It is zero if there is none. It is for the owner's eyes.
func (o *Outbox) ProgressOutside(conversation int64, chat store.Address) Progress {
	var oldest Status
	chat.Thread = ""
	o.mu.Lock()
	for at, s := range o.senders {
		for _, live := range s.statuses {
			if at != chat && live.Conversation == conversation && (oldest.Turn == "" || live.Since.Before(oldest.Since)) {
				oldest = live.Status
			}
		}
	}
	o.mu.Unlock()
	return o.renderProgress(oldest)
}

func (o *Outbox) renderProgress(status Status) Progress {
	if status.Hide != nil {
		status.Text = status.Hide(status.Text)
	}
	return status.rendered(o.renderer)
}

// sendProgress makes one delivery if one is due. Otherwise it says how long to wait, up to limit.
func (s *sender) sendProgress(limit time.Duration) time.Duration {
	if s.channel.Channel == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.acknowledgements = nil
		return limit
	}
	send, wait := s.nextProgress(limit)
	if send != nil {
		send()
	}
	return wait
}

func (s *sender) nextProgress(wait time.Duration) (func(), time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	due := func(at time.Time) bool {
		wait = min(wait, at.Sub(now))
		return !at.After(now)
	}
	// The one that has waited longest goes first, so that a chat's topics share its budget.
	slices.SortStableFunc(s.statuses, func(a, b *liveStatus) int { return a.shownAt.Compare(b.shownAt) })
	for _, live := range s.statuses {
		if s.channel.TypingEvery > 0 && live.Busy && due(live.typingAt) {
			return func() { s.sendTyping(live) }, 0
		}
	}
	for _, live := range s.statuses {
		if at, ok := s.statusDue(live); ok && due(at) {
			live.changed, live.urgent, live.tried = false, false, true
			status := live.Status
			return func() { s.sendStatus(live, status) }, 0
		}
	}
	if len(s.acknowledgements) > 0 {
		d := s.acknowledgements[0]
		s.acknowledgements = s.acknowledgements[1:]
		return func() { _, _ = s.sendBestEffort(d, store.Owner) }, 0
	}
	return nil, wait
}

// statusDue says when a status may next be shown, and whether there is any need.
func (s *sender) statusDue(live *liveStatus) (time.Time, bool) {
	age := max(live.shownAt.Sub(live.Since), 0) // of the turn, when it was last shown
	earliest := []time.Time{live.Since.Add(s.channel.StatusAfter), s.lastStatus.Add(s.channel.StatusEvery)}
	if !live.changed {
		// Only the clock has moved, which matters less as it grows.
		earliest = append(earliest, live.shownAt.Add(min(max(age/10, 10*time.Second), time.Minute)))
	}
	if s.channel.Budget != nil {
		earliest = append(earliest, s.spending.roomForStatus(s.chat, s.channel.Budget(s.chat)))
		if !live.urgent {
			earliest = append(earliest, live.shownAt.Add(min(age/3, slowestStatus)))
		}
	}
	return slices.MaxFunc(earliest, time.Time.Compare), !live.abandoned && (live.changed || live.Busy)
}

func (s *sender) sendTyping(live *liveStatus) {
	_, _ = s.sendBestEffort(Delivery{Op: Typing, To: live.to}, store.Owner)
	live.typingAt = time.Now().Add(s.channel.TypingEvery)
}

func (s *sender) sendStatus(live *liveStatus, status Status) {
	progress := s.renderProgress(status)
	part := s.split(s.chat.Channel, progress.doc(time.Now()))[0]
	part.Buttons, part.Silent = s.RenderButtons(status.Buttons), true
	id, err := s.sendBestEffort(Delivery{To: live.to, Message: live.message, Part: part, Progress: &progress}, status.Audience)
	live.shownAt = time.Now()
	s.lastStatus = live.shownAt
	switch {
	case isMoved(err), errors.Is(err, ErrRefused), errors.Is(err, ErrGone):
		live.abandoned = true
	case errors.Is(err, ErrUncertain) && live.message == "":
		live.abandoned = true // a second try could leave two
	case err != nil:
		s.mu.Lock()
		live.changed = true
		s.mu.Unlock()
	case live.message == "" && id != "":
		live.message = id
		live.typingAt = time.Time{} // a new message ends the typing indicator
		sent := store.Sent{At: live.to, Message: id, Tag: StatusTag(status.Turn), SentAt: live.shownAt}
		if err := s.record(func(tx *store.Tx) error { return tx.PutSent(sent) }); err != nil {
			s.log.Error("record a status", "error", err)
		}
	}
}

// sendBestEffort makes a delivery that may be lost. It is not tried again, but the sender obeys a WaitError.
func (s *sender) sendBestEffort(d Delivery, audience store.Audience) (string, error) {
	ctx, cancel := context.WithTimeout(s.sending, 10*time.Second)
	defer cancel()
	id, err := s.transmit(ctx, d, audience)
	if wait, ok := errors.AsType[*WaitError](err); ok {
		s.quietUntil = time.Now().Add(wait.For)
	}
	if err != nil {
		s.log.Debug("show progress", "chat", s.chat.Chat, "error", err)
	}
	return id, err
}
