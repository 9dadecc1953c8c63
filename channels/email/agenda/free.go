package agenda

import (
	"slices"
	"time"
)

// Hours are the part of each day that counts, as the clock shows it.
type Hours struct{ From, To time.Duration }

func onClock(day time.Time, clock time.Duration) time.Time {
	if clock == 0 {
		return DaysAfter(day, 0)
	}
	return time.Date(day.Year(), day.Month(), day.Day(), 0, int(clock.Minutes()), 0, 0, day.Location())
}

// Free lists the gaps of at least least between busy spans, within a span and the hours of each of its days.
func Free(within Span, hours Hours, busy []Span, least time.Duration) (free []Span) {
	busy = slices.SortedFunc(slices.Values(busy), func(a, b Span) int { return a.Start.Compare(b.Start) })
	zone := within.Start.Location()
	for day := DaysAfter(within.Start, 0); day.Before(within.End); day = DaysAfter(day, 1) {
		from, to := later(onClock(day, hours.From), within.Start), earlier(onClock(day, hours.To), within.End)
		for _, b := range append(busy, Span{Start: to, End: to}) {
			if until := earlier(b.Start, to); until.Sub(from) >= least {
				free = append(free, Span{Start: from.In(zone), End: until.In(zone)})
			}
			from = later(from, b.End)
		}
	}
	return free
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
