package claude

import (
	"os"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestAgentsFileCountsWhereThereIsNoClaudeFile(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{".claude/CLAUDE.md": "The owner's.", "work/AGENTS.md": "MARK-agents", "private.md": "MARK-private", "work/.claude/x": ""})
	if err := os.Symlink(m.path("private.md"), m.path("work/.claude/AGENTS.md")); err != nil {
		t.Fatal(err)
	}
	m.play(m.start(Options{SystemPrompt: "MARK-prompt"}), claudetest.Mark("a"))
	if shown := m.shown(); !strings.Contains(shown, "MARK-agents") || !strings.Contains(shown, "MARK-prompt") || strings.Contains(shown, "MARK-private") {
		t.Error("the model lacks AGENTS.md or the system prompt, or was shown a file outside the folder")
	}
	m.write(map[string]string{"work/CLAUDE.md": "MARK-claude"})
	m.play(m.start(Options{SystemPrompt: "MARK-prompt"}), claudetest.Mark("b"))
	if r := m.api.WaitSaw(t, claudetest.Mark("b")); strings.Contains(r.System+r.Whole, "MARK-agents") || !strings.Contains(r.Whole, "MARK-claude") {
		t.Error("CLAUDE.md did not take the place of AGENTS.md")
	}
}
