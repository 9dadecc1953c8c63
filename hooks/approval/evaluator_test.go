package approval

import (
	"errors"
	"testing"

	"conduit/conduit/store"
	"conduit/hooks/rules"
)

func (g *rig) verdict(q store.Request, want rules.Action) {
	g.Helper()
	if got, err := g.Verdict(q); err != nil || got.Action != want {
		g.Errorf("got %v (%s, %v), want %v", got.Action, got.Reason, err, want)
	}
}

func TestAChangeByAnotherProcessCountsAtOnce(t *testing.T) {
	g := newRig(t)
	other, err := store.Open(g.Paths.Database())
	g.must(err)
	defer other.Close()
	q := store.Request{Call: g.call("Bash", fields{"command": "make"})}
	allow, deny := store.Rule{Effect: store.Allow, Text: "Bash(make)"}, store.Rule{Effect: store.Deny, Text: "Bash(make)"}
	remove := func(tx *store.Tx, rule store.Rule) error {
		_, err := tx.RemoveRule(rule.ID)
		return err
	}

	g.verdict(q, rules.Ask)
	g.must(other.Update(func(tx *store.Tx) error { return AddRule(tx, &allow) }))
	g.verdict(q, rules.Allow)
	// As many rules as before.
	g.must(other.Update(func(tx *store.Tx) error { return errors.Join(remove(tx, allow), AddRule(tx, &deny)) }))
	g.verdict(q, rules.Deny)
	g.must(other.Update(func(tx *store.Tx) error { return AddRule(tx, &allow) }))
	g.verdict(q, rules.Deny)
	// The same last rule as before.
	g.must(other.Update(func(tx *store.Tx) error { return remove(tx, deny) }))
	g.verdict(q, rules.Allow)
}

func TestNobodyIsJudgedByTheRulesKeptForAnother(t *testing.T) {
	g := newRig(t)
	g.must(g.DB.Update(func(tx *store.Tx) error {
		return AddRule(tx, &store.Rule{Effect: store.Allow, Text: "Bash(make)", Scope: g.project, Conversation: 1})
	}))
	q := store.Request{Conversation: 1, Call: g.call("Bash", fields{"command": "make"})}
	task, folder := q, q
	task.Call.Job, folder.Call.Folder = "nightly", g.Paths.Home
	g.verdict(q, rules.Allow)
	g.verdict(task, rules.Ask)
	g.verdict(folder, rules.Ask)
	for q.Conversation = 2; q.Conversation < 3*maxCachedSets; q.Conversation++ {
		g.verdict(q, rules.Ask)
	}
	if kept := len(g.sets); kept > maxCachedSets {
		t.Errorf("%d sets are kept", kept)
	}
}
