package main

import (
	"context"
	"time"

	"conduit/channels/telegram"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

// keepSnapshots takes one daily, and whenever going back to the newest would let in more than the
// owner now does. Looking often also finds a database that has been emptied or deleted.
func (d *daemon) keepSnapshots(ctx context.Context) error {
	isFailing := false
	for pause := time.Duration(0); retry.Sleep(ctx, pause); {
		err := d.snapshotIfNeeded(ctx)
		if ctx.Err() != nil || store.IsDamage(err) { // which ends the daemon by itself
			return nil
		}
		pause = time.Minute
		if err != nil {
			d.reportSnapshotFailure(err, !isFailing)
			pause = time.Hour
		}
		isFailing = err != nil
	}
	return nil
}

func (d *daemon) snapshotIfNeeded(ctx context.Context) error {
	db := d.deps.DB
	if err := db.Check(ctx); err != nil {
		return err
	}
	if isNeeded, err := db.NeedsSnapshot(telegram.PairingVar); !isNeeded {
		return err
	}
	return db.TakeSnapshot(ctx)
}

func (d *daemon) reportSnapshotFailure(failure error, first bool) {
	d.deps.Log.Error("keep the snapshots", "error", failure)
	if !first {
		return
	}
	text := md.Format("⚠️ Conduit could not take a snapshot of its database, and tries again hourly. %s\n\n%s",
		md.Sentence(store.Remedy(failure, d.machine.Paths.StateDir)), md.Code(failure.Error()))
	// A write that fails raises the alarm itself.
	_ = d.deps.DB.Update(func(tx *store.Tx) error { return d.deps.Outbox.Tell(tx, outbox.Message{Text: text, Silent: true}) })
}
