// Package store keeps Conduit's state in one SQLite file, with a source file per entity.
//
// Calls take no context: they are local and short, and shutting down needs them most.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrNotFound means that no row matched.
var ErrNotFound = errors.New("not found")

// IsFault says whether err comes from the disk or the file, and not from what was asked.
func IsFault(err error) bool {
	var failure *sqlite.Error
	if !errors.As(err, &failure) {
		return false
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH:
		return false
	}
	return true
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// Reader holds the queries, which work both inside a transaction and outside.
type Reader struct{ q querier }

// DB is the open database. Its reads never wait for a write.
type DB struct {
	Reader
	read, write *sql.DB

	writing  sync.Mutex // keeps a transaction with the setting that it asked for
	unsynced bool
}

// Tx is a write transaction.
type Tx struct {
	Reader
	tx        *sql.Tx
	committed []func()
	wrote     bool
}

// Open opens or creates the database and brings its schema up to date.
func Open(path string) (*DB, error) {
	// SQLite would make the file readable by all; its journal files copy this mode.
	// An existing file is left unopened, as closing it would drop this process's locks.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("create the database: %w", err)
	}
	// FULL, because a source forgets a message once we have confirmed it.
	dsn := (&url.URL{Scheme: "file", Opaque: (&url.URL{Path: path}).EscapedPath()}).String() +
		"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
		"&_pragma=cache_size(-512)" // kB for each connection; the system caches the file too
	write, err := sql.Open("sqlite", dsn+"&_txlock=immediate")
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	write.SetMaxOpenConns(1)
	read, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), write.Close())
	}
	read.SetMaxOpenConns(2)
	db := &DB{Reader: Reader{read}, read: read, write: write}
	if err := db.migrate(migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// Close closes the database.
func (db *DB) Close() error { return errors.Join(db.read.Close(), db.write.Close()) }

// Update runs change in a transaction. change must not call Update: there is one writer.
func (db *DB) Update(change func(*Tx) error) error { return db.update(false, change) }

// UpdateUnsynced is Update without the wait for the disk. It survives any crash but a
// power cut, and the next Update makes it survive that too. It is for a change on which
// nothing rests until then.
func (db *DB) UpdateUnsynced(change func(*Tx) error) error { return db.update(true, change) }

func (db *DB) update(unsynced bool, change func(*Tx) error) error {
	committed, err := db.transact(unsynced, change)
	for _, f := range committed {
		f()
	}
	return err
}

func (db *DB) transact(unsynced bool, change func(*Tx) error) (committed []func(), err error) {
	db.writing.Lock()
	defer db.writing.Unlock()
	if unsynced != db.unsynced {
		level := "FULL"
		if unsynced {
			level = "NORMAL"
		}
		if _, err := db.write.Exec("PRAGMA synchronous = " + level); err != nil {
			return nil, fmt.Errorf("begin a write: %w", err)
		}
		db.unsynced = unsynced
	}
	inner, err := db.write.Begin()
	if err != nil {
		return nil, fmt.Errorf("begin a write: %w", err)
	}
	defer inner.Rollback() //nolint:errcheck // does nothing after a commit
	tx := &Tx{Reader: Reader{inner}, tx: inner}
	if err := change(tx); err != nil {
		return nil, err
	}
	if err := inner.Commit(); err != nil {
		return nil, fmt.Errorf("commit a write: %w", err)
	}
	return tx.committed, nil
}

// OnCommit runs f once the transaction is durable, and never if it fails.
func (tx *Tx) OnCommit(f func()) { tx.committed = append(tx.committed, f) }

// Wrote says whether the transaction has changed any row.
func (tx *Tx) Wrote() bool { return tx.wrote }

// Try runs step and, if that fails, undoes it alone. After a fault the whole transaction is lost.
func (tx *Tx) Try(step func() error) error {
	if _, err := tx.tx.Exec(`SAVEPOINT step`); err != nil {
		return fmt.Errorf("begin a step: %w", err)
	}
	before, end := len(tx.committed), `RELEASE step`
	failure := step()
	if failure != nil {
		tx.committed, end = tx.committed[:before], `ROLLBACK TO step; RELEASE step`
	}
	_, err := tx.tx.Exec(end)
	return errors.Join(failure, err)
}

// Check fails if the database cannot be read, or if a write is stuck.
func (db *DB) Check(ctx context.Context) error {
	var n int
	if err := db.write.QueryRowContext(ctx, `SELECT count(*) FROM vars`).Scan(&n); err != nil {
		return fmt.Errorf("check the database: %w", err)
	}
	return nil
}

// Snapshot writes a consistent copy to a new file, while others go on writing.
func (db *DB) Snapshot(path string) error {
	if _, err := db.write.Exec(`VACUUM INTO ?`, path); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	return nil
}
