package md_test

import (
	"strings"
	"testing"

	"conduit/conduit/md"
)

func TestTerminalOutputBecomesPlainLines(t *testing.T) {
	const secret = "HEADa1b2c3d4e5TAIL"
	r := md.NewRenderer(secret)
	for output, want := range map[string]string{
		"\x1b[31mred\x1b[0m\r\n  next\r\n": "red\n  next",
		"10%\r50%\r\x1b[K100%\r\ndone":     "100%\ndone",
		"\n\n10%\r50%\r":                   "50%",
		"\b-\b\\\b|\a":                     "|",
		"\x1b]0;title\atext":               "text",
		"caf\xe9 au lait":                  "caf\uFFFD au lait",
		"\x1b[1mHEAD\x1b[ma1b2c3d4e5TAIL":  md.Blanked,
		"TAIL and HEAD":                    "TAIL and HEAD",
	} {
		if got := r.Terminal(output, md.Cut{}); got != want {
			t.Errorf("%q gave %q, want %q", output, got, want)
		}
	}
	if got := r.Terminal("\x1b["+secret, md.Cut{}); strings.Contains(got, "a1b2") {
		t.Errorf("an unfinished escape sequence left %q", got)
	}
}

func TestTerminalOutputThatWasCutHasNoPartOfASecret(t *testing.T) {
	const secret = "HEADa1b2ü3\nd4e5TAIL"
	r := md.NewRenderer(secret)
	for at := 3; at <= len(secret)-3; at++ {
		output := strings.ToValidUTF8(secret[at:]+"\x1b[0mmiddle\x1b[1m"+secret[:at], "\uFFFD")
		if got := r.Terminal(output, md.Cut{Start: true, End: true}); got != "middle" {
			t.Errorf("a cut at %d left %q", at, got)
		}
	}
}
