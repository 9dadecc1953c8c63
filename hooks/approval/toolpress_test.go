package approval

import (
	"testing"

	"conduit/conduit/store"
)

func (g *rig) saved() []store.Rule {
	g.Helper()
	saved, err := g.DB.Rules()
	g.must(err)
	return saved
}

func TestNoButtonDecidesWhatItsCardDidNotOffer(t *testing.T) {
	g := newRig(t)
	tool := g.open(g.call("Bash", fields{"command": "make a && make b"}))
	question := g.open(g.question("Which?", "a"))
	plan := g.open(g.call("ExitPlanMode", fields{}))
	for _, data := range []string{
		"tool:" + question + ":allow", "tool:" + plan + ":allow", "plan:" + tool + ":default", "question:" + tool + ":pick:0:0",
		"tool:" + tool, "tool:" + tool + ":step:1", "tool:" + tool + ":step:-1", "tool:" + tool + ":variant:0", "tool:" + tool + ":edits",
		"tool:" + tool + ":save:" + toolCard{}.suggestionID(cardOf[toolCard](g.request(tool)).Suggestions[0]), "desk:" + tool + ":back",
		"plan:" + plan + ":bypassPermissions",
		"question:" + question + ":pick:0:1", "question:" + question + ":pick:1:0", "question:" + question + ":done:0:0", "question:" + question + ":quick:0:99",
	} {
		g.press(data)
		for _, id := range []string{tool, question, plan} {
			if q := g.request(id); q.State != store.Pending || len(g.saved()) > 0 {
				t.Fatalf("after %s the %s is %s, with the rules %v", data, q.Kind, q.State, g.saved())
			}
		}
	}
}

func TestADoubleTapTicksOneStep(t *testing.T) {
	g := newRig(t)
	id := g.open(g.call("Bash", fields{"command": "make a && make b"}))
	first := g.button(id, "Tick step 1")
	g.press(first)
	g.press(first)
	if g.request(id).State != store.Pending {
		t.Fatal("the second step was never approved")
	}
	g.press(g.button(id, "Tick step 2"))
	if g.request(id).State != store.Allowed {
		t.Errorf("the chain is %s", g.request(id).State)
	}
}

func TestAStaleSuggestionSavesNoRuleOfAnotherScope(t *testing.T) {
	g := newRig(t)
	id := g.open(g.call("Bash", fields{"command": "make a"}))
	g.press(g.button(id, "Always…"))
	here := g.button(id, "Bash(make a)")
	g.press(g.button(id, "Everywhere instead"))
	g.press(here)
	if len(g.saved()) > 0 {
		t.Fatalf("a button for this project saved %v", g.saved())
	}
	g.press(g.button(id, "Only here instead"))
	g.press(here)
	if saved := g.saved(); len(saved) != 1 || saved[0].Text != "Bash(make a)" || saved[0].Scope != g.project || g.request(id).State != store.Allowed {
		t.Errorf("it saved %v, and the call is %s", saved, g.request(id).State)
	}
}
