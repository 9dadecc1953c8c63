package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"

	"conduit/conduit/lazy"
)

const (
	rruleHint    = "a rule is parts such as `FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9`"
	mostInterval = 1000
	mostCount    = 10_000
	icalLayout   = "20060102T150405"
)

// rrulePattern is a recurrence rule of RFC 5545 in a zone. Like Cron, it has the library step
// through a calendar with no clock changes, so its options hold times on the wall.
type rrulePattern struct {
	options rrule.ROption
	zone    *time.Location
}

var (
	rruleSeparator = lazy.Regexp(`\s*([=,:;])\s*`)
	rruleStart     = lazy.Regexp(`(?i)DTSTART(?:;VALUE=[A-Z-]+)?(?:;TZID=([^:;]+))?[:=](\d{8})(?:T(\d{4})\d\d(Z?))?`)
	rrulePart      = lazy.Regexp(`^(FREQ|INTERVAL|COUNT|UNTIL|WKST|BY(?:SETPOS|MONTH|MONTHDAY|YEARDAY|WEEKNO|DAY|HOUR|MINUTE|SECOND))=(.+)$`)
	rruleItem      = lazy.Regexp(`^[+-]?\d{1,5}$|^([+-]?\d\d?)?[A-Z]+$|^\d{8}(T\d{6}Z?)?$`)
)

// splitRRule tidies a rule as it was typed or pasted from a calendar, and takes out its DTSTART.
// That gives a start and, if it names one, a zone.
func splitRRule(text string) (rule, starts, zone string) {
	text = rruleSeparator().ReplaceAllString(text, "$1")
	if match := rruleStart().FindStringSubmatch(text); match != nil {
		text, zone = strings.Replace(text, match[0], " ", 1), match[1]
		starts = match[2][:4] + "-" + match[2][4:6] + "-" + match[2][6:]
		if match[3] != "" {
			starts += " " + match[3][:2] + ":" + match[3][2:] + match[4]
		}
	}
	text = strings.Replace(strings.ToUpper(text), "RRULE:", " ", 1)
	return strings.Join(strings.Fields(strings.ReplaceAll(text, ";", " ")), ";"), starts, zone
}

// parseRRule reads a rule that splitRRule has tidied. What the rule leaves open comes from its start.
func parseRRule(rule string, start wallTime, zone *time.Location) (rrulePattern, error) {
	if len(rule) > longestSpec {
		return rrulePattern{}, fmt.Errorf("a rule can be at most %d characters long", longestSpec)
	}
	p := rrulePattern{zone: zone}
	err := p.parse(rule)
	if err == nil {
		p.fillFrom(start)
		err = p.check()
	}
	if err != nil {
		return rrulePattern{}, fmt.Errorf("the rule %q cannot be used: %w", rule, err)
	}
	return p, nil
}

// parse tries each part alone first, since the library's errors neither name the part nor suit a reader.
func (p *rrulePattern) parse(rule string) error {
	values := map[string]string{}
	for part := range strings.SplitSeq(rule, ";") {
		match := rrulePart().FindStringSubmatch(part)
		if match == nil {
			return fmt.Errorf("%q is not a part that Conduit knows; %s", part, rruleHint)
		}
		if values[match[1]] != "" {
			return fmt.Errorf("it has %s twice", match[1])
		}
		values[match[1]] = match[2]
		if !isValidPart(part, match[2]) {
			return fmt.Errorf("%s cannot be %s", match[1], match[2])
		}
	}
	options, err := rrule.StrToROption(rule)
	if err != nil {
		return errors.New("it has no FREQ; " + rruleHint)
	}
	switch until := values["UNTIL"]; {
	case strings.HasSuffix(until, "Z"):
		options.Until = wallClock(options.Until.In(p.zone))
	case until != "" && len(until) < len(icalLayout):
		options.Until = options.Until.Add(day - time.Second)
	}
	p.options = *options
	return nil
}

func isValidPart(part, value string) bool {
	for item := range strings.SplitSeq(value, ",") {
		if !rruleItem().MatchString(item) {
			return false
		}
	}
	options, err := rrule.StrToROption("FREQ=DAILY;INTERVAL=1;COUNT=1;" + part)
	if err == nil {
		_, err = rrule.NewRRule(*options)
	}
	return err == nil && options.Interval > 0 && options.Count > 0
}

// fillFrom spells out what the library would take from the start, so that startNear may move that.
func (p *rrulePattern) fillFrom(start wallTime) {
	o, clock := &p.options, start.orUsualHour()
	o.Dtstart, o.Interval = start.Time, max(o.Interval, 1)
	fill := func(values *[]int, value int, applies bool) {
		if len(*values) == 0 && applies {
			*values = []int{value}
		}
		*values = slices.Compact(slices.Sorted(slices.Values(*values)))
	}
	noDay := len(o.Byweekno)+len(o.Byyearday)+len(o.Bymonthday)+len(o.Byweekday) == 0
	fill(&o.Bymonth, int(start.Month()), noDay && o.Freq == rrule.YEARLY)
	fill(&o.Bymonthday, start.Day(), noDay && o.Freq <= rrule.MONTHLY)
	if noDay && o.Freq == rrule.WEEKLY {
		o.Byweekday = []rrule.Weekday{ruleWeekday(start.Time)}
	}
	fill(&o.Byhour, clock.Hour(), o.Freq < rrule.HOURLY)
	fill(&o.Byminute, clock.Minute(), o.Freq < rrule.MINUTELY)
	fill(&o.Bysecond, 0, true)
}

