package scheduler

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"conduit/conduit/store"
)

// pattern is a cron schedule or a recurrence rule.
type pattern interface {
	Next(after time.Time) time.Time
	Words() string
}

// series is the times of something that repeats: those of its pattern, from its start to its
// end, less what has been skipped or paused.
type series struct {
	store.Recurrence
	pattern    pattern
	every      time.Duration // set for an interval, whose times depend on its beat
	zone       *time.Location
	start, end wallTime
}

var errNoSeries = errors.New("it does not repeat, so give it another time instead")

func (ts *TaskStore) series(r store.Recurrence) (series, error) {
	zone, err1 := ts.zone(r.Zone)
	start, err2 := parseWallTime(r.Starts)
	end, err3 := parseWallTime(r.Ends)
	s, err := series{Recurrence: r, zone: zone, start: start, end: end}, cmp.Or(err1, err2, err3)
	switch {
	case err != nil:
	case r.RRule != "":
		s.pattern, err = parseRRule(r.RRule, start, zone)
	case r.Cron != "":
		var c Cron
		c, err = ParseCron(r.Cron, zone)
		s.pattern, s.every = c, c.every
	default:
		err = errNoSeries
	}
	return s, err
}

// following is the first time after now, or zero if there is none. An interval keeps to beat,
// which is one of its times.
func (s series) following(beat, now time.Time) time.Time {
	after, next := s.notUntil(now), beat
	switch {
	case s.every == 0:
		next = s.pattern.Next(after)
	case !beat.After(after):
		next = beat.Add((after.Sub(beat)/s.every + 1) * s.every)
	}
	if next.IsZero() || !s.end.IsZero() && next.After(whenTheWallShows(s.end.last(), s.zone)) {
		return time.Time{}
	}
	return next.In(s.zone)
}

// notUntil is now, or a later moment up to which the series has no time.
func (s series) notUntil(now time.Time) time.Time {
	bounds := []time.Time{now, s.Skipped, s.PausedUntil.Add(-time.Second)}
	if !s.start.IsZero() {
		bounds = append(bounds, whenTheWallShows(s.start.Time, s.zone).Add(-time.Second))
	}
	return slices.MaxFunc(bounds, time.Time.Compare)
}

// firstBeat is what an interval is counted from, if it is set now.
func (s series) firstBeat(now time.Time) time.Time {
	if !s.start.IsZero() {
		return whenTheWallShows(s.start.orUsualHour(), s.zone)
	}
	return now.Add(s.every).Truncate(time.Second)
}

// first is the first time of a series that is set now.
func (s series) first(now time.Time) time.Time { return s.following(s.firstBeat(now), now) }

// from lists a time of the series and those that follow it.
func (s series) from(t time.Time, count int) (times []time.Time) {
	for ; len(times) < count && !t.IsZero(); t = s.following(t, t) {
		times = append(times, t.In(s.zone))
	}
	return times
}

// words says when the series runs.
func (s series) words() string {
	words := s.pattern.Words()
	if !s.end.IsZero() {
		words += ", until " + s.end.words()
	}
	if s.Zone != "" {
		words += " (" + s.Zone + ")"
	}
	return words
}

// following is when something that was due happens again, or zero if it does not.
func (ts *TaskStore) following(r store.Recurrence, beat, now time.Time) (time.Time, error) {
	if !r.Repeats() {
		return time.Time{}, nil
	}
	s, err := ts.series(r)
	if err != nil {
		return time.Time{}, err
	}
	return s.following(beat, now), nil
}

// SeriesDraft is a repeating schedule as somebody typed it. What is empty stays as it is.
type SeriesDraft struct {
	Cron, RRule, Zone, Starts, Ends string
}

func (d SeriesDraft) hasPattern() bool { return !isBlank(d.Cron) || !isBlank(d.RRule) }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// meansNone says whether a word takes a setting away.
func meansNone(text string) bool {
	return slices.Contains([]string{"none", "never", "off"}, strings.ToLower(tidy(text)))
}

// applySeries checks a draft and puts it in r. It says whether that has changed r's times.
func (ts *TaskStore) applySeries(r *store.Recurrence, d SeriesDraft, now time.Time) (changed bool, err error) {
	before := *r
	rule, ruleStart, ruleZone := splitRRule(d.RRule)
	d.Starts, d.Ends = cmp.Or(tidy(d.Starts), ruleStart), tidy(d.Ends)
	zone, err := ts.zone(cmp.Or(tidy(d.Zone), ruleZone, r.Zone))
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
		return false, errors.New("only what repeats can have a start or an end")
	}
	if r.Cron != before.Cron || r.RRule != before.RRule {
		r.Skipped = time.Time{}
		if r.RRule+before.RRule != "" { // a rule's start is part of it
			r.Starts = ""
		}
	}
	if err := cmp.Or(takeDate(&r.Starts, d.Starts, now), takeDate(&r.Ends, d.Ends, now)); err != nil {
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

func takeDate(field *string, typed string, now time.Time) error {
	if meansNone(typed) {
		*field = ""
	} else if typed != "" {
		p, err := parsePhrase(typed, now)
		if err != nil {
			return err
		}
		*field = p.onTheWall().String()
	}
	return nil
}

func (ts *TaskStore) checkTimeLeft(r store.Recurrence, now time.Time) error {
	s, err := ts.series(r)
	if err == nil && s.first(now).IsZero() {
		return errors.New("the schedule has no time to come: there is no such date before its end")
	}
	return err
}

// Upcoming lists the first times of a schedule that is set now, or else those from a time that was typed.
// That time is a rule's start, and is not itself one of a cron schedule's times.
func (ts *TaskStore) Upcoming(d SeriesDraft, from string, count int) ([]time.Time, error) {
	zone, err := ts.zone(tidy(d.Zone))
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
			d.Starts, now = p.onTheWall().String(), now.Add(-time.Second)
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
	if meansNone(typed) || strings.EqualFold(tidy(typed), "now") {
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

// interruption says that a series is paused or has skipped a time, with a comma after it, or is empty.
func (ts *TaskStore) interruption(r store.Recurrence) string {
	switch now := ts.Now(); {
	case r.PausedUntil.After(now):
		return "paused until " + strings.TrimSuffix(ts.When(r.PausedUntil), " 00:00") + ", "
	case r.Skipped.After(now):
		return "skips " + ts.When(r.Skipped) + ", "
	}
	return ""
}
