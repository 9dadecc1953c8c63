package approval

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

func (g *rig) save(saved ...store.Rule) {
	g.Helper()
	g.must(g.DB.Update(func(tx *store.Tx) (err error) {
		for _, rule := range saved {
			err = errors.Join(err, AddRule(tx, &rule))
		}
		return err
	}))
}

// openInGroup stores the request of a command that is run from a shared chat, after change has seen its card.
func (g *rig) openInGroup(command string, change func(*toolCard)) string {
	g.Helper()
	q := g.review(g.call("Bash", fields{"command": command}))
	q.Audience = store.Group
	card := cardOf[toolCard](q)
	change(&card)
	g.must(setCard(&q, card))
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.PutRequest(q) }))
	return q.ID
}

func TestASharedGroupGetsNoGlobalAllowRuleAndEveryDenyRule(t *testing.T) {
	g := newRig(t)
	g.must(g.DB.Update(func(tx *store.Tx) error { return SetPreset(tx, "permissive", "") }))
	g.save(
		store.Rule{Effect: store.Allow, Text: "Bash(global)"},
		store.Rule{Effect: store.Allow, Text: "Bash(folder)", Scope: g.project},
		store.Rule{Effect: store.Allow, Text: "Bash(conversation)", Conversation: 1},
		store.Rule{Effect: store.Allow, Text: "Bash(task)", Scope: store.TaskScope("nightly")},
		store.Rule{Effect: store.Deny, Text: "Bash(never)"},
		store.Rule{Effect: store.Deny, Text: "Bash(not-here)", Scope: g.project})
	for _, c := range []struct {
		command, task string
		owner, group  rules.Action
	}{
		{"global", "", rules.Allow, rules.Ask},
		{"global", "nightly", rules.Allow, rules.Ask},
		{"folder", "", rules.Allow, rules.Allow},
		{"conversation", "", rules.Allow, rules.Allow},
		{"task", "nightly", rules.Allow, rules.Allow},
		{"never", "", rules.Deny, rules.Deny},
		{"not-here", "", rules.Deny, rules.Deny},
		{"not-here", "nightly", rules.Deny, rules.Deny},
		{"ls", "", rules.Allow, rules.Allow},
		{"touch a", "", rules.Allow, rules.Ask},
		{"ls /opt", "", rules.Allow, rules.Ask},
	} {
		// Only the audience differs, so a cache that ignored it would give the first verdict twice.
		q := store.Request{Conversation: 1, Call: g.call("Bash", fields{"command": c.command})}
		q.Call.Job = c.task
		g.verdict(q, c.owner)
		q.Audience = store.Group
		g.verdict(q, c.group)
	}
	noFolder := store.Request{Audience: store.Group, Call: g.call("Bash", fields{"command": "global"})}
	noFolder.Call.Folder = ""
	g.verdict(noFolder, rules.Ask)
}

func TestANewGlobalRuleDoesNotAllowASharedGroupsWaitingCall(t *testing.T) {
	g := newRig(t)
	private, shared := g.open(g.call("Bash", fields{"command": "make"})), g.openInGroup("make", func(*toolCard) {})
	g.save(store.Rule{Effect: store.Allow, Text: "Bash(make)"})
	g.must(g.DB.Update(g.Reconsider))
	if private, shared := g.request(private).State, g.request(shared).State; private != store.Allowed || shared != store.Pending {
		t.Errorf("the private call is %s, and the shared one %s", private, shared)
	}
}

func TestACardInASharedGroupSavesNoRuleForEverywhere(t *testing.T) {
	g := newRig(t)
	everywhere := ":save:" + toolCard{Everywhere: true}.suggestionID("Bash(make a)")
	stale := g.openInGroup("make a", func(card *toolCard) { card.ShowsSuggestions, card.Everywhere = true, true })
	g.press("tool:" + stale + everywhere)

	id := g.openInGroup("make a", func(*toolCard) {})
	g.press(g.button(id, "Always…"))
	if _, offered := conduittest.Button(store.Part{Buttons: g.Outbox.RenderButtons(g.draw(g.request(id))[0].Buttons)}, "Everywhere instead"); offered {
		t.Error("the card offers Everywhere")
	}
	g.press("tool:" + id + ":wide")
	g.press("tool:" + id + everywhere)
	if saved := g.saved(); len(saved) > 0 {
		t.Fatalf("it saved %v", saved)
	}
	g.press(g.button(id, "Bash(make a)"))
	if saved := g.saved(); len(saved) != 1 || saved[0].Scope != g.project || g.request(id).State != store.Allowed {
		t.Errorf("it saved %v, and the call is %s", saved, g.request(id).State)
	}
}

func TestASharedChatIsNotToldWhatADenyRuleNames(t *testing.T) {
	g := newRig(t)
	g.must(os.MkdirAll(filepath.Join(g.project, "clients"), 0o700))
	path := g.write("clients/acme.txt", "")
	g.save(store.Rule{Effect: store.Deny, Text: "Read(~/shop/clients/acme*)"}, store.Rule{Effect: store.Deny, Text: "Bash(deploy acme*)"})
	for _, command := range []string{"cat clients/a*", "make && cat clients/a*", "make && grep -r x clients", "deploy $TO"} {
		for audience, isTold := range map[store.Audience]bool{store.Owner: true, store.Group: false} {
			q := store.Request{Audience: audience, Call: g.call("Bash", fields{"command": command})}
			_, reason, err := g.Screen(q, nil)
			g.must(err)
			g.must(g.Review(&q, nil))
			if said := reason + q.Decision.By + string(q.Card); reason == "" || strings.Contains(said, "acme") != isTold {
				t.Errorf("for %s, audience %v is told %s", command, audience, said)
			}
		}
	}
	_, err := g.checkRead(store.Request{Audience: store.Group, Call: store.ToolCall{Folder: g.project}}, path)
	if err == nil || strings.Contains(err.Error(), "acme") {
		t.Errorf("reading it gives %v", err)
	}
}