func ruleWeekday(t time.Time) rrule.Weekday {
	return [...]rrule.Weekday{rrule.SU, rrule.MO, rrule.TU, rrule.WE, rrule.TH, rrule.FR, rrule.SA}[t.Weekday()]
}

// check refuses what RFC 5545 forbids, and what the library would search for without end or panic at.
func (p rrulePattern) check() error {
	o := p.options
	withinMonth := o.Freq == rrule.MONTHLY || len(o.Bymonth) > 0
	for _, weekday := range o.Byweekday {
		switch n := max(weekday.N(), -weekday.N()); {
		case n > 0 && o.Freq > rrule.MONTHLY:
			return errors.New("a numbered day needs FREQ=MONTHLY or FREQ=YEARLY")
		case n > 5 && withinMonth, n > 52:
			return errors.New("there is no such date")
		case (n == 0) != (o.Byweekday[0].N() == 0):
			return errors.New("its days must all have a number, or none")
		}
	}
	switch {
	case o.Freq == rrule.SECONDLY || len(o.Bysecond) > 1:
		return errors.New("the shortest interval is a minute")
	case o.Interval > mostInterval:
		return fmt.Errorf("INTERVAL can be at most %d", mostInterval)
	case o.Count > mostCount:
		return fmt.Errorf("COUNT can be at most %d", mostCount)
	case len(o.Bysetpos) > 0 && o.Freq > rrule.WEEKLY:
		return errors.New("BYSETPOS needs FREQ=WEEKLY, MONTHLY or YEARLY")
	case o.Freq > rrule.DAILY && len(o.Bymonth)+len(o.Bymonthday)+len(o.Byyearday)+len(o.Byweekno) > 0:
		return errors.New("to choose dates, write it as FREQ=DAILY with BYHOUR and BYMINUTE")
	case o.Freq > rrule.DAILY && !p.meetsItsTimes():
		return errors.New("at that interval it never meets the days, hours and minutes that it lists")
	}
	return nil
}

// meetsItsTimes says whether a rule that steps by hours or minutes ever lands on a time of the week that it lists.
func (p rrulePattern) meetsItsTimes() bool {
	allows := func(values []int, value int) bool { return len(values) == 0 || slices.Contains(values, value) }
	o, t := p.options, p.options.Dtstart
	for range 7 * day / time.Minute {
		isOnDay := len(o.Byweekday) == 0 || slices.Contains(o.Byweekday, ruleWeekday(t))
		if isOnDay && allows(o.Byhour, t.Hour()) && (o.Freq == rrule.HOURLY || allows(o.Byminute, t.Minute())) {
			return true
		}
		t = t.Add(p.step())
	}
	return false
}

// step is the length of the rule's interval, or zero if that is in months or years.
func (p rrulePattern) step() time.Duration {
	units := map[rrule.Frequency]time.Duration{rrule.WEEKLY: 7 * day, rrule.DAILY: day, rrule.HOURLY: time.Hour, rrule.MINUTELY: time.Minute}
	return units[p.options.Freq] * time.Duration(p.options.Interval)
}

// startNear moves the start on by whole intervals, to shortly before a time on the wall. The
// library counts from the start at every call, which would cost more with each day that passes.
func (p rrulePattern) startNear(wall time.Time) time.Time {
	start := p.options.Dtstart
	if p.options.Count > 0 {
		return start
	}
	if step := p.step(); step > 0 {
		return start.Add(max(wall.Sub(start)/step-1, 0) * step)
	}
	months := p.options.Interval
	if p.options.Freq == rrule.YEARLY {
		months *= 12
	}
	intervals := ((wall.Year()-start.Year())*12+int(wall.Month()-start.Month()))/months - 1
	if intervals <= 0 {
		return start
	}
	return time.Date(start.Year(), start.Month()+time.Month(intervals*months), 1, 0, 0, 0, 0, time.UTC)
}

// Next is the first time after another, or zero once the rule has ended.
func (p rrulePattern) Next(after time.Time) time.Time {
	options, wall := p.options, wallClock(after.In(p.zone))
	options.Dtstart = p.startNear(wall)
	rule, err := rrule.NewRRule(options)
	if err != nil { // each part has passed the same test
		return time.Time{}
	}
	next := rule.Iterator()
	for candidate, more := next(); more; candidate, more = next() {
		if !candidate.After(wall) {
			continue
		}
		if t := fromWallClock(candidate, p.zone); t.After(after) {
			return t
		}
	}
	return time.Time{}
}

// defaultStart is where a rule starts if nobody says: at the next time that it describes. Counted
// from today, "every other Monday" could be 13 days away. A rule that takes the place of one with
// the same interval keeps to that one's weeks or months.
func defaultStart(rule, oldRule, oldStart string, now time.Time) (string, error) {
	today := wallTime{Time: wallClock(now).Truncate(day), dateOnly: true}
	p, err := parseRRule(rule, today, now.Location())
	if err != nil {
		return "", err
	}
	o := p.options
	if old, err := parseRRule(oldRule, today, now.Location()); err == nil && oldStart != "" &&
		o.Interval > 1 && o.Count == 0 && o.Freq < rrule.HOURLY && o.Freq == old.options.Freq && o.Interval == old.options.Interval {
		date, _, _ := strings.Cut(oldStart, " ")
		return date, nil
	}
	p.options.Count = 0
	if o.Freq < rrule.HOURLY {
		p.options.Interval = 1
	}
	first := cmp.Or(p.Next(now), now)
	return wallTime{Time: wallClock(first)}.String(), nil
}
