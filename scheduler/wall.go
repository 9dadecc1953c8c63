package scheduler

import (
	"fmt"
	"time"
)

const (
	day = 24 * time.Hour
	// usualHour is when something happens that was given a day and no time.
	usualHour  = 9 * time.Hour
	wallLayout = "2006-01-02 15:04"
	dateLayout = "Mon 2 Jan 2006"
)

// wallTime is a date, with or without a time, on the clock of whichever zone applies. It is held as a time in UTC.
type wallTime struct {
	time.Time
	dateOnly bool
}

// parseWallTime reads what String has written. Empty text is the zero time.
func parseWallTime(text string) (wallTime, error) {
	if t, err := time.Parse(wallLayout, text); err == nil || text == "" {
		return wallTime{Time: t}, nil
	}
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return wallTime{}, fmt.Errorf("%q is not a date", text)
	}
	return wallTime{Time: t, dateOnly: true}, nil
}

func (w wallTime) String() string {
	if w.dateOnly {
		return w.Format(time.DateOnly)
	}
	return w.Format(wallLayout)
}

func (w wallTime) words() string {
	if w.dateOnly {
		return w.Format(dateLayout)
	}
	return w.Format(dateLayout + " 15:04")
}

func (w wallTime) orUsualHour() time.Time {
	if w.dateOnly {
		return w.Add(usualHour)
	}
	return w.Time
}

// last is the last second that w covers.
func (w wallTime) last() time.Time {
	if w.dateOnly {
		return w.Add(day - time.Second)
	}
	return w.Time
}

// wallClock is what the clocks show at t, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// fromWallClock is the first moment at which a zone's clocks show wall, or jump past it.
func fromWallClock(wall time.Time, zone *time.Location) time.Time {
	assuming := func(near time.Time) time.Time {
		_, offset := near.In(zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before, after := assuming(wall.Add(-day)), assuming(wall.Add(day))
	for _, t := range []time.Time{before, after} {
		if wallClock(t).Equal(wall) {
			return t
		}
	}
	jump, _ := before.ZoneBounds()
	return jump
}
