package scheduler

import (
	"fmt"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

func (g *rig) rings(want int) {
	g.Helper()
	if got := len(g.shown("🔔 pill")); got != want {
		g.Fatalf("it has rung %d times, want %d", got, want)
	}
}

func TestNoActionOnOneTimeLosesTheSeries(t *testing.T) {
	change := func(in args) func(*rig) {
		in["id"] = 1
		return func(g *rig) { g.holds(g.call(g.caller(home), "change_reminder", in), "Saved") }
	}
	for name, act := range map[string]func(*rig){
		"Done":        func(g *rig) { g.press(home, g.last(), "Done") },
		"snooze":      func(g *rig) { g.press(home, g.last(), "1 hour") },
		"the list":    func(g *rig) { g.press(home, g.press(home, g.say(home, "/todo"), "#1"), "#1") },
		"/todo done":  func(g *rig) { g.say(home, "/todo done 1") },
		"/todo again": func(g *rig) { g.say(home, "/todo remind 1 in 2h") },
		"done":        change(args{"done": true}),
		"at":          change(args{"at": "in 2h"}),
		"no_reminder": func(g *rig) {
			change(args{"no_reminder": true})(g)
			g.holds(g.say(home, "/todo").Plain, "every day at 08:00, paused")
			g.say(home, "/todo resume 1")
		},
	} {
		for _, tool := range []string{"add_reminder", "add_todo"} {
			t.Run(name+" of "+tool, func(t *testing.T) {
				g := newRig(t, monday)
				g.call(g.caller(home), tool, args{"text": "pill", "rrule": "FREQ=DAILY;BYHOUR=8"})
				g.reach(moment(t, "2027-01-04T08:00:00-05:00"))
				act(g)
				g.sleepUntil("2027-01-04T20:00:00-05:00")
				g.holds(g.say(home, "/todo").Plain, "pill", "next tomorrow 08:00")
			})
		}
	}
}

func TestASilencedReminderStaysOnTheList(t *testing.T) {
	g := newRig(t, monday)
	g.say(home, "/remind pill at 8")
	g.holds(g.call(g.caller(home), "change_reminder", args{"id": 1, "no_reminder": true}), "to-do 1")
	g.sleepUntil("2027-01-05T09:00:00-05:00")
	g.rings(0)
	g.holds(g.say(home, "/todo").Plain, "pill")
}

func TestOneTimeCanBeTickedOffEarlySkippedOrMoved(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_todo", args{"text": "pill", "cron": "0 8 * * *", "ends": "2027-01-20"})
	for _, c := range [][2]string{
		{"/todo done 1", "next tomorrow 08:00"},
		{"/todo done 1", "next tomorrow 08:00"},
		{"/todo skip 1", "skips tomorrow 08:00, next Wed 6 Jan 08:00"},
		{"/todo resume 1", "next today 08:00"},
		{"/todo remind 1 10:00", "next today 10:00"},
		{"/todo remind 1 11:00", "next today 11:00"},
		{"/todo remind 1 friday", "cannot be moved past"},
		{"/todo pause 1 until 1 Feb", "would never run"},
		{"/todo pause 1 until 20 Jan", "paused until Wed 20 Jan, next Wed 20 Jan 08:00"},
	} {
		g.holds(g.say(home, c[0]).Plain, c[1])
	}
	g.restart()
	g.sleepUntil("2027-01-19T09:00:00-05:00")
	g.rings(0)
	g.reach(moment(t, "2027-01-20T08:00:00-05:00"))
	g.press(home, g.last(), "Done")
	g.holds(g.say(home, "/todo").Plain, "nothing to do")
}

func TestASnoozeLeavesAMovedTimeInPlace(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * *"})
	g.reach(moment(t, "2027-01-04T08:00:00-05:00"))
	ring := g.last()
	g.say(home, "/todo remind 1 tomorrow 10:00")
	g.holds(g.press(home, ring, "1 hour").Plain, "again today 09:00")
	g.reach(moment(t, "2027-01-04T09:00:00-05:00"))
	g.rings(2)
	g.holds(g.say(home, "/todo").Plain, "next tomorrow 10:00")
}

func TestAMovedTimeOutlastsAChangeToItsSeries(t *testing.T) {
	change := func(g *rig, in args) {
		in["id"] = 1
		g.holds(g.call(g.caller(home), "change_reminder", in), "Saved")
	}
	for name, act := range map[string]func(*rig){
		"an earlier schedule": func(g *rig) { change(g, args{"cron": "0 9 * * 2"}) },
		"a later schedule":    func(g *rig) { change(g, args{"cron": "0 9 * * 5"}) },
		"another zone":        func(g *rig) { change(g, args{"cron": "0 8 * * 3", "timezone": "Asia/Tokyo"}) },
		"a schedule and a skip": func(g *rig) {
			change(g, args{"cron": "0 9 * * 2", "skip_next": true})
		},
		"a schedule, and then another move": func(g *rig) {
			change(g, args{"cron": "0 9 * * 2"})
			g.say(home, "/todo remind 1 tomorrow 11:00")
		},
		"a pause that ends before it": func(g *rig) { g.say(home, "/todo pause 1 until wednesday") },
		"resuming":                    func(g *rig) { g.say(home, "/todo resume 1") },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, monday)
			g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * 2"})
			g.holds(g.say(home, "/todo remind 1 thursday 10:00").Plain, "next Thu 7 Jan 10:00")
			act(g)
			g.sleepUntil("2027-01-07T09:59:00-05:00")
			before := len(g.shown("🔔 pill"))
			g.sleepUntil("2027-01-07T10:00:00-05:00")
			g.rings(before + 1)
			g.sleepUntil("2027-01-07T20:00:00-05:00")
			g.rings(before + 1)
		})
	}
}

