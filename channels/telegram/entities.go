package telegram

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"
)

// This file writes the formatting of an ordinary message back into its text.

// marks go around formatted text.
type marks struct{ before, after string }

// styleMarks are those that the apps turn into a style as the owner types, so pkg/__init__.py
// comes back as it was typed. Rich messages call their styles by the same names.
func styleMarks(style string) (marks, bool) {
	switch style {
	case "bold":
		return marks{"**", "**"}, true
	case "italic":
		return marks{"__", "__"}, true
	case "underline":
		return marks{"<u>", "</u>"}, true
	case "strikethrough":
		return marks{"~~", "~~"}, true
	case "spoiler":
		return marks{"||", "||"}, true
	}
	return marks{}, false
}

func linkMarks(url string) marks { return marks{"[", "](" + url + ")"} }

// momentMarks add the moment that words such as "tomorrow" stand for.
func momentMarks(unix int64) marks {
	return marks{"", time.Unix(unix, 0).UTC().Format(" (2006-01-02 15:04 MST)")}
}

func isQuote(e models.MessageEntity) bool {
	return e.Type == models.MessageEntityTypeBlockquote || e.Type == models.MessageEntityTypeExpandableBlockquote
}

// isStyled says whether m has formatting other than code and links. Apps make it of marks such as
// ** and ||, and what was typed cannot be told for certain from what is written back.
func isStyled(m *models.Message) bool {
	return m.RichMessage != nil || slices.ContainsFunc(m.Entities, func(e models.MessageEntity) bool {
		_, isStyle := styleMarks(string(e.Type))
		return isStyle || isQuote(e) || e.Type == models.MessageEntityTypeDateTime
	})
}

// markUp writes entities into their text as Markdown. It escapes nothing, since the reader is
// Claude, who needs a path or a command as it was typed.
func markUp(text string, entities []models.MessageEntity) string {
	if len(entities) == 0 {
		return text
	}
	t := newMarkedText(text)
	for _, e := range slices.SortedStableFunc(slices.Values(entities), outermostFirst) {
		if from, to := e.Offset, e.Offset+e.Length; 0 <= from && from < to && to <= len(t.units) {
			t.add(e, from, to)
		}
	}
	return t.String()
}

func outermostFirst(a, b models.MessageEntity) int {
	if isQuote(a) != isQuote(b) {
		if isQuote(a) {
			return -1
		}
		return 1
	}
	return cmp.Or(a.Offset-b.Offset, b.Length-a.Length)
}

// markedText is a text in the units that entities count, with what is to go before each unit.
type markedText struct {
	units         []uint16
	closes, opens map[int]string
}

func newMarkedText(text string) *markedText {
	return &markedText{units: utf16.Encode([]rune(text)), closes: map[int]string{}, opens: map[int]string{}}
}

func (t *markedText) add(e models.MessageEntity, from, to int) {
	switch style, isStyle := styleMarks(string(e.Type)); {
	case isStyle:
		if e.Type == models.MessageEntityTypeStrikethrough || !t.isDecoration(from, to) {
			t.wrapLines(from, to, style)
		}
	case isQuote(e):
		t.quote(from, to)
	case e.Type == models.MessageEntityTypeCode:
		t.wrap(from, to, marks{"`", "`"})
	case e.Type == models.MessageEntityTypePre:
		t.wrap(from, to, marks{"\n```" + e.Language + "\n", "\n```\n"})
	case e.Type == models.MessageEntityTypeTextLink:
		t.wrap(from, to, linkMarks(e.URL))
	case e.Type == models.MessageEntityTypeDateTime:
		t.wrap(from, to, momentMarks(int64(e.UnixTime)))
	}
}

// isDecoration is true of emphasis that came with a paste, and would only spoil a command or a
// short answer: that of a whole message, or of whole words in a command.
func (t *markedText) isDecoration(from, to int) bool {
	from, to = t.trim(from, to)
	if first, last := t.trim(0, len(t.units)); from == first && to == last {
		return true
	}
	return t.units[0] == '/' && t.isSpace(from-1) && t.isSpace(to)
}

// isSpace is true beyond both ends of the text too.
func (t *markedText) isSpace(i int) bool {
	return i < 0 || i >= len(t.units) || unicode.IsSpace(rune(t.units[i]))
}

func (t *markedText) trim(from, to int) (int, int) {
	for from < to && t.isSpace(from) {
		from++
	}
	for from < to && t.isSpace(to-1) {
		to--
	}
	return from, to
}

func (t *markedText) wrap(from, to int, m marks) {
	t.opens[from] += m.before
	t.closes[to] = m.after + t.closes[to]
}

// wrapLines marks each line by itself, with the marks against its words, as Markdown needs them.
func (t *markedText) wrapLines(from, to int, m marks) {
	for from < to {
		end := to
		if i := slices.Index(t.units[from:to], '\n'); i >= 0 {
			end = from + i
		}
		if first, last := t.trim(from, end); first < last {
			t.wrap(first, last, m)
		}
		from = end + 1
	}
}

// quote ends with a blank line, without which the owner's next words would read as part of it.
func (t *markedText) quote(from, to int) {
	if from > 0 && t.units[from-1] != '\n' {
		t.opens[from] += "\n"
	}
	for t.units[to-1] == '\n' && to-1 > from {
		to--
	}
	for i := from; i < to; i++ {
		if i == from || t.units[i-1] == '\n' {
			t.opens[i] += "> "
		}
	}
	if rest := string(utf16.Decode(t.units[to:])); strings.TrimSpace(rest) != "" {
		breaks := len(rest) - len(strings.TrimLeft(rest, "\n"))
		t.closes[to] += strings.Repeat("\n", max(2-breaks, 0))
	}
}

func (t *markedText) String() string {
	var out []uint16
	for i := 0; i <= len(t.units); i++ {
		out = append(out, utf16.Encode([]rune(t.closes[i]+t.opens[i]))...)
		if i < len(t.units) {
			out = append(out, t.units[i])
		}
	}
	return string(utf16.Decode(out))
}
