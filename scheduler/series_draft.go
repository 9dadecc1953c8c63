package scheduler

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"conduit/conduit/store"
)

// SeriesDraft is a repeating schedule as somebody typed it. What is empty stays as it is.
type SeriesDraft struct {
	Cron, RRule, Zone, Starts, Ends string
}

func (d SeriesDraft) hasPattern() bool { return !isBlank(d.Cron) || !isBlank(d.RRule) }

// applySeries checks a draft and puts it in r. It says whether that has changed r's times.
func (ts *TaskStore) applySeries(r *store.Recurrence, d SeriesDraft, now time.Time) (changed bool, err error) {
	before := *r
	rule, ruleStart, ruleZone := splitRRule(d.RRule)
	d.Starts, d.Ends = cmp.Or(oneLine(d.Starts), ruleStart), oneLine(d.Ends)
	zone, err := ts.zone(cmp.Or(oneLine(d.Zone), ruleZone, r.Zone))
	if err != nil {
		return false, err
	}
	if !isBlank(d.Zone) || ruleZone != "" {
		r.Zone = zone.String()
	}
	now = now.In(zone)
	switch {
	case !isBlank(d.Cron) && !isBlank(d.RRule):
		return false, errors.New("give a cron schedule or a rule, not both")
	case !isBlank(d.Cron):
		c, err := ParseCron(d.Cron, zone)
		if err != nil {
			return false, err
		}
		r.Cron, r.RRule = c.String(), ""
	case !isBlank(d.RRule):
		r.Cron, r.RRule = "", cmp.Or(rule, d.RRule)
	case !r.Repeats() && d.Starts+d.Ends != "":
		return false, errors.New("only a schedule that repeats can have a start or an end")
	}
	if r.Cron != before.Cron || r.RRule != before.RRule {
		r.Skipped = time.Time{}
		if r.RRule+before.RRule != "" { // a rule takes its days from its start, so the two change together
			r.Starts = ""
		}
	}
	if err := cmp.Or(setDate(&r.Starts, d.Starts, now), setDate(&r.Ends, d.Ends, now)); err != nil {
		return false, err
	}
	if r.RRule != "" && r.Starts == "" {
		if r.Starts, err = defaultStart(r.RRule, before.RRule, before.Starts, now); err != nil {
			return false, err
		}
	}
	if *r == before || !r.Repeats() {
		return false, nil
	}
	return true, ts.checkTimeLeft(*r, now)
}

func setDate(field *string, typed string, now time.Time) error {
	if meansNone(typed) {
		*field = ""
	} else if typed != "" {
		p, err := parsePhrase(typed, now)
		if err != nil {
			return err
		}
		*field = p.wallClock().String()
	}
	return nil
}

func (ts *TaskStore) checkTimeLeft(r store.Recurrence, now time.Time) error {
	s, err := ts.series(r)
	if err == nil && s.first(now).IsZero() {
		return errors.New("the schedule would never run: there is no such date before it ends")
	}
	return err
}

// Upcoming lists the first times of a schedule that is set now, or else those from a time that was typed.
// A rule starts at that time, and may include it. A cron schedule lists only later times.
func (ts *TaskStore) Upcoming(d SeriesDraft, from string, count int) ([]time.Time, error) {
	zone, err := ts.zone(oneLine(d.Zone))
	if err != nil {
		return nil, err
	}
	now := ts.Now().In(zone)
	if !isBlank(from) {
		p, err := parsePhrase(from, now)
		if err != nil {
			return nil, err
		}
		now = p.earliest()
		if _, ownStart, _ := splitRRule(d.RRule); !isBlank(d.RRule) && ownStart == "" {
			d.Starts = p.wallClock().String()
			now = now.Add(-time.Second)
		}
	}
	var r store.Recurrence
	if _, err := ts.applySeries(&r, d, now); err != nil {
		return nil, err
	}
	s, err := ts.series(r)
	if err != nil {
		return nil, err
	}
	return s.from(s.first(now), count), nil
}

// pauseUntil takes a date, or "now" to resume at once and bring back what was skipped.
func (ts *TaskStore) pauseUntil(r *store.Recurrence, typed string, now time.Time) error {
	if meansNone(typed) || strings.EqualFold(oneLine(typed), "now") {
		r.PausedUntil, r.Skipped = time.Time{}, time.Time{}
		return nil
	}
	zone, err := ts.zone(r.Zone)
	if err != nil {
		return err
	}
	p, err := parsePhrase(typed, now.In(zone))
	if err != nil {
		return err
	}
	r.PausedUntil = p.earliest()
	return checkFuture(r.PausedUntil, now.In(zone))
}
