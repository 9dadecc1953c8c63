package scheduler

import (
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

// The daemon has not heard of the newcomer, so only the sender can find out.
func TestWhatWasMadeInPrivateAvoidsAChatThatOthersHaveJoined(t *testing.T) {
	for _, text := range []string{claudetest.Answer("job"), "its cap is", "see the doctor"} {
		t.Run(text, func(t *testing.T) {
			g := newRig(t, monday)
			task := g.add("job", Draft{OnDemand: true, DailyCap: new(1.0)}, topic)
			g.call(g.caller(topic), "add_reminder", args{"text": "see the doctor", "at": "in 20m"})
			g.chat.Share(topic.From)
			switch text {
			case "its cap is":
				g.end(task, store.TaskRun{}, store.Turn{Outcome: store.Answered, Usage: store.Usage{Cost: 2}})
			case "see the doctor":
				g.sleepUntil("2027-01-04T12:00:00-05:00")
			default:
				g.say(home, "/task job run")
			}
			if m := g.see(text); m.To != home.From || len(g.shown(text)) != 1 {
				t.Errorf("it was sent as %+v", g.shown(text))
			}
		})
	}
}

func TestWhatWasMadeInAGroupReachesIt(t *testing.T) {
	g := newRig(t, monday)
	g.add("fixtures", Draft{DailyCap: new(0.0001)}, club)
	g.call(g.caller(club), "add_reminder", args{"text": "book the pitch", "at": "in 20m"})
	g.sleepUntil("2027-01-04T12:20:00-05:00")
	g.settled("fixtures")
	for _, text := range []string{"**fixtures** · late", "its cap is", "book the pitch · late"} {
		if m := g.see(text); m.To != club.From {
			t.Errorf("%q went to %v", text, m.To)
		}
	}
	saw := g.model.Requests()[0]
	g.holds(saw.System+saw.Whole, "standing task", "never sleep, cron or at")
	g.holds(g.press(club, g.see("its cap is"), "Resume").Plain, "next today 13:00")
	g.holds(g.press(club, g.see("book the pitch"), "Done").Plain, "✅ book the pitch")
}

func TestAGroupsTaskGetsNothingPrivateOnceTheOthersHaveLeft(t *testing.T) {
	g := newRig(t, monday)
	g.add("fixtures", Draft{}, club)
	g.caller(conduit.Origin{From: club.From})
	ran, err := g.db.Conversation(g.runNext("fixtures").Conversation)
	if err != nil || ran.Audience() != store.Group {
		t.Errorf("it ran in %+v (%v)", ran, err)
	}
}

func TestWhatAPrivateRunMakesStaysPrivateInAChatThatOthersHaveJoined(t *testing.T) {
	g := newRig(t, monday)
	run := g.caller(home)
	run.To = g.caller(club).To
	g.call(run, "add_reminder", args{"text": "see the doctor", "at": "in 20m"})
	g.lacks(g.say(club, "/todo").Plain, "doctor")
	g.sleepUntil("2027-01-04T12:00:00-05:00")
	if m := g.see("see the doctor"); m.To != home.From {
		t.Errorf("it went to %v", m.To)
	}
}

func TestAGroupSeesNoWordsOfARunThatWasPrivate(t *testing.T) {
	g := newRig(t, monday)
	run := store.TaskRun{Conversation: g.caller(home).Conversation.ID, Warnings: []string{"The doctor's file is missing."}}
	g.end(g.add("fixtures", Draft{}, club), run, store.Turn{Outcome: store.Answered, Answer: "Ask the doctor."})
	show := func(o conduit.Origin) string {
		return g.say(o, "/task fixtures").Plain + g.call(g.caller(o), "show_task", args{"id": "fixtures"})
	}
	g.holds(show(home), "Ask the doctor", "doctor's file")
	g.lacks(show(club), "doctor")
}
