package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/teambition/rrule-go"

	"conduit/conduit/md"
)

// Words says when the rule runs, such as "every other week on Monday at 09:00".
func (p rrulePattern) Words() string {
	o := p.options
	unit := [...]string{"year", "month", "week", "day", "hour", "minute"}[o.Freq]
	words := fmt.Sprintf("every %d %ss", o.Interval, unit)
	switch o.Interval {
	case 1:
		words = "every " + unit
	case 2:
		words = "every other " + unit
	}
	say := func(lead string, values []int, name func(int) string, tail string) {
		if len(values) > 0 {
			words += " " + lead + " " + nameRanges(values, name) + tail
		}
	}
	say("in", o.Bymonth, func(n int) string { return time.Month(n).String() }, "")
	say("in the", o.Byweekno, position, " week")
	say("on the", o.Byyearday, position, " day of the year")
	say("on the", o.Bymonthday, position, " day")
	switch onDates := len(o.Bymonthday)+len(o.Byyearday) > 0; {
	case len(o.Byweekday) == 0:
	case onDates:
		words += ", if that is " + p.weekdayWords() + ","
	default:
		words += " on " + p.weekdayWords()
	}
	if o.Freq < rrule.HOURLY && len(o.Byhour)*len(o.Byminute) <= mostTimesNamed {
		words += " at " + timesOfDay(o.Byhour, o.Byminute)
	} else {
		say("at", o.Byminute, func(minute int) string { return fmt.Sprintf(":%02d", minute) }, "")
		say("in the hours", o.Byhour, strconv.Itoa, "")
	}
	if len(o.Bysetpos) > 0 {
		words += ", but only the " + nameRanges(o.Bysetpos, position) + " of those"
	}
	if o.Count > 0 {
		words += ", " + md.Count(o.Count, "time")
	}
	if !o.Until.IsZero() {
		words += ", until " + o.Until.Format(dateLayout)
	}
	return words
}

func (p rrulePattern) weekdayWords() string {
	var names []string
	for _, weekday := range p.options.Byweekday {
		name := time.Weekday((weekday.Day() + 1) % 7).String() // the library counts from Monday
		if weekday.N() != 0 {
			name = "the " + position(weekday.N()) + " " + name
		}
		names = append(names, name)
	}
	if slices.Equal(names, []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday"}) {
		return "weekdays"
	}
	return joinWithAnd(names)
}

// position counts from the end if n is negative.
func position(n int) string {
	switch {
	case n == -1:
		return "last"
	case n < 0:
		return humanize.Ordinal(-n) + " last"
	}
	return humanize.Ordinal(n)
}
