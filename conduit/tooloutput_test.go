package conduit

import (
	"testing"

	"conduit/conduit/md"
)

func TestLinesWhoseHeaderWasCutOffAreLeftOut(t *testing.T) {
	const key = "-----BEGIN PRIVATE " + "KEY-----\nhunter"
	for afterCut, want := range map[string]string{
		"hunter\n+hunter\n hunter\n\n@@ -9 +9 @@ hunter\n-hunter\n\\ No newline\ndiff --git a/x b/x\n+shown": "diff --git a/x b/x\n+shown",
		"hunter\n\x1b[32m+hunter\x1b[m\r\n hunter\n hunter\n hunter\n hunter\ndone":                          "done",
		"hunter\n hunter\n hunter\n hunter\n    at cart.js:3":                                                "    at cart.js:3",
		"hunter\nhunter\n-----END RSA PRIVATE KEY-----\ndone":                                                "done",
		"hunter":            "",
		"0%\r50%\r60%":      "60%",
		"ing\nok\n- a\n+ b": "ok\n- a\n+ b",
		"hunter\n" + key:    "hunter\n" + key, // The gate must see the header, and then withholds it all.
	} {
		got := ToolOutput(md.NewRenderer(), "start\n\n... [900 characters truncated] ...\n\n"+afterCut)
		if got != "start\n…\n"+want && (want != "" || got != "start\n…") {
			t.Errorf("%q gave %q", afterCut, got)
		}
	}
}
