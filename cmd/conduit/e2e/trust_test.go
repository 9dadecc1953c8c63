package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestATaskRunsItsFoldersHookOnlyOnceThatIsAllowed(t *testing.T) {
	w := newWorld(t)
	project := filepath.Join(w.home, "app")
	w.write(filepath.Join(project, ".claude/settings.json"),
		`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"sh \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/start.sh"}]}]}}`)
	w.write(filepath.Join(project, ".claude/hooks/start.sh"), "touch hook-ran")
	w.start()
	run := func(name string) (hookRan bool) {
		w.cli("task", "add", "--name", name, "--at", "in 1h", "--folder", project, claudetest.Mark(name))
		w.phone.Say("/task " + name + " run")
		w.answered(name)
		_, err := os.Stat(filepath.Join(project, "hook-ran"))
		return err == nil
	}
	if run("first") {
		t.Fatal("a hook that the owner has not seen ran")
	}
	w.press("Allow", "touch hook-ran")
	w.see("Allowed the changed settings")
	if !run("second") {
		t.Error("the hook that was allowed did not run")
	}
}
