package claudetest

import (
	"os"
	"testing"
)

// NeedSandbox skips a test on a machine whose sandbox does not start, for the reason that a probe has given.
func NeedSandbox(t testing.TB, unavailable error) {
	t.Helper()
	if unavailable != nil && os.Getenv("CONDUIT_REQUIRE_SANDBOX") != "" {
		t.Fatal("CONDUIT_REQUIRE_SANDBOX is set, but there is no sandbox, because", unavailable)
	}
	if unavailable != nil {
		t.Skip("the sandbox was not tested, because", unavailable)
	}
}