func TestAMovedTimeOutlastsAChangeOfTheOwnersZone(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 20 * * *"})
	g.say(home, "/todo remind 1 tomorrow 19:00")
	g.say(home, "/timezone london")
	g.sleepUntil("2027-01-05T18:59:00-05:00")
	g.rings(1)
	g.sleepUntil("2027-01-05T19:00:00-05:00")
	g.rings(2)
}

func TestAPauseSilencesAMovedTimeWithinIt(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * 2"})
	g.say(home, "/todo remind 1 thursday 10:00")
	g.holds(g.say(home, "/todo pause 1 until friday").Plain, "next Tue 12 Jan 08:00")
}

func TestASnoozeOutlastsAnEarlierTimeOfItsSeriesUntilDone(t *testing.T) {
	for name, c := range map[string]struct {
		isDone bool
		rings  int
	}{"unanswered": {false, 3}, "done": {true, 2}} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, monday)
			g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * *"})
			g.reach(moment(t, "2027-01-04T08:00:00-05:00"))
			g.press(home, g.last(), "1 hour")
			g.call(g.caller(home), "change_reminder", args{"id": 1, "cron": "30 8 * * *"})
			g.sleepUntil("2027-01-04T08:30:00-05:00")
			if c.isDone {
				g.press(home, g.last(), "Done")
			}
			g.sleepUntil("2027-01-04T09:00:00-05:00")
			g.rings(c.rings)
		})
	}
}

func TestTurningOffANagLeavesALongerSnooze(t *testing.T) {
	for snoozed, rings := range map[bool]int{true: 2, false: 1} {
		t.Run(fmt.Sprint("snoozed ", snoozed), func(t *testing.T) {
			g := newRig(t, monday)
			g.call(g.caller(home), "add_reminder", args{"text": "pill", "at": "08:00", "nag": "15m"})
			g.reach(moment(t, "2027-01-04T08:00:00-05:00"))
			if snoozed {
				g.press(home, g.last(), "1 hour")
			}
			g.say(home, "/todo nag 1 off")
			g.sleepUntil("2027-01-04T09:00:00-05:00")
			g.rings(rings)
		})
	}
}

func TestASnoozeIsNotTakenForAMovedTime(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * *"})
	g.reach(moment(t, "2027-01-04T08:00:00-05:00"))
	g.press(home, g.last(), "1 hour")
	g.say(home, "/todo skip 1")
	g.holds(g.say(home, "/todo remind 1 wednesday 10:00").Plain, "next Wed 6 Jan 10:00")
}

func TestAReminderNagsUntilDoneButNotInQuietHours(t *testing.T) {
	g := newRig(t, monday, "[tasks]", "quiet_hours = '22:00-07:00'")
	g.holds(g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "30 21 * * *", "nag": "20m"}), "every 20 minutes until done")
	for i, at := range []string{"04T21:30", "04T21:50", "05T07:00"} {
		g.sleepUntil("2027-01-" + at + ":00-05:00")
		g.rings(i + 1)
		g.lacks(g.last().Plain, "was due today 22")
	}
	g.holds(g.press(home, g.shown("🔔 pill")[0], "Done").Plain, "next today 21:30")
	g.sleepUntil("2027-01-05T21:00:00-05:00")
	g.rings(3)
}

func TestATaskCanSkipPauseAndEnd(t *testing.T) {
	g := newRig(t, monday)
	g.add("job", Draft{RRule: new("FREQ=DAILY;BYHOUR=8"), Ends: new("2027-01-11")})
	g.add("often", Draft{Cron: new("@every 30d")})
	g.holds(g.say(home, "/task often skip").Plain, "next Fri 5 Mar 07:00")
	g.holds(g.press(home, g.say(home, "/task job"), "Skip the next run").Plain, "skips today 08:00, next tomorrow 08:00")
	g.restart()
	g.look()
	g.holds(g.say(home, "/tasks").Plain, "next Fri 5 Mar 07:00", "next tomorrow 08:00")
	g.holds(g.say(home, "/timezone chicago").Plain, "job: next tomorrow 08:00")
	g.holds(g.say(home, "/task job pause until next monday").Plain, "paused until Mon 11 Jan, next Mon 11 Jan 08:00")
	g.must(g.db.Update(func(tx *store.Tx) error {
		started, err := g.RunTask(tx, "job", "a trigger")
		if started {
			t.Error("a trigger started it while it was paused")
		}
		return err
	}))
	g.runNext("job")
	g.holds(g.say(home, "/task job").Plain, "no further run")
}

func TestAPhraseCountsFromWhenItWasSent(t *testing.T) {
	g := newRig(t, monday)
	a := &conduit.Action{SentAt: g.Now().Add(-10 * time.Hour)}
	var m store.Reminder
	g.must(g.db.Update(func(tx *store.Tx) (err error) {
		m, err = g.AddReminder(tx, store.MadeIn{}, false, ReminderDraft{Text: "pill", At: "tomorrow 9"}, g.sentAt(a))
		return err
	}))
	g.holds(g.Timing(m), "today 09:00")
}

func TestWhatCannotBeReadGoesToClaude(t *testing.T) {
	g := newRig(t, monday)
	g.say(home, "/todo milk")
	g.add("job", Draft{})
	for command, heard := range map[string]string{
		"/remind bins every other Monday":  "Add a reminder: bins every other Monday",
		"/todo gifts @ a week before Eid":  "to-do 2. If it names a time, give that to-do a reminder: gifts @ a week before Eid",
		"/todo remind 1 when the sun sets": "to-do 1: when the sun sets",
		"/task job pause until Easter":     "Pause the task job until: Easter",
	} {
		g.say(home, command)
		g.model.WaitSaw(t, heard)
	}
}
