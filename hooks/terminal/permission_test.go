package terminal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

func TestACardIsHandedBackUndecided(t *testing.T) {
	g := newRig(t, "")
	hook := g.hook(permissionRequest, bash("make one"))
	g.contains(g.press("Hand back", "make one").Body, "shop · 0a1b2c3d")
	g.undecided(hook.wait())
	g.see("by you, and left to the terminal")

	hook = g.hook(permissionRequest, bash("make two"))
	script := g.script(g.local, Event{Question: "Still there?"})
	g.find("Allow", "make two")
	g.find("Allow", "Still there?")
	g.say("/afk OFF")
	g.undecided(hook.wait())
	g.press("Allow", "Still there?")
	g.contains(script.wait(), Allowed)

	g.must(g.Change(Change{Mode: new("remote"), HandBackSeconds: new(1.0)}))
	g.undecided(g.hook(permissionRequest, bash("make three")).wait())
	g.see("by the hand-back delay")
}

func TestSilenceDenies(t *testing.T) {
	g := newRig(t, "[approvals]\ntimeout = '50ms'\n")
	g.contains(g.hook(permissionRequest, bash("make")).wait(), `"behavior":"deny"`, "did not answer")
}

func TestSilenceNeverAllowsAScriptOrAnotherMachine(t *testing.T) {
	g := newRig(t, "[approvals]\ntimeout = '1s'\non_timeout = 'allow'\n")
	script, remote := g.script(g.local, Event{Tool: "Deploy"}), g.hookOn(g.remote, permissionRequest, bash("make"))
	g.contains(script.wait(), TimedOut)
	g.contains(remote.wait(), `"behavior":"deny"`)
}

func TestTheTerminalClosesOnlyItsOwnCard(t *testing.T) {
	g := newRig(t, "[approvals]\nshow_results = true\n")
	first := g.hook(permissionRequest, bash("make same"))
	g.press("Allow", "make same")
	g.contains(first.wait(), `"behavior":"allow"`)
	g.see("Allowed")

	again, other := g.hook(permissionRequest, bash("make same")), g.hook(permissionRequest, bash("make other"))
	background := g.hook(permissionRequest, fields{"agent_id": "a1", "tool_name": "Bash", "tool_input": fields{"command": "make behind"}})
	for _, command := range []string{"make same", "make other", "make behind"} {
		g.find("Allow", command)
	}
	ran := bash("make same")
	ran["tool_response"] = fields{"stdout": "built it", "stderr": ""}
	g.undecided(g.hook(postToolUse, ran).wait()) // the first one's
	g.see("built it")
	if waits := g.waiting(anyWait); len(waits) != 3 {
		t.Fatalf("%d requests wait, not 3", len(waits))
	}
	g.hook(postToolUseFailure, bash("make same")).wait()
	g.undecided(again.wait())
	g.hook(stop, nil)
	g.undecided(other.wait())
	g.press("Allow", "make behind")
	g.contains(background.wait(), `"behavior":"allow"`)
}

func TestACallerThatLeavesClosesItsCard(t *testing.T) {
	g := newRig(t, "")
	hook := g.hook(permissionRequest, bash("make"))
	g.find("Allow", "make")
	hook.leave()
	g.see("**Withdrawn** by the terminal")
}

func TestADenialThatCameTooLateIsCorrected(t *testing.T) {
	g := newRig(t, "")
	hook := g.hook(permissionRequest, bash("make slow"))
	g.press("Deny", "make slow")
	hook.wait()
	g.hook(postToolUse, bash("make slow")).wait()
	g.see("It ran")
}

