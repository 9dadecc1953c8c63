package scheduler

import (
	"time"

	"conduit/conduit/config"
)

// QuietUntil is when the quiet hours around t end, or zero outside them.
func QuietUntil(settings config.Config, t time.Time) time.Time {
	from, until := settings.Tasks.QuietFrom, settings.Tasks.QuietUntil
	wall := wallClock(t.In(settings.Timezone.Location()))
	forward := func(from, to time.Duration) time.Duration { return (to - from + day) % day }
	clock := wall.Sub(wall.Truncate(day))
	if forward(from, clock) >= forward(from, until) {
		return time.Time{}
	}
	return fromWallClock(wall.Add(forward(clock, until)), settings.Timezone.Location())
}

func (s *Scheduler) isQuiet() bool { return !QuietUntil(s.Settings, s.Now()).IsZero() }
