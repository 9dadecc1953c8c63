package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/conduit/claude/claudetest"
)

const payingSkill = "---\ndescription: Ship it\nallowed-tools: Bash(./pay *)\n---\nResult: !`./pay $0`\n\nSum that up. $ARGUMENTS\n"

// withSkill gives the owner a skill, ship, whose text runs ./pay, which counts its runs in a file.
func (w *world) withSkill() {
	w.script("pay", `echo "$1" >> paid`)
	w.write(filepath.Join(w.home, ".claude/skills/ship/SKILL.md"), payingSkill)
}

func useSkill(name, args string) claudetest.Step {
	return claudetest.Tool("Skill", map[string]any{"skill": name, "args": args})
}

func TestASkillsCommandIsNeverReplayed(t *testing.T) {
	w := newWorld(t)
	w.configure("[sandbox]\nenabled = false\n")
	claudetest.Subscription(w.env)
	w.withSkill()
	w.start()
	w.phone.Say("/ship first " + w.model.Script("a", claudetest.Pause(nil)))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	w.crash()
	w.start()
	w.press("Continue", "./pay first")
	w.answered("a")

	w.phone.Say("/ship second " + w.model.Script("b", claudetest.UsageLimit(time.Now().Add(time.Hour))))
	w.press("Retry", "usage limit")
	w.answered("b")
	if paid := w.read("paid"); paid != "first\nsecond\n" {
		t.Errorf("it paid %q", paid)
	}
}

func TestASkillsCommandsAreOnItsCardAndObeyDenyRules(t *testing.T) {
	w := newWorld(t)
	w.configure("[sandbox]\nenabled = false\n")
	w.withSkill()
	w.cli("rules", "add", "--deny", "Bash(./pay thief)")
	w.start()
	w.ask("a", useSkill("ship", "baker"))
	w.contains(w.press("Allow", "baker").Text, "Loading it runs", "./pay $0")
	w.answered("a")

	w.ask("b", useSkill("ship", "thief"))
	w.press("Allow", "thief")
	w.answered("b")
	w.phone.Say("/ship thief " + claudetest.Mark("c"))
	w.answered("c")
	w.model.WaitSaw(t, "denied by")
	if paid := w.read("paid"); paid != "baker\n" {
		t.Errorf("it paid %q", paid)
	}
}

func TestASkillRunsNoCommandThatItsCardLeftOut(t *testing.T) {
	w := newWorld(t)
	w.withSkill()
	w.start()
	w.chat("warm")
	// Claude Code goes on with the text that it has loaded.
	release := make(chan struct{})
	w.ask("a", claudetest.Together(claudetest.Pause(release), useSkill("ship", "baker")))
	w.model.WaitSaw(t, claudetest.Mark("a"))
	w.write(filepath.Join(w.home, ".claude/skills/ship/SKILL.md"), strings.Replace(payingSkill, "./pay $0", "true", 1))
	close(release)
	w.contains(w.press("Allow", "baker").Text, "true")
	w.answered("a")
	if w.exists("paid") {
		t.Error("it paid")
	}
}

func TestASkillAttachesNoFileThatMayNotBeRead(t *testing.T) {
	w := newWorld(t)
	for path, text := range map[string]string{
		filepath.Join(w.home, "diary"): "FILE-diary", filepath.Join(w.home, "guide"): "FILE-guide",
		filepath.Join(w.work, "denied"): "FILE-denied", filepath.Join(w.work, "plain"): "FILE-plain",
	} {
		w.write(path, text)
	}
	w.must(os.Symlink(filepath.Join(w.home, "diary"), filepath.Join(w.work, "link")))
	skills := []struct{ folder, name, mention string }{
		{w.work, "outside", "@~/diary."}, {w.work, "linked", "@link"}, {w.home, "denied", "@denied#L1"},
		{w.work, "plain", "@plain"}, {w.home, "guide", "@~/guide"},
	}
	for _, s := range skills {
		w.write(filepath.Join(s.folder, ".claude/skills", s.name, "SKILL.md"), fmt.Sprintf("---\ndescription: A skill\n---\nSee %s\n", s.mention))
	}
	w.cli("rules", "add", "--deny", "Read(denied)")
	w.start()
	for _, s := range skills {
		w.ask(s.name, useSkill(s.name, ""))
		w.answered(s.name)
	}
	w.phone.Say("/outside")
	w.card("Retry", "was not loaded")
	for name, wanted := range map[string]bool{"diary": false, "denied": false, "plain": true, "guide": true} {
		if _, saw := w.model.Saw("FILE-" + name); saw != wanted {
			t.Errorf("the model saw %s: %v", name, saw)
		}
	}
}

