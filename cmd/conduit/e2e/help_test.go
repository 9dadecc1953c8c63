package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestHelpIsFoundTheUsualWays(t *testing.T) {
	w := newWorld(t)
	w.contains(w.cli("help"), "Start\n  setup")
	w.contains(w.cli("help", "task", "add"), "--cron")
	w.contains(w.cli("task", "--help"), "Commands:\n  task list")
	w.contains(w.cli("--version"), w.cli("version"))
	w.contains(w.refused("task", "add", "water the plants"), "--name")
	w.contains(w.refused("task", "add", "--nonsense"), "`conduit task add --help`")
	w.contains(w.refused("nonsense"), "`conduit --help`")
	w.contains(w.refused("service", "nonsense"), "unexpected argument nonsense")
	w.contains(w.refused("logs", "-f"), "conduit service install")
	if bare := w.spawn("", "service"); w.wait(bare) == 0 || !strings.Contains(bare.stdout.String(), "service logs") {
		t.Errorf("with no subcommand, it succeeded or printed %q", bare.stdout.String())
	}
}

func TestVerdictsAndTimesComeAsJSON(t *testing.T) {
	w := newWorld(t)
	var verdict struct {
		Action string
		Steps  []struct{ Command, Action string }
	}
	w.must(json.Unmarshal([]byte(w.cli("rules", "check", "--json", "--allow=Bash(make)", "--", "make && rm x")), &verdict))
	if verdict.Action != "ask" || len(verdict.Steps) != 2 || verdict.Steps[0].Action != "allow" || verdict.Steps[1].Command != "rm x" {
		t.Errorf("the verdict is %+v", verdict)
	}
	var times []time.Time
	w.must(json.Unmarshal([]byte(w.cli("task", "next", "--json", "--cron", "0 8 * * *", "--tz", "UTC", "--count", "2")), &times))
	if len(times) != 2 || times[1].Hour() != 8 {
		t.Errorf("the times are %v", times)
	}
}
