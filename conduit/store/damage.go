package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

// DamageError means that the database no longer holds what was written to it.
type DamageError struct{ Cause error }

func (e *DamageError) Error() string { return fmt.Sprintf("the database is damaged (%v)", e.Cause) }

// IsDamage says whether err has a DamageError in it.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}

// asDamage makes a DamageError of SQLite's own report of damage. Any other error stays as it is.
func asDamage(err error) error {
	if code := primaryCode(err); code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB {
		return &DamageError{err}
	}
	return err
}

// damage is the first that any statement of a database has met. No statement runs after it,
// since a rule that cannot be found would look like one that does not exist.
type damage struct {
	found  context.Context // ends with the damage as its cause
	record context.CancelCauseFunc
}

func newDamage() *damage {
	found, record := context.WithCancelCause(context.Background())
	return &damage{found, record}
}

func (d *damage) err() error { return context.Cause(d.found) }

// note returns err, as a DamageError if it is one.
func (d *damage) note(err error) error {
	err = asDamage(err)
	if found, ok := errors.AsType[*DamageError](err); ok {
		d.record(found)
	}
	return err
}

// Damage returns the DamageError that the database has met, if it has.
func (db *DB) Damage() error { return db.q.damage.err() }

// AwaitDamage returns a DamageError as soon as there is one, or nil once ctx has ended.
func (db *DB) AwaitDamage(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-db.q.damage.found.Done():
		return db.Damage()
	}
}

// Verify reads the whole file, and fails if it is damaged. It holds up no other read or write.
func (db *DB) Verify(ctx context.Context) error {
	return db.withOwnConnection(func(file *sql.DB) error {
		var verdict string
		if err := file.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
			return fmt.Errorf("verify the database: %w", err)
		}
		if verdict != "ok" {
			return &DamageError{errors.New(verdict[strings.LastIndex(verdict, "\n")+1:])} // any first line only names the database
		}
		return nil
	})
}

// withOwnConnection gives long work a connection of its own. That has nothing cached, so it reads what is on the disk.
func (db *DB) withOwnConnection(use func(*sql.DB) error) error {
	if err := db.checkFile(); err != nil {
		return err
	}
	file, err := sql.Open("sqlite", dataSource(db.path, connectionOptions))
	if err != nil {
		return err
	}
	defer file.Close()
	return db.q.damage.note(use(file))
}

// checkFile finds out that the file has been emptied or deleted, which an open connection may not notice.
func (db *DB) checkFile() error {
	if err := db.Damage(); err != nil {
		return err
	}
	return db.q.damage.note(checkFile(db.path))
}
