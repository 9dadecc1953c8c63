package claude

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
)

// The owner's own session is the judge: it must load the very file that ReadMemoryIndex finds.
func TestTheMemoryIndexIsTheOneThatTheOwnersSessionLoads(t *testing.T) {
	for name, c := range map[string]struct {
		folder, settings string
		git              [][]string
	}{
		"plain":          {folder: "my wörk_🌱.d"},
		"long":           {folder: strings.Repeat("deep/", 45) + "work"},
		"in a worktree":  {folder: "tree", git: [][]string{{"init", "repo"}, {"-C", "repo", "commit", "--allow-empty", "-m", "a"}, {"-C", "repo", "worktree", "add", "../tree"}}},
		"in a subfolder": {folder: "repo/sub", git: [][]string{{"init", "repo"}}},
		"moved":          {folder: "work", settings: `{"autoMemoryDirectory": "~/notes"}`},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.folder = c.folder
			m.write(map[string]string{".claude/settings.json": c.settings, ".gitconfig": "[user]\nname = T\nemail = t@example.invalid\n"})
			run := func(dir, program string, args ...string) {
				cmd := exec.Command(program, args...)
				cmd.Dir, cmd.Env = dir, claudetest.Environ(m.env)
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v: %v: %s", args, err, output)
				}
			}
			for _, args := range c.git {
				run(m.home, "git", args...)
			}
			o := m.options(Options{})
			folder, err := memoryFolder(o.Dir, o.Env)
			if err != nil {
				t.Fatal(err)
			}
			m.write(map[string]string{strings.TrimPrefix(folder, m.home) + "/MEMORY.md": "- MARK-memory\n"})
			run(o.Dir, o.Program, "-p", "hello")
			if !strings.Contains(m.shown(), "MARK-memory") {
				kept, _ := os.ReadDir(m.path(".claude/projects"))
				t.Errorf("Claude Code does not look in %s, and keeps %v", folder, kept)
			}
			if _, text, err := ReadMemoryIndex(o.Dir, o.Env); text != "- MARK-memory" || err != nil {
				t.Errorf("read %q, %v", text, err)
			}
		})
	}
}

func TestAMemoryThatTheOwnerHasTurnedOffIsNotRead(t *testing.T) {
	for file, settings := range map[string]string{
		".claude/settings.json":            `{"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": 1}}`,
		"work/.claude/settings.local.json": `{"autoMemoryEnabled": false}`,
	} {
		t.Run(file, func(t *testing.T) {
			m := newMachine(t)
			m.write(map[string]string{file: settings, m.sessionsFolder() + "memory/MEMORY.md": "MARK-memory"})
			if _, text, err := ReadMemoryIndex(m.path(m.folder), claudetest.Environ(m.env)); text != "" || err != nil {
				t.Errorf("read %q, %v", text, err)
			}
		})
	}
}
