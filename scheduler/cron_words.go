package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"conduit/conduit/md"
)

const (
	// The library sets this bit for a field that is a bare star.
	starBit = 1 << 63
	// More times of day than this are given by their hours and minutes.
	mostTimesNamed = 6
)

// Words says when the schedule runs, such as "every weekday at 08:00".
func (c Cron) Words() string {
	if c.every != 0 {
		return md.Every(c.every)
	}
	minutes, hours, days := fieldValues(c.fields.Minute), fieldValues(c.fields.Hour), c.dayWords()
	if len(minutes)*len(hours) <= mostTimesNamed {
		return days + " at " + timesOfDay(hours, minutes)
	}
	words := "every hour at " + nameRanges(minutes, func(minute int) string { return fmt.Sprintf(":%02d", minute) })
	if step := evenStep(minutes, 60); step == 1 {
		words = "every minute"
	} else if step > 1 && step < 60 {
		words = fmt.Sprintf("every %d minutes", step)
	}
	if step := evenStep(hours, 24); step > 1 && len(minutes) == 1 {
		words = fmt.Sprintf("every %d hours from 00:%02d", step, minutes[0])
	} else if step != 1 {
		var ranges []string
		for _, run := range consecutive(hours) {
			ranges = append(ranges, fmt.Sprintf("from %02d:%02d to %02d:%02d", run[0], minutes[0], run[len(run)-1], minutes[len(minutes)-1]))
		}
		words += " " + joinWithAnd(ranges)
	}
	if days == "every day" {
		return words
	}
	return words + ", " + days
}

func timesOfDay(hours, minutes []int) string {
	var times []string
	for _, hour := range hours {
		for _, minute := range minutes {
			times = append(times, fmt.Sprintf("%02d:%02d", hour, minute))
		}
	}
	return joinWithAnd(times)
}

func (c Cron) dayWords() string {
	dates, weekdays, months := fieldValues(c.fields.Dom), fieldValues(c.fields.Dow), fieldValues(c.fields.Month)
	byWeekday := "every " + nameRanges(weekdays, func(n int) string { return time.Weekday(n).String() })
	if slices.Equal(weekdays, []int{1, 2, 3, 4, 5}) {
		byWeekday = "every weekday"
	}
	byDate := "on the " + nameRanges(dates, humanize.Ordinal)
	ofMonths, inMonths := " of each month", ""
	if len(months) < 12 {
		names := nameRanges(months, func(n int) string { return time.Month(n).String() })
		ofMonths, inMonths = " of "+names, " in "+names
	}
	// With both fields set, either one is enough.
	either := (c.fields.Dom|c.fields.Dow)&starBit == 0
	switch allDates, allWeekdays := len(dates) == 31, len(weekdays) == 7; {
	case allDates && allWeekdays, either && (allDates || allWeekdays):
		return "every day" + inMonths
	case either:
		return byDate + ofMonths + " and also " + byWeekday + inMonths
	case allDates:
		return byWeekday + inMonths
	}
	return byDate + ofMonths
}

// fieldValues lists the values that a cron field allows, which the library keeps as bits.
func fieldValues(set uint64) (numbers []int) {
	for n := range 60 {
		if set&(1<<n) != 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// evenStep is the step of numbers that divide a cycle evenly from zero, as 0, 20 and 40 do 60.
// It is zero for any others.
func evenStep(numbers []int, cycle int) int {
	step := cycle / len(numbers)
	for i, n := range numbers {
		if n != i*step || cycle%len(numbers) != 0 {
			return 0
		}
	}
	return step
}

// consecutive splits rising numbers wherever one is missing.
func consecutive(numbers []int) (found [][]int) {
	start := 0
	for i := range numbers {
		if i+1 == len(numbers) || numbers[i+1] != numbers[i]+1 {
			found = append(found, numbers[start:i+1])
			start = i + 1
		}
	}
	return found
}

// nameRanges names numbers, with a range for three or more in a row: "Monday to Wednesday and Friday".
func nameRanges(numbers []int, name func(int) string) string {
	var items []string
	for _, run := range consecutive(numbers) {
		if len(run) > 2 {
			items = append(items, name(run[0])+" to "+name(run[len(run)-1]))
			continue
		}
		for _, n := range run {
			items = append(items, name(n))
		}
	}
	return joinWithAnd(items)
}
