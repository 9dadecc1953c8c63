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
	"sync"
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
	path        string
	log         string // the write-ahead log, which lies beside the file and not beside a link to it
	read, write *sql.DB

	isScratch bool // see OpenScratch

	copying sync.Mutex

	fault   atomic.Pointer[error] // which the latest write met
	onFault func(err error, first bool)

	writing  chan struct{} // holds a token while the fields below are in use
	conn     *sql.Conn     // the only one of write
	writer   *statements
	unsynced bool
}

// Open opens the database, or creates the first one. Before it brings a schema up to date, it takes a snapshot.
func Open(path string) (*DB, error) {
	if !Exists(path) {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	if err := checkFile(path); err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db, err := connect(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, asDamage(err))
	}
	if err := db.upgrade(migrations); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// OpenScratch is Open for a database that need not survive a power cut, such as a test's.
// None of its commits waits for the disk.
func OpenScratch(path string) (*DB, error) {
	db, err := Open(path)
	if err != nil {
		return nil, err
	}
	db.isScratch = true
	return db, nil
}

// FULL, because a source forgets a message once we have confirmed it.
const connectionOptions = "_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
	"&_pragma=cache_size(-128)" + // kB for each connection; the system caches the file too
	"&_pragma=journal_size_limit(8388608)" // bytes that the log keeps after a large write

func connect(path string) (*DB, error) {
	_, _ = sqlite.Fdatasync(true) // as durable as fsync, and quicker; macOS has none
	dsn := dataSource(path, connectionOptions)
	write, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	conn, err := write.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	read, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, conn.Close(), write.Close())
	}
	read.SetMaxOpenConns(2)
	damage := newDamage()
	return &DB{
		Reader: Reader{q: &statements{on: read, damage: damage}}, path: path, log: disk.RealPath(path) + "-wal", read: read, write: write,
		writing: make(chan struct{}, 1), conn: conn, writer: &statements{on: conn, damage: damage},
	}, nil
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
	if err := db.checkFile(); err != nil {
		return err
	}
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

// TruncateLog moves the write-ahead log into the database, and gives its space back.
func (db *DB) TruncateLog() error {
	db.copying.Lock() // every write would wait while this waited for a copy to end
	defer db.copying.Unlock()
	defer db.lock()()
	if _, err := db.writer.exec(`PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		return fmt.Errorf("truncate the database's log: %w", err)
	}
	return nil
}
