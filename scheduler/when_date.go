package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

// This file reads the date in a phrase, once its time of day has been taken out.

var (
	calendarDelay = lazy.Regexp(`^in (\d{1,4}) ?(d|days?|w|weeks?|mos?|months?|y|yrs?|years?)$`)
	numericDate   = lazy.Regexp(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$`)
	yearLast      = lazy.Regexp(`^(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d)?)?$`)
	dayOfMonth    = lazy.Regexp(`^(\d\d?)(?:st|nd|rd|th)$`)
	// "5 jan 2027" or "january 5th".
	wordedDate = lazy.Regexp(`^(?:(\d\d?)(?:st|nd|rd|th|\.)? ([a-z]+)\.?|([a-z]+)\.? (\d\d?)(?:st|nd|rd|th)?)(?: (\d{4}))?$`)
)

// addCalendarDelay counts days, weeks, months or years on the wall. A month that is too short gives its last day.
func addCalendarDelay(text string, wall time.Time) (time.Time, bool) {
	match := calendarDelay().FindStringSubmatch(text)
	if match == nil {
		return wall, false
	}
	count := number(match[1])
	switch match[2][0] {
	case 'd':
		return wall.AddDate(0, 0, count), true
	case 'w':
		return wall.AddDate(0, 0, 7*count), true
	case 'y':
		count *= 12
	}
	later := wall.AddDate(0, count, 0)
	if later.Day() != wall.Day() {
		later = later.AddDate(0, 0, -later.Day())
	}
	return later, count <= 100*12
}

// parseDate gives midnight in UTC, as today is. ahead says whether a date is still to come.
func parseDate(text string, today time.Time, ahead func(time.Time) bool) (time.Time, error) {
	first, rest, _ := strings.Cut(text, " ")
	weekday, hasWeekday := weekdayNamed(first)
	_, restIsWeekday := weekdayNamed(rest)
	switch {
	case text == "today", text == "" && ahead(today):
		return today, nil
	case text == "tomorrow", text == "tmrw", text == "":
		return today.Add(day), nil
	case text == "day after tomorrow":
		return today.Add(2 * day), nil
	case first == "next" && restIsWeekday:
		return parseDate(rest, today, today.Before)
	case first == "next" && calendarDelay().MatchString("in 1 "+rest):
		text = "in 1 " + rest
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
	}
	if date, ok := addCalendarDelay(text, today); ok {
		return date, nil
	}
	return parseCalendarDate(text, today, ahead)
}

func parseCalendarDate(text string, today time.Time, ahead func(time.Time) bool) (time.Time, error) {
	// inYear takes the next year that fits if none is given.
	inYear := func(year int, month time.Month, date int) (time.Time, error) {
		if year == 0 && !ahead(time.Date(today.Year(), month, date, 0, 0, 0, 0, time.UTC)) {
			year = today.Year() + 1
		}
		return realDate(cmp.Or(year, today.Year()), month, date)
	}
	if match := numericDate().FindStringSubmatch(text); match != nil {
		return realDate(number(match[1]), time.Month(number(match[2])), number(match[3]))
	}
	if match := yearLast().FindStringSubmatch(text); match != nil {
		date, month, year := max(number(match[1]), number(match[2])), min(number(match[1]), number(match[2])), number(match[3])
		if date <= 12 && date != month {
			return time.Time{}, errors.New("the day and the month could be either way round: name the month, as in 5 Jan")
		}
		if len(match[3]) == 2 {
			year += 2000
		}
		return inYear(year, time.Month(month), date)
	}
	if match := wordedDate().FindStringSubmatch(text); match != nil {
		if month, ok := monthNamed(match[2] + match[3]); ok {
			return inYear(number(match[5]), month, number(match[1]+match[4]))
		}
	}
	if match := dayOfMonth().FindStringSubmatch(text); match != nil {
		for date := today; date.Before(today.AddDate(0, 3, 0)); date = date.Add(day) {
			if date.Day() == number(match[1]) && ahead(date) {
				return date, nil
			}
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
