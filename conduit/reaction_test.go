package conduit

import "testing"

func TestOnlyAnAnswersLastParagraphCanAskSomething(t *testing.T) {
	for answer, want := range map[string]bool{
		"It is built.\n\nShall I deploy?\n": true,
		"**Deploy?** Say the word.":         true,
		"要部署吗？":                             true,
		"Why? A typo.\n\nIt is mended.":     false,
		"See https://a.invalid/?page=2":     false,
	} {
		if endsInQuestion(answer) != want {
			t.Errorf("%q asks something: %t", answer, !want)
		}
	}
}
