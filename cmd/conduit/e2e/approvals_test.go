package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// decided waits for a card to show an outcome and no buttons.
func (w *world) decided(card telegramtest.Message, outcome string) {
	w.Helper()
	w.phone.WaitChange(card, "the card to say "+outcome, func(m telegramtest.Message) bool {
		return len(m.Buttons) == 0 && strings.Contains(m.Text, outcome)
	})
}

func (w *world) writeTool(name, content string) claudetest.Step {
	return claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(w.work, name), "content": content})
}

func TestScenario16ATapDecidesOnlyItsOwnRequestAndOnlyOnce(t *testing.T) {
	w := newWorld(t)
	w.configure("[approvals]\nshow_results = true")
	w.start()
	w.ask("a", claudetest.Bash("touch first; echo made it; exit 3"), claudetest.Bash("touch second"))
	first := w.card("Allow", "touch first")
	if first.Silent || w.exists("first") {
		t.Error("the first card was silent, or its command ran unasked")
	}
	tapped := time.Now()
	w.phone.Tap(first, "Allow")
	second := w.card("Allow", "touch second")
	if !second.Silent && second.Time.Sub(tapped) < 10*time.Second {
		t.Error("a card that followed a tap rang")
	}
	w.contains(w.phone.Tap(first, "Allow").Toast(), "settled")
	w.phone.Tap(first, "Deny").Toast()
	allow, _ := second.Button("Allow")
	id := strings.Split(allow.Data, ":")[1]
	for _, forged := range []string{"x", "tool:", "tool:1:allow", "tool:" + id, "tool:" + id + ":step:0", "tool:" + id + ":edits", "tool:" + id + ":save:", "tool:" + id + ":variant:0",
		"plan:" + id + ":default", "question:" + id + ":pick:0:0", "resume:" + id, "stop:9:x", "now:1:x", "mode:bypassPermissions"} {
		w.phone.TapData(first, forged).Toast()
	}
	w.phone.Tap(second, "Deny")
	w.answered("a")
	w.decided(second, "Denied")
	if !w.exists("first") || w.exists("second") {
		t.Errorf("first ran: %v, second ran: %v", w.exists("first"), w.exists("second"))
	}
	w.decided(first, "It failed with exit code 3:\n\nmade it")

	var log []store.LoggedDecision
	w.must(json.Unmarshal([]byte(w.cli("rules", "log", "--json")), &log))
	if len(log) != 2 || log[0].Outcome != "allowed" || log[1].Outcome != "denied" || log[1].By != "you" || log[1].Summary != "touch second" {
		t.Errorf("the log is %+v", log)
	}
}

func TestScenario16ALapsedCardGrantsExactlyThatCallOnce(t *testing.T) {
	w := newWorld(t)
	w.configure("[approvals]\ntimeout = \"1s\"")
	w.start()
	call := func(command, description string) claudetest.Step {
		return claudetest.Tool("Bash", map[string]any{"command": command, "description": description})
	}
	w.ask("a", call("echo ran >> runs", "First wording"))
	card := w.card("Allow and continue", "runs")
	w.answered("a")
	if w.exists("runs") {
		t.Fatal("it ran at the time-out")
	}
	w.model.Script("a", call("echo other >> runs", "First wording"), call("echo ran >> runs", "Second wording"), call("echo ran >> runs", "Third wording"), claudetest.Say("Over."))
	w.phone.Tap(card, "Allow and continue")
	w.phone.Tap(card, "Allow and continue")
	w.see("Over.")
	w.decided(card, "Allowed")
	if w.read("runs") != "ran\n" || len(w.shown("Second wording")) > 0 {
		t.Errorf("the runs are %q:\n%s", w.read("runs"), w.phone.Transcript())
	}
	// A grant that its turn did not use is gone.
	w.model.Script("a", claudetest.Say("On second thoughts, no."))
	w.press("Allow and continue", "echo other")
	w.see("On second thoughts")
	w.ask("b", call("echo other >> runs", "Much later"))
	w.card("Allow and continue", "Much later")
	if w.read("runs") != "ran\n" {
		t.Errorf("the runs are %q", w.read("runs"))
	}
}

func TestScenario16ACardOutlivesARestart(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("echo ran >> runs"))
	w.card("Allow", "runs")
	w.waitTranscript("echo ran")
	w.stop()
	w.start()
	notice := w.card("Continue", "Interrupted")
	w.model.Script("a", claudetest.Bash("echo ran >> runs"))
	w.press("Allow and continue", "runs")
	w.answered("a")
	if w.read("runs") != "ran\n" {
		t.Errorf("the runs are %q", w.read("runs"))
	}
	w.phone.WaitChange(notice, "Continue to go", func(m telegramtest.Message) bool { return len(m.Buttons) == 0 })
}

