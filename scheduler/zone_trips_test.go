package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

func TestOnAnyTripALocalTimeComesOnceAndNoneIsPassedSilently(t *testing.T) {
	var zones []*time.Location
	for _, name := range []string{"Pacific/Honolulu", "America/Los_Angeles", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Pacific/Auckland"} {
		zones = append(zones, zoneNamed(t, name))
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		now, zone := moment(t, monday), zones[2]
		ts := &TaskStore{Settings: config.Config{Timezone: config.NewZone(zone)}, Now: func() time.Time { return now }}
		times, err := ts.series(store.Recurrence{Cron: []string{"0 8 * * *", "0 8,10,20 * * *", "30 0,23 * * *"}[seed%3]})
		if err != nil {
			t.Fatal(err)
		}
		var last, lastWall time.Time
		next, trip := times.first(now), ""
		furthest := wallClock(now.In(zone)) // the latest local time that any clock has shown
		for range 12 {
			to := zones[random.IntN(len(zones))]
			if to == zone {
				continue
			}
			trip += fmt.Sprint(" ", to, " at ", now.UTC().Format(wallLayout))
			ts.Settings.Timezone.Set(to)
			if times, err = ts.series(times.Recurrence); err != nil {
				t.Fatal(err)
			}
			unseen := times.pattern.Next(fromWallClock(furthest, to))
			mover := zoneMover{TaskStore: ts, from: zone, to: to, now: now}
			times.Recurrence, next = mover.moveSeries("job", times, last, next)
			if next.After(unseen) {
				t.Fatalf("seed %d lost %s on the trip%s", seed, unseen, trip)
			}
			zone = to
			until := now.Add(time.Duration(random.IntN(10*60)) * time.Minute)
			for !next.After(until) {
				if wall := wallClock(next.In(zone)); !wall.After(lastWall) {
					t.Fatalf("seed %d repeated %s on the trip%s", seed, wall, trip)
				}
				lastWall = wallClock(next.In(zone))
				if next.After(now) {
					now = next
				}
				if next.After(last) {
					last = next
				}
				next = times.following(next, now)
			}
			now = until
			if wall := wallClock(now.In(zone)); wall.After(furthest) {
				furthest = wall
			}
		}
	}
}
