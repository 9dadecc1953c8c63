package store

import (
	"context"
	"errors"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"conduit/conduit/retry"
)

// IsFault says whether err comes from the disk or the file, and not from what was asked.
func IsFault(err error) bool {
	var failure *sqlite.Error
	if !errors.As(err, &failure) {
		return errors.Is(err, errSync)
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH:
		return false
	}
	return true
}

// OnFault has report called for each write that meets a fault. first is true if the write
// before it succeeded. It is for wiring, before the database is in use.
func (db *DB) OnFault(report func(err error, first bool)) { db.onFault = report }

// Fault returns an error from a write that meets a fault until the next one that succeeds.
func (db *DB) Fault() error {
	if db.failing.Load() {
		return errors.New("writes to the database are failing: free some disk space")
	}
	return nil
}

// noteFault reports err if it is a fault, and returns it.
func (db *DB) noteFault(err error) error {
	if !IsFault(err) {
		return err
	}
	first := !db.failing.Swap(true)
	if db.onFault != nil {
		db.onFault(err, first)
	}
	return err
}

// UpdateRetrying is Update for what must not be lost, such as an answer. It tries again while
// the disk refuses and ctx lasts, so change must alter nothing outside its transaction.
func (db *DB) UpdateRetrying(ctx context.Context, change func(*Tx) error) error {
	return Retry(ctx, func() error { return db.Update(change) })
}

// Retry repeats write while it meets a fault and ctx lasts. It returns the last error.
func Retry(ctx context.Context, write func() error) error {
	for failures := 1; ; failures++ {
		err := write()
		if !IsFault(err) || !retry.Sleep(ctx, retry.Backoff(failures, 250*time.Millisecond, 5*time.Second)) {
			return err
		}
	}
}
