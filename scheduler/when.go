package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/lazy"
)

const (
	// A time that has only just gone by was still ahead when it was typed.
	justNow  = 5 * time.Second
	timeHint = "write it as `2027-01-05 08:00`, `tomorrow 9`, `friday 5pm` or `in 20m`"
)

var (
	epochMillis  = lazy.Regexp(`^\d{13}$`)
	fillers      = lazy.Regexp(`\b(at|on|of|the|this|o['’]?clock)\b|,`)
	dottedAMPM   = lazy.Regexp(`([ap])\.m\.?`)
	isoSeparator = lazy.Regexp(`(\d)t(\d)`)
	fraction     = lazy.Regexp(`(:\d\d:\d\d)\.\d+`)
	offsetAtEnd  = lazy.Regexp(`(:\d\d|\d ?[ap]m) ?(z|utc|[+-][01]\d(?::?[0-5]\d)?)$`)
	// The surest way to write a time of day comes first, as "25.03" may be a date.
	clockTimes = []func() *regexp.Regexp{
		lazy.Regexp(`(?:^| )(\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|\d\d?(?:\.\d\d)? ?[ap]m|noon|midnight)(?: |$)`),
		lazy.Regexp(`(?:^| )(\d\d?\.\d\d)(?: |$)`),
		lazy.Regexp(`(?:^| )at (\d\d?)(?: |$)`),
	}
	lastNumber = lazy.Regexp(`^(.*?) ?\b(\d\d?)$`)
	partOfDay  = lazy.Regexp(`(?:\bin the )?\b(morning|afternoon|evening|tonight|night)\b`)
)

// phrase is a time as somebody put it. If they named only a day, at is the usual hour of it.
type phrase struct {
	at       time.Time
	dateOnly bool
}

func (p phrase) wallClock() wallTime {
	if p.dateOnly {
		return wallTime{Time: wallClock(p.at).Truncate(day), dateOnly: true}
	}
	return wallTime{Time: wallClock(p.at)}
}

// earliest is the first moment that the phrase covers.
func (p phrase) earliest() time.Time {
	if p.dateOnly {
		return fromWallClock(p.wallClock().Time, p.at.Location())
	}
	return p.at
}

// parsePhrase reads a moment as people type it. One with no offset is in now's zone, and one
// with part of its date missing is the next that fits.
func parsePhrase(text string, now time.Time) (phrase, error) {
	const longest = 100
	if len(text) > longest {
		return phrase{}, fmt.Errorf("a time can be at most %d characters long", longest)
	}
	p, err := readPhrase(spellOutNumbers(text), now)
	if err != nil {
		return phrase{}, fmt.Errorf("the time %q cannot be used: %w", text, err)
	}
	p.at = p.at.In(now.Location())
	return p, nil
}

// parseFuture is parsePhrase for something that has yet to happen.
func parseFuture(text string, now time.Time) (time.Time, error) {
	p, err := parsePhrase(text, now)
	if err != nil {
		return time.Time{}, err
	}
	return p.at, checkFuture(p.at, now)
}

func checkFuture(t, now time.Time) error {
	if t.Before(now.Add(-justNow)) {
		return fmt.Errorf("the time %s is in the past: it is now %s", t.Format(fullLayout), now.Format(fullLayout))
	}
	return nil
}

// spellOutNumbers tidies a phrase, and makes "in 1 hour" of "In an hour".
func spellOutNumbers(text string) string {
	text = oneLine(strings.ToLower(text))
	text = strings.NewReplacer("in half an hour", "in 30m", "in an ", "in 1 ", "in a ", "in 1 ").Replace(text)
	for i, name := range strings.Fields("one two three four five six seven eight nine ten eleven twelve") {
		text = strings.Replace(text, "in "+name+" ", fmt.Sprint("in ", i+1, " "), 1)
	}
	return text
}

// isDelay says whether a phrase counts from when it is read.
func isDelay(text string) bool {
	return strings.HasPrefix(spellOutNumbers(text), "in ") && !strings.HasPrefix(spellOutNumbers(text), "in the ")
}

