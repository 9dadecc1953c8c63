package md

import (
	"strings"

	"conduit/conduit/lazy"
)

// The channel writes the code in the owner's message as Markdown.
var (
	wholeBlock = lazy.Regexp("(?s)^```(?:([^\n`]*)\n)?(.*?)\n?```$")
	wholeSpan  = lazy.Regexp("^`([^`]+)`$")
)

// WholeCode returns what is inside a message that is one code span or one block, and nothing else.
func WholeCode(text string) (code, language string, ok bool) {
	if block := wholeBlock().FindStringSubmatch(text); block != nil && !strings.Contains(block[2], "```") {
		return block[2], strings.TrimSpace(block[1]), true
	}
	if span := wholeSpan().FindStringSubmatch(text); span != nil {
		return span[1], "", true
	}
	return "", "", false
}
