package md

import (
	"strings"
	"unicode"
)

// IsBlank says whether a reader would see nothing of s.
func IsBlank(s string) bool {
	const objectReplacement = '\ufffc'
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsSpace(r) && !hidden(r) && r != objectReplacement })
}
