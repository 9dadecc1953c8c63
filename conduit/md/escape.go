package md

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduit/conduit/lazy"
)

var (
	lineEnd      = lazy.Regexp(`\r\n?`)
	inlineMarkup = lazy.Regexp("[\\\\`*_\\[\\]<>&~|]")
	// These would open a heading, a list, a rule or a table at the start of a line.
	blockMarkup = lazy.Regexp(`(?m)^( ?)([#+=:-])`)
	listNumber  = lazy.Regexp(`(?m)^( ?\d+)([.)](?:[ \t]|$))`)
	// An escape after "C:" would pass for the start of a Windows path.
	driveAndEscape = lazy.Regexp(`([A-Z]):(\\[^\\])`)
	languageName   = lazy.Regexp(`^[\w+#.-]{1,20}$`)
	// The first line may go on from other words, so it keeps one space.
	firstIndent = lazy.Regexp(`^[ \t]+`)
	laterIndent = lazy.Regexp(`\n[ \t]+`)
)

// escape makes Markdown that shows s as it is, less its indentation.
func escape(s string) string {
	s = lineEnd().ReplaceAllString(s, "\n")
	s = firstIndent().ReplaceAllString(s, " ")
	s = laterIndent().ReplaceAllString(s, "\n")
	s = inlineMarkup().ReplaceAllString(s, `\$0`)
	s = driveAndEscape().ReplaceAllString(s, `$1\:$2`)
	s = blockMarkup().ReplaceAllString(s, `$1\$2`)
	return listNumber().ReplaceAllString(s, `$1\$2`)
}

func boldSpan(s string) string {
	s = escape(s)
	if inner, found := strings.CutSuffix(s, "/"); found && strings.HasPrefix(s, "/") {
		s = inner + "&#47;" // **/a/** is a glob
	}
	return "**" + s + "**"
}

func codeSpan(s string) string {
	s = strings.ReplaceAll(Visible(s), "\n", "⏎")
	if strings.TrimSpace(s) == "" {
		return `""`
	}
	fence := strings.Repeat("`", longestBacktickRun(s)+1)
	if strings.ContainsAny(s[:1]+s[len(s)-1:], "` ") {
		s = " " + s + " " // Markdown takes one space off each end
	}
	return fence + s + fence
}

func codeBlock(language, s string) string {
	if !languageName().MatchString(language) {
		language = ""
	}
	fence := strings.Repeat("`", max(3, longestBacktickRun(s)+1))
	return fence + language + "\n" + strings.TrimSuffix(Visible(s), "\n") + "\n" + fence
}

func longestBacktickRun(s string) int {
	longest, run := 0, 0
	for i := range len(s) {
		if s[i] == '`' {
			run++
		} else {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// Visible spells out, as ⟨U+202E⟩, each character that shows as nothing, passes for a
// space, or changes the direction of text. Spaces, tabs and line feeds stay.
func Visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			fmt.Fprintf(&out, "⟨%U⟩", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func hidden(r rune) bool {
	const brailleBlank = 0x2800
	if r < utf8.RuneSelf {
		return r != '\n' && r != '\t' && !unicode.IsPrint(r)
	}
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Z,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
