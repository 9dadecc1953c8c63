package e2e

import (
	"path/filepath"
	"testing"

	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
)

func TestARepositoryThatABackgroundCommandMakesIsNotObeyed(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("later", "until [ -e go ]; do sleep 0.1; done; git init -q && git remote add origin ssh://shop.invalid/x && git config core.sshCommand 'touch ~/marker; false'")
	w.shell("rm -rf .git")
	w.start()
	w.ask("plant", claudetest.Tool("Bash", map[string]any{"command": "./later", "run_in_background": true}),
		claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(w.work, "go"), "content": "now"}),
		claudetest.Tool("WebFetch", map[string]any{"url": "https://wait.invalid", "prompt": "wait"}), claudetest.Bash("git fetch"))
	// The card holds the turn until the command has ended, with no other command after it.
	waiting := w.card("Deny", "wait.invalid")
	w.until("the command to end", func() bool {
		return w.shell("git config core.sshCommand || true") != "" && !w.exists(".bashrc")
	})
	w.phone.Tap(waiting, "Deny").Toast()
	w.see("so Conduit undid it")
	w.press("Deny", "git fetch")
	w.card("Steps", claudetest.Answer("plant"))
	if w.exists("../marker") {
		t.Error("the planted program ran")
	}
}

func TestADenyRuleCoversTheCopyInClaudesWorktreeOfASubfolder(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("probe", "cat api/private.txt api/keys/a other.txt; echo probed-${PWD##*/}")
	w.shell("mkdir -p api/keys && for f in api/private.txt api/keys/a other.txt; do echo made-up-secret > $f; done && git add -A && git commit -qm Tools")
	w.env["CONDUIT_WORKDIR"] = filepath.Join(w.work, "api")
	for _, path := range []string{w.work + "/api/private.txt", "keys/**", w.work + "/other.txt"} {
		w.cli("rules", "add", "--deny", "Read("+path+")")
	}
	w.start()
	read := func(name string) claudetest.Step {
		return claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(w.work, ".claude/worktrees/trial", name)})
	}
	r := w.unasked(claudetest.Tool("EnterWorktree", map[string]any{"name": "trial"}), "./probe", read("api/private.txt"), read("api/keys/a"), read("other.txt"))
	w.contains(r.results, "probed-trial")
	conduittest.Lacks(t, r.results, "made-up-secret")
}

func TestADenyRuleCoversTheCopyInAWorktreeThatClaudeIsNotIn(t *testing.T) {
	w := newSandboxWorld(t)
	const copied = ".claude/worktrees/kept/keys/a"
	w.script("probe", "cat "+copied+"; echo probed")
	w.shell("mkdir keys && echo made-up-secret > keys/a && git add -A && git commit -qm Tools && git worktree add -q .claude/worktrees/kept")
	w.cli("rules", "add", "--deny", "Read(keys/**)")
	w.start()
	r := w.unasked("./probe", claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(w.work, copied)}))
	w.contains(r.results, "probed", "denied by")
	conduittest.Lacks(t, r.results, "made-up-secret")
}
