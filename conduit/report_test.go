package conduit_test

import (
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestASuspensionIsReportedOnlyWhileItLasts(t *testing.T) {
	r := conduittest.NewCore(t, conduittest.Options{})
	for left, want := range map[time.Duration]string{time.Hour: "limit", -time.Second: ""} {
		conduittest.Must(t, r.DB.Update(func(tx *store.Tx) error {
			return tx.SetVar("hold", conduit.Suspension{ID: "limit", Until: time.Now().Add(left)})
		}))
		if report, err := r.Conversations.Report(); err != nil || report.Suspension.ID != want {
			t.Errorf("with %s left, the report has %+v, %v", left, report.Suspension, err)
		}
	}
}
