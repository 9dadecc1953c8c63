package conduit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Update runs a transaction. A failure is reported to the owner, once for each spell of them.
func (r *Router) Update(change func(*store.Tx) error) error { return r.update(r.DB.Update, change) }

// committer is one of the store's ways to run a transaction.
type committer func(func(*store.Tx) error) error

func (r *Router) update(commit committer, change func(*store.Tx) error) error {
	var wrote bool // a full disk does not refuse an empty transaction
	err := commit(func(tx *store.Tx) error {
		err := change(tx)
		wrote = tx.Wrote()
		return err
	})
	if err == nil && wrote {
		r.alarmed.Store(false)
	}
	return r.alarmAt(err)
}

// alarmAt tells the owner if err is the disk's doing, and returns it.
func (r *Router) alarmAt(err error) error {
	if store.IsFault(err) {
		r.Log.Error("write to the database", "error", err)
		if !r.alarmed.Swap(true) {
			r.Outbox.alarm("⚠️ Conduit cannot save its state, so everything waits and nothing is lost. Free some disk space in " +
				md.Code(r.Paths.StateDir) + " and it goes on by itself.\n\n" + md.Code(err.Error()))
		}
	}
	return err
}

// StorageFault fails while the latest write has.
func (r *Router) StorageFault() error {
	if r.alarmed.Load() {
		return errors.New("writes to the database are failing: free some disk space")
	}
	return nil
}

// insist is for what must not be lost, such as an answer: it retries change while the
// disk refuses it and ctx lasts. change must therefore alter nothing outside its transaction.
func (r *Router) insist(ctx context.Context, change func(*store.Tx) error) bool {
	return r.retryWrite(ctx, func() error { return r.Update(change) })
}

// sync makes what has been committed so far survive a power cut.
func (r *Router) sync(ctx context.Context) error {
	if !r.retryWrite(ctx, func() error { return r.alarmAt(r.DB.Sync()) }) {
		return fmt.Errorf("wait for the disk: %w", ctx.Err())
	}
	return nil
}

func (r *Router) retryWrite(ctx context.Context, write func() error) bool {
	for failures := 1; ; failures++ {
		err := write()
		if err == nil {
			return true
		}
		if !store.IsFault(err) {
			r.Log.Error("write to the database", "error", err)
			return false
		}
		if !Sleep(ctx, Backoff(failures, 250*time.Millisecond, 5*time.Second)) {
			return false
		}
	}
}
