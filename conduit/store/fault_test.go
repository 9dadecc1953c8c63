package store

import (
	"os"
	"slices"
	"testing"
)

func TestOnlyARealWriteEndsASpellOfFaults(t *testing.T) {
	db, path := openScratch(t)
	var firsts []bool
	db.OnFault(func(_ error, first bool) { firsts = append(firsts, first) })
	// SQLite has its log open, and goes on committing to it. Only Sync goes by the name.
	check(t, os.Rename(path+"-wal", path+"-away"))
	_, _ = db.Sync(), db.Sync()
	check(t, os.Rename(path+"-away", path+"-wal"))
	if !slices.Equal(firsts, []bool{true, false}) {
		t.Errorf("two faults were reported as %v", firsts)
	}
	if err := db.Update(func(tx *Tx) error { return tx.DeleteOutgoing(1) }); err != nil || db.Fault() == nil {
		t.Errorf("after a transaction that wrote nothing: %v, %v", err, db.Fault())
	}
	if err := db.Update(func(tx *Tx) error { return tx.SetVar("a", 1) }); err != nil || db.Fault() != nil {
		t.Errorf("after a write: %v, %v", err, db.Fault())
	}
}
