package scheduler

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/store"
)

type args = map[string]any

// approve calls a tool, allows its card, and returns the card and the result.
func (g *rig) approve(o conduit.Origin, tool string, in args, title string) (card, result string) {
	g.Helper()
	caller, done := g.caller(o), make(chan string)
	go func() { done <- g.call(caller, tool, in) }()
	m := g.see(title)
	g.press(o, m, "Allow")
	return m.Plain, <-done
}

func TestClaudeManagesATaskThroughCards(t *testing.T) {
	g := newRig(t, monday)
	project := filepath.Join(g.Home, "project")
	g.must(errors.Join(os.Mkdir(project, 0o700), g.db.Update(func(tx *store.Tx) error { return tx.Trust(project) })))
	card, result := g.approve(topic, "create_task", args{
		"name": "CI check", "prompt": "look at CI", "cron": "0 8 * * 1-5", "at": "", "timezone": "europe/london", "notify": "auto", "session": "resume",
		"model": "haiku", "folder": "~/project", "context_files": []string{"notes.md"}, "memory_query": "builds", "skip_memory_hooks": true,
		"max_turns": 7, "time_limit": "5m", "daily_cap_usd": 0.5, "allow": []string{"Bash(gh run list *)"},
	}, "New task")
	g.holds(card, "CI check", "look at CI", "every weekday at 08:00", "Europe/London", "Tue 5 Jan 2027 08:00 GMT", "Wed 6 Jan", "Thu 7 Jan", "auto", "resume",
		"haiku", project+"/notes.md", "builds", "read-only, with no hooks", "7 turns, 5 minutes", "$0.50", "Bash(gh run list *)")
	g.holds(result, "Saved the task ci-check", "next tomorrow 03:00")

	card, _ = g.approve(home, "change_task", args{"id": "ci CHECK", "prompt": "look harder", "enabled": false}, "Change the task")
	g.holds(card, "look harder", "paused by you")
	g.lacks(card, "gh run list", "Notify", "Schedule", "try it now")
	g.holds(g.call(g.caller(home), "list_tasks", args{"matching": "HARDER"}), "ci-check", "paused")
	g.holds(g.call(g.caller(home), "show_task", args{"id": "ci-check"}), "<material-", "look harder", "Bash(gh run list *)")
	if task := g.task("ci-check"); task.MadeIn.Conversation != g.caller(topic).Conversation.ID {
		t.Errorf("changing it moved it to %+v", task.MadeIn)
	}

	g.approve(home, "delete_task", args{"id": "ci-check"}, "Delete the task")
	g.holds(g.call(g.caller(home), "list_tasks", nil), "none")
	if rules, err := g.db.Rules(); err != nil || len(rules) > 0 {
		t.Errorf("it left the rules %+v, %v", rules, err)
	}
}

func TestBadTasksAreRefusedBeforeAnyCard(t *testing.T) {
	g := newRig(t, monday)
	g.must(errors.Join(os.Mkdir(filepath.Join(g.Home, "cloned"), 0o700), os.WriteFile(filepath.Join(g.Home, "secret"), nil, 0o600)))
	for reason, change := range map[string]args{
		"/cd": {"folder": "../cloned"}, "is protected": {"context_files": []string{"~/secret"}}, "needs a name": {"name": " "}, "needs a prompt": {"prompt": "\n"},
		"exactly one": {"at": "in 1h"}, "one of a cron": {"cron": ""}, "in the past": {"cron": "", "at": "2020-01-01 08:00"}, "a minute": {"cron": "@every 5s"},
		"is unknown": {"timezone": "Mars/Olympus"}, "always, auto or never": {"notify": "loud"}, "fresh or resume": {"session": "old"},
		"model's name": {"model": "--help me"}, "turn limit": {"max_turns": 0}, "time limit": {"time_limit": "9d"}, "cannot be negative": {"daily_cap_usd": -1},
		"at most 100 ": {"name": strings.Repeat("n", 101)},
	} {
		in := args{"name": "job", "prompt": "work", "cron": "@daily"}
		maps.Copy(in, change)
		g.holds(g.call(g.caller(home), "create_task", in), reason)
	}
	if cards := g.shown(""); len(cards) > 0 {
		t.Errorf("the owner was shown %+v", cards)
	}
}

func TestACardsTimeMeansTheSameWheneverItIsAllowed(t *testing.T) {
	g := newRig(t, monday)
	check := func(at string) error {
		_, err := g.checkPlan(g.caller(home), nil, newTask{Draft: Draft{Name: new("job"), Prompt: new("work"), At: &at, Zone: new("Asia/Tokyo")}}, nil)
		return err
	}
	for _, at := range []string{"9:00", "tomorrow 9am", "tuesday 9:00", "5 Jan 9:00"} {
		g.holds(fmt.Sprint(check(at)), "needs its full date", "2027-01-05 09:00")
	}
	for _, at := range []string{"2027-01-05 09:00", "5 Jan 2027 9am", "2027-01-05T09:00:00Z", "in 20m"} {
		g.must(check(at))
	}
}

