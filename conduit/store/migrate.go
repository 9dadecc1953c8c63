package store

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// Migrations are named NNN_topic.sql and numbered without gaps. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (db *DB) migrate(source fs.FS) error {
	names, err := fs.Glob(source, "migrations/*.sql")
	if err != nil {
		return fmt.Errorf("list the migrations: %w", err)
	}
	// An up-to-date database is opened without a write, so a full disk can still be read.
	if version, err := db.version(); err != nil || version == len(names) {
		return err
	}
	for done := false; !done; {
		// The version is read inside the transaction: another process may be migrating too.
		err := db.Update(func(tx *Tx) error {
			version, err := tx.version()
			if err != nil {
				return err
			}
			if version > len(names) {
				return fmt.Errorf("it was written by a newer Conduit (format %d; this one knows up to %d): upgrade Conduit", version, len(names))
			}
			done = version == len(names)
			if done {
				return nil
			}
			return tx.apply(source, names[version], version+1)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Reader) version() (int, error) {
	return one(r, "read the format version", scalar[int], `PRAGMA user_version`)
}

func (tx *Tx) apply(source fs.FS, name string, version int) error {
	if !strings.HasPrefix(path.Base(name), fmt.Sprintf("%03d_", version)) {
		return fmt.Errorf("apply %s: expected number %03d", name, version)
	}
	script, err := fs.ReadFile(source, name)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return tx.exec("apply "+name, fmt.Sprintf("%s;\nPRAGMA user_version = %d", script, version))
}
