package md_test

import (
	"strings"
	"testing"
	"time"

	"conduit/conduit/md"
)

func TestAPreviewHasTheWordsWithoutTheirMarkup(t *testing.T) {
	for markdown, want := range map[string]string{
		"## Done\n\n**Fixed** `total()` in [the cart](https://example.invalid).": "Done Fixed total() in the cart.",
		"- one\n- two\nthree":                  "one two three",
		"See pkg/__init__.py\n\n```\nx\n```\n": "See pkg/__init__.py",
		"    make test":                        "make test",
		"":                                     "",
	} {
		if got := md.Preview(markdown, 100).Unredacted(); got != want {
			t.Errorf("%q gave %q", markdown, got)
		}
	}
}

func TestAPreviewShowsNoPartOfASecret(t *testing.T) {
	const secret = "made-up-secret-0123456789"
	r := md.NewRenderer(secret)
	// A block of code is passed over, so the words after it may be where the text is cut.
	for length := 4150; length < 4200; length++ {
		markdown := "```\n" + strings.Repeat("x", length) + "\n```\n" + secret
		if got := r.Plain(md.Preview(markdown, 100)); strings.Contains(got, "made-") {
			t.Fatalf("after %d bytes of code it shows %q", length, got)
		}
	}
}

func TestALengthIsNeverBlank(t *testing.T) {
	for d, want := range map[time.Duration]string{
		90 * time.Minute: "1 hour 30 minutes", 1500 * time.Millisecond: "1 second 500 milliseconds", time.Millisecond: "1 millisecond", 0: "0 seconds",
	} {
		if got := md.Length(d); got != want {
			t.Errorf("%v gave %q", d, got)
		}
	}
}
