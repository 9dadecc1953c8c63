package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/config"
)

const (
	day = 24 * time.Hour
	// A time that has only just gone by was still ahead when it was typed.
	justNow  = 5 * time.Second
	timeHint = "write it as `2027-01-05 08:00`, `tomorrow 9:00`, `friday 5pm` or `in 20m`"
)

var (
	epochMillis = regexp.MustCompile(`^\d{13}$`)
	fillers     = regexp.MustCompile(`\b(at|on|of|the)\b|,`)
	isoJoint    = regexp.MustCompile(`(\d)t(\d)`)
	fraction    = regexp.MustCompile(`(:\d\d:\d\d)\.\d+`)
	offsetAtEnd = regexp.MustCompile(`(:\d\d|\d ?[ap]m) ?(z|utc|[+-][01]\d(?::?[0-5]\d)?)$`)
	clockTime   = regexp.MustCompile(`(?:^| )(\d\d?[:.]\d\d(?::\d\d)?(?: ?[ap]m)?|\d\d? ?[ap]m|noon|midnight)(?: |$)`)
	numericDate = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$`)
	yearLast    = regexp.MustCompile(`^\d\d?[-/.]\d\d?([-/.]\d{2,4})?$`)
	// "5 jan 2027" or "january 5th".
	wordedDate = regexp.MustCompile(`^(?:(\d\d?)(?:st|nd|rd|th)? ([a-z]+)|([a-z]+) (\d\d?)(?:st|nd|rd|th)?)(?: (\d{4}))?$`)
)

// ParseTime reads a moment as people type it. One with no offset is in now's zone, and one
// with part of its date missing is the next that fits.
func ParseTime(text string, now time.Time) (time.Time, error) {
	const longest = 100
	if len(text) > longest {
		return time.Time{}, fmt.Errorf("a time can be at most %d characters long", longest)
	}
	t, err := parseTime(tidy(strings.ToLower(text)), now)
	if err != nil {
		return time.Time{}, fmt.Errorf("the time %q cannot be used: %w", text, err)
	}
	return t.In(now.Location()), nil
}

// parseFuture is ParseTime for something that has yet to happen.
func parseFuture(text string, now time.Time) (time.Time, error) {
	t, err := ParseTime(text, now)
	if err == nil && t.Before(now.Add(-justNow)) {
		err = fmt.Errorf("the time %s is in the past: it is now %s", t.Format(fullLayout), now.Format(fullLayout))
	}
	return t, err
}

func parseTime(text string, now time.Time) (time.Time, error) {
	if delay, ok := delayIn(text); ok {
		d, err := config.ParseTaskDuration(delay)
		return now.Add(d), err
	}
	if epochMillis.MatchString(text) {
		ms, err := strconv.ParseInt(text, 10, 64)
		return time.UnixMilli(ms), err
	}
	text = tidy(fillers.ReplaceAllString(isoJoint.ReplaceAllString(text, "$1 $2"), " "))
	text = fraction.ReplaceAllString(text, "$1")
	if match := offsetAtEnd.FindStringSubmatch(text); match != nil {
		text, now = strings.TrimSuffix(text, match[2]), now.In(fixedZone(match[2]))
	}
	found := clockTime.FindStringSubmatchIndex(text)
	if found == nil {
		return time.Time{}, errors.New("it has no time of day; " + timeHint)
	}
	clock, ok := config.ParseTimeOfDay(text[found[2]:found[3]])
	if !ok {
		return time.Time{}, errors.New("there is no such time of day")
	}
	on := func(date time.Time) time.Time { return whenTheWallShows(date.Add(clock), now.Location()) }
	date, err := parseDate(tidy(text[:found[0]]+" "+text[found[1]:]), onTheWall(now).Truncate(day), func(date time.Time) bool { return on(date).After(now) })
	return on(date), err
}

// delayIn finds the length of time in "in 20m" or "in an hour".
func delayIn(text string) (string, bool) {
	delay, ok := strings.CutPrefix(tidy(strings.ToLower(text)), "in ")
	if article, unit, _ := strings.Cut(delay, " "); article == "a" || article == "an" {
		delay = "1 " + unit
	}
	return delay, ok && delay != ""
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

// parseDate gives midnight in UTC, as today is. ahead says whether a date is still to come.
func parseDate(text string, today time.Time, ahead func(time.Time) bool) (time.Time, error) {
	first, rest, _ := strings.Cut(text, " ")
	weekday, hasWeekday := weekdayNamed(first)
	switch {
	case text == "today", text == "" && ahead(today):
		return today, nil
	case text == "tomorrow", text == "":
		return today.Add(day), nil
	case hasWeekday && rest == "":
		for today.Weekday() != weekday || !ahead(today) {
			today = today.Add(day)
		}
		return today, nil
	case hasWeekday:
		date, err := parseDate(rest, today, ahead)
		if err == nil && date.Weekday() != weekday {
			err = fmt.Errorf("that date is a %s", date.Weekday())
		}
		return date, err
	case yearLast.MatchString(text):
		return time.Time{}, errors.New("the day and the month could be either way round: put the year first, as in 2027-01-05")
	}
	if match := numericDate.FindStringSubmatch(text); match != nil {
		return realDate(number(match[1]), time.Month(number(match[2])), number(match[3]))
	}
	if match := wordedDate.FindStringSubmatch(text); match != nil {
		if month, ok := monthNamed(match[2] + match[3]); ok {
			date := number(match[1] + match[4])
			year := cmp.Or(number(match[5]), today.Year())
			if match[5] == "" && !ahead(time.Date(year, month, date, 0, 0, 0, 0, time.UTC)) {
				year++
			}
			return realDate(year, month, date)
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date; %s", text, timeHint)
}

func realDate(year int, month time.Month, date int) (time.Time, error) {
	t := time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
	if t.Month() != month || t.Day() != date {
		return t, errors.New("there is no such date")
	}
	return t, nil
}

// number is zero for anything but digits.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func weekdayNamed(word string) (time.Weekday, bool) { return named(word, time.Sunday, time.Saturday) }

func monthNamed(word string) (time.Month, bool) { return named(word, time.January, time.December) }

// named takes any beginning of three letters or more.
func named[T interface {
	~int
	fmt.Stringer
}](word string, first, last T) (T, bool) {
	for v := first; v <= last && len(word) >= 3; v++ {
		if strings.HasPrefix(strings.ToLower(v.String()), word) {
			return v, true
		}
	}
	return 0, false
}
