package scheduler

import (
	"os"
	"path/filepath"
	"testing"

	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

func (g *rig) write(name, text string) {
	g.Helper()
	g.must(os.WriteFile(filepath.Join(g.caller(home).Folder, name), []byte(text), 0o600))
}

// checked waits for the checks that are due, and any run that they start.
func (g *rig) checked(id string) {
	g.Helper()
	g.Wake()
	g.until("the check to end", func() (bool, error) {
		due, err := g.db.DueWatchers()
		return len(due) == 0, err
	})
	g.settled(id)
}

func (g *rig) checkNext(id string) {
	g.Helper()
	g.reach(g.task(id).NextAt)
	g.checked(id)
}

func (g *rig) count(text string, want int) {
	g.Helper()
	if got := len(g.shown(text)); got != want {
		g.Fatalf("%q was shown %d times, want %d: %+v", text, got, want, g.shown(""))
	}
}

func TestAWatcherWakesClaudeOnlyForAChange(t *testing.T) {
	g := newRig(t, monday)
	g.write("price", "499 EUR\n")
	g.add("price", Draft{WhenChanged: new("cat price; date +%N >&2")})
	g.checked("price")
	g.checkNext("price")
	g.say(home, "/task price run")
	g.see("has found no change")
	if n := len(g.model.Requests()); n > 0 {
		t.Fatalf("the model was called %d times", n)
	}
	g.write("price", "449 EUR\n")
	g.checkNext("price")
	g.holds(g.model.WaitSaw(t, claudetest.Mark("price")).Latest, "earlier output\">\n499 EUR\n</material-", "new output\">\n449 EUR\n</material-")
	g.checkNext("price")
	g.count(claudetest.Answer("price"), 1)

	g.save(g.task("price"), Draft{WhenChanged: new("echo other")})
	g.checked("price")
	g.checkNext("price")
	g.count(claudetest.Answer("price"), 1)
}

func TestAWatchersFailuresAreReportedOnce(t *testing.T) {
	g := newRig(t, monday)
	g.write("price", "499")
	g.add("price", Draft{WhenChanged: new("cat price")})
	g.checked("price")
	for round := range 2 {
		g.must(os.Remove(filepath.Join(g.Config.Claude.Workdir, "price")))
		g.checkNext("price")
		g.checkNext("price")
		g.count("No such file", round+1)
		g.write("price", "499")
		g.checkNext("price")
	}
	for command, problem := range map[string]string{"sleep 60": "did not end within 1 second", "yes | head -c 200000": "more than 100 KiB", `printf '\0'`: "not text"} {
		limit := "1m"
		if command == "sleep 60" {
			limit = "1s"
		}
		g.save(g.task("price"), Draft{WhenChanged: &command, TimeLimit: &limit})
		g.checked("price")
		g.count(problem, 1)
	}
	if runs := g.runs("price"); len(runs) > 0 {
		t.Errorf("failures started %+v", runs)
	}
}

func TestAnEditedScriptIsNotRunUntilItIsAllowed(t *testing.T) {
	g := newRig(t, monday)
	ran := func() bool {
		_, err := os.Stat(filepath.Join(g.Home, "marker"))
		return err == nil
	}
	g.write("check.sh", "echo 1")
	g.add("job", Draft{WhenChanged: new("sh check.sh")})
	g.checked("job")
	g.write("check.sh", "echo 2")
	g.checkNext("job")
	g.checkNext("job")
	g.count("changed since you approved it: `check.sh`", 1)
	first := g.last()

	// Neither resuming it nor an answer to the earlier question approves a later edit.
	g.write("check.sh", "touch ~/marker; echo 3")
	g.say(home, "/task job pause")
	g.say(home, "/task job resume")
	g.press(home, first, "Allow")
	g.checked("job")
	g.count("changed since you approved it", 2)
	second := g.last()
	g.press(home, first, "Allow")
	g.checkNext("job")
	if ran() {
		t.Fatal("the edited script ran unasked")
	}
	g.press(home, second, "Allow")
	g.checked("job")
	if !ran() || len(g.runs("job")) != 1 {
		t.Errorf("once it was allowed, its runs are %+v", g.runs("job"))
	}
}

func TestAWatchersCardBindsItsFiles(t *testing.T) {
	g := newRig(t, monday)
	g.write("check.sh", "echo 1")
	in := args{"name": "job", "prompt": "tell", "cron": "@hourly", "when_changed": "sh check.sh"}
	caller, done := g.caller(home), make(chan string)
	go func() { done <- g.call(caller, "create_task", in) }()
	card := g.see("New task")
	g.holds(card.Plain, "sh check.sh", "full rights", "Asks again after a change to", caller.Folder)
	g.write("check.sh", "echo 2")
	g.press(home, card, "Allow")
	g.holds(<-done, "nothing was saved")
	g.holds(g.call(g.caller(club), "create_task", in), "others can read")

	g.add("job", Draft{WhenChanged: new("sh check.sh")})
	again, _ := g.approve(home, "change_task", args{"id": "job", "when_changed": "sh check.sh"}, "Change the task")
	g.holds(again, "sh check.sh", "full rights")
}

func TestATaskThatDecidesIsGivenItsLastOutput(t *testing.T) {
	g := newRig(t, monday)
	for notify, isGiven := range map[string]bool{"auto": true, "always": false} {
		task := g.add(notify, Draft{Notify: &notify, OnDemand: true})
		g.end(task, store.TaskRun{}, store.Turn{Outcome: store.Answered, Answer: "It costs 499. <notify>false</notify>"})
		g.end(task, store.TaskRun{}, store.Turn{Outcome: store.Failed})
		g.say(home, "/task "+notify+" run")
		check := g.lacks
		if isGiven {
			check = g.holds
		}
		check(g.model.WaitSaw(t, claudetest.Mark(notify)).Latest, "last run\">\nIt costs 499.\n</material-")
	}
}
