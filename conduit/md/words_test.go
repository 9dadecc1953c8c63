package md_test

import (
	"testing"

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