func TestAllowingAtTheTimeOutSparesWhatIsProtected(t *testing.T) {
	w := newWorld(t)
	w.configure("[approvals]\ntimeout = \"3s\"\non_timeout = \"allow\"")
	w.start()
	w.ask("a", w.writeTool(".mcp.json", "{}"), claudetest.Bash("touch plain"))
	w.answered("a")
	w.card("Allow and continue", ".mcp.json")
	w.see("by the time-out")
	if w.exists(".mcp.json") || !w.exists("plain") {
		t.Error("the wrong call ran")
	}
}

func TestScenario17AlwaysSavesTheRuleShownForThisProjectOnly(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch one"))
	w.press("Always…", "touch one")
	ladder := w.card("Bash(touch *)", "Always allow in project")
	if labels := ladder.Labels(); labels[0] != "Bash(touch one)" {
		t.Errorf("the ladder is %v", labels)
	}
	w.phone.Tap(ladder, "Bash(touch *)")
	w.answered("a")
	w.contains(w.cli("rules", "list"), "Bash(touch *)", "in "+w.work)

	w.ask("b", claudetest.Bash("touch two"), claudetest.Bash("touch three && rm one"))
	w.contains(w.press("Deny", "rm one").Text, "☑ 1. touch three", "☐ 2. rm one")
	w.answered("b")
	if !w.exists("one") || !w.exists("two") || w.exists("three") {
		t.Error("the rule covered too little, or part of a chain")
	}

	w.phone.SetMemberCount(telegramtest.Supergroup, 3) // which has a folder of its own
	w.phone.Say(w.model.Script("c", claudetest.Bash("touch elsewhere")), telegramtest.InChat(telegramtest.Supergroup))
	w.press("Deny", "touch elsewhere")

	w.phone.Say("/rules")
	w.press("allow Bash(touch *)", "Rules")
	w.ask("d", claudetest.Bash("touch four"))
	w.card("Allow", "touch four")
}

func TestAChainIsApprovedStepByStepAndRunsWhole(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("mkdir dir && touch dir/file && cp dir/file copy"))
	first := w.press("Tick step 1", "")
	w.phone.Tap(first, "Tick step 1").Toast() // a double tap ticks nothing more
	w.press("Always…", "☐ 2.")
	w.press("Everywhere instead", "for step 2")
	w.press("Bash(touch *)", "Always allow everywhere")
	w.card("Tick step 3", "☑ 2.")
	if w.exists("dir") {
		t.Fatal("a step ran before all were approved")
	}
	w.press("Tick step 3", "")
	w.answered("a")
	if !w.exists("copy") {
		t.Error("the chain did not run")
	}
	if list := w.cli("rules", "list"); !regexp.MustCompile(`Bash\(touch \*\) +everywhere`).MatchString(list) {
		t.Errorf("the rules are:\n%s", list)
	}
}

func TestANewRuleSettlesTheCardsThatItCovers(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch yes"), claudetest.Bash("mkdir no"))
	card := w.card("Allow", "touch yes")
	w.cli("rules", "add", " bash( touch * ) ")
	w.decided(card, "Bash(touch *)")
	card = w.card("Allow", "mkdir no")
	w.cli("rules", "add", "--deny", "Bash(mkdir:*)")
	w.decided(card, "Denied")
	w.answered("a")
	if !w.exists("yes") || w.exists("no") {
		t.Error("the wrong call ran")
	}
}

func TestDenyRulesAndProtectionsHoldWhereClaudeCodeWouldNotAsk(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".claude", "settings.json"), `{"permissions":{"allow":["Bash"],"deny":["Bash(rmdir *)"]}}`)
	w.write(filepath.Join(w.work, ".env"), "hunter2")
	w.configure("# private settings")
	w.cli("rules", "add", "--deny", "Read(.env)")
	w.cli("rules", "add", "Bash(rmdir *)")
	w.start()
	w.ask("a", claudetest.Bash("mkdir made"), claudetest.Bash("rmdir made"), claudetest.Tool("Read", map[string]any{"file_path": filepath.Join(w.work, ".env")}),
		claudetest.Bash("cat .env"), claudetest.Bash("cat "+filepath.Join(w.state, "config.toml")))
	if card := w.press("Deny", "config.toml"); slices.Contains(card.Labels(), "Always…") {
		t.Error("a rule was offered for what is protected")
	}
	w.answered("a")
	if whole := w.model.Requests()[len(w.model.Requests())-1].Whole; !w.exists("made") || strings.Contains(whole, "hunter2") || strings.Contains(whole, "private settings") {
		t.Errorf("the model saw:\n%s", whole)
	}
	w.contains(w.cli("rules", "log"), "Claude Code's own settings", "Read(.env)")
}

