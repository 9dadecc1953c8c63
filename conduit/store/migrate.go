package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// Migrations are named NNN_topic.sql and numbered without gaps. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

func migrationNames(source fs.FS) []string {
	names, _ := fs.Glob(source, "migrations/*.sql") // the pattern is well formed
	return names
}

// upgrade migrates a database that has been in use.
func (db *DB) upgrade(source fs.FS) error {
	latest := len(migrationNames(source))
	switch version, err := db.version(); {
	case err != nil, version == latest: // without a write, so a full disk can still be read
		return err
	case version == 0:
		return &DamageError{errors.New("its tables are gone")}
	case version < latest:
		if err := db.takeSnapshot(context.Background(), time.Now(), fmt.Sprint(migrationMark, latest)); err != nil {
			return err
		}
	}
	return db.migrate(source)
}

func (db *DB) migrate(source fs.FS) error {
	names := migrationNames(source)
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
