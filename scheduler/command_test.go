package scheduler

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"conduit/conduit/store"
)

func TestTheTaskListAndItsButtons(t *testing.T) {
	g := newRig(t, monday)
	g.holds(g.say(home, "/tasks").Plain, "no tasks")
	g.add("*Morning* run", Draft{Cron: new("0 8 * * *")})
	g.end(g.task("morning-run"), store.TaskRun{}, store.Turn{Outcome: store.Answered, Answer: "five km", Usage: store.Usage{Cost: 0.25}})
	for i := range tasksPerPage {
		g.add(fmt.Sprint("filler ", i), Draft{})
	}
	page := g.press(home, g.say(home, "/tasks"), "Next")
	g.holds(page.Body, `\*Morning\* run`)
	g.holds(page.Plain, "page 2 of 2", "every day at 08:00; next today 08:00", "answered today 07:00, $0.25")
	page = g.press(home, page, "Pause 7")
	g.holds(page.Plain, "paused by you")
	g.holds(g.say(home, "/task  Morning-Run  ENABLE").Plain, "next today 08:00")
	g.holds(g.say(home, "/task *morning* run").Plain, "five km")
	g.holds(g.say(home, "/task pause filler 1").Plain, "paused")
	g.holds(g.say(home, "/task morning-run explode").Plain, "not found", "`resume`")

	g.press(home, g.press(home, page, "Delete 7"), "Keep it")
	confirm := g.press(home, page, "Delete 7")
	g.lacks(g.press(home, confirm, "Delete").Plain, "Morning", "page")
	g.add("*Morning* run", Draft{})
	g.press(home, confirm, "Delete")
	g.task("morning-run") // a stale button does not reach a namesake
}

func TestTheListOffersStopJustWhileThereIsARunToStop(t *testing.T) {
	g := newRig(t, monday)
	task, chat := g.add("job", Draft{}), g.caller(topic).Conversation
	for _, c := range []struct {
		outcome store.Outcome
		state   store.InputState
		want    string
	}{
		{"", store.Held, "Run 1"},                   // the owner stopped the turn that it waited behind
		{store.Failed, store.Running, "Stop run 1"}, // after Retry
	} {
		g.must(g.db.Update(func(tx *store.Tx) error {
			run := store.TaskRun{Task: task.Serial, Conversation: chat.ID, Outcome: c.outcome}
			err := tx.AddTaskRun(&run)
			return errors.Join(err, tx.AddInput(&store.Input{Conversation: chat.ID, State: c.state, Content: store.Content{Job: new(jobOf(run))}}))
		}))
		g.holds(g.say(home, "/tasks").Buttons[0][0].Label, c.want)
	}
}

func TestAReminderCanBeSnoozedAndDone(t *testing.T) {
	g := newRig(t, monday)
	g.holds(g.call(g.caller(topic), "add_reminder", args{"text": "call *Mum*", "at": "in 20m"}), "today 07:20")
	g.holds(g.call(g.caller(topic), "add_reminder", args{"text": "no time"}), "needs a time")
	g.reach(g.Now().Add(20 * time.Minute))
	first := g.last()
	if first.Body != `🔔 call \*Mum\*` || first.To != topic.From {
		t.Fatalf("it came as %+v", first)
	}
	g.holds(g.press(topic, first, "Until 09:00").Plain, "again today 09:00")
	g.reach(moment(t, "2027-01-04T09:00:00-05:00"))
	g.holds(g.press(topic, g.last(), "Done").Plain, "✅ call")
	g.press(topic, first, "10 min")
	g.sleepUntil("2027-01-06T09:00:00-05:00")
	if n := len(g.shown("🔔")); n != 2 || len(g.model.Requests()) > 0 {
		t.Errorf("it came %d times, with %d calls of the model", n, len(g.model.Requests()))
	}
}

func TestARepeatingReminderOutlivesDoneAndSnooze(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pills", "cron": "0 9,21 * * *"})
	g.reach(moment(t, "2027-01-04T09:00:00-05:00"))
	g.holds(g.press(home, g.last(), "Until 09:00").Plain, "again today 21:00")
	g.reach(moment(t, "2027-01-04T21:00:00-05:00"))
	g.press(home, g.last(), "Done")
	list := g.say(home, "/todo")
	g.holds(list.Plain, "pills", "every day at 09:00 and 21:00, next tomorrow 09:00")
	g.holds(g.press(home, list, "#1").Plain, "next tomorrow 09:00")
	g.say(home, "/todo delete 1")
	g.holds(g.say(home, "/todo").Plain, "nothing to do")
}

