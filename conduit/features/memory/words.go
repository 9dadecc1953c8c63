package memory

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"conduit/conduit/store"
)

const (
	maxWords   = 24
	endLength  = 1000 // characters that are read at each end of a long text
	wordLength = 100  // bytes; anything longer is data, not a word
)

// fillers say nothing of a subject. In other languages, such words only weigh little.
var fillers = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`a about after again all also am an and any are aren as at be because been before being
		both but by can could couldn d did didn do does doesn doing don each for from get got had has hasn have haven having he
		hello her here hers hey hi him his how i if in into is isn it its just let ll m me might more most much must my no nor not
		now of off ok okay on once only or other our ours out over own owner please re s same shall she should shouldn so some such
		t tell than thank thanks that the their theirs them then there these they this those to too under until up us ve very was
		wasn we were weren what when where which while who whom whose why will with would wouldn yes you your yours`) {
		set[word] = true
	}
	return set
})

// keywords picks what to look up for some texts, the first of which count most. A long
// text gives words from both ends, where people put their question.
func keywords(texts ...string) (picked []string) {
	for _, text := range texts {
		if len(picked) == maxWords {
			break
		}
		words := store.Words(ends(text))
		for i := 0; i < len(words) && len(picked) < maxWords; i++ {
			word := words[i/2]
			if i%2 == 1 {
				word = words[len(words)-1-i/2]
			}
			if len(word) <= wordLength && !fillers()[word] && !slices.Contains(picked, word) {
				picked = append(picked, word)
			}
		}
	}
	return picked
}

// stemOf cuts off as much as an ending may be, in any language that puts its endings last.
func stemOf(word string) string {
	const shortestStem, longestEnding = 4, 3
	letters := []rune(word)
	if len(letters) <= shortestStem || strings.ContainsFunc(word, unicode.IsDigit) {
		return word
	}
	return string(letters[:max(shortestStem, len(letters)-longestEnding)])
}

// ends is the first and last characters of a long text. It is for matching, and is never shown.
func ends(text string) string {
	if len(text) <= 2*endLength {
		return text
	}
	size := min(len(text), utf8.UTFMax*endLength)
	head, tail := []rune(text[:size]), []rune(text[len(text)-size:])
	return string(head[:min(len(head), endLength)]) + " " + string(tail[max(len(tail)-endLength, 0):])
}

// queryWords is keywords for a search that somebody asked for, which may be for fillers alone.
func queryWords(query string) []string {
	if words := keywords(query); len(words) > 0 {
		return words
	}
	words := store.Words(ends(query))
	return words[:min(len(words), maxWords)]
}
