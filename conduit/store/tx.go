package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
)

var errSync = errors.New("write the database out to its disk")

// Tx is a write transaction.
type Tx struct {
	Reader
	committed []func()
	wrote     bool
	// fault, once set, is all that its statements give. SQLite may have rolled the
	// transaction back, and would then commit each further one by itself.
	fault error
}

// Update runs change in a transaction. change must not call Update: there is one writer.
func (db *DB) Update(change func(*Tx) error) error { return db.update(false, change) }

// UpdateUnsynced is Update without the wait for the disk. It survives any crash but a
// power cut, and Sync or the next Update that writes makes it survive that too. It is for
// a change on which nothing rests until then.
func (db *DB) UpdateUnsynced(change func(*Tx) error) error { return db.update(true, change) }

// Sync waits for the disk to have every commit so far. It holds up no other write.
func (db *DB) Sync() error {
	if db.isScratch {
		return nil
	}
	// A commit is in the log, or else in a checkpoint that SQLite has synced. SQLite keeps
	// no lock on the log, so closing it here drops none.
	log, err := os.OpenFile(db.log, os.O_WRONLY, 0)
	if err == nil {
		err = errors.Join(log.Sync(), log.Close())
	}
	if err != nil {
		return db.noteFault(fmt.Errorf("%w: %w", errSync, err))
	}
	return nil
}

func (db *DB) update(unsynced bool, change func(*Tx) error) error {
	committed, err := db.transact(unsynced || db.isScratch, change)
	for _, f := range committed {
		f()
	}
	return db.noteFault(err)
}

func (db *DB) transact(unsynced bool, change func(*Tx) error) (committed []func(), err error) {
	defer db.lock()()
	if unsynced != db.unsynced {
		level := "FULL"
		if unsynced {
			level = "NORMAL"
		}
		// Not a kept statement, as this pragma acts when it is compiled.
		if _, err := db.conn.ExecContext(context.Background(), "PRAGMA synchronous = "+level); err != nil {
			return nil, fmt.Errorf("begin a write: %w", err)
		}
		db.unsynced = unsynced
	}
	// A sql.Tx would start a goroutine for itself, and another for each query.
	if _, err := db.writer.exec(`BEGIN IMMEDIATE`); err != nil {
		return nil, fmt.Errorf("begin a write: %w", err)
	}
	open := true
	defer func() {
		if open {
			_, _ = db.writer.exec(`ROLLBACK`) // fails if a fault has ended the transaction already
		}
	}()
	tx := new(Tx)
	tx.Reader = Reader{db.writer, tx}
	if err := change(tx); err != nil {
		return nil, cmp.Or(tx.fault, err)
	}
	if _, err := tx.run("commit a write", `COMMIT`); err != nil {
		return nil, err
	}
	open = false
	if tx.wrote { // a full disk does not refuse an empty transaction
		db.fault.Store(nil)
	}
	return tx.committed, nil
}

// OnCommit runs f once the transaction is committed, and never if it fails.
func (tx *Tx) OnCommit(f func()) { tx.committed = append(tx.committed, f) }

// Try runs step and, if that fails, undoes it alone. After a fault the whole transaction is lost.
func (tx *Tx) Try(step func() error) error {
	if _, err := tx.run("begin a step", `SAVEPOINT step`); err != nil {
		return err
	}
	before, end := len(tx.committed), `RELEASE step`
	failure := step()
	if failure != nil {
		tx.committed, end = tx.committed[:before], `ROLLBACK TO step; RELEASE step`
	}
	_, err := tx.run("end a step", end)
	return errors.Join(failure, err)
}
