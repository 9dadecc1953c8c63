package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"conduit/conduit/claude/claudetest"
)

// These measure what single features cost, for docs/performance.md.

// BenchmarkCommandInATurn times a turn that runs one command, with each safeguard on and off.
func BenchmarkCommandInATurn(b *testing.B) {
	const rounds, warmUp = 25, 3
	type setup struct {
		name, settings string
		world          *world
		times          []time.Duration
	}
	setups := []*setup{
		{name: "neither", settings: "sandbox.enabled = false\ncheckpoints.enabled = false"},
		{name: "checkpoints", settings: "sandbox.enabled = false"},
		{name: "both"},
	}
	for _, s := range setups {
		s.world = newSandboxWorld(b)
		s.world.configure(s.settings)
		if s.settings != "" { // With no sandbox the command would ask, and with this rule it would leave the sandbox.
			s.world.cli("rules", "add", "Bash(touch *)")
		}
		s.world.start()
	}
	for i := range warmUp + rounds {
		for _, s := range setups {
			name := fmt.Sprint("m", i)
			s.world.model.Script(name, claudetest.Bash("touch "+name))
			s.times = append(s.times, s.world.timedChat(name))
			settle(200 * time.Millisecond)
		}
	}
	b.ReportMetric(0, "ns/op")
	for _, s := range setups {
		b.ReportMetric(medianMillis(s.times[warmUp:]), s.name+"-ms")
	}
}

func BenchmarkHugeTableInATurn(b *testing.B) {
	w := newWorld(b)
	w.start()
	w.ask("table", claudetest.Say("| a | b | c |\n|---|---|---|\n"+strings.Repeat("| one | two | three |\n", 90_000)))
	w.see("three")
	w.waitDelivered()
	daemon, err := procfs.NewProc(w.daemon.Process.Pid)
	w.must(err)
	status, err := daemon.NewStatus()
	w.must(err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(status.VmHWM)/(1<<20), "peak-MiB")
}

// releasedProgram skips the benchmark if there is no build of 0.1.0.
func releasedProgram(b *testing.B) string {
	path := os.Getenv("CONDUIT_RELEASED_PROGRAM")
	if path == "" {
		b.Skip("CONDUIT_RELEASED_PROGRAM does not name a build of 0.1.0, as it does under `make bench`")
	}
	return path
}

// BenchmarkHookAgainstRelease has the two programs take turns, with no daemon running.
func BenchmarkHookAgainstRelease(b *testing.B) {
	released := releasedProgram(b)
	w := newWorld(b)
	timeHook := func(program string) time.Duration {
		cmd := w.command("hook")
		cmd.Path, cmd.Stdin = program, strings.NewReader(hookEvent("PreToolUse", w.work, makeDeploy))
		began := time.Now()
		w.must(cmd.Run())
		return time.Since(began)
	}
	var ours, floors []time.Duration
	for b.Loop() {
		ours = append(ours, timeHook(program(b)))
		floors = append(floors, timeHook(released))
	}
	reportRatio(b, ours, floors)
}
