// Package agenda is the arithmetic of a calendar: reading times in the owner's zone, and finding free ones.
package agenda

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"conduit/conduit/lazy"
)

const (
	defaultLength = 30 * time.Minute
	wallLayout    = "2006-01-02T15:04:05"
)

// Span is when an event takes place. Its End is exclusive, also for whole days.
type Span struct {
	Start, End time.Time
	AllDay     bool
}

// Day is the start of a date in a zone. In a few zones the clocks skip midnight.
func Day(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Hour() == 23 {
		return start.Add(time.Hour)
	}
	return start
}

// DaysAfter is the start of the nth day after that of t.
func DaysAfter(t time.Time, n int) time.Time {
	return Day(t.Year(), t.Month(), t.Day()+n, t.Location())
}

var dateAndTime = lazy.Regexp(`^(\d{4}-\d\d-\d\d)[T ]+(\d\d?:\d\d)(:\d\d)?(?:\.\d+)? *(Z|[+-]\d\d:\d\d)?$`)

// Parse reads a date, or a date and time, which is in zone unless it has an offset.
func Parse(text string, zone *time.Location) (t time.Time, dateOnly bool, err error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return Day(date.Year(), date.Month(), date.Day(), zone), true, nil
	}
	unreadable := fmt.Errorf("%.40q is not a date such as 2027-03-09, or a time such as 2027-03-09T14:30", text)
	m := dateAndTime().FindStringSubmatch(text)
	if m == nil {
		return t, false, unreadable
	}
	if m[3] == "" {
		m[3] = ":00"
	}
	wall := m[1] + "T" + fmt.Sprintf("%05s", m[2]) + m[3]
	if m[4] != "" {
		if t, err = time.Parse(time.RFC3339, wall+m[4]); err != nil {
			return t, false, unreadable
		}
		return t.In(zone), false, nil
	}
	if t, err = time.ParseInLocation(wallLayout, wall, zone); err != nil {
		return t, false, unreadable
	}
	if t.Format(wallLayout) != wall {
		return t, false, fmt.Errorf("%s does not exist in %s, as the clocks go forward then", text, zone)
	}
	for _, shift := range []time.Duration{-time.Hour, -30 * time.Minute, 30 * time.Minute, time.Hour} {
		if t.Add(shift).Format(wallLayout) == wall {
			return t, false, fmt.Errorf("%s happens twice in %s, as the clocks go back then: add an offset, such as %s", text, zone, t.Format("-07:00"))
		}
	}
	return t, false, nil
}

// ParseSpan reads a start and an end. Bare dates mean whole days, the last included.
// With no end it is one day, or 30 minutes.
func ParseSpan(start, end string, zone *time.Location) (s Span, err error) {
	if s.Start, s.AllDay, err = Parse(start, zone); err != nil {
		return s, err
	}
	last, dateOnly := s.Start, s.AllDay
	if strings.TrimSpace(end) != "" {
		if last, dateOnly, err = Parse(end, zone); err != nil {
			return s, err
		}
	} else if !s.AllDay {
		last = last.Add(defaultLength)
	}
	s.End = last
	if dateOnly {
		s.End = DaysAfter(last, 1)
	}
	switch {
	case dateOnly != s.AllDay:
		return s, errors.New("the start and the end must both be dates, or both have a time")
	case !s.End.After(s.Start):
		return s, errors.New("the end must be after the start")
	}
	return s, nil
}

// Days is how many days a span lasts, whatever the clocks do in it.
func (s Span) Days() int { return int(math.Round(s.End.Sub(s.Start).Hours() / 24)) }

// Texts spell the start and the end as ParseSpan reads them.
func (s Span) Texts() (start, end string) {
	if s.AllDay {
		return s.Start.Format(time.DateOnly), DaysAfter(s.End, -1).Format(time.DateOnly)
	}
	return s.Start.Format(time.RFC3339), s.End.Format(time.RFC3339)
}

// String is the span as people read it.
func (s Span) String() string {
	const day = "Mon 2 Jan 2006"
	switch {
	case s.AllDay && s.Days() == 1:
		return s.Start.Format(day) + ", all day"
	case s.AllDay:
		return s.Start.Format(day) + " to " + DaysAfter(s.End, -1).Format(day) + ", all day"
	case s.Start.Format(day) == s.End.Format(day):
		return s.Start.Format(day+", 15:04") + "–" + s.End.Format("15:04 MST")
	}
	return s.Start.Format(day+", 15:04") + " to " + s.End.Format(day+", 15:04 MST")
}
