package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

const (
	day = 24 * time.Hour
	// longest keeps sums of times and durations far from overflow.
	longest = 36500 * day
)

var durationPart = lazy.Regexp(`^(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)[\s,]*(?:and\s+)?`)

// duration is a length of time of at least least, such as "3d", or of any
// length above zero if least is empty.
func duration(field *time.Duration, least string) value {
	expected := `a length of time such as "90s", "30m", "2 hours" or "7d"`
	var floor time.Duration
	if least != "" {
		expected = fmt.Sprintf("a length of time of at least %q", least)
		var err error
		if floor, err = parseDuration(least); err != nil {
			panic("config: bad minimum duration " + least)
		}
	}
	return value{expected: expected, parse: func(text string) error {
		d, err := parseDuration(text)
		switch {
		case err != nil:
			return err
		case d == 0 || d < floor:
			return errors.New("too short")
		}
		*field = d
		return nil
	}}
}

// durationOrForever is duration, and also takes the word for no limit.
func durationOrForever(field *time.Duration, least string) value {
	limited := duration(field, least)
	return value{expected: `"forever", or ` + limited.expected, parse: func(text string) error {
		if strings.EqualFold(text, "forever") {
			*field = Forever
			return nil
		}
		return limited.parse(text)
	}}
}

func parseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return 0, errors.New("a number with no unit is ambiguous")
	}
	var total float64
	for rest := strings.Join(strings.Fields(strings.ToLower(text)), " "); rest != ""; {
		part := durationPart().FindStringSubmatch(rest)
		if part == nil {
			return 0, errUnexpected
		}
		count, err := strconv.ParseFloat(part[1], 64)
		unit := durationUnit(part[2])
		if err != nil || unit == 0 {
			return 0, errUnexpected
		}
		total += count * float64(unit)
		rest = rest[len(part[0]):]
	}
	if total > float64(longest) {
		return 0, errors.New("longer than 100 years")
	}
	return time.Duration(total).Round(time.Millisecond), nil
}

func durationUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	}
	return 0
}

// ParseDelay reads a length of time as config.toml takes it, or "never" as zero.
func ParseDelay(text string) (time.Duration, error) {
	var d time.Duration
	err := setting{value: delay(&d)}.set(strings.TrimSpace(text))
	return d, err
}

// delay is duration, and also takes "never", which it stores as zero.
func delay(field *time.Duration) value {
	length := duration(field, "")
	return value{expected: length.expected + `, or "never"`, parse: func(text string) error {
		switch strings.ToLower(text) {
		case "never", "off", "0", "0s":
			*field = 0
			return nil
		}
		return length.parse(text)
	}}
}

// ParseTaskDuration reads a length of time as the settings do.
func ParseTaskDuration(text string) (time.Duration, error) {
	d, err := parseDuration(text)
	if errors.Is(err, errUnexpected) {
		err = errors.New("write it as 20m, 2 hours or 1d")
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a length of time: %w", text, err)
	}
	return d, nil
}
