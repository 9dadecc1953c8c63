package claude

import (
	"slices"
	"strings"
	"unicode"
)

// tail keeps the end of what a child writes to its standard error.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 2048
	t.kept = append(t.kept, p...)
	if len(t.kept) > keep {
		t.kept, t.cut = slices.Clone(t.kept[len(t.kept)-keep:]), true
	}
	return len(p), nil
}

// String leaves out the line that was cut, or only its first word if there is no other line.
// The end of a secret may be there, and nobody could recognise it to blank it.
func (t *tail) String() string {
	text := strings.TrimRightFunc(strings.ToValidUTF8(string(t.kept), ""), unicode.IsSpace)
	switch {
	case t.cut && strings.Contains(text, "\n"):
		_, text, _ = strings.Cut(text, "\n")
	case t.cut:
		_, text, _ = strings.Cut(text, " ")
	}
	return strings.TrimSpace(text)
}
