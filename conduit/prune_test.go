package conduit_test

import (
	"os"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestPruningGivesBackTheSpaceOfTheDatabasesLog(t *testing.T) {
	core := conduittest.NewCore(t, conduittest.Options{})
	conduittest.Must(t, core.DB.Update(func(tx *store.Tx) error { return tx.SetVar("large", strings.Repeat("x", 3<<20)) }))
	conduittest.Run(t, core.Router)
	conduittest.Until(t, "the log to shrink", func() bool {
		info, err := os.Stat(store.Journals(core.Paths.Database())[0])
		return err == nil && info.Size() < 1<<20
	})
}
