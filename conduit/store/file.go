package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"conduit/conduit/disk"
)

// This file has the database as a file: making one, and telling a new one from one that has been lost.

func dataSource(path, options string) string {
	return (&url.URL{Scheme: "file", Opaque: (&url.URL{Path: path}).EscapedPath()}).String() + "?" + options
}

// Journals are the files that SQLite keeps beside a database.
func Journals(path string) []string {
	path = disk.RealPath(path)
	return []string{path + "-wal", path + "-shm"}
}

// Exists says whether there is a database at path, or ought to be.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) || len(Snapshots(path)) > 0
}

// checkFile fails for a file that SQLite would take for a new database, in which every rule is gone.
func checkFile(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return &DamageError{errors.New("its file is missing")}
	case err != nil:
		return err
	case info.Size() == 0:
		return &DamageError{errors.New("its file is empty")}
	}
	return nil
}

// create makes a database, unless another process has. It appears only with its whole schema, so
// a file that lacks one is known to be damaged.
func create(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil || Exists(path) {
		return err
	}
	if err := RemoveJournals(path); err != nil {
		return err
	}
	return writeWhole(path, func(draft string) error {
		db, err := connect(draft)
		if err != nil {
			return err
		}
		return errors.Join(db.migrate(migrations), db.Close())
	})
}

// RemoveJournals is for a database that is about to be replaced, as they would be played into the new one.
func RemoveJournals(path string) error {
	for _, journal := range Journals(path) {
		if err := os.Remove(journal); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

const draftPattern = ".draft-*"

// writeWhole has fill write a database to an empty, private file. That takes path's place once it is on the disk.
func writeWhole(path string, fill func(draft string) error) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), draftPattern)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, "db")
	// SQLite would make the file readable by all. Its journals copy this mode.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	if err := syncFile(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	_ = syncFile(filepath.Dir(path)) // some file systems cannot sync a folder
	return nil
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Peek reads a database that nobody is writing to, such as a snapshot. It neither migrates nor
// locks it, and so works on a full disk. It does not see what is still in a journal.
func Peek(path string, read func(Reader) error) error {
	if err := checkFile(path); err != nil {
		return err
	}
	file, err := sql.Open("sqlite", dataSource(path, "mode=ro&immutable=1"))
	if err != nil {
		return err
	}
	r := Reader{q: &statements{on: file, damage: newDamage()}}
	return errors.Join(read(r), r.q.close(), file.Close())
}
