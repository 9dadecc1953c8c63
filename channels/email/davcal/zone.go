package davcal

import (
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

const (
	dateLayout = "20060102"
	wallLayout = "20060102T150405"
	utcLayout  = wallLayout + "Z"

	maxOnsets = 5000
)

// zone gives the offset from UTC at an instant. A time on its wall clock is written as if in UTC,
// so that adding days to it meets no change of the clocks.
type zone func(instant time.Time) time.Duration

func zoneOf(location *time.Location) zone {
	return func(instant time.Time) time.Duration {
		_, seconds := instant.In(location).Zone()
		return time.Duration(seconds) * time.Second
	}
}

func (z zone) wall(instant time.Time) time.Time { return instant.UTC().Add(z(instant)) }

// instant follows RFC 5545: a time that happens twice is the first, and one that is skipped has
// the offset from before the gap.
func (z zone) instant(wall time.Time) time.Time {
	before, after := z(wall.AddDate(0, 0, -1)), z(wall.AddDate(0, 0, 1))
	if z(wall.Add(-before)) != before && z(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// findZone prefers the database of zones, since an object's own description may be out of date.
// Outlook's names are only in the description.
func findZone(data *ical.Calendar, id string, fallback zone) zone {
	if location, err := time.LoadLocation(id); err == nil && id != "Local" {
		return zoneOf(location)
	}
	for _, child := range data.Children {
		if child.Name == ical.CompTimezone && textOf(child, ical.PropTimezoneID) == id {
			if described := describedZone(child); described != nil {
				return described
			}
		}
	}
	return fallback
}

type onset struct {
	at       time.Time
	from, to time.Duration
}

// describedZone is nil for a VTIMEZONE that says nothing.
func describedZone(description *ical.Component) zone {
	var onsets []onset
	horizon := time.Now().AddDate(100, 0, 0)
	for _, observance := range description.Children {
		from, hasFrom := parseOffset(textOf(observance, ical.PropTimezoneOffsetFrom))
		to, hasTo := parseOffset(textOf(observance, ical.PropTimezoneOffsetTo))
		start, err := time.Parse(wallLayout, textOf(observance, ical.PropDateTimeStart))
		if !hasFrom || !hasTo || err != nil {
			continue
		}
		for wall := range repetitions(observance, start, func(time.Time) time.Duration { return from }) {
			if wall.After(horizon) || len(onsets) == maxOnsets {
				break
			}
			onsets = append(onsets, onset{wall.Add(-from), from, to})
		}
		for _, prop := range observance.Props.Values(ical.PropRecurrenceDates) {
			for value := range strings.SplitSeq(prop.Value, ",") {
				if wall, err := time.Parse(wallLayout, value); err == nil {
					onsets = append(onsets, onset{wall.Add(-from), from, to})
				}
			}
		}
	}
	if len(onsets) == 0 {
		return nil
	}
	slices.SortFunc(onsets, func(a, b onset) int { return a.at.Compare(b.at) })
	return func(instant time.Time) time.Duration {
		next, _ := slices.BinarySearchFunc(onsets, instant.Add(time.Nanosecond), func(o onset, t time.Time) int { return o.at.Compare(t) })
		if next == 0 {
			return onsets[0].from
		}
		return onsets[next-1].to
	}
}

func parseOffset(text string) (time.Duration, bool) {
	for _, layout := range []string{"-0700", "-070000"} {
		if t, err := time.Parse(layout, text); err == nil {
			_, seconds := t.Zone()
			return time.Duration(seconds) * time.Second, true
		}
	}
	return 0, false
}
