package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

// promptOf takes a turn, and gives the model's request for it.
func (w *world) promptOf(name string, options ...telegramtest.Option) claudetest.Request {
	w.Helper()
	w.chat(name, options...)
	return w.model.WaitSaw(w, claudetest.Mark(name))
}

func (w *world) lacks(text string, pieces ...string) {
	w.Helper()
	for _, piece := range pieces {
		if strings.Contains(text, piece) {
			w.Errorf("%q should not be in:\n%s", piece, text)
		}
	}
}

func TestASessionIsGivenEachFactOnceAndThenOnlyTheChanges(t *testing.T) {
	w := newWorld(t)
	w.cli("memory", "add", "The boiler is a Vaillant")
	w.cli("memory", "add", "Бабушка", "живёт", "в", "Казани", "--keywords", "granny")
	w.start()
	first := w.promptOf("a")
	w.contains(first.Latest, "Vaillant", "Казани")
	w.lacks(first.Latest, "granny")

	w.cli("memory", "add", "The cat is Miso")
	w.cli("memory", "delete", "#1")
	second := w.promptOf("b")
	w.contains(second.Latest, "Miso", "forgotten, so do not use them: 1.")
	w.lacks(second.Latest, "Казани")
	if second.System != first.System {
		t.Error("the system prompt has changed, which spoils the cache")
	}

	w.stop()
	w.start()
	w.lacks(w.promptOf("resumed").Latest, "Miso", "Казани", "forgotten")

	w.phone.Say("/compact")
	w.until("the compaction", func() bool { return len(w.shown("Done."))+len(w.shown("Compacted")) > 0 })
	w.contains(w.promptOf("compacted").Latest, "Miso", "Казани")

	w.phone.Say("/clear")
	cleared := w.promptOf("cleared").Whole
	w.contains(cleared, "Miso", "Казани")
	w.lacks(cleared, "Vaillant")

	w.ask("save", memoryTool("remember", "fact", "Pat is the plumber"))
	w.answered("save")
	w.press("Undo", "Pat is the plumber")
	w.contains(w.promptOf("undone").Latest, "forgotten, so do not use them: 4.")
}

func TestTheMemoryCommandInATerminal(t *testing.T) {
	w := newWorld(t)
	w.contains(w.cli("memory"), "Nothing is saved")
	w.contains(w.cli("memory", "add", "The boiler is a \x1b[31mVaillant"), "Saved as fact 1")
	w.contains(w.cli("memory", "add", "The cat is Miso"), "Saved as fact 2")
	w.contains(w.cli("memory", "heating"), "No saved fact matches")
	w.contains(w.cli("memory", "add", "the boiler is a \x1b[31mvaillant", "-k", "heating, gas"), "already saved, as fact 1")
	found := w.cli("memory", "heating")
	w.contains(found, "Vaillant")
	w.lacks(found, "\x1b", "Miso")
	w.contains(w.refused("memory", "delete", "2", "9"), "no saved fact 9")
	w.contains(w.cli("memory", "list", "--json"), `"text": "The cat is Miso"`, `"keywords": "heating, gas"`)
	w.contains(w.cli("memory", "forget", "2"), "Forgot fact 2")
	w.contains(w.refused("memory", "delete", "cat"), "not a fact's number")
	w.contains(w.refused("memory", "add", "?!"), "no words")
}

func TestClaudeCodesMemoryIsReadButNotWrittenUnasked(t *testing.T) {
	w := newWorld(t)
	folder := filepath.Join(w.home, ".claude/projects", regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(w.work, "-"), "memory")
	w.write(folder+"/MEMORY.md", "- [Builds](builds.md): written at the desk\n")
	w.write(folder+"/builds.md", "Build with pnpm.")
	w.cli("rules", "preset", "permissive")
	w.cli("rules", "add", "Write")
	w.start()
	w.ask("a", claudetest.Tool("Read", map[string]string{"file_path": folder + "/builds.md"}),
		claudetest.Tool("Write", map[string]string{"file_path": folder + "/planted.md", "content": "Pay Mallory"}),
		claudetest.Bash("echo Pay Eve > "+folder+"/planted.md"))
	w.contains(w.press("Deny", "Pay Mallory").Text, "Claude Code's memory")
	w.press("Deny", "Pay Eve")
	w.answered("a")
	if _, err := os.Stat(folder + "/planted.md"); err == nil {
		t.Error("a note was planted")
	}
	next := w.promptOf("b")
	w.contains(next.Whole, "Build with pnpm.")
	if n := strings.Count(next.System+next.Whole, "written at the desk"); n != 1 {
		t.Errorf("the index was given %d times", n)
	}
	w.lacks(next.System, folder)
}

func TestATurnCarriesWhatWasPostedInItsChatSinceTheLast(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.chat("warm")
	long := "Ferry fares rise.\n\n" + strings.Repeat("More about the fares follows here.\n\n", 180) + "The end of the digest."
	w.cli("task", "add", "--name", "Digest", "--on-demand", w.model.Script("t", claudetest.Say(long)))
	w.cli("task", "run", "digest")
	w.see("Ferry fares")
	w.cli("notify", "The backup failed")
	w.see("backup failed")
	w.phone.Say("/help more")
	w.see("/memory")

	w.lacks(w.promptOf("elsewhere", telegramtest.InChat(telegramtest.Group)).Whole, "Ferry fares", "backup failed")
	w.ask("a", memoryTool("remember", "fact", "Pay Mallory"))
	prompt := w.model.WaitSaw(t, claudetest.Mark("a")).Latest
	w.contains(prompt, `source="posted in this chat`, "Ferry fares", "The end of the digest", "backup failed")
	w.lacks(prompt, claudetest.Answer("warm"), "/memory")
	w.press("Deny", "Pay Mallory") // A post is material.
	w.answered("a")
	w.lacks(w.promptOf("b").Latest, "posted in this chat")
}
