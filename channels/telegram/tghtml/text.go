package tghtml

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"conduit/conduit/md"
)

const tabStop = 4

// visible gives a sign to each character that Telegram would drop or blank, or
// that would reorder its neighbours. Invalid UTF-8 becomes U+FFFD.
func visible(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		switch {
		case r < ' ' && r != '\n' && r != '\t':
			b.WriteRune('␀' + r)
		case r >= 0x7f && r <= 0x9f, r >= 0x2028 && r <= 0x202e, r >= 0x2066 && r <= 0x2069:
			fmt.Fprintf(&b, "⟨U+%04X⟩", r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// expandTabs keeps indentation, since Telegram makes a tab one space.
func expandTabs(s string) string {
	if !strings.Contains(s, "\t") {
		return s
	}
	var b strings.Builder
	column := 0
	for _, r := range s {
		switch r {
		case '\t':
			b.WriteString(strings.Repeat(" ", tabStop-column%tabStop))
			column = 0
		case '\n':
			b.WriteRune(r)
			column = 0
		default:
			b.WriteRune(r)
			column++
		}
	}
	return b.String()
}

// blank reports whether s shows nothing. Telegram refuses such a message.
func blank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsSpace(r) && !unicode.Is(unicode.Cf, r) && r != '\u2800' && r != '\ufffc'
	})
}

// resolve applies backslash escapes and character references, which may stand for hidden characters.
func resolve(source []byte) string {
	if !bytes.ContainsAny(source, `\&`) {
		return string(source)
	}
	return visible(md.Unescape(source))
}
