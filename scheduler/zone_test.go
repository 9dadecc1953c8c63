package scheduler

import (
	"testing"

	"conduit/conduit/config"
)

func TestANewZoneActsAtOnceAndLasts(t *testing.T) {
	g := newRig(t, monday)
	g.add("digest", Draft{Cron: new("0 9 * * *")})
	g.add("pinned", Draft{Cron: new("0 9 * * *"), Zone: new("Europe/Paris")})
	g.add("interval", Draft{Cron: new("@every 5h")})
	said := g.say(home, "/timezone  san Francisco").Plain
	g.holds(said, "America/Los_Angeles", "04:00 on Monday", "digest: next today 09:00")
	g.lacks(said, "pinned", "interval")
	g.holds(g.Midnight().Location().String(), "America/Los_Angeles")
	saved, err := config.Load(g.Paths, func(string) string { return "" })
	g.must(err)
	g.holds(saved.Timezone.String(), "America/Los_Angeles")
	g.look()
	if told := g.shown("time zone is now"); len(told) != 1 {
		t.Errorf("the owner was told %d times", len(told))
	}
	g.holds(g.say(club, "/timezone tokyo").Plain, "private chat")
}

func TestTheOwnerChoosesWhichOneOffsKeepTheirClockTime(t *testing.T) {
	g := newRig(t, monday)
	g.say(home, "/timezone berlin")
	g.say(home, "/todo call Ana @ 2027-01-06 09:00")
	g.say(home, "/todo dentist @ 2027-01-07 10:00")
	g.add("report", Draft{At: new("2027-01-08 11:00")})
	stale := g.say(home, "/timezone london")
	question := g.say(home, "/timezone new york")
	g.holds(question.Plain, "call Ana: Wed 6 Jan 03:00 (it was Wed 6 Jan 09:00)", "report: Fri 8 Jan 05:00")
	g.press(home, stale, "clock times")
	question = g.press(home, question, "2 at 10:00")
	g.holds(g.say(home, "/todo").Plain, "6 Jan 03:00", "7 Jan 10:00")

	g.say(home, "/todo remind 1 2027-01-06 15:00")
	g.press(home, question, "clock times")
	g.holds(g.say(home, "/todo").Plain, "6 Jan 15:00", "7 Jan 10:00")
	if next := g.task("report").NextAt; !next.Equal(moment(t, "2027-01-08T11:00:00-05:00")) {
		t.Errorf("the task is next at %s", next)
	}
}

func TestAOneOffIsNotMovedIntoThePast(t *testing.T) {
	g := newRig(t, monday)
	g.say(home, "/todo call Ana @ 9:00")
	question := g.say(home, "/timezone berlin")
	g.holds(question.Plain, "today 15:00", "has passed here")
	g.holds(g.press(home, question, "clock times").Plain, "today 15:00")
}

func TestClaudeProposesAZoneForAPlaceThatConduitDoesNotKnow(t *testing.T) {
	g := newRig(t, monday)
	g.holds(g.press(home, g.say(home, "/timezone"), "Change it").Plain, "Reply with")
	g.say(home, "/timezone Tromsø")
	g.model.WaitSaw(t, "Set my time zone to: Tromsø")
	card, _ := g.approve(home, "set_timezone", args{"timezone": "Europe/Oslo"}, "Change your time zone")
	g.holds(card, "America/New_York, where it is 07:00", "Europe/Oslo, where it is 13:00")
	g.see("time zone is now **Europe/Oslo")
}

func TestGoingWestDoesNotRepeatTheDaysTime(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * *"})
	g.call(g.caller(home), "add_reminder", args{"text": "water", "cron": "0 * * * *"})
	g.add("pay", Draft{RRule: new("FREQ=MONTHLY;BYMONTHDAY=4;BYHOUR=8")})
	g.runNext("pay")
	g.say(home, "/timezone chicago")
	g.holds(g.say(home, "/timezone los angeles").Plain, "pill: next tomorrow 08:00", "pay: next Thu 4 Feb 08:00")
	g.holds(g.say(home, "/todo").Plain, "next today 06:00")
	g.restart()
	g.sleepUntil("2027-01-04T08:30:00-08:00")
	g.rings(1)
	if runs := g.runs("pay"); len(runs) != 1 {
		t.Errorf("the task has run %d times", len(runs))
	}
}

func TestGoingEastDoesNotLoseARareTime(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 9 4 * *"})
	g.call(g.caller(home), "add_reminder", args{"text": "bins", "cron": "0 9 * * *", "ends": "2027-01-04"})
	g.add("pay", Draft{Cron: new("0 9 4 * *")})
	g.add("hourly", Draft{Cron: new("30 * * * *")})
	g.holds(g.say(home, "/timezone berlin").Plain, "pill: now", "pay: now")
	if next := g.task("hourly").NextAt; !next.Equal(moment(t, "2027-01-04T13:30:00+01:00")) {
		t.Errorf("the hourly task is next at %s", next)
	}
	g.look()
	g.rings(1)
	if len(g.shown("🔔 bins")) != 1 {
		t.Error("the last time of a series was lost")
	}
	if run := g.settled("pay"); !run.Late {
		t.Errorf("the task's run is %+v", run)
	}
	g.holds(g.say(home, "/todo").Plain, "next Thu 4 Feb 09:00")
}

func TestANewZoneKeepsATimeThatTheClockHasNotGoneBackOver(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * *"})
	g.reach(moment(t, "2027-01-04T08:00:00-05:00"))
	g.call(g.caller(home), "change_reminder", args{"id": 1, "cron": "0 20 * * *"})
	g.holds(g.say(home, "/timezone chicago").Plain, "pill: next today 20:00")
}

func TestGoingEastDoesNotLoseADayOfADailySeries(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 9 * * *"})
	g.holds(g.say(home, "/timezone berlin").Plain, "pill: now")
	g.look()
	g.rings(1)
	g.holds(g.say(home, "/timezone new york").Plain, "pill: next tomorrow 09:00")
}

func TestGoingWestRepeatsNoneOfSeveralTimesInADay(t *testing.T) {
	for name, zones := range map[string][]string{
		"at once":          {"honolulu"},
		"in steps":         {"chicago", "los angeles", "honolulu"},
		"after going east": {"london", "honolulu"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t, monday)
			g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8,10,20 * * *"})
			g.add("job", Draft{RRule: new("FREQ=DAILY;BYHOUR=8,10,20")})
			g.runNext("job")
			g.runNext("job")
			g.sleepUntil("2027-01-04T12:00:00-05:00")
			for _, zone := range zones {
				g.say(home, "/timezone "+zone)
			}
			g.holds(g.say(home, "/todo").Plain, "next today 20:00")
			g.holds(g.say(home, "/task job").Plain, "next today 20:00")
		})
	}
}

func TestATimeThatIsMadeUpForInANewZoneDoesNotComeAgain(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pill", "cron": "0 8 * * *"})
	g.Settings.Timezone.Set(zoneNamed(t, "America/Los_Angeles"))
	g.restart()
	g.sleepUntil("2027-01-04T08:30:00-05:00")
	g.rings(1)
	g.holds(g.say(home, "/todo").Plain, "next tomorrow 08:00")
}