func TestASnoozeDoesNotShiftAnInterval(t *testing.T) {
	g := newRig(t, monday)
	g.call(g.caller(home), "add_reminder", args{"text": "pills", "cron": "@every 8h"})
	g.reach(moment(t, "2027-01-04T15:00:00-05:00"))
	g.press(home, g.last(), "1 hour")
	g.reach(moment(t, "2027-01-04T16:00:00-05:00"))
	snoozed := g.last()
	g.holds(g.say(home, "/todo").Plain, "next today 23:00")

	// An old message is snoozed before the first time of a new interval.
	g.call(g.caller(home), "change_reminder", args{"id": 1, "cron": "@every 6h"})
	g.press(home, snoozed, "1 hour")
	g.reach(moment(t, "2027-01-04T17:00:00-05:00"))
	g.holds(g.say(home, "/todo").Plain, "next today 22:00")
}

func TestATriggersReminderStaysOutOfSharedChats(t *testing.T) {
	g := newRig(t, monday)
	g.caller(club)
	g.caller(topic)
	for to, want := range map[store.Address]store.Address{{}: home.From, club.From: home.From, topic.From: topic.From} {
		g.must(g.db.Update(func(tx *store.Tx) error { return g.Remind(tx, to, "buy milk") }))
		if m := g.last(); m.To != want || len(m.Buttons) != 2 {
			t.Errorf("one for %v came as %+v", to, m)
		}
	}
}

func TestTheTodoList(t *testing.T) {
	g := newRig(t, monday)
	for _, c := range [][2]string{
		{"/todo Help", "shows the list"},
		{"/todo", "nothing to do"},
		{"/todo ADD milk @ tomorrow 9am", "**#1** milk · 🔔 tomorrow 09:00"},
		{"/todo write to a@b.example", "**#2** write to a@b.example"},
		{"/todo lunch at the docks", "**#3** lunch at the docks"},
		{"/todo remind the team", "**#4** remind the team"},
		{"/todo remind #2 in 2h", "today 09:00"},
		{"/todo remind 2 today 6:00", "in the past"},
		{"/todo delete old backups", "number"},
		{"/todo add", "what it is about"},
		{"/todo done 4, 99", "not found"},
		{"/todo list", "remind the team"},
		{"/todo done 4", "✅ remind the team"},
		{"/todo delete #3", "🗑 lunch at the docks"},
	} {
		g.holds(g.say(home, c[0]).Plain, c[1])
	}
	g.reach(moment(t, "2027-01-04T09:00:00-05:00"))
	reminder := g.last()
	g.holds(g.say(home, "/todo").Plain, "write to")
	g.press(home, reminder, "Done")
	g.lacks(g.say(home, "/todo").Plain, "write to", "team", "docks")

	caller := g.caller(home)
	g.holds(g.call(caller, "add_todo", args{"text": "eggs"}), `to-do 5: "eggs"`)
	g.holds(g.call(caller, "change_reminder", args{"id": 5, "done": true}), "done")
	g.call(caller, "change_reminder", args{"id": 1, "text": "oat milk", "no_reminder": true})
	if got := g.call(caller, "list_reminders", nil); !strings.Contains(got, `to-do 1: "oat milk"`) || strings.Contains(got, "eggs") || !strings.Contains(got, "the to-dos and reminders") {
		t.Errorf("Claude is given the list %q", got)
	}
	g.call(caller, "delete_reminder", args{"id": 1})
	g.holds(g.say(home, "/todo").Plain, "nothing to do")
	g.holds(g.say(home, "/todo Remind me to call at 5pm").Plain, "** call · 🔔 today 17:00")
}

func TestTheListHasTheNewestTaskFirstAndTheFinishedLast(t *testing.T) {
	g := newRig(t, monday)
	g.add("older", Draft{})
	g.add("newer", Draft{})
	g.add("finished", Draft{At: new("in 1h")})
	g.runNext("finished")
	list := g.say(home, "/tasks").Plain
	if !regexp.MustCompile(`(?s)newer.*older.*finished`).MatchString(list) {
		t.Errorf("the list is %s", list)
	}
}
