package requests

import (
	"context"
	"errors"
	"time"

	"conduit/conduit/store"
)

// WatchDeadlines times requests out, and rings for silent cards that are left open, until ctx ends.
func (rs *Requests) WatchDeadlines(ctx context.Context) error {
	db := rs.options.DB
	for {
		wait := time.Minute // timers stand still while the machine sleeps
		pending, err := db.Requests(store.Pending)
		for _, q := range pending {
			if left := time.Until(q.Deadline); left > 0 {
				wait = min(wait, left)
			} else if !q.Deadline.IsZero() {
				err = errors.Join(err, db.Update(func(tx *store.Tx) error { return rs.expire(tx, q.ID) }))
			}
		}
		if err != nil {
			rs.options.Log.Error("time out requests", "error", err)
		}
		wait, err = rs.ringIfDue(wait)
		if err != nil {
			rs.options.Log.Error("ring for waiting cards", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-rs.wake:
		case <-time.After(wait):
		}
	}
}

// wakeWatcher has WatchDeadlines work out again how long to wait.
func (rs *Requests) wakeWatcher() {
	select {
	case rs.wake <- struct{}{}:
	default: // It is due to wake already.
	}
}

func (rs *Requests) expire(tx *store.Tx, id string) error {
	q, err := tx.Request(id)
	if err != nil || q.State != store.Pending {
		return err
	}
	// Silence is consent only if the owner could have seen the card.
	unseen, err := tx.CardsUndelivered(id)
	if err != nil {
		return err
	}
	if q.AllowLate && !unseen {
		return rs.End(tx, id, store.Allowed, "the time-out")
	}
	return rs.lapse(tx, q, "the time-out")
}

// WithdrawOld withdraws the lapsed requests that were made before cutoff. Their cards say that they
// can still be answered, so their rows are not pruned until then.
func (rs *Requests) WithdrawOld(tx *store.Tx, cutoff time.Time) error {
	return rs.WithdrawLapsed(tx, "Conduit, as it is too old to answer", func(q store.Request) bool { return q.CreatedAt.Before(cutoff) })
}

// LapsePending lapses every pending request. It is for start-up, when their callers are all gone.
func (rs *Requests) LapsePending(tx *store.Tx) error {
	pending, err := tx.Requests(store.Pending)
	for _, q := range pending {
		if err == nil {
			err = rs.lapse(tx, q, "a restart")
		}
	}
	return err
}

// lapse frees a request's caller. Only a conversation can take up a late answer.
func (rs *Requests) lapse(tx *store.Tx, q store.Request, by string) error {
	if q.Conversation == 0 {
		return rs.End(tx, q.ID, store.Withdrawn, by)
	}
	return rs.End(tx, q.ID, store.Lapsed, by)
}
