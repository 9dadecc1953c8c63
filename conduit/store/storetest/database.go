// Package storetest gives a test an empty database without the cost of running every migration,
// or of waiting for the disk.
package storetest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"conduit/conduit/store"
)

// emptyDatabase is the file that the store makes on first use.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "conduit-db-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "conduit.db")
	db, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil { // which moves the write-ahead log into the file
		return nil, err
	}
	return os.ReadFile(path)
})

// Create writes an empty database to path.
func Create(t testing.TB, path string) {
	t.Helper()
	data, err := emptyDatabase()
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatalf("create a database: %v", err)
	}
}

// New creates an empty database at path, and keeps it open until the test ends.
func New(t testing.TB, path string) *store.DB {
	t.Helper()
	Create(t, path)
	db, err := store.OpenScratch(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}
