package page

import (
	"strings"
	"unicode/utf8"

	"conduit/views/patch"
)

// This file finds the words to mark in a changed line.

// pair gives each line its counterpart, where as many lines were added as were removed just before.
func pair(lines []patch.Line) []string {
	partners := make([]string, len(lines))
	run := func(from int, kind patch.Kind) (n int) {
		for from+n < len(lines) && lines[from+n].Kind == kind {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		removed := run(i, patch.Removed)
		if removed > 0 && run(i+removed, patch.Added) == removed {
			for j := i; j < i+removed; j++ {
				partners[j], partners[j+removed] = lines[j+removed].Text, lines[j].Text
			}
		}
		i += max(removed, 1)
	}
	return partners
}

// changed finds the words in which a line differs from its partner, unless that is most of it.
func changed(line, partner string) (from, to int) {
	if partner == "" {
		return 0, 0
	}
	shorter, tail := min(len(line), len(partner)), 0
	for from = 1; from < shorter && line[from] == partner[from]; { // past the sign
		from++
	}
	for from+tail < shorter && line[len(line)-1-tail] == partner[len(partner)-1-tail] {
		tail++
	}
	to = len(line) - tail
	if from == to {
		return 0, 0
	}
	for from > 1 && inWord(line[from-1]) && inWord(line[from]) {
		from--
	}
	for to < len(line) && inWord(line[to-1]) && inWord(line[to]) {
		to++
	}
	if 3*(to-from) > 2*len(strings.TrimSpace(line[1:])) {
		return 0, 0
	}
	return from, to
}

// inWord holds for every byte of a multi-byte character, so that none is cut.
func inWord(c byte) bool {
	return c >= utf8.RuneSelf || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
