package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

// MostTaskTurns is the highest turn limit that a task can have.
const MostTaskTurns = 1000

// Tasks is the [tasks] table.
type Tasks struct {
	// The quiet hours, as times after midnight. They are equal if there are none.
	QuietFrom, QuietUntil time.Duration

	MaxTurns  int
	TimeLimit time.Duration
	DailyCap  float64 // zero for none
}

func (t *Tasks) table() table {
	return table{name: "tasks", settings: []setting{{
		key:     "quiet_hours",
		help:    "When scheduled runs make no sound, and their cards wait for the morning. Reminders still ring.",
		example: "22:00-07:00",
		value:   value{expected: `two times of day, such as "22:00-07:00"`, parse: t.parseQuietHours},
	}, {
		key:      "max_turns",
		help:     "How many times one run of a new task may call the model.",
		fallback: "30",
		value:    positive(&t.MaxTurns, MostTaskTurns, fmt.Sprint("a number from 1 to ", MostTaskTurns)),
	}, {
		key:      "time_limit",
		help:     "How long one run of a new task may work. Waiting for you does not count.",
		fallback: "30m",
		value:    duration(&t.TimeLimit, "1s"),
	}, {
		key:      "daily_cap",
		help:     "The US dollars, at API list prices, that a new task may use in 24 hours before it is paused. 0 is no cap.",
		fallback: "10",
		value: value{
			expected: "an amount such as 10 or 2.50",
			bare:     true,
			parse: func(text string) (err error) {
				if t.DailyCap, err = ParseDollars(text); err != nil {
					return errUnexpected
				}
				return nil
			},
			canonical: func() string { return strconv.FormatFloat(t.DailyCap, 'f', -1, 64) },
		},
	}}}
}

var (
	quietHoursDash = lazy.Regexp(`-|–|\bto\b`)
	timeOfDay      = lazy.Regexp(`^(\d\d?)(?:[:.]([0-5]\d)(?::([0-5]\d))?)?(am|pm)?$`)
	dollars        = lazy.Regexp(`^\$?\s*(\d{1,6}(?:\.\d+)?|\.\d+)$`)
)

func (t *Tasks) parseQuietHours(text string) error {
	ends := quietHoursDash().Split(strings.ToLower(text), -1)
	if len(ends) != 2 {
		return errUnexpected
	}
	from, fromOK := ParseTimeOfDay(ends[0])
	until, untilOK := ParseTimeOfDay(ends[1])
	if !fromOK || !untilOK {
		return errUnexpected
	}
	if from == until {
		return errors.New("they begin and end at the same time")
	}
	t.QuietFrom, t.QuietUntil = from, until
	return nil
}

// ParseTimeOfDay reads "08:00", "8" or "8:30 pm" as a time after midnight.
func ParseTimeOfDay(text string) (time.Duration, bool) {
	text = strings.Join(strings.Fields(strings.ToLower(text)), "")
	match := timeOfDay().FindStringSubmatch(strings.NewReplacer("noon", "12pm", "midnight", "12am").Replace(text))
	if match == nil {
		return 0, false
	}
	number := func(digits string) time.Duration {
		n, _ := strconv.Atoi(digits) // absent is zero
		return time.Duration(n)
	}
	hour, half := number(match[1]), match[4]
	if hour > 23 || half != "" && (hour == 0 || hour > 12) {
		return 0, false
	}
	if half != "" {
		hour %= 12
	}
	if half == "pm" {
		hour += 12
	}
	return hour*time.Hour + number(match[2])*time.Minute + number(match[3])*time.Second, true
}

// ParseDollars reads "2.50" or "$2.50".
func ParseDollars(text string) (float64, error) {
	match := dollars().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, fmt.Errorf("%q is not an amount of dollars, such as 10 or 2.50", text)
	}
	return strconv.ParseFloat(match[1], 64)
}
