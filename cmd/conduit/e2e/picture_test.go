package e2e

import (
	"fmt"
	"html"
	"strings"
	"unicode/utf16"

	"github.com/go-telegram/bot/models"

	"conduit/channels/telegram/telegramtest"
)

// This file draws the README's picture, from the messages of TestADayFromThePhone. `make picture` runs it.

// These are in pixels.
const (
	bubbleWidth = 350
	padding     = 12
	margin      = 16
	lineHeight  = 20
	buttonRow   = 36
	// The viewer chooses the fonts, so these allow for wide ones.
	letterWidth = 7.4
	boldWidth   = 8.4
	codeWidth   = 7.6
)

const pictureLabel = "Drawn from the messages that the tests' fake Telegram received. Claude Code is real, and the model is scripted."

const pictureStyle = `text { font: 14px -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; fill: #f5f5f5; white-space: pre }
.bold { font-weight: 600 } .blockquote { fill: #a8bbcd } .bot_command { fill: #71bafa }
.code, .pre, .added, .removed { font: 12.5px Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #8fc7f5 }
.pre { fill: #a8bbcd } .added { fill: #7ee787 } .removed { fill: #ff9088 }
.button { font-size: 13px; font-weight: 600; text-anchor: middle } .label { font-size: 12px; fill: #8b9bab; text-anchor: middle }`

// letter is one character of a message, with the CSS class that it is drawn in.
type letter struct {
	r     rune
	class string
}

// drawChat gives an SVG with the messages in columns.
func drawChat(columns ...[]telegramtest.Message) string {
	var body strings.Builder
	bottom := 0
	for i, messages := range columns {
		x, y := margin+i*(bubbleWidth+3*margin), margin
		for _, m := range messages {
			y = drawMessage(&body, m, x, y) + padding
		}
		bottom = max(bottom, y)
	}
	width, height := len(columns)*(bubbleWidth+3*margin), bottom+lineHeight+padding
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">
<title>%s</title>
<style>%s</style>
<rect width="%[1]d" height="%[2]d" rx="8" fill="#0e1621"/>
%[5]s<text class="label" x="%d" y="%d">%[3]s</text>
</svg>
`, width, height, html.EscapeString(pictureLabel), pictureStyle, body.String(), width/2, bottom+padding)
}

// drawMessage draws a bubble with its buttons, and returns where they end.
func drawMessage(out *strings.Builder, m telegramtest.Message, x, y int) (bottom int) {
	fill := "#1e2c3a"
	if !m.FromBot() {
		fill, x = "#2b5278", x+margin
	}
	var text strings.Builder
	bottom = y + padding/2
	for _, line := range wrap(lettersOf(m)) {
		if len(line) == 0 {
			bottom += lineHeight / 2
			continue
		}
		bottom += lineHeight
		fmt.Fprintf(&text, "<text x=\"%d\" y=\"%d\">%s</text>\n", x+padding, bottom-4, spans(line))
	}
	bottom += padding
	fmt.Fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"12\" fill=\"%s\"/>\n%s", x, y, bubbleWidth, bottom-y, fill, text.String())
	const gap = 4
	labels := m.Labels() // These have no emoji, for which a viewer may lack a font.
	for _, row := range m.Buttons {
		step := (bubbleWidth + gap) / len(row)
		for i, label := range labels[:len(row)] {
			fmt.Fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"8\" fill=\"#2a3b4d\"/>\n", x+i*step, bottom+gap, step-gap, buttonRow-gap)
			fmt.Fprintf(out, "<text class=\"button\" x=\"%d\" y=\"%d\">%s</text>\n", x+i*step+step/2, bottom+buttonRow-padding+1, html.EscapeString(label))
		}
		bottom, labels = bottom+buttonRow, labels[len(row):]
	}
	return bottom
}

func lettersOf(m telegramtest.Message) (letters []letter) {
	offset := 0 // in UTF-16 units, as entities count
	for line := range strings.Lines(m.Text) {
		for _, r := range line {
			letters = append(letters, letter{r, classAt(m.Entities, offset, line)})
			offset += utf16.RuneLen(r)
		}
	}
	return letters
}

func classAt(entities []models.MessageEntity, offset int, line string) (class string) {
	for _, e := range entities {
		if e.Offset <= offset && offset < e.Offset+e.Length {
			class = string(e.Type)
		}
	}
	switch {
	case class == "pre" && strings.HasPrefix(line, "+"):
		return "added"
	case class == "pre" && strings.HasPrefix(line, "-"):
		return "removed"
	}
	return class
}

// wrap breaks at each line end, and at the last space that fits in a bubble.
func wrap(letters []letter) (lines [][]letter) {
	start, space, width := 0, -1, 0.0
	for i := 0; i < len(letters); i++ {
		switch letters[i].class {
		case "code", "pre", "added", "removed":
			width += codeWidth
		case "bold":
			width += boldWidth
		default:
			width += letterWidth
		}
		if letters[i].r == ' ' || letters[i].r == '\n' {
			space = i
		}
		if letters[i].r == '\n' || width > bubbleWidth-2*padding && space >= start {
			lines = append(lines, letters[start:space])
			start, i, width = space+1, space, 0
		}
	}
	return append(lines, letters[start:])
}

func spans(line []letter) string {
	var out strings.Builder
	for len(line) > 0 {
		class := line[0].class
		var run []rune
		for ; len(line) > 0 && line[0].class == class; line = line[1:] {
			run = append(run, line[0].r)
		}
		fmt.Fprintf(&out, "<tspan class=%q>%s</tspan>", class, html.EscapeString(string(run)))
	}
	return out.String()
}
