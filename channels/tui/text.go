package tui

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"conduit/conduit/lazy"
)

// style is the parameters of an SGR sequence. Only the terminal's own sixteen colours are
// used, so that its theme holds, light or dark.
type style string

const (
	plain      style = ""
	bold       style = "1"
	faint      style = "2"
	italic     style = "3"
	underlined style = "4"
	reversed   style = "7"
	struck     style = "9"
	red        style = "31"
	green      style = "32"
	yellow     style = "33"
	blue       style = "34"
	magenta    style = "35"
	cyan       style = "36"
)

func (s style) on(text string) string {
	if s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[m"
}

func (s style) and(other style) style { return style(strings.TrimPrefix(string(s+";"+other), ";")) }

func (s style) onEach(lines []string) []string {
	for i := range lines {
		lines[i] = s.on(lines[i])
	}
	return lines
}

var colourCode = lazy.Regexp("\x1b\\[[0-9;]*m")

// clean makes outside text safe for a terminal. Colour codes are dropped. Any other
// character that a terminal would obey is spelt out, so nothing after it is swallowed.
func clean(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(colourCode().ReplaceAllString(text, ""), "\r\n", "\n") {
		switch {
		case r == '\n', r == '\t':
			out.WriteRune(r)
		case r < ' ':
			out.WriteRune('␀' + r)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, "⟨%U⟩", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// displayable is clean for the screen, where a tab has no known width.
func displayable(text string) string { return strings.ReplaceAll(clean(text), "\t", "    ") }

func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

// wrap breaks displayable text between words, or inside one that is too long.
func wrap(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(ansi.Wrap(text, width, ""), width, true), "\n")
}

// hang puts first before the first line, and rest before the others.
func hang(first, rest string, lines []string) []string {
	hung := make([]string, len(lines))
	for i, line := range lines {
		hung[i], first = first+line, rest
	}
	return hung
}

func fit(line string, width int) string { return ansi.Truncate(line, width, "…") }
