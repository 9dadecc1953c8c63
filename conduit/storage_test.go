package conduit

import (
	"testing"

	"conduit/conduit/store"
)

func TestOnlyARealWriteEndsASpellOfFailedOnes(t *testing.T) {
	r := bareRouter(t)
	r.alarmed.Store(true)
	if err := r.Update(func(tx *store.Tx) error { return tx.DeleteOutgoing(1) }); err != nil || r.StorageFault() == nil {
		t.Errorf("after a transaction that wrote nothing: %v, %v", err, r.StorageFault())
	}
	if err := r.Update(func(tx *store.Tx) error { return tx.SetVar("a", 1) }); err != nil || r.StorageFault() != nil {
		t.Errorf("after a write: %v, %v", err, r.StorageFault())
	}
}
