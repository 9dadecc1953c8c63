package md

import (
	"strings"
	"unicode/utf8"
)

// The functions here only record a limit, in characters. The cut is made when the Doc is
// rendered, after its secrets are blanked, and it leaves an ellipsis. They work on the plain text of s.

// Head is the start of s.
func Head[S Source](s S, limit int) Doc {
	return transform(docOf(s), func(text string) string { return head(text, limit) })
}

// Tail is the end of s.
func Tail[S Source](s S, limit int) Doc {
	return transform(docOf(s), func(text string) string { return tail(text, limit) })
}

// Line is the start of s, on one line.
func Line[S Source](s S, limit int) Doc {
	return transform(docOf(s), func(text string) string {
		return head(strings.Join(strings.Fields(head(text, 4*limit)), " "), limit)
	})
}

func head(s string, limit int) string {
	count := 0
	for i := range s {
		if count >= limit {
			return s[:i] + "…"
		}
		count++
	}
	return s
}

func tail(s string, limit int) string {
	start := len(s)
	for ; start > 0 && limit > 0; limit-- {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	if start == 0 {
		return s
	}
	return "…" + s[start:]
}
