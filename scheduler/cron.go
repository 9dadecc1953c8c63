package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"conduit/conduit/config"
	"conduit/conduit/lazy"
)

const (
	longestSpec = 500
	cronHint    = "a schedule is five fields (minute, hour, day, month, weekday) such as `0 8 * * mon-fri`, or `@daily`, or `@every 90m`"
	everyHour   = 1<<24 - 1
)

// Cron is a repeating schedule in a zone. The library only parses it and steps through
// calendars with no clock changes: left to itself, it skips or doubles a run on those days.
type Cron struct {
	spec   string
	zone   *time.Location
	fields cron.SpecSchedule
	every  time.Duration // set for @every, which has no fields
}

var (
	cronSeparator = lazy.Regexp(` ?([,/-]) ?`)
	cronWord      = lazy.Regexp(`[a-z]{4,}`)
	cronItem      = lazy.Regexp(`^(\*|\?|\w+(?:-\w+)?)(?:/(\d+))?$`)
	// Sunday is 0 to the library, and so cannot end a range.
	toSunday = lazy.Regexp(`^(?:(\w+)-(?:7|sun)|7)(?:/(\d+))?$`)
)

// ParseCron reads a schedule, and refuses one that would never run or not as it reads.
func ParseCron(spec string, zone *time.Location) (Cron, error) {
	if len(spec) > longestSpec {
		return Cron{}, fmt.Errorf("a schedule can be at most %d characters long", longestSpec)
	}
	c := Cron{spec: oneLine(strings.ToLower(spec)), zone: zone}
	if err := c.parse(); err != nil {
		return Cron{}, fmt.Errorf("the schedule %q cannot be used: %w", spec, err)
	}
	return c, nil
}

func (c *Cron) parse() (err error) {
	if strings.Contains(c.spec, "tz=") {
		return errors.New("give the time zone separately")
	}
	if interval, ok := strings.CutPrefix(c.spec, "@every "); ok {
		if c.every, err = config.ParseTaskDuration(interval); err == nil && c.every < time.Minute {
			return errors.New("the shortest interval is a minute")
		}
		return err
	}
	standard := c.spec
	if !strings.HasPrefix(c.spec, "@") {
		c.spec = cronSeparator().ReplaceAllString(c.spec, "$1")
		if standard, err = standardFields(strings.Fields(c.spec)); err != nil {
			return err
		}
	}
	parsed, err := cron.ParseStandard(standard)
	if err != nil {
		return fmt.Errorf("%s; %s", cronProblem(standard), cronHint)
	}
	c.fields = *parsed.(*cron.SpecSchedule)
	c.fields.Location = time.UTC
	if c.fields.Next(time.Unix(0, 0)).IsZero() {
		return errors.New("there is no such date")
	}
	return nil
}

// cronProblem names the field that the library refuses, whose own errors do not suit a reader.
func cronProblem(spec string) string {
	ranges := []string{"a minute, from 0 to 59", "an hour, from 0 to 23", "a day, from 1 to 31", "a month, from 1 to 12", "a weekday, from 0 to 7"}
	if fields := strings.Fields(spec); len(fields) == len(ranges) {
		for i, field := range fields {
			alone := slices.Repeat([]string{"*"}, len(ranges))
			alone[i] = field
			if _, err := cron.ParseStandard(strings.Join(alone, " ")); err != nil {
				return fmt.Sprintf("%q is not %s, nor a rising range or a step of those", field, ranges[i])
			}
		}
	}
	return "there is no such schedule"
}

// standardFields rewrites what people type as what the library takes.
func standardFields(fields []string) (string, error) {
	sizes := []int{60, 24, 31, 12, 7}
	switch {
	case len(fields) == len(sizes)+1:
		return "", errors.New("it has six fields, but there is none for seconds, as the shortest interval is a minute")
	case len(fields) != len(sizes):
		return "", errors.New(cronHint)
	}
	for i, field := range fields {
		items := strings.Split(cronWord().ReplaceAllStringFunc(field, shortName), ",")
		for j, item := range items {
			match := cronItem().FindStringSubmatch(item)
			if match == nil {
				return "", fmt.Errorf("%q is not a value, a range or a step; %s", item, cronHint)
			}
			if step, _ := strconv.Atoi(match[2]); step > sizes[i] { // absent is zero
				return "", fmt.Errorf("the step in %q is longer than its field: write an interval such as `@every 90m`", item)
			}
			if i == len(sizes)-1 {
				items[j] = spellOutSunday(item)
			}
		}
		fields[i] = strings.Join(items, ",")
	}
	return strings.Join(fields, " "), nil
}

func shortName(word string) string {
	_, isDay := weekdayNamed(word)
	if _, isMonth := monthNamed(word); isDay || isMonth {
		return word[:3]
	}
	return word
}

func spellOutSunday(item string) string {
	match := toSunday().FindStringSubmatch(item)
	if match == nil {
		return item
	}
	first, err := strconv.Atoi(match[1])
	if day, ok := weekdayNamed(match[1]); ok {
		first, err = int(day), nil
	}
	if match[1] == "" || match[1] == "sun" && strings.Contains(item, "-sun") {
		first, err = 7, nil
	}
	step := 1
	if match[2] != "" {
		step, _ = strconv.Atoi(match[2]) // it has been bounded
	}
	if err != nil || first > 7 || step == 0 {
		return item // for the library to refuse
	}
	var days []string
	for day := first; day <= 7; day += step {
		days = append(days, strconv.Itoa(day%7))
	}
	return strings.Join(slices.Compact(days), ",")
}

// String is the schedule as it was typed, less stray spaces and capitals.
func (c Cron) String() string { return c.spec }

// Next is the first run after a time.
func (c Cron) Next(after time.Time) time.Time {
	switch {
	case c.every != 0:
		return after.Add(c.every).Truncate(time.Second).In(c.zone)
	case c.fields.Hour&everyHour == everyHour:
		return c.nextInAnyHour(after)
	}
	// Each time on the wall is one run, whether the clocks skip it or show it twice.
	for wall := c.fields.Next(wallClock(after.In(c.zone))); !wall.IsZero(); wall = c.fields.Next(wall) {
		if t := fromWallClock(wall, c.zone); t.After(after) {
			return t
		}
	}
	return time.Time{}
}

// nextInAnyHour keeps the pace of a frequent schedule through a repeated hour, by taking
// each of the zone's offsets in turn.
func (c Cron) nextInAnyHour(after time.Time) time.Time {
	for within := after; ; {
		_, offset := within.In(c.zone).Zone()
		_, change := within.In(c.zone).ZoneBounds()
		fields := c.fields
		fields.Location = time.FixedZone("", offset)
		if t := fields.Next(after); change.IsZero() || t.Before(change) {
			return t.In(c.zone)
		}
		within, after = change, change.Add(-time.Second)
	}
}