func TestEditsShowADiffAndCanBeAllowedUntilClear(t *testing.T) {
	w := newWorld(t)
	notes := filepath.Join(w.work, "notes.txt")
	w.write(notes, "keep\nold line\n")
	w.start()
	w.ask("a", claudetest.Tool("Read", map[string]any{"file_path": notes}),
		claudetest.Tool("Edit", map[string]any{"file_path": notes, "old_string": "old", "new_string": "new\u202e <b>\u200b"}), w.writeTool("more.txt", "x"))
	card := w.press("Allow edits in this folder until /clear", "notes.txt")
	w.contains(card.Text, "project", " keep\n-old line\n+new⟨U+202E⟩ <b>⟨U+200B⟩ line")
	w.contains(card.HTML, `language-diff`)
	w.answered("a")
	if !w.exists("more.txt") {
		t.Error("the next edit did not run")
	}
	w.phone.Say("/clear")
	w.ask("b", w.writeTool("later.txt", "y"))
	w.card("Allow", "later.txt")
}

func TestALongCommandIsShownWholeBeforeItsButtons(t *testing.T) {
	w := newWorld(t)
	w.start()
	for _, words := range []int{400, 3000} {
		command := "echo " + strings.Repeat("padding ", words) + "> out"
		after := w.ask("a", claudetest.Bash(command), claudetest.Say("Over."))
		card := w.press("Deny", "too long")
		if !slices.ContainsFunc(w.phone.Shown(telegramtest.Owner), func(m telegramtest.Message) bool {
			return after.ID < m.ID && m.ID < card.ID && (strings.Contains(m.Text, command) || m.File != nil && strings.Contains(string(m.File.Data), command))
		}) {
			t.Errorf("a command of %d words was not shown whole", words)
		}
		w.decided(card, "Denied")
		w.phone.WaitMessage("the answer", func(m telegramtest.Message) bool { return m.ID > card.ID && m.Text == "Over." })
	}
}

func TestAReplyOrSendNowDeniesACardWithTheOwnersWords(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.ask("a", claudetest.Bash("touch first"), claudetest.Bash("touch second"))
	w.phone.Say("use staging", telegramtest.ReplyTo(w.card("Allow", "touch first")))
	w.model.WaitSaw(t, "wrote: use staging")
	second := w.card("Allow", "touch second")
	w.phone.Say("not that either")
	w.press("Send now", "1 queued")
	w.decided(second, "not that either")
	w.answered("a")
	w.chat("b")
	if whole := w.model.WaitSaw(t, claudetest.Mark("b")).Whole; strings.Count(whole, "not that either") != 1 || w.exists("first") || w.exists("second") {
		t.Errorf("the model saw:\n%s", whole)
	}
}

func TestScenario15QuestionsAreAnsweredTogether(t *testing.T) {
	w := newWorld(t)
	w.configure("[approvals]\nquick_replies = [\"You decide\"]")
	w.start()
	question := func(text string, multiple bool, labels ...string) map[string]any {
		var options []any
		for _, label := range labels {
			options = append(options, map[string]any{"label": label, "description": "About " + label})
		}
		return map[string]any{"question": text, "header": "Pick", "multiSelect": multiple, "options": options}
	}
	w.ask("a", claudetest.Tool("AskUserQuestion", map[string]any{"questions": []any{
		question("Database?", false, "Postgres", "SQLite"), question("Extras?", true, "Metrics", "Tracing", "Backups"),
		question("Name?", false, "Foo", "Bar"), question("Colour?", false, "Red", "Blue"),
	}}))
	w.contains(w.press("2. SQLite", "Database?").Text, "(1/4)", "About SQLite")
	w.contains(w.phone.Tap(w.card("Done", "Extras?"), "Done").Toast(), "at least one")
	for _, label := range []string{"Metrics", "Backups", "Done"} {
		w.press(label, "Extras?")
	}
	w.press("You decide", "Colour?")
	w.press("Type your own answer", "Name?")
	prompt := w.phone.WaitMessage("the reply box", func(m telegramtest.Message) bool { return m.ForceReply })
	long := strings.Repeat("very ", 800) + "long"
	w.phone.Say(long, telegramtest.ReplyTo(prompt))
	w.phone.Say("and its end", telegramtest.ReplyTo(prompt))
	w.answered("a")
	w.contains(w.model.WaitSaw(t, "and its end").Latest, `"Database?"="SQLite"`, `"Extras?"="Metrics, Backups"`, `"Colour?"="You decide"`, long)
	w.phone.WaitChange(prompt, "the reply box to go", func(m telegramtest.Message) bool { return m.Deleted })
}