func readPhrase(text string, now time.Time) (phrase, error) {
	if epochMillis().MatchString(text) {
		return phrase{at: time.UnixMilli(int64(number(text)))}, nil
	}
	if !isDelay(text) {
		return readDateAndTime(text, now)
	}
	if date, ok := addCalendarDelay(text, wallClock(now)); ok {
		return phrase{at: fromWallClock(date, now.Location())}, nil
	}
	delay, err := config.ParseTaskDuration(strings.TrimPrefix(text, "in "))
	if err == nil {
		return phrase{at: now.Add(delay)}, nil
	}
	if p, otherErr := readDateAndTime(text, now); otherErr == nil { // as in "in 3 days at 9"
		return p, nil
	}
	return phrase{}, err
}

func readDateAndTime(text string, now time.Time) (phrase, error) {
	text = dottedAMPM().ReplaceAllString(isoSeparator().ReplaceAllString(text, "$1 $2"), "${1}m")
	text = oneLine(strings.ReplaceAll(fraction().ReplaceAllString(text, "$1"), ",", " "))
	if match := offsetAtEnd().FindStringSubmatch(text); match != nil {
		text = strings.TrimSuffix(text, match[2])
		now = now.In(fixedZone(match[2]))
	}
	today := wallClock(now).Truncate(day)
	date, clock, part := cutTimeOfDay(text, today)
	if date+clock+part == "" {
		return phrase{}, errors.New("it is empty; " + timeHint)
	}
	sinceMidnight, err := readClock(clock, part)
	if err != nil {
		return phrase{}, err
	}
	on := func(date time.Time) time.Time { return fromWallClock(date.Add(sinceMidnight), now.Location()) }
	dateOnly := clock+part == ""
	ahead := func(date time.Time) bool { return on(date).After(now) }
	if _, isWeekday := weekdayNamed(date); dateOnly {
		ahead = func(date time.Time) bool { return date.After(today) || date.Equal(today) && !isWeekday }
	}
	found, err := parseDate(date, today, ahead)
	return phrase{at: on(found), dateOnly: dateOnly}, err
}

// cutTimeOfDay takes a time on the clock and a word such as "evening" out of a phrase.
func cutTimeOfDay(text string, today time.Time) (date, clock, part string) {
	if match := partOfDay().FindStringSubmatch(text); match != nil {
		part = match[1]
		text = oneLine(strings.Replace(text, match[0], " ", 1))
	}
	for _, clockTime := range clockTimes {
		if at := clockTime().FindStringSubmatchIndex(text); at != nil {
			clock = text[at[2]:at[3]]
			text = text[:at[0]] + " " + text[at[1]:]
			break
		}
	}
	date = oneLine(fillers().ReplaceAllString(text, " "))
	isDate := func(text string) bool {
		_, err := parseDate(text, today, func(time.Time) bool { return true })
		return err == nil
	}
	if match := lastNumber().FindStringSubmatch(date); match != nil && clock == "" && !isDate(date) && isDate(match[1]) {
		date, clock = match[1], match[2]
	}
	if part == "tonight" {
		date = cmp.Or(date, "today")
	}
	return date, clock, part
}

// readClock gives a time after midnight. Either of its arguments may be empty.
func readClock(clock, part string) (time.Duration, error) {
	usual := map[string]time.Duration{"afternoon": 15 * time.Hour, "evening": 19 * time.Hour, "tonight": 20 * time.Hour, "night": 20 * time.Hour}[part]
	if clock == "" {
		return cmp.Or(usual, usualHour), nil
	}
	t, ok := config.ParseTimeOfDay(clock)
	hour, hasAMPM := int(t.Hours()), strings.ContainsAny(clock, "mn")
	switch {
	case !ok:
		return 0, errors.New("there is no such time of day")
	case hasAMPM:
	case part == "" && len(clock) == 1 && hour >= 1 && hour <= 6, strings.HasSuffix(part, "night") && (hour < 5 || hour == 12):
		return 0, errors.New("it could be morning or evening: add am or pm")
	case usual != 0 && hour < 12:
		t += 12 * time.Hour
	}
	return t, nil
}

func fixedZone(offset string) *time.Location {
	if offset == "z" || offset == "utc" {
		return time.UTC
	}
	digits := strings.ReplaceAll(offset[1:], ":", "")
	seconds := number(digits[:2])*3600 + number(digits[2:])*60
	if offset[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone(offset, seconds)
}
