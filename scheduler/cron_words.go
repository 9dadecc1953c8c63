package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"conduit/conduit/md"
)

const (
	// The library sets this bit for a field that is a bare star.
	starBit = 1 << 63
	// More times of day than this are given by their hours and minutes.
	mostTimesSpelt = 6
)

// Words says when the schedule runs, such as "every weekday at 08:00".
func (c Cron) Words() string {
	if c.every != 0 {
		return md.Every(c.every)
	}
	minutes, hours, days := members(c.fields.Minute), members(c.fields.Hour), c.dayWords()
	if len(minutes)*len(hours) <= mostTimesSpelt {
		return days + " at " + timesOfDay(hours, minutes)
	}
	words := "every hour at " + spans(minutes, func(minute int) string { return fmt.Sprintf(":%02d", minute) })
	if step := pace(minutes, 60); step == 1 {
		words = "every minute"
	} else if step > 1 && step < 60 {
		words = fmt.Sprintf("every %d minutes", step)
	}
	if step := pace(hours, 24); step > 1 && len(minutes) == 1 {
		words = fmt.Sprintf("every %d hours from 00:%02d", step, minutes[0])
	} else if step != 1 {
		var ranges []string
		for _, run := range runs(hours) {
			ranges = append(ranges, fmt.Sprintf("from %02d:%02d to %02d:%02d", run[0], minutes[0], run[len(run)-1], minutes[len(minutes)-1]))
		}
		words += " " + list(ranges)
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
	return list(times)
}

func (c Cron) dayWords() string {
	dates, weekdays, months := members(c.fields.Dom), members(c.fields.Dow), members(c.fields.Month)
	byWeekday := "every " + spans(weekdays, func(n int) string { return time.Weekday(n).String() })
	if slices.Equal(weekdays, []int{1, 2, 3, 4, 5}) {
		byWeekday = "every weekday"
	}
	byDate := "on the " + spans(dates, humanize.Ordinal)
	ofMonths, inMonths := " of each month", ""
	if len(months) < 12 {
		names := spans(months, func(n int) string { return time.Month(n).String() })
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

func members(set uint64) (numbers []int) {
	for n := range 60 {
		if set&(1<<n) != 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// pace is the step of numbers that go evenly round a dial from zero, or else zero.
func pace(numbers []int, dial int) int {
	step := dial / len(numbers)
	for i, n := range numbers {
		if n != i*step || dial%len(numbers) != 0 {
			return 0
		}
	}
	return step
}

// runs cuts numbers wherever one is missing.
func runs(numbers []int) (found [][]int) {
	start := 0
	for i := range numbers {
		if i+1 == len(numbers) || numbers[i+1] != numbers[i]+1 {
			found, start = append(found, numbers[start:i+1]), i+1
		}
	}
	return found
}

func spans(numbers []int, name func(int) string) string {
	var items []string
	for _, run := range runs(numbers) {
		if len(run) > 2 {
			items = append(items, name(run[0])+" to "+name(run[len(run)-1]))
			continue
		}
		for _, n := range run {
			items = append(items, name(n))
		}
	}
	return list(items)
}

func list(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// money shows a small amount as more than nothing.
func money(dollars float64) string {
	decimals := 2
	if dollars > 0 && dollars < 0.01 {
		decimals = 4
	}
	return "$" + strconv.FormatFloat(dollars, 'f', decimals, 64)
}
