package terminal

import (
	"fmt"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

func said(words string) fields { return fields{"last_assistant_message": words} }

func TestRepliesReachTheSessionTheyQuote(t *testing.T) {
	g := newRig(t, "")
	first := g.hook(stop, said("First done."))
	second := g.hook(stop, fields{"session_id": secondSession, "last_assistant_message": "Second done."})
	notice, _ := g.find("Finish", "First done.")
	g.find("Finish", "Second done.")
	g.see("Changes in shop")
	g.say("/sessions")
	g.see("Waits for its next instruction")

	g.reply(notice, "run the tests")
	g.contains(first.wait(), `"decision":"block"`, "run the tests")
	g.see("Delivered to shop · 0a1b2c3d")
	// The notice is settled, and still leads to its session.
	g.reply(notice, "and the linter")
	g.see("after its next tool call")
	g.undecided(g.hook(postToolUse, fields{"session_id": secondSession, "agent_id": "a1", "tool_name": "Read"}).wait())
	g.undecided(g.hook(postToolUse, fields{"agent_id": "a1", "tool_name": "Read"}).wait())
	g.contains(g.hook(postToolUse, bash("ls")).wait(), "additionalContext", "and the linter")
	g.undecided(g.hook(postToolUse, bash("ls")).wait())

	g.press("Reply", "Second done.")
	g.reply(g.see("Reply with the next instruction for shop · 9f8e7d6c"), "carry on")
	g.contains(second.wait(), "carry on")
}

func TestAPlainMessageIsHeldUntilItsClaudeIsChosen(t *testing.T) {
	g := newRig(t, "")
	hook := g.hook(stop, said("Done."))
	g.find("Finish", "Done.")
	g.say("for the chat " + claudetest.Mark("a"))
	g.say("for the terminal")
	g.say("for nobody")
	if backlogs, err := g.DB.Backlogs(); err != nil || len(backlogs) != 1 || backlogs[0].Held != 3 {
		t.Fatalf("the inbox holds %+v (%v)", backlogs, err)
	}
	g.press("Discard", "for nobody")
	g.press("0a1b2c3d", "for the terminal")
	if got := hook.wait(); !strings.Contains(got, "for the terminal") || strings.Contains(got, "chat") {
		t.Errorf("the hook got %s", got)
	}
	g.press("This chat's Claude", "for the chat")
	if whole := g.model.WaitSaw(t, claudetest.Mark("a")).Whole; strings.Contains(whole, "for the terminal") || strings.Contains(whole, "for nobody") {
		t.Errorf("the chat's Claude got %s", whole)
	}
}

func TestAMessageThatCannotArriveIsGivenBack(t *testing.T) {
	g := newRig(t, "")
	g.say("/msg anyone")
	g.see("No terminal session is running")
	g.hook(sessionStart, fields{"source": "startup"}).wait()
	g.hook(userPromptSubmit, fields{"session_id": secondSession, "prompt": "work"}).wait()

	g.say("/msg 0A1B\nfor the idle one")
	g.see("It is idle at its prompt")
	g.hook(sessionEnd, fields{"reason": "logout"}).wait()
	g.see("Not delivered: shop · 0a1b2c3d has ended.\n\n> for the idle one")
	g.reply(g.see("Session started"), "too late")
	g.find("This chat's Claude", "too late")

	g.say("/msg for the only one")
	g.say("/afk readonly")
	g.see("is not in remote mode.\n\n> for the only one")
}

func TestAWaitEndsWithNoInstruction(t *testing.T) {
	g := newRig(t, "")
	hook := g.hook(stop, said("One."))
	g.press("Finish", "One.")
	g.undecided(hook.wait())

	hook = g.hook(stop, said("Two."))
	g.find("Finish", "Two.")
	g.say("/afk off shop")
	g.undecided(hook.wait())
	g.say("/afk inherit SHOP")

	g.undecided(g.hook(stop, fields{"last_assistant_message": "Scripted.", "CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).wait())
	g.see("Scripted.")
}

func TestNoReplyIsAskedForThatClaudeCodeWouldIgnore(t *testing.T) {
	g := newRig(t, "[afk]\nshow_diff = false\n")
	var last string
	for i := range mostFollowUps {
		hook := g.hook(stop, fields{"last_assistant_message": fmt.Sprint("Round ", i), "stop_hook_active": i > 0})
		g.reply(g.see(fmt.Sprint("Round ", i)), "again")
		last = hook.wait()
	}
	g.contains(last, "at least one tool call")
	g.undecided(g.hook(stop, fields{"stop_hook_active": true}).wait())
	g.see("takes no more instructions")
}

func TestLongLastWordsAreShownWhole(t *testing.T) {
	g := newRig(t, "")
	words := "Start " + strings.Repeat("é", fitsChat) + " end"
	g.hook(stop, said(words))
	g.find("Finish", "é end")
	if m := g.screen()[1]; m.File == nil || string(m.File.Data) != words {
		t.Errorf("before the card came %+v", m)
	}
}

func (g *rig) everyNotice() {
	for _, name := range []string{sessionStart, preCompact, notification, subagentStop, stop, sessionEnd} {
		g.undecided(g.hook(name, fields{"agent_id": map[string]string{subagentStop: "a1"}[name], "agent_type": "Explore", "message": "Needs you", "last_assistant_message": "Last words"}).wait())
	}
}

func TestNoticesAreFewByDefault(t *testing.T) {
	g := newRig(t, "")
	g.must(g.apply(Switch{Mode: Local}))
	g.everyNotice()
	if g.shown() != "" {
		t.Errorf("local mode sent %q", g.shown())
	}
	g.must(g.apply(Switch{Mode: ReadOnly}))
	g.everyNotice()
	chat := g.shown()
	g.contains(chat, "Session started", "Finished", "Last words")
	if strings.Count(chat, "0a1b2c3d") != 2 {
		t.Errorf("read-only mode sent %q", chat)
	}
}

func TestEveryNoticeHasASwitchAndReadOnlyNeverWaits(t *testing.T) {
	g := newRig(t, `[afk]
notify_start = false
notify_finish = false
notify_end = true
notify_subagent = true
notify_compaction = true
notify_alerts = true
wait_at_start = true
wait_at_subagent = true`)
	g.must(g.apply(Switch{Mode: ReadOnly}))
	g.everyNotice()
	chat := g.shown()
	g.contains(chat, "Compacting", "Needs you", "Subagent Explore finished", "Session ended")
	if strings.Count(chat, "0a1b2c3d") != 4 {
		t.Errorf("read-only mode sent %q", chat)
	}

	g.must(g.apply(Switch{Mode: Remote}))
	hook := g.hook(sessionStart, fields{"source": "resume"})
	g.find("Finish", "Session resumed")
	g.hook(userPromptSubmit, fields{"prompt": "typed at the terminal"}).wait()
	g.undecided(hook.wait())
	g.undecided(g.hook(subagentStop, fields{"agent_id": "compaction"}).wait())
	hook = g.hook(subagentStop, fields{"agent_id": "a2", "agent_type": "Plan"})
	id, _ := g.find("Finish", "Subagent Plan finished")
	g.reply(id, "dig deeper")
	g.contains(hook.wait(), `"block"`, "dig deeper")
}

func TestASessionsModeBeatsItsProjectsWhichBeatsTheGlobalOne(t *testing.T) {
	g := newRig(t, "")
	for _, step := range []struct{ typed, want string }{
		{"/afk", "session is local"},
		{"/afk inherit", "session is remote"},
		{"/afk:global", "session is local"},
		{"/afk:project", "session is remote"},
		{"/afk  Read-Only ", "session is read-only"},
		{"/afk:project", "Its project is local"},
		{"/afk on global", "session is read-only"},
		{"/afk inherit", "session is local"},
		{"/afk:project", "session is remote"},
		{"/afk:status", "session is remote"},
		{"/afk sideways", "is not a mode"},
		{"/afk on", "keyboard back"},
	} {
		g.contains(g.hook(userPromptSubmit, fields{"prompt": step.typed}).wait(), `"block"`, step.want)
	}
	g.undecided(g.hook(userPromptSubmit, fields{"prompt": "/afkx on"}).wait())
	g.say("/afk off")
	g.press("Local everywhere", "remote (set for this session)")
	g.undecided(g.hook(permissionRequest, bash("make")).wait())

	modes := Modes{Global: Local, Projects: []Project{{"", "/a/b", ReadOnly}, {"", "/a", Remote}, {"laptop", "/", Remote}}}
	for place, want := range map[[2]string]Mode{{"", "/a/c"}: Remote, {"", "/a/b/c"}: ReadOnly, {"", "/ab"}: Local, {"laptop", "/x"}: Remote, {"other", "/a"}: Local} {
		if got := modes.In(place[0], place[1]); got != want {
			t.Errorf("%v is %s, not %s", place, got, want)
		}
	}
}

func TestAGroupSeesNoSessions(t *testing.T) {
	g := newRig(t, "")
	g.hook(userPromptSubmit, nil).wait()
	for _, text := range []string{"/afk", "/msg", "/sessions"} {
		origin := conduit.Origin{Keys: []string{text}, From: store.Address{Channel: "test", Chat: "1", Thread: "2"}, Audience: store.Group}
		g.must(g.router.Receive(t.Context(), conduit.Inbound{Origin: origin, Text: text}))
	}
	if chat := g.shown(); strings.Contains(chat, "0a1b2c3d") || strings.Count(chat, "use that in your private chat") != 2 {
		t.Errorf("the group saw %q", chat)
	}
}
