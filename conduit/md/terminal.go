package md

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Cut says at which ends a piece of output was cut before Conduit could blank it.
type Cut struct {
	Start bool
	End   bool // also for output that is still being printed
}

// Terminal is a program's output as plain lines, with its secrets blanked. Escape sequences go,
// and a line that was redrawn after a carriage return keeps its last form. At an end that was
// cut, whatever may be a part of a secret is left off.
func (r *Renderer) Terminal(output string, cut Cut) string {
	blank := func(text string) string {
		text = r.Redact(text)
		// A cut may fall inside a character too.
		if cut.Start {
			text = r.trimSecretEnding(strings.TrimLeft(text, string(utf8.RuneError)))
		}
		if cut.End {
			text = r.trimUnfinishedSecret(strings.TrimRight(text, string(utf8.RuneError)))
		}
		return text
	}
	// An unfinished escape sequence would take the start of a secret with it, so blanking comes
	// first. It comes last too, as a colour inside a secret keeps that from being recognised.
	var lines []string
	for line := range strings.SplitSeq(ansi.Strip(strings.ToValidUTF8(blank(output), string(utf8.RuneError))), "\n") {
		lines = append(lines, lastDrawn(line))
	}
	return strings.TrimLeft(strings.TrimRightFunc(blank(strings.Join(lines, "\n")), unicode.IsSpace), "\n")
}

// lastDrawn applies a line's carriage returns and backspaces, and drops its bells.
func lastDrawn(line string) string {
	if !strings.ContainsAny(line, "\r\b\a") {
		return line
	}
	line = strings.TrimRight(line, "\r")
	var drawn []rune
	for _, c := range line[strings.LastIndexByte(line, '\r')+1:] {
		switch c {
		case '\a':
		case '\b':
			drawn = drawn[:max(0, len(drawn)-1)]
		default:
			drawn = append(drawn, c)
		}
	}
	return string(drawn)
}

// trimSecretEnding leaves off the end of a secret that text begins with.
func (r *Renderer) trimSecretEnding(text string) string {
	const harmless = 2 // ordinary words often begin with as much
	r.mu.RLock()
	defer r.mu.RUnlock()
	longest := 0
	for _, secret := range r.secrets {
		for n := len(secret) - 1; n > max(harmless, longest); n-- {
			if strings.HasPrefix(text, secret[len(secret)-n:]) {
				longest = n
			}
		}
	}
	return text[longest:]
}
