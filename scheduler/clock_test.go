package scheduler

import (
	"testing"
	"time"

	"conduit/conduit/store"
)

func TestSchedulesComeBackWithAClockThatWasFarAhead(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		t.Run(map[bool]string{false: "while running", true: "while down"}[restarts], func(t *testing.T) {
			g := newRig(t, monday)
			const future = "2031-06-02T12:00:00-04:00"
			g.call(g.caller(home), "add_reminder", args{"text": "bins", "cron": "0 20 * * *"})
			g.sleepUntil(future)
			g.call(g.caller(home), "add_reminder", args{"text": "water", "cron": "@every 2h"})
			task := g.add("daily", Draft{Cron: new("0 9 * * *"), DailyCap: new(1.0)})
			g.add("once", Draft{At: new("2032-01-01 09:00")})
			costly := store.Turn{Outcome: store.Answered, Usage: store.Usage{Cost: 2}}
			g.end(task, store.TaskRun{}, costly)
			g.say(home, "/task daily resume")

			if restarts {
				g.restart()
			}
			g.sleepUntil(monday)
			g.holds(g.say(home, "/tasks").Plain, "next today 09:00", "1 Jan 2032")
			g.holds(g.say(home, "/todo").Plain, "next today 20:00", "next today 09:00")

			g.end(task, store.TaskRun{}, store.Turn{Outcome: store.Answered})
			if g.task("daily").Paused != "" {
				t.Error("a run that is dated in the future counts towards the cap")
			}
			g.end(task, store.TaskRun{}, costly)
			if g.task("daily").Paused == "" {
				t.Error("the cap no longer holds")
			}
			g.sleepUntil("2027-01-04T09:00:00-05:00")
			g.holds(g.say(home, "/todo").Plain, "next today 11:00")
		})
	}
}

func TestPuttingTheClockBackALittleRepeatsNothing(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pills", "cron": "0 8 * * *"})
	for _, at := range []string{"08:01", "07:50", "08:01"} {
		g.sleepUntil("2027-01-04T" + at + ":00-05:00")
	}
	if shown := g.shown("pills"); len(shown) != 1 {
		t.Errorf("it came %d times", len(shown))
	}
}

func TestSchedulesFollowTheOwnerToANewZone(t *testing.T) {
	g := newRig(t, monday)
	g.add("mine", Draft{Cron: new("0 9 * * *")})
	g.add("pinned", Draft{Cron: new("0 9 * * *"), Zone: new("america/new york")})
	g.Settings.Timezone.Set(zoneNamed(t, "America/Los_Angeles"))
	g.restart()
	g.look()
	for id, want := range map[string]string{"mine": "2027-01-04T09:00:00-08:00", "pinned": "2027-01-04T09:00:00-05:00"} {
		if next := g.task(id).NextAt; !next.Equal(moment(t, want)) {
			t.Errorf("%s is next at %s, want %s", id, next, want)
		}
	}
}

// restart has the scheduler forget what it keeps in memory.
func (g *rig) restart() { g.tickedAt, g.nextDue, g.alignedTo = time.Time{}, time.Time{}, "" }
