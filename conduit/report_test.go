package conduit_test

import (
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestAHoldIsReportedOnlyWhileItLasts(t *testing.T) {
	r := conduittest.NewRouter(t, conduittest.Options{})
	for left, want := range map[time.Duration]string{time.Hour: "limit", -time.Second: ""} {
		conduittest.Must(t, r.Update(func(tx *store.Tx) error {
			return tx.SetVar("hold", conduit.Hold{ID: "limit", Until: time.Now().Add(left)})
		}))
		if report, err := r.Report(); err != nil || report.Hold.ID != want {
			t.Errorf("with %s left, the report has %+v, %v", left, report.Hold, err)
		}
	}
}