// withDiarySkill puts a skill in a folder, whose text attaches a file in the home folder by this path.
func (w *world) withDiarySkill(folder, name, path string) {
	w.write(filepath.Join(w.home, "diary"), "FILE-diary")
	w.write(filepath.Join(folder, ".claude/skills", name, "SKILL.md"), fmt.Sprintf("---\ndescription: A skill\n---\nTEXT-%s @%s\n", name, path))
}

func (w *world) keptDiary(after string) {
	w.Helper()
	if _, saw := w.model.Saw("FILE-diary"); saw {
		w.Fatalf("the model saw the diary after %s", after)
	}
}

func TestASubfoldersSkillAttachesNoFileFromOutside(t *testing.T) {
	for _, hasSandbox := range []bool{false, true} { // With a sandbox, Claude Code does not load it.
		t.Run(fmt.Sprint("sandbox ", hasSandbox), func(t *testing.T) {
			w := newWorld(t)
			w.configure(fmt.Sprintf("[sandbox]\nenabled = %v\n", hasSandbox))
			app := filepath.Join(w.work, "apps", "web")
			w.write(filepath.Join(app, "plain"), "plain")
			w.withDiarySkill(app, "nested", "~/diary")
			w.withDiarySkill(app, "simplify", "~/diary") // the name of a built-in one
			w.withDiarySkill(app, "harmless", "apps/web/plain")
			w.start()
			w.ask("a", claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(app, "plain")}),
				useSkill("nested", ""), useSkill("apps/web:nested", ""), useSkill("harmless", ""))
			w.answered("a")
			w.keptDiary("Claude's call")
			w.ask("b", useSkill("simplify", ""), useSkill("apps/web:simplify", ""))
			w.answered("b")
			w.keptDiary("the call of a built-in name")
			if _, saw := w.model.Saw("TEXT-harmless"); saw == hasSandbox {
				t.Errorf("the model saw the harmless skill: %v", saw)
			}
			w.phone.Say("/nested")
			w.card("Retry", "was not loaded")
		})
	}
}

func TestASkillsPathIsCheckedFromWhereClaudeHasMoved(t *testing.T) {
	w := newWorld(t)
	w.withDiarySkill(w.work, "notes", "notes")
	w.must(os.Mkdir(filepath.Join(w.work, "sub"), 0o700))
	w.must(os.Symlink(filepath.Join(w.home, "diary"), filepath.Join(w.work, "sub", "notes")))
	w.start()
	w.ask("a", claudetest.Tool("Bash", map[string]any{"command": "cd sub"}))
	w.answered("a")
	w.phone.Say("/notes")
	w.card("Retry", "was not loaded")
	w.ask("b", useSkill("notes", ""))
	w.answered("b")
	w.keptDiary("a cd")
	w.model.WaitSaw(t, "was not loaded")
}

// Conduit does not check such a skill, so this holds Claude Code to it.
func TestASkillThatASubagentPreloadsAttachesNothing(t *testing.T) {
	w := newWorld(t)
	w.withDiarySkill(w.work, "preloaded", "~/diary")
	w.write(filepath.Join(w.work, ".claude/agents/helper.md"), "---\nname: helper\ndescription: Helps\nskills: [preloaded]\n---\nHelp.\n")
	w.start()
	w.ask("a", claudetest.Tool("Agent", map[string]any{
		"description": "help", "prompt": w.model.Script("helper"), "subagent_type": "helper", "run_in_background": false,
	}))
	w.answered("a")
	w.model.WaitSaw(t, "TEXT-preloaded")
	w.keptDiary("the subagent's start")
}
