// Package md reads Markdown, and puts outside text into it so that it stays text.
package md

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

var (
	inlineMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<>&~|]")
	// What would open a heading, list or rule at the start of a line.
	blockMarkup = regexp.MustCompile(`(?m)^[ \t]*(\d*)([#+=.):-])`)
	indent      = regexp.MustCompile(`(?m)^[ \t]+`)
)

// Text escapes s as prose. Lines lose their indentation.
func Text(s string) string {
	s = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)
	s = inlineMarkup.ReplaceAllString(indent.ReplaceAllString(s, ""), `\$0`)
	return blockMarkup.ReplaceAllString(s, `$1\$2`)
}

// Bold is s on one line, in bold.
func Bold(s string) string { return "**" + Text(Line(s, 200)) + "**" }

// Code is s as inline code, with nothing hidden.
func Code(s string) string {
	s = strings.ReplaceAll(Visible(s), "\n", "⏎")
	if strings.TrimSpace(s) == "" {
		return `""`
	}
	fence := strings.Repeat("`", longestRun(s)+1)
	if strings.ContainsAny(s[:1]+s[len(s)-1:], "` ") {
		s = " " + s + " " // Markdown takes one space off each end
	}
	return fence + s + fence
}

// Block is s as a fenced block, with nothing hidden.
func Block(language, s string) string {
	fence := strings.Repeat("`", max(3, longestRun(s)+1))
	return fence + language + "\n" + strings.TrimSuffix(Visible(s), "\n") + "\n" + fence
}

func longestRun(s string) int {
	longest, run := 0, 0
	for i := range len(s) {
		run++
		if s[i] != '`' {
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

// Line is s on one line, cut to at most limit characters.
func Line(s string, limit int) string {
	return Head(strings.Join(strings.Fields(Head(s, 4*limit)), " "), limit)
}

// Head is the first limit characters of s, with an ellipsis if that is not all.
func Head(s string, limit int) string {
	for i := range s {
		limit--
		if limit < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// Tail is the last limit characters of s, with an ellipsis if that is not all.
func Tail(s string, limit int) string {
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

// Count is "1 message" or "2 messages".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Length is "1 hour 30 minutes".
func Length(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if n := d / unit.size; n > 0 {
			parts, d = append(parts, Count(int(n), unit.name)), d%unit.size
		}
	}
	return strings.Join(parts, " ")
}

// Every is "every minute" or "every 1 hour 30 minutes".
func Every(d time.Duration) string {
	if d == time.Minute || d == time.Hour || d == 24*time.Hour {
		return "every " + strings.TrimPrefix(Length(d), "1 ")
	}
	return "every " + Length(d)
}

// Sentence makes prose of a message in the style of a Go error: it gets a capital and
// a full stop, its `code` stays code, and all else stays text.
func Sentence(s string) string {
	s = strings.TrimSpace(Head(s, 1500))
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	s = string(unicode.ToUpper(first)) + s[size:]
	if !strings.ContainsAny(s[len(s)-1:], ".!?") {
		s += "."
	}
	pieces := strings.Split(s, "`")
	if len(pieces)%2 == 0 {
		return Text(s)
	}
	for i, piece := range pieces {
		if i%2 == 1 {
			pieces[i] = Code(piece)
		} else {
			rest := strings.TrimLeft(piece, " ")
			pieces[i] = piece[:len(piece)-len(rest)] + Text(rest)
		}
	}
	return strings.Join(pieces, "")
}

// Quote is s as a block quote, or nothing if s is empty.
func Quote(s string) string {
	if s == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(Text(s), "\n", "\n> ")
}

// Paragraphs joins those pieces of Markdown that are not empty.
func Paragraphs(pieces ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(pieces), func(p string) bool { return p == "" }), "\n\n")
}
