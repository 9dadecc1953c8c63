package scheduler

import (
	"slices"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

// This file finds the time in a sentence such as "call Sam tomorrow at 9". Where there is any
// doubt it finds none, since Claude can read what it leaves.

const (
	longestPhrase = 8 // words
	monthName     = `(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)`
)

var (
	// An address such as a@b.example has no space before its sign.
	timeAfterAtSign  = lazy.Regexp(`(?s)^(.*\S)\s+@\s*(.+)$`)
	word             = lazy.Regexp(`\S+`)
	leadIn           = lazy.Regexp(`(?i)^(remind\s+)?me\b[\s,:]*`)
	leadingConnector = lazy.Regexp(`(?i)^[\s,:–—-]*(to\s+)?`)
	// timeWords match wherever text may be speaking of a time.
	timeWords = lazy.Regexp(`(?i)\b(today|tonight|tomorrow|tmrw|noon|midnight|weekends?|weekdays?|(mon|tues|wednes|thurs|fri|satur|sun)days?|` +
		`(this|in the) (morning|afternoon|evening)|every|daily|weekly|monthly|yearly|(next|each|this|last|of the|an?|\d+) (minute|min|hour|day|week|month|year)s?|` +
		monthName + ` \d\d?(st|nd|rd|th)?|\d\d?(st|nd|rd|th)? (of )?` + monthName + `|` +
		`\d\d?:\d\d|\d+ ?[ap]m|at \d\d?|in \d+ ?[a-z]|\d{4}-\d\d-\d\d)\b`)
	// sureStart matches the beginning of a phrase that is a time, though it has none of those words.
	sureStart = lazy.Regexp(`(?i)^(in|on|at|next|this) `)
	// A phrase cannot begin or end so: the "on" of "turn the heating on tomorrow" belongs to the heating.
	badEnds = lazy.Regexp(`(?i)^(the \d|of|on (to|tm|next|this|at|in))|\b(at|on|of|the|this)$`)
	// qualifier matches a word that changes the meaning of a time beside it.
	qualifier = lazy.Regexp(`(?i)^(\d.*|from|for|by|until|till|before|after|since|of|the|last|next|other|each|and|or|about|around|past|half|morning|afternoon|evening|night|` +
		`mon|tues?|wed|thu(rs)?|fri|sat|sun|utc|gmt|[a-z]{1,2}[sd]t|cet)$`)
)

// SplitSentence cuts the time off the start or the end of a sentence, or takes the one after an @.
// If it finds none, text is the whole sentence.
func (ts *TaskStore) SplitSentence(sentence string, now time.Time) (text, when string, found bool) {
	text, when, found = splitSentence(sentence, now.In(ts.Settings.Timezone.Location()))
	if !found || text == "" {
		return sentence, "", false
	}
	return text, when, true
}

func splitSentence(sentence string, now time.Time) (text, when string, found bool) {
	sentence = strings.TrimSpace(leadIn().ReplaceAllString(sentence, ""))
	tidied := func(text string) string {
		return strings.TrimRight(leadingConnector().ReplaceAllString(text, ""), " \t\r\n,")
	}
	if match := timeAfterAtSign().FindStringSubmatch(sentence); match != nil {
		_, err := parseFuture(match[2], now)
		return tidied(match[1]), match[2], err == nil
	}
	words := word().FindAllStringIndex(sentence, -1)
	wordAt := func(i int) string { return strings.Trim(sentence[words[i][0]:words[i][1]], ",.") }
	for n := range slices.Backward(words[:max(min(longestPhrase, len(words)-1), 0)]) {
		afterStart, beforeEnd := n+1, len(words)-n-2
		for _, cut := range []struct{ text, when, neighbour string }{
			{sentence[:words[beforeEnd][1]], sentence[words[beforeEnd+1][0]:], wordAt(beforeEnd)},
			{sentence[words[afterStart][0]:], sentence[:words[n][1]], strings.TrimPrefix(strings.ToLower(wordAt(afterStart)), "the")},
		} {
			when := strings.TrimRight(oneLine(cut.when), ",:.!")
			if !isSurelyTime(when, now) {
				continue
			}
			// A shorter cut would only leave more of the time in the text.
			return tidied(cut.text), when, !qualifier().MatchString(cut.neighbour) && !timeWords().MatchString(cut.text)
		}
	}
	return "", "", false
}

// isSurelyTime is false for "sun", "9" or "1/2", which can be read as times but seldom are.
func isSurelyTime(text string, now time.Time) bool {
	if badEnds().MatchString(text) || !timeWords().MatchString(text) && !sureStart().MatchString(text) {
		return false
	}
	_, err := parseFuture(text, now)
	return err == nil
}

// mayNameTime says whether a sentence in which no time was found may hold one all the same.
func mayNameTime(sentence string) bool {
	return timeAfterAtSign().MatchString(sentence) || leadIn().MatchString(sentence) || timeWords().MatchString(sentence)
}