func TestRulesProtectionsAndTheGate(t *testing.T) {
	g := newRig(t, "[afk]\ngate = 'bash, mcp__.*'\n")
	g.rule(store.Deny, "Bash(rm *)")
	g.rule(store.Allow, "Bash(make *)")
	read := func(path string) fields { return fields{"tool_name": "Read", "tool_input": fields{"file_path": path}} }
	for _, c := range []struct {
		event string
		call  fields
		want  string
	}{
		{preToolUse, bash("rm x"), `"permissionDecision":"deny"`},
		{preToolUse, bash("ls"), `"permissionDecision":"ask"`},
		{preToolUse, bash("make test"), ""},
		{preToolUse, read("notes.txt"), ""},
		{preToolUse, read("~/.ssh/id_ed25519"), `"permissionDecision":"ask"`},
		{permissionRequest, bash("make test"), `"behavior":"allow"`},
		{permissionRequest, bash("make test && rm x"), `"behavior":"deny"`},
	} {
		if got := g.hook(c.event, c.call).wait(); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s of %v gave %q, not %q", c.event, c.call, got, c.want)
		}
		g.must(g.apply(Switch{Mode: ReadOnly}))
		g.undecided(g.hook(c.event, c.call).wait())
		g.must(g.apply(Switch{Mode: Remote}))
	}
	if chat := g.shown(); chat != "" {
		t.Errorf("the chat shows %q", chat)
	}
}

func TestRulesThatCannotBeReadMakeTheTerminalAsk(t *testing.T) {
	g := newRig(t, "")
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.AddRule(&store.Rule{Effect: store.Deny, Text: "Bash(rm"}) }))
	g.contains(g.hook(preToolUse, bash("rm x")).wait(), `"permissionDecision":"ask"`)
}

func TestACardGetsItsResult(t *testing.T) {
	g := newRig(t, "[approvals]\nshow_results = true\n")
	call, last := bash("make long"), strings.Repeat("x", approval.ResultLength)
	hook := g.hook(permissionRequest, call)
	g.press("Allow", "make long")
	hook.wait()
	call["tool_response"] = fields{"stdout": "early" + last, "stderr": ""}
	g.hook(postToolUse, call).wait()
	g.see("…" + last)
}

func TestAnotherMachineIsNotJudgedByThisOnesFiles(t *testing.T) {
	g := newRig(t, "")
	g.rule(store.Allow, "Edit")
	g.rule(store.Deny, "Read(secret.txt)")
	g.rule(store.Deny, "Bash(rm *)")
	secret, link := filepath.Join(g.project, "secret.txt"), filepath.Join(g.project, "link")
	g.must(os.WriteFile(secret, []byte("local words\n"), 0o600))
	g.must(os.Symlink(secret, link))

	write := fields{"tool_name": "Write", "tool_input": fields{"file_path": link, "content": "far words\n"}}
	g.contains(g.hook(permissionRequest, write).wait(), `"behavior":"deny"`)
	hook := g.hookOn(g.remote, permissionRequest, write)
	card := g.press("Allow", "far words")
	if _, always := conduittest.Button(card, "Always…"); always || strings.Contains(card.Body, "local words") || strings.Contains(card.Body, "secret") {
		t.Errorf("the card is %+v", card)
	}
	g.contains(card.Body, "laptop: shop")
	g.contains(hook.wait(), `"behavior":"allow"`)

	if got := g.hookOn(g.remote, permissionRequest, bash("rm x")).wait(); !strings.Contains(got, `"deny"`) || strings.Contains(got, "rm *") {
		t.Errorf("a denied call gave %s", got)
	}
	own := fields{"tool_name": "Read", "tool_input": fields{"file_path": "/home/me/.config/conduit/config.toml"}}
	g.contains(g.hookOn(g.remote, preToolUse, own).wait(), `"ask"`)

	g.hookOn(g.remote, stop, fields{"last_assistant_message": "Far done."})
	g.find("Finish", "Far done.")
	if strings.Contains(g.shown(), "Changes in") {
		t.Error("this machine's diff was shown for another's session")
	}
}

func TestTheTokenReachesNoLocalSession(t *testing.T) {
	g := newRig(t, "")
	hook := g.hook(permissionRequest, bash("make"))
	g.find("Allow", "make")
	g.say("/msg for the local one")
	g.remote.Host = ""
	g.undecided(g.hookOn(g.remote, postToolUse, bash("make")).wait())
	g.contains(g.hookOn(g.remote, userPromptSubmit, fields{"prompt": "/afk off global"}).wait(), "on the machine where Conduit runs")
	g.contains(g.script(g.remote, Event{Name: ModeRequest, Folder: "/", Prompt: "off"}).wait(), "local")
	g.press("Deny", "make")
	g.contains(hook.wait(), `"deny"`)

	old := g.remote.Token
	g.must(g.DB.Update(func(tx *store.Tx) error {
		_, err := Token(tx, g.settings, true)
		return err
	}))
	for _, g.remote.Token = range []string{old, ""} {
		g.contains(g.script(g.remote, Event{Text: "hello"}).wait(), "token is missing or wrong")
	}
}

