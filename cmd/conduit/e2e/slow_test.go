package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestASlowCommandHoldsUpNoOtherAndIsAnsweredAfterARestart(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	for name, end := range map[string]func(*world){"crash": (*world).crash, "SIGTERM": (*world).stop} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			gate := filepath.Join(w.work, "gate")
			bin := filepath.Join(w.root, "bin")
			w.must(os.Mkdir(bin, 0o700))
			w.env["PATH"] = bin + ":" + w.env["PATH"]
			w.standIn("git", `while [ -e '`+gate+`' ]; do sleep 0.1; done; exec '`+git+`' "$@"`)
			w.start()
			w.chat("warm")
			w.write(gate, "")
			w.phone.Say("/diff")
			w.phone.Say("/stop")
			w.see("Nothing is running")
			if len(w.shown("took more than")) > 0 {
				t.Fatalf("/stop waited for /diff:\n%s", w.phone.Transcript())
			}
			w.waitDelivered()
			end(w)
			w.must(os.Remove(gate))
			w.start()
			w.see("not in a git repository")

			w.stop()
			w.start()
			w.phone.Say("/cd") // behind any /diff that was wrongly kept
			w.see("Working in")
			if len(w.shown("git")) != 1 {
				t.Errorf("it was not answered just once:\n%s", w.phone.Transcript())
			}
		})
	}
}

func TestAModeThatWaitsForTheChildOutlastsClearAndComesBeforeTheNextMessage(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.work, "gate"), "")
	w.wrapClaude(`while [[ -e gate ]]; do sleep 0.1; done; exec "$real" "$@"`)
	w.start()
	w.phone.Say("/mode plan")
	w.phone.Say("/clear")
	w.see("new session")
	w.phone.WaitConfirmed(w.ask("a").Update)
	w.contains(w.cli("status"), "1 queued")
	w.must(os.Remove(filepath.Join(w.work, "gate")))
	w.see("The mode is now plan")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Whole, "Plan mode is active")
}