func TestScenario15APlanIsRevisedAndThenApproved(t *testing.T) {
	w := newWorld(t)
	w.cli("rules", "preset", "standard")
	w.start()
	w.phone.Say("/mode plan")
	w.see("now plan")
	writePlan := func(text string) claudetest.Step {
		return func(r *claudetest.Reply) {
			path := regexp.MustCompile(`/\S+/plans/[\w-]+\.md`).FindString(r.Whole + r.System)
			claudetest.Tool("Write", map[string]any{"file_path": path, "content": text})(r)
		}
	}
	exit := claudetest.Tool("ExitPlanMode", map[string]any{})
	w.ask("a", writePlan("# Plan\n\nPaint it **red**."), exit, writePlan("# Plan\n\nPaint it blue."), exit, w.writeTool("paint.txt", "blue"))
	w.see("Paint it red.")
	first := w.card("Approve", "Plan")
	w.phone.Say("blue, please", telegramtest.ReplyTo(first))
	w.decided(first, "blue, please")
	w.see("Paint it blue.")
	w.press("Approve and accept edits", "Plan")
	w.answered("a")
	if w.read("paint.txt") != "blue" {
		t.Error("the plan was not carried out")
	}
	w.phone.Say("/status")
	w.see("Mode: acceptEdits")
}

func TestRulesCommandsWorkWithNoDaemon(t *testing.T) {
	w := newWorld(t)
	w.contains(w.refused("rules", "add", "Bash(git"), "Bash(")
	w.contains(w.refused("rules", "preset", "reckless"), "cautious")
	w.contains(w.cli("rules", "preset", " Standard"), "run code")
	w.cli("rules", "preset", "cautious")
	w.contains(w.cli("rules", "preset"), "* cautious", "  none")
	var presets []approval.PresetChoice
	w.must(json.Unmarshal([]byte(w.cli("rules", "preset", "--json")), &presets))
	if len(presets) != 4 || presets[0].Name != "cautious" || !presets[0].Chosen || presets[3].Chosen {
		t.Errorf("the presets are %+v", presets)
	}
	w.cli("rules", "add", "--deny", "Bash(git push *)")
	for command, want := range map[string]string{"git status | head": "allow", "go test ./...": "ask", "git status && git push": "deny"} {
		if got := w.cli("rules", "check", "--", command); !strings.HasPrefix(got, want+" ") {
			t.Errorf("%s gave:\n%s", command, got)
		}
	}
	w.contains(w.cli("rules", "check", "--allow=Bash(make a,b)", "--", "make a,b; rm x"), "1. allow  make a,b", "2. ask    rm x")
	w.cli("rules", "remove", "bash(git push:*)")
	w.contains(w.refused("rules", "remove", "99"), "conduit rules list")
	var saved []store.Rule
	w.must(json.Unmarshal([]byte(w.cli("rules", "list", "--json")), &saved))
	if len(saved) != 1 || saved[0].Text != "cautious" {
		t.Errorf("the rules are %+v", saved)
	}
}

func TestALateAllowThatCrossesContinueDoesNotRunTheCallAgain(t *testing.T) {
	w := newWorld(t)
	w.start()
	call, release := claudetest.Bash("echo ran >> runs"), make(chan struct{})
	w.ask("a", call)
	w.card("Allow", "runs")
	w.waitDelivered()
	w.waitTranscript("echo ran")
	w.crash()
	w.start()
	w.model.Script("a", claudetest.Together(claudetest.Pause(release), call)) // not sooner: a dying child may take one more step
	w.press("Continue", "Interrupted")
	w.model.WaitSaw(t, "was cut short")
	w.press("Allow and continue", "runs")
	close(release)
	w.chat("b")
	if _, told := w.model.Saw("It has not run"); told || w.read("runs") != "ran\n" {
		t.Errorf("told to run it again: %v; the runs were %q", told, w.read("runs"))
	}
}

func TestWhatARuleAllowsIsShownIfAskedFor(t *testing.T) {
	w := newWorld(t)
	w.configure("[approvals]\nshow_allowed = true")
	w.cli("rules", "add", "Bash(touch *)")
	w.cli("rules", "add", "--deny", "Bash(mkdir *)")
	w.start()
	w.ask("a", claudetest.Bash("touch made"), claudetest.Bash("mkdir never"))
	w.answered("a")
	notices := w.shown("allowed by your rules")
	if len(notices) != 1 || !notices[0].Silent || !w.exists("made") {
		t.Fatalf("the notices are %v", notices)
	}
	w.contains(notices[0].Text, "touch made")
}
