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
