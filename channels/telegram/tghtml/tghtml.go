// Package tghtml turns Markdown into messages that Telegram accepts.
//
// Nothing in the source is passed on as markup. It is parsed (md.Parse),
// flattened to styled text (blocks.go, inlines.go, table.go), kept from
// Telegram's automatic links (names.go), cut to size (split.go), and only then
// written as HTML and as plain text (part.go).
package tghtml

import (
	"strings"

	"conduit/conduit/md"
)

// A part stays short of Telegram's 4,096 characters and 100 entities, which
// leaves the caller room for a note.
//
// Link targets count towards maxUnits, by the byte. That keeps Telegram's other
// limits too: a unit is at most 6 bytes of HTML and an entity's tags at most
// 70, which is under 32,768 bytes in all, and targets and languages together
// stay under 9,500.
const (
	maxUnits    = 3900 // UTF-16
	maxEntities = 90
)

// Part is one message.
type Part struct {
	// HTML is for parse_mode=HTML.
	HTML string
	// Plain says the same without markup, for when Telegram refuses HTML.
	Plain string
}

// Render returns the messages that show markdown, in order. Blank input has none.
//
// Raw HTML shows as it was written. Code comes out exactly, except for what
// Telegram would hide or flatten: tabs become spaces up to the next fourth
// column, and control characters become visible signs such as ␛.
//
// The named commands stay tappable, and any other /word is set as code.
func Render(markdown string, commands ...string) []Part {
	source := strings.TrimPrefix(markdown, "\ufeff")
	source = visible(strings.ReplaceAll(source, "\r\n", "\n"))
	numbered, _ := md.RewriteFootnotes(source, func(note md.Footnote) string { return bracketed(note) + " " }, bracketed)
	if parts := flatten([]byte(numbered)).shieldNames(commands).split(); len(parts) > 0 {
		return parts
	}
	// Markup with nothing in it, such as a lone "#", is still an answer.
	var literal document
	literal.add(expandTabs(source), style{})
	return literal.split()
}

// bracketed shows a footnote as [1]. Its brackets are character references, so that they begin no link or formula.
func bracketed(note md.Footnote) string { return "&#91;" + note.Number + "&#93;" }
