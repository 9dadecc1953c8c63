package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"conduit/conduit/md"
)

// mostShown is how many items a list in a message has, before it says how many more there are.
const mostShown = 10

// oneLine puts text on one line, with single spaces.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// meansNone says whether a word takes a setting away.
func meansNone(text string) bool {
	return slices.Contains([]string{"none", "never", "off"}, strings.ToLower(oneLine(text)))
}

func checkLength(what, text string, longest int) error {
	if utf8.RuneCountInString(text) > longest {
		return fmt.Errorf("%s can be at most %d characters long", what, longest)
	}
	return nil
}

func nonBlank(items []string) (kept []string) {
	for _, item := range items {
		item = strings.TrimSpace(item)
		if item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}

func joinWithAnd(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// money shows a small amount as more than nothing.
func money(dollars float64) string {
	decimals := 2
	if dollars > 0 && dollars < 0.01 {
		decimals = 4
	}
	return "$" + strconv.FormatFloat(dollars, 'f', decimals, 64)
}

func firstFew(items []string) string {
	if more := len(items) - mostShown; more > 0 {
		items = append(items[:mostShown:mostShown], fmt.Sprint(more, " more"))
	}
	return joinWithAnd(items)
}

func firstLines(lines []md.Doc) md.Doc {
	if len(lines) <= mostShown {
		return md.Lines(lines...)
	}
	return md.Paragraphs(md.Lines(lines[:mostShown]...), md.Format("And %d more.", len(lines)-mostShown))
}
