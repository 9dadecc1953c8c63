package e2e

import (
	"os"
	"testing"
)

func TestTheFirstStartMakesADatabaseThatOnlyTheOwnerCanRead(t *testing.T) {
	w := newWorld(t)
	w.createsDatabase = true
	w.start()
	w.chat("first")
	info, err := os.Stat(w.database())
	w.must(err)
	if mode := info.Mode().Perm(); mode != 0o600 {
		t.Errorf("the database has the mode %o", mode)
	}
}
