package conduit

import (
	"context"
	"errors"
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
	switch {
	case err == nil && wrote:
		r.alarmed.Store(false)
	case store.IsFault(err):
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
	return r.insistWith(ctx, r.DB.Update, change)
}

func (r *Router) insistWith(ctx context.Context, commit committer, change func(*store.Tx) error) bool {
	for failures := 1; ; failures++ {
		err := r.update(commit, change)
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
