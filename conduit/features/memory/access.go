package memory

import (
	"slices"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// access asks wherever somebody other than the owner may be steering Claude, or nobody is
// watching. Most sessions soon read something, so in those a change is still free if it only
// repeats what the owner has just written.
func access(c conduit.Caller, wanted change) conduit.Access {
	if c.Job != "" || c.HasMaterial || c.MayHoldMaterial && !wanted.followsFrom(c.Words) {
		return conduit.AlwaysAsks
	}
	return conduit.Free
}

// followsFrom says whether a message has every word of the fact that is saved, and names the
// one that is forgotten, by a word or by its number.
func (c change) followsFrom(message string) bool {
	written := store.Words(ends(message))
	known := map[string]bool{}
	for _, word := range written {
		for _, stem := range stems(word) {
			known[stem] = true
		}
	}
	isWritten := func(word string) bool {
		return slices.ContainsFunc(stems(word), func(stem string) bool { return known[stem] })
	}
	adds := func(word string) bool {
		if isNegation(word) {
			return !slices.ContainsFunc(written, isNegation)
		}
		return !fillers()[word] && !isWritten(word)
	}
	// Invisible characters are in no word, yet a model can read them.
	if text := c.saved.Text; md.Visible(text) != text || slices.ContainsFunc(store.Words(text), adds) {
		return false
	}
	return c.forgot.ID == 0 || isWritten(strconv.FormatInt(c.forgot.ID, 10)) || slices.ContainsFunc(keywords(c.forgot.Text), isWritten)
}

// isNegation takes the "t" for the end of "don't".
func isNegation(word string) bool { return slices.Contains([]string{"no", "nor", "not", "t"}, word) }

// stems lists what a word may be without the English endings that change when "I live" becomes "the owner lives".
func stems(word string) []string {
	found := []string{word}
	for _, ending := range [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}, {"ed", ""}, {"ed", "e"}, {"ing", ""}, {"ing", "e"}} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && len(stem) > 1 {
			found = append(found, stem+ending[1])
		}
	}
	return found
}
