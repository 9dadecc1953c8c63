package config

import (
	"testing"
	"time"
)

// The files in testdata were written by the released programs, and never change.
func TestTheSettingsOfTheFirstReleaseStillLoad(t *testing.T) {
	c := load(t, read(t, "testdata/0.1.0.toml"), nil)
	same(t, []any{c.Timezone.String(), c.Claude.Workdir, c.Claude.IdleAfter, c.Approvals.OnTimeout, c.Telegram.Token != ""},
		[]any{"Europe/London", "/home/owner/projects", 2 * time.Hour, OnTimeoutWait, true})
}