func TestBadInputDecidesNothing(t *testing.T) {
	g := newRig(t, "")
	start := `{"hook_event_name": "PermissionRequest", "session_id": "s", `
	for name, input := range map[string]string{
		"empty": "", "cut off": start, "a list": "[]", "null": "null", "no event": `{"tool_name": "Bash"}`,
		"an unknown event":  `{"hook_event_name": "Teleport", "session_id": "s"}`,
		"no tool":           start + `"cwd": "/"}`,
		"a wrong type":      start + `"tool_name": 7}`,
		"a relative folder": start + `"tool_name": "Bash", "cwd": "here"}`,
		"no questions":      start + `"tool_name": "AskUserQuestion", "tool_input": {"questions": []}}`,
		"oversized":         start + `"tool_name": "Bash", "tool_input": {"command": "` + strings.Repeat("x", LargestEvent) + `"}}`,
	} {
		var out strings.Builder
		if wake, _ := g.local.Hook(t.Context(), strings.NewReader(input), &out, func(string) string { return "" }); wake+out.String() != "" {
			t.Errorf("%s gave %q", name, wake+out.String())
		}
	}
	if chat := g.shown(); chat != "" {
		t.Errorf("the chat shows %q", chat)
	}
}

func TestAQuestionComesWithItsContext(t *testing.T) {
	g := newRig(t, "[afk]\ncontext_messages = 2\n")
	transcript := filepath.Join(g.project, "t.jsonl")
	g.must(os.WriteFile(transcript, []byte(`{"type":"user","message":{"content":"too old"}}
{"type":"user","message":{"content":"paint *it*"}}
{"type":"user","isMeta":true,"message":{"content":"hidden"}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"hidden"},{"type":"text","text":"<system-reminder>hidden"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Gladly."}]}}
{"type":"assistant","mess`), 0o600))
	hook := g.hook(permissionRequest, fields{"transcript_path": transcript, "tool_name": QuestionTool, "tool_input": fields{
		"questions": []fields{{"question": "Colour?", "custom": false, "options": []fields{{"label": "Red"}}}},
	}})
	id, card := g.find("Red", "Colour?")
	g.contains(card.Body, `You: paint \*it\*`, "Assistant: Gladly.")
	if _, types := conduittest.Button(card, "Type your own answer"); types || strings.Contains(card.Body, "hidden") || strings.Contains(card.Body, "too old") {
		t.Errorf("the card is %+v", card)
	}
	g.reply(id, "Mauve")
	g.see("takes only its options")
	g.press("Red", "Colour?")
	g.contains(hook.wait(), `"answers":{"Colour?":"Red"}`)
}

func TestScripts(t *testing.T) {
	g := newRig(t, "")
	g.must(g.apply(Switch{Mode: Local}))
	script := g.script(g.local, Event{Question: "Deploy?"})
	g.reply(g.see("Deploy?"), "yes, later")
	g.contains(script.wait(), "denied yes, later")

	script = g.script(g.local, Event{Question: "Where?", Options: []string{"staging", "prod"}})
	g.press("prod", "Where?")
	g.contains(script.wait(), "answered prod")

	script = g.script(g.local, Event{Question: "Name?", FreeText: true})
	g.reply(g.see("Name?"), "Juniper")
	g.contains(script.wait(), "answered Juniper")

	g.contains(g.script(g.remote, Event{Text: "[x](http://a) done"}).wait(), Sent)
	g.see(`laptop: a script` + "\n\n" + `\[x\](http://a) done`)
	for want, e := range map[string]Event{
		"give one of":   {},
		"one of":        {Question: "A?", Text: "b"},
		"as a file":     {Text: strings.Repeat("x", longestText+1)},
		"is empty":      {Question: "A?", Options: []string{" "}},
		"50 options":    {Question: "A?", Options: strings.Fields(strings.Repeat("x ", 51))},
		"from 1 byte":   {File: &store.File{Name: "empty"}},
		"time-out must": {Question: "A?", Timeout: -1},
	} {
		g.contains(g.script(g.local, e).wait(), "error: ", want)
	}
}
