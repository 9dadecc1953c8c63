// Package store keeps Conduit's state in one SQLite file, with a source file per entity.
//
// Calls take no context: they are local and short, and shutting down needs them most.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync/atomic"

	"modernc.org/sqlite"

	"conduit/conduit/disk"
)

// ErrNotFound means that no row matched.
var ErrNotFound = errors.New("not found")

// NewID makes an id that cannot be guessed, nor be mistaken for one in an earlier database.
func NewID() string { return rand.Text()[:16] }

// Reader holds the queries, which work both inside a transaction and outside.
type Reader struct {
	q  *statements
	tx *Tx // nil outside
}

// DB is the open database. Its reads never wait for a write.
type DB struct {
	Reader
	log         string // the write-ahead log, which lies beside the file and not beside a link to it
	read, write *sql.DB

	failing atomic.Bool // the latest write met a fault
	onFault func(err error, first bool)

	writing  chan struct{} // holds a token while the fields below are in use
	conn     *sql.Conn     // the only one of write
	writer   *statements
	unsynced bool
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
	_, _ = sqlite.Fdatasync(true) // as durable as fsync, and quicker; macOS has none
	// FULL, because a source forgets a message once we have confirmed it.
	dsn := (&url.URL{Scheme: "file", Opaque: (&url.URL{Path: path}).EscapedPath()}).String() +
		"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
		"&_pragma=cache_size(-512)" // kB for each connection; the system caches the file too
	write, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	conn, err := write.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), write.Close())
	}
	read, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), conn.Close(), write.Close())
	}
	read.SetMaxOpenConns(2)
	db := &DB{
		Reader: Reader{q: &statements{on: read}}, log: disk.RealPath(path) + "-wal", read: read, write: write,
		writing: make(chan struct{}, 1), conn: conn, writer: &statements{on: conn},
	}
	if err := db.migrate(migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// Close closes the database.
func (db *DB) Close() error {
	defer db.lock()()
	err := errors.Join(db.q.close(), db.read.Close(), db.writer.close())
	_ = db.conn.Close() // fails only if it is closed already
	return errors.Join(err, db.write.Close())
}

func (db *DB) lock() (unlock func()) {
	db.writing <- struct{}{}
	return func() { <-db.writing }
}

// Check fails if the database cannot be read, or if a write is stuck.
func (db *DB) Check(ctx context.Context) error {
	var err error
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case db.writing <- struct{}{}:
		_, err = one(Reader{q: db.writer}, "read", scalar[int], `SELECT count(*) FROM vars`)
		<-db.writing
	}
	if err != nil {
		return fmt.Errorf("check the database: %w", err)
	}
	return nil
}

// Snapshot writes a consistent copy to a new file, while others go on writing.
func (db *DB) Snapshot(path string) error {
	defer db.lock()()
	if _, err := db.writer.exec(`VACUUM INTO ?`, path); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	return nil
}
