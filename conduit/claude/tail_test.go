package claude

import (
	"fmt"
	"strings"
	"testing"
)

func TestTailStartsWithNoPartOfASecret(t *testing.T) {
	const secret = "123456:made-up-secret"
	for name, gap := range map[string]string{"lines": "\n", "one line": " "} {
		for cut := 1; cut < len(secret); cut++ {
			rest := strings.Repeat("x", 2048-len(secret[cut:])-2)
			var kept tail
			fmt.Fprint(&kept, "token="+secret+gap)
			fmt.Fprint(&kept, rest+"\n")
			if got := kept.String(); got != rest {
				t.Fatalf("%s, cut at %d: the tail starts %.30q", name, cut, got)
			}
		}
	}
	var short, oneWord tail
	fmt.Fprint(&short, "first line\nsecond\n")
	fmt.Fprint(&oneWord, strings.Repeat(secret, 200))
	if short.String() != "first line\nsecond" || oneWord.String() != "" {
		t.Errorf("got %q uncut, and %.30q of one long word", short.String(), oneWord.String())
	}
}
