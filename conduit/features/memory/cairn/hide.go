package cairn

import (
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

var (
	// token matches inline code, which is skipped, a link definition or a tag.
	token      = lazy.Regexp("``.+?``|`[^`]+`" + `|\[(cm|cairn-memory|cn|cairn-note)\]:[ \t]*(?:#|$)|<(memory)>|<(memory_note|cairn_context)(?:>|\s|$)`)
	fenceStart = lazy.Regexp("^[ \t]*(```+|~~~+)[^`]*$")
	firstField = lazy.Regexp(`^\s*(?:- *)?(?:type|topic|content|complete|context|keywords):`)
	// A definition may wrap, but never over an empty line.
	blockEnd = lazy.Regexp(`\}['")][ \t\r]*(?:\n|$)|\n[ \t\r]*\n`)
	noteEnd  = lazy.Regexp(`['")][ \t\r]*(?:\n|$)|\n[ \t\r]*\n`)
)

// hide takes Cairn's blocks out of what Claude wrote, closed or not. Code is left as it
// is: <memory> is also a C++ header and an XML element.
func hide(text string) string {
	if !mayOpen(text) {
		return text
	}
	s := scanner{text: text, lastClose: strings.LastIndex(text, "</memory>")}
	for s.at < len(text) {
		if !s.copyFenced() {
			s.copyLine()
		}
	}
	if s.out.Len() == len(text) {
		return text
	}
	return strings.TrimSpace(s.out.String())
}

// mayOpen is the quick test that spares most text the patterns.
func mayOpen(text string) bool {
	return strings.Contains(text, "[c") || strings.Contains(text, "<m") || strings.Contains(text, "<c")
}

type scanner struct {
	text      string
	at        int
	out       strings.Builder
	lastClose int  // where the last </memory> is
	fenceOpen bool // a fence was never closed
}

func (s *scanner) line() string {
	rest := s.text[s.at:]
	if i := strings.IndexByte(rest, '\n'); i >= 0 {
		return rest[:i+1]
	}
	return rest
}

func (s *scanner) copy(n int) {
	s.out.WriteString(s.text[s.at : s.at+n])
	s.at += n
}

// copyFenced passes on a fenced block that starts here. One that is never closed does not
// count, as it would take in the memory block that follows it.
func (s *scanner) copyFenced() bool {
	first := s.line()
	fence := fenceStart().FindStringSubmatch(first)
	if fence == nil || s.fenceOpen {
		return false
	}
	length := len(first)
	for line := range strings.Lines(s.text[s.at+length:]) {
		length += len(line)
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, fence[1]) && strings.Trim(line, fence[1][:1]) == "" {
			s.copy(length)
			return true
		}
	}
	s.fenceOpen = true
	return false
}

// copyLine passes on the rest of a line, less its blocks, which may run on into later lines.
func (s *scanner) copyLine() {
	line := s.line()
	if !mayOpen(line) {
		s.copy(len(line))
		return
	}
	start, end := s.at, s.at+len(line)
	if end == len(s.text) && beginsBlock(strings.TrimLeft(line, " \t")) {
		s.at = end
	}
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	for s.at < end {
		rest := s.text[s.at:end]
		match := token().FindStringSubmatchIndex(rest)
		if match == nil {
			s.copy(len(rest))
			return
		}
		s.copy(match[0])
		if length := s.blockLength(rest, match, s.at == start+indent); length > 0 {
			s.at += length
		} else {
			s.copy(match[1] - match[0])
		}
	}
}

// blockLength measures the block that a token opens at the present place. It is zero if it opens none.
func (s *scanner) blockLength(line string, match []int, startsLine bool) int {
	group := func(n int) string { return line[max(match[2*n], 0):max(match[2*n+1], 0)] }
	rest, tag := s.text[s.at:], group(2)+group(3)
	switch name := group(1); {
	case name != "":
		end := noteEnd()
		if name == "cm" || name == "cairn-memory" {
			end = blockEnd()
		}
		if at := end.FindStringIndex(rest); at != nil {
			return at[0] + len(strings.TrimRight(rest[at[0]:at[1]], " \t\r\n"))
		}
		return len(rest)
	case tag == "", tag == "memory" && !startsLine && s.lastClose < s.at && !firstField().MatchString(rest[len("<memory>"):]):
		return 0
	case tag == "memory" && !startsLine && mentioned(rest):
		return 0
	}
	if i := strings.Index(rest, "</"+tag+">"); i >= 0 {
		return i + len("</"+tag+">")
	}
	return len(rest)
}

// mentioned says that the <memory> at the start of text is only a word, as a later one opens the block.
func mentioned(text string) bool {
	next := strings.Index(text[len("<memory>"):], "memory>")
	return next > 0 && text[len("<memory>")+next-1] == '<'
}

// beginsBlock says whether a line that is still being written is on its way to opening one.
func beginsBlock(line string) bool {
	openers := []string{"[cm]:", "[cairn-memory]:", "[cn]:", "[cairn-note]:", "<memory>", "<memory_note>", "<cairn_context>"}
	return len(line) > 1 && slices.ContainsFunc(openers, func(opener string) bool { return strings.HasPrefix(opener, line) })
}
