package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestAWatcherObeysDenyRulesAndAsksAboutAnEditedScript(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, "Makefile"), "check:\n\t@echo 499\n")
	w.cli("rules", "add", "--deny", "Bash(curl *)")
	w.contains(w.refused("task", "add", "--name", "web", "--on-demand", "--when-changed", "date; curl shop.invalid", "tell"), "Bash(curl *)")
	w.cli("task", "add", "--name", "price", "--on-demand", "--when-changed", "make check", claudetest.Mark("price"))
	w.start()
	w.until("the first output", func() bool {
		return regexp.MustCompile(`Watcher: checked .*\s+499`).MatchString(w.cli("task", "show", "price"))
	})

	w.write(filepath.Join(w.work, "Makefile"), "check:\n\t@echo 449\n")
	w.cli("task", "run", "price")
	w.press("Allow", "Makefile")
	w.answered("price")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("price")).Latest, "499", "449")

	w.cli("rules", "add", "--deny", "Bash(make *)")
	w.cli("task", "run", "price")
	w.contains(w.see("could not check").Text, "Bash(make *)")
}

func TestAPayloadComesByAddressOrStandardInput(t *testing.T) {
	w := newWorld(t)
	added := w.cli("task", "add", "--name", "alert", "--on-demand", "--webhook", "sum it up")
	path := regexp.MustCompile(`/task/\w+`).FindString(added)
	w.contains(added, w.url(path))
	if run := w.spawn("the disk is full", "task", "run", "alert", "-"); w.wait(run) != 0 {
		t.Fatal(run.stderr.String())
	}
	w.start()
	w.contains(w.model.WaitSaw(t, "the disk is full").Latest, "<material-")
	for _, c := range []struct {
		method, path string
		want         int
	}{{"GET", path, http.StatusMethodNotAllowed}, {"POST", path + "x", http.StatusNotFound}, {"POST", path, http.StatusAccepted}} {
		if status, _ := w.fetch(c.method, c.path, "the build failed"); status != c.want {
			t.Errorf("%s %s got %d, want %d", c.method, c.path, status, c.want)
		}
	}
	w.model.WaitSaw(t, "the build failed")
	w.see("started by its webhook")
}

func TestRemindersAndTheZoneFromATerminal(t *testing.T) {
	w := newWorld(t)
	w.contains(w.cli("remind", "call", "Sam", "tomorrow", "9"), `reminder 1: "call Sam", tomorrow 09:00`)
	w.contains(w.refused("remind", "bins every other monday"), "--rrule")
	w.contains(w.cli("remind", "bins", "--rrule", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO", "--nag", "1h"), "every other week on Monday", "until done")
	w.cli("todo", "add", "milk")
	w.contains(w.cli("todo", "done", "2", "3"), "every other week", `"milk", done`)
	w.contains(w.cli("todo", "pause", "2"), "paused")
	w.contains(w.cli("todo", "--json"), `"text": "bins"`, `"paused": true`)
	w.contains(w.cli("todo", "delete", "2"), "Deleted reminder 2")

	w.start()
	w.cli("config", "set", "timezone", "honolulu")
	w.press("Keep the clock times", "call Sam")
	w.see("In your new time zone")
	w.contains(w.cli("todo"), "call Sam", "09:00")
	w.cli("remind", "tea", "in 1s")
	w.card("Done", "tea")
}