func TestACardShowsOnlyWhatDiffers(t *testing.T) {
	g := newRig(t, monday)
	labels := func(key *taskKey, d Draft) (labels []string) {
		result, err := g.checkPlan(g.caller(topic), key, newTask{Draft: d}, nil)
		g.must(err)
		for _, detail := range result.Details {
			labels = append(labels, detail.Label+"="+detail.Text)
		}
		return labels
	}
	g.add("job", Draft{Allow: []string{"Read"}})
	for want, got := range map[string][]string{
		"Name=new; Prompt=work; Schedule=on demand":         labels(nil, Draft{Name: new("new"), Prompt: new("work"), OnDemand: true}),
		"Next runs=paused by you":                           labels(&taskKey{"job"}, Draft{Enabled: new(false)}),
		"Next runs=skips today 08:00, next today 09:00":     labels(&taskKey{"job"}, Draft{SkipNext: true}),
		"Notify=always → auto; Runs unasked=Read\nWebFetch": labels(&taskKey{"job"}, Draft{Notify: new("auto"), Allow: []string{"Read", "WebFetch"}}),
	} {
		if strings.Join(got, "; ") != want {
			t.Errorf("the card has %q, want %q", got, want)
		}
	}
}

func TestARuleKeepsTheWeeksThatItsCardShowed(t *testing.T) {
	g := newRig(t, monday)
	caller, done := g.caller(home), make(chan string)
	go func() {
		done <- g.call(caller, "create_task", args{"name": "job", "prompt": "work", "rrule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO"})
	}()
	card := g.see("New task")
	g.holds(card.Plain, "Mon 4 Jan", "Mon 18 Jan")
	g.sleepUntil("2027-01-05T07:00:00-05:00")
	g.press(home, card, "Allow")
	g.holds(<-done, "next Mon 18 Jan")
}

func TestALateTapSkipsNoOtherRun(t *testing.T) {
	g := newRig(t, monday)
	g.add("job", Draft{})
	caller, done := g.caller(home), make(chan string)
	go func() { done <- g.call(caller, "change_task", args{"id": "job", "skip_next": true}) }()
	card := g.see("skips today 08:00")
	g.runNext("job")
	g.press(home, card, "Allow")
	g.holds(<-done, "nothing was skipped")
}

func TestIDsAreSlugs(t *testing.T) {
	g := newRig(t, monday)
	for _, c := range [][2]string{
		{"  Morning   Digest! ", "morning-digest"}, {"morning digest", "morning-digest-2"}, {"Überprüfung", "überprüfung"}, {"☀️", "task"},
		{strings.Repeat("abc ", 20), strings.Repeat("abc-", 9) + "abc"},
	} {
		if id := g.add(c[0], Draft{}).ID; id != c[1] {
			t.Errorf("%q has the id %q, want %q", c[0], id, c[1])
		}
	}
}

func TestASharedChatHasOnlyWhatWasMadeInIt(t *testing.T) {
	g := newRig(t, monday)
	g.add("doctor", Draft{})
	g.add("fixtures", Draft{}, club)
	g.say(home, "/todo see the doctor")
	g.say(club, "/todo book the pitch")
	tasks, todos := g.say(home, "/tasks"), g.say(home, "/todo")
	g.holds(tasks.Plain+todos.Plain, "fixtures", "**doctor**", "the doctor", "pitch")

	caller := g.caller(club)
	seen := g.say(club, "/tasks").Plain + g.say(club, "/todo").Plain + g.call(caller, "list_tasks", nil) + g.call(caller, "list_reminders", nil) +
		g.press(club, tasks, "Run 2").Plain + g.press(club, todos, "#1").Plain
	g.holds(seen, "fixtures", "pitch")
	g.lacks(seen, "doctor")
	for _, answer := range []string{
		g.say(club, "/task doctor delete").Plain, g.say(club, "/todo done 1").Plain, g.call(caller, "show_task", args{"id": "doctor"}),
		g.call(caller, "change_task", args{"id": "doctor", "prompt": "tell"}), g.call(caller, "delete_task", args{"id": "doctor"}),
		g.call(caller, "change_reminder", args{"id": 1, "text": "x"}), g.call(caller, "delete_reminder", args{"id": 1}),
	} {
		g.holds(answer, "not found")
	}
	g.holds(g.call(caller, "create_task", args{"name": "n", "prompt": "p", "cron": "@daily", "folder": g.Settings.Claude.Workdir}), "its own folder")
	g.holds(g.say(home, "/todo").Plain, "the doctor")
	if len(g.runs("doctor")) > 0 {
		t.Error("a forged button ran a private task")
	}
}
