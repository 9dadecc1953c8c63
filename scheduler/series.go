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
	every      time.Duration // set for an interval, whose times are counted from an anchor
	zone       *time.Location
	start, end wallTime
}

var errNoSeries = errors.New("it does not repeat, so give it another time instead")

func (ts *TaskStore) series(r store.Recurrence) (series, error) {
	zone, err1 := ts.zone(r.Zone)
	start, err2 := parseWallTime(r.Starts)
	end, err3 := parseWallTime(r.Ends)
	s := series{Recurrence: r, zone: zone, start: start, end: end}
	err := cmp.Or(err1, err2, err3)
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

// following is the first time after now, or zero if there is none. An interval is counted
// from anchor, which is one of its times.
func (s series) following(anchor, now time.Time) time.Time {
	after, next := s.ruledOutUntil(now), anchor
	switch {
	case s.every == 0:
		next = s.pattern.Next(after)
	case !anchor.After(after):
		next = anchor.Add((after.Sub(anchor)/s.every + 1) * s.every)
	}
	if next.IsZero() || !s.end.IsZero() && next.After(fromWallClock(s.end.last(), s.zone)) {
		return time.Time{}
	}
	return next.In(s.zone)
}

// ruledOutUntil is the last moment that the series' start, a pause or a skip rules out, or now if that is later.
func (s series) ruledOutUntil(now time.Time) time.Time {
	bounds := []time.Time{now, s.Skipped, s.PausedUntil.Add(-time.Second)}
	if !s.start.IsZero() {
		bounds = append(bounds, fromWallClock(s.start.Time, s.zone).Add(-time.Second))
	}
	return slices.MaxFunc(bounds, time.Time.Compare)
}

// firstAnchor is what an interval is counted from, if it is set now.
func (s series) firstAnchor(now time.Time) time.Time {
	if !s.start.IsZero() {
		return fromWallClock(s.start.orUsualHour(), s.zone)
	}
	return now.Add(s.every).Truncate(time.Second)
}

// first is the first time of a series that is set now.
func (s series) first(now time.Time) time.Time { return s.following(s.firstAnchor(now), now) }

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
func (ts *TaskStore) following(r store.Recurrence, anchor, now time.Time) (time.Time, error) {
	if !r.Repeats() {
		return time.Time{}, nil
	}
	s, err := ts.series(r)
	if err != nil {
		return time.Time{}, err
	}
	return s.following(anchor, now), nil
}

// pauseOrSkipWords says that a series is paused or has skipped a time, with a comma after it, or is empty.
func (ts *TaskStore) pauseOrSkipWords(r store.Recurrence) string {
	switch now := ts.Now(); {
	case r.PausedUntil.After(now):
		return "paused until " + strings.TrimSuffix(ts.When(r.PausedUntil), " 00:00") + ", "
	case r.Skipped.After(now):
		return "skips " + ts.When(r.Skipped) + ", "
	}
	return ""
}
