package conduit

import (
	"errors"
	"slices"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// status is a turn's progress as its chat's sender sees it. Only the newest snapshot is
// kept, so any earlier one may never be shown.
type status struct {
	// Guarded by the outbox's lock.
	progress Progress
	to       store.Address
	fresh    bool // progress has changed since it was shown
	tried    bool // a status message may exist

	// The sender's own.
	message  string
	given    bool // up: the chat will not take this status
	shownAt  time.Time
	typingAt time.Time
}

func statusTag(turn string) string { return "status:" + turn }

// fitToShow takes markup and secrets out of a snapshot. It comes before any cut, which could
// leave a part of a secret that nothing would recognise.
func (r *Router) fitToShow(p Progress) Progress {
	p.Text, p.Todos = r.Redactor.ReplaceInDraft(r.hideInDraft(p.Text)), slices.Clone(p.Todos)
	for i, todo := range p.Todos {
		p.Todos[i].Text = r.Redactor.Replace(todo.Text)
	}
	return p
}

// excerpt is text on one line, with secrets hidden before it is cut to limit.
func (r *Router) excerpt(text string, limit int) string {
	return md.Line(r.Redactor.Replace(text), limit)
}

// showProgress replaces a turn's snapshot.
func (o *Outbox) showProgress(to store.Address, p Progress) {
	o.with(to, func(s *sender) {
		i := slices.IndexFunc(s.statuses, func(st *status) bool { return st.progress.Turn == p.Turn })
		if i < 0 {
			i, s.statuses = len(s.statuses), append(s.statuses, &status{to: to})
		}
		s.statuses[i].progress, s.statuses[i].fresh = p, true
	})
}

// endProgress stops showing a turn, and says whether there may be a message to remove.
func (o *Outbox) endProgress(to store.Address, turn string) (shown bool) {
	o.with(to, func(s *sender) {
		s.statuses = slices.DeleteFunc(s.statuses, func(st *status) bool {
			ended := st.progress.Turn == turn
			shown = shown || ended && st.tried
			return ended
		})
	})
	return shown
}

// sendProgress makes one delivery if one is due. Otherwise it says how long to wait, up to limit.
func (s *sender) sendProgress(limit time.Duration) time.Duration {
	if s.channel.Channel == nil {
		s.o.mu.Lock()
		defer s.o.mu.Unlock()
		s.casual = nil
		return limit
	}
	send, wait := s.nextProgress(limit)
	if send != nil {
		send()
		return 0
	}
	return wait
}

func (s *sender) nextProgress(wait time.Duration) (func(), time.Duration) {
	s.o.mu.Lock()
	defer s.o.mu.Unlock()
	now := time.Now()
	due := func(at time.Time) bool {
		wait = min(wait, at.Sub(now))
		return !at.After(now)
	}
	// The longest unshown goes first, so that a chat's topics share its budget.
	slices.SortStableFunc(s.statuses, func(a, b *status) int { return a.shownAt.Compare(b.shownAt) })
	for _, st := range s.statuses {
		if s.channel.TypingEvery > 0 && st.progress.Busy && due(st.typingAt) {
			return func() { s.sendTyping(st) }, 0
		}
	}
	for _, st := range s.statuses {
		if at, ok := s.statusDue(st, now); ok && due(at) {
			st.fresh, st.tried = false, true
			p := st.progress
			return func() { s.sendStatus(st, p) }, 0
		}
	}
	if len(s.casual) > 0 {
		d := s.casual[0]
		s.casual = s.casual[1:]
		return func() { _, _ = s.sendCasually(d) }, 0
	}
	return nil, wait
}

func (s *sender) statusDue(st *status, now time.Time) (time.Time, bool) {
	at := st.progress.Since.Add(s.channel.StatusAfter)
	if !st.fresh {
		// Only the clock has moved, which matters less as it grows.
		at = st.shownAt.Add(min(max(now.Sub(st.progress.Since)/10, 10*time.Second), time.Minute))
	}
	if budget := s.lastStatus.Add(s.channel.StatusEvery); budget.After(at) {
		at = budget
	}
	return at, !st.given && (st.fresh || st.progress.Busy)
}

func (s *sender) sendTyping(st *status) {
	_, _ = s.sendCasually(Delivery{Op: Typing, To: st.to})
	st.typingAt = time.Now().Add(s.channel.TypingEvery)
}

func (s *sender) sendStatus(st *status, p Progress) {
	if from, err := s.o.r.DB.Conversation(p.Conversation); err != nil || s.o.r.safeAddress(s.o.r.DB.Reader, from, st.to) != st.to {
		st.given = true
		return
	}
	p = s.o.r.fitToShow(p)
	part := s.channel.Split(p.markdown(time.Now()))[0]
	part.Buttons, part.Silent = p.buttons(), true
	id, err := s.sendCasually(Delivery{To: st.to, Message: st.message, Part: part, Progress: &p})
	st.shownAt = time.Now()
	s.lastStatus = st.shownAt
	_, moved := errors.AsType[*MovedError](err)
	switch {
	case moved || errors.Is(err, ErrRefused) || errors.Is(err, ErrGone):
		st.given = true
	case errors.Is(err, ErrUncertain) && st.message == "":
		st.given = true // a second try could leave two
	case err != nil:
		s.o.mu.Lock()
		st.fresh = true
		s.o.mu.Unlock()
	case st.message == "" && id != "":
		st.message, st.typingAt = id, time.Time{} // a new message ends the typing indicator
		sent := store.Sent{At: st.to, Message: id, Tag: statusTag(p.Turn), SentAt: st.shownAt}
		_ = s.record(func(tx *store.Tx) error { return tx.PutSent(sent) }) // logged; its Stop button can still remove it
	}
}
