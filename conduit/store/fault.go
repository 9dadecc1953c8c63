package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"conduit/conduit/disk"
	"conduit/conduit/retry"
)

// primaryCode is SQLite's result code for err, or SQLITE_OK if the error is not SQLite's.
func primaryCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// IsFault says whether err comes from the disk or the file, and not from what was asked.
func IsFault(err error) bool {
	switch primaryCode(err) {
	case sqlite3.SQLITE_OK, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH:
		return errors.Is(err, errSync) || IsDamage(err)
	}
	return true
}

// IsDiskFull is disk.IsFull for an error that may also come from SQLite.
func IsDiskFull(err error) bool {
	return primaryCode(err) == sqlite3.SQLITE_FULL || disk.IsFull(err)
}

// Remedy says, as a clause, what the owner can do about a fault of the database in a folder.
func Remedy(err error, folder string) string {
	free, isKnown := disk.Free(folder)
	switch code := primaryCode(err); {
	case IsDamage(err):
		return "run `conduit restore` to go back to the newest snapshot, or `conduit restore --force FILE` for a backup"
	case code == sqlite3.SQLITE_BUSY:
		return "close the program that has locked the database in " + folder
	case IsDiskFull(err), isKnown && free < 1<<20: // SQLite calls some of these I/O errors
		return "free some disk space in " + folder
	}
	return "check that the disk of " + folder + " works, that you may write there, and that no quota is used up"
}

// OnFault has report called for each write that meets a fault. first is true if the write
// before it succeeded. It is for wiring, before the database is in use.
func (db *DB) OnFault(report func(err error, first bool)) { db.onFault = report }

// Fault returns an error if the latest write met a fault, and nil once a write has succeeded.
func (db *DB) Fault() error {
	if fault := db.fault.Load(); fault != nil {
		return fmt.Errorf("writes to the database are failing: %s", Remedy(*fault, filepath.Dir(db.path)))
	}
	return nil
}

// TryWriting fails unless the database takes a write, and its disk has room for some more.
func (db *DB) TryWriting() error {
	// A write alone may fit into space that the log has already.
	const room = 256 << 10
	file, err := os.CreateTemp(filepath.Dir(db.log), draftPattern)
	if err == nil {
		_, err = file.Write(make([]byte, room))
		err = cmp.Or(err, file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errSync, err)
	}
	return db.Update(func(tx *Tx) error { return tx.SetVar("tried_writing", time.Now()) })
}

// noteFault reports err if it is a fault, and returns it.
func (db *DB) noteFault(err error) error {
	if !IsFault(err) {
		return err
	}
	first := db.fault.Swap(new(err)) == nil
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
