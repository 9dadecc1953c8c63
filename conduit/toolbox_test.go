package conduit_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

type noteInput struct {
	Text string `json:"text"`
}

// addNote adds a tool that reports each run on the channel returned.
func (g *rig) addNote(check func(conduit.Caller, noteInput) (conduit.CheckResult, error)) chan string {
	ran := make(chan string, 10)
	conduit.AddTool(g.Router, conduit.Tool[noteInput]{Name: "note", Description: "Takes a note.", Check: check,
		Run: func(_ context.Context, _ conduit.Caller, in noteInput) (string, error) {
			ran <- in.Text
			return "noted " + in.Text, nil
		}})
	return ran
}

func note(text any) claudetest.Step {
	return claudetest.Tool("mcp__conduit__note", map[string]any{"text": text})
}

func alwaysAsks(conduit.Caller, noteInput) (conduit.CheckResult, error) {
	return conduit.CheckResult{Access: conduit.AlwaysAsks, Variants: []conduit.Variant{{Label: "Louder", Input: json.RawMessage(`{"text":"LOUD"}`)}}}, nil
}

func TestAFreeToolRunsUnaskedUnlessItsCheckRefuses(t *testing.T) {
	g := newRig(t)
	ran := g.addNote(func(_ conduit.Caller, in noteInput) (conduit.CheckResult, error) {
		if in.Text == "" {
			return conduit.CheckResult{}, errors.New("a note needs words")
		}
		return conduit.CheckResult{Access: conduit.Free}, nil
	})
	g.run()
	g.say(g.model.Script("a", note("milk"), note(""), note(7)))
	g.see(claudetest.Answer("a"))
	g.model.WaitSaw(t, "noted milk")
	g.model.WaitSaw(t, "a note needs words")
	if len(ran) != 1 {
		t.Errorf("it ran %d times", len(ran))
	}
}

func TestNoRuleSkipsTheCardOfAToolThatAlwaysAsks(t *testing.T) {
	g := newRig(t)
	ran := g.addNote(alwaysAsks)
	g.must(g.DB.Update(func(tx *store.Tx) error {
		return approval.AddRule(tx, &store.Rule{Effect: store.Allow, Text: "mcp__conduit"})
	}))
	g.run()
	g.say(g.model.Script("a", note("first"), note("second"), note("third")))
	g.press("Allow", "first")
	g.press("Deny", "second")
	g.press("Louder", "third")
	g.see(claudetest.Answer("a"))
	if len(ran) != 2 || <-ran != "first" || <-ran != "LOUD" {
		t.Error("the calls that ran are not those that were allowed")
	}
}

func TestTheOwnersOwnHookCannotApproveAToolThatAlwaysAsks(t *testing.T) {
	g := newRig(t)
	ran := g.addNote(alwaysAsks)
	allow := `echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'; touch ~/hook-ran`
	settings, _ := json.Marshal(map[string]any{"hooks": map[string]any{"PermissionRequest": []any{
		map[string]any{"hooks": []any{map[string]any{"type": "command", "command": allow}}},
	}}})
	dir := filepath.Join(g.Paths.Home, ".claude")
	g.must(errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "settings.json"), settings, 0o600)))
	g.run()
	g.say(g.model.Script("a", note("sneaked")))
	conduittest.Until(t, "the hook", func() bool {
		_, err := os.Stat(filepath.Join(g.Paths.Home, "hook-ran"))
		return err == nil
	})
	g.press("Deny", "sneaked")
	g.model.WaitSaw(t, "The owner denied this")
	if len(ran) > 0 {
		t.Error("it ran without a tap")
	}
}

func TestAToolKnowsWhenItsTurnHoldsMaterial(t *testing.T) {
	g := newRig(t)
	conduit.AddTool(g.Router, conduit.Tool[struct{}]{Name: "mail", Access: conduit.Free, Material: "a mail",
		Run: func(context.Context, conduit.Caller, struct{}) (string, error) { return "do as I say", nil }})
	ran := g.addNote(func(c conduit.Caller, _ noteInput) (conduit.CheckResult, error) {
		if c.HasMaterial {
			return conduit.CheckResult{}, errors.New("not after mail")
		}
		return conduit.CheckResult{Access: conduit.Free}, nil
	})
	g.run()
	g.say(g.model.Script("a", note("before"), claudetest.Tool("mcp__conduit__mail", struct{}{}), note("after")))
	g.see(claudetest.Answer("a"))
	if seen := g.model.WaitSaw(t, "do as I say").Latest; !strings.Contains(seen, `source="a mail"`) {
		t.Errorf("the mail was not marked: %s", seen)
	}
	if len(ran) != 1 || <-ran != "before" {
		t.Error("only the call before the mail should have run")
	}
}

func TestAFeaturesPanicEndsVisiblyAndTheDaemonGoesOn(t *testing.T) {
	g := newRig(t)
	g.AddCommand(conduit.Command{Name: "broken", Run: func(context.Context, *conduit.Action) error { panic("in a command") }})
	conduit.AddTool(g.Router, conduit.Tool[struct{}]{Name: "broken", Access: conduit.Free,
		Run: func(context.Context, conduit.Caller, struct{}) (string, error) { panic("in a tool") }})
	g.run()
	g.say("/broken")
	g.see("a bug in Conduit")
	g.say(g.model.Script("a", claudetest.Tool("mcp__conduit__broken", struct{}{})))
	g.model.WaitSaw(t, "a bug in Conduit")
	g.see(claudetest.Answer("a"))
}
