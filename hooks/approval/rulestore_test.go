package approval_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"conduit/conduit/store"
	"conduit/hooks/approval"
	"conduit/hooks/rules"
)

func TestAProjectsRulesHoldByWhateverLinkItIsReached(t *testing.T) {
	dir := t.TempDir()
	project, link := filepath.Join(dir, "project"), filepath.Join(dir, "link")
	db, err := store.Open(filepath.Join(dir, "db"))
	if err = errors.Join(err, os.Mkdir(project, 0o700), os.Symlink(project, link)); err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.Update(func(tx *store.Tx) error {
		return errors.Join(
			approval.AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Bash(rm *)", Scope: link}),
			approval.AddRule(tx, &store.Rule{Effect: store.Allow, Text: "Bash(make *)", Scope: project}))
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		command, folder, task string
		want                  rules.Action
	}{
		{"rm x", project, "", rules.Deny},
		{"make", link, "", rules.Allow},
		{"make", dir, "", rules.Ask},
		{"rm x", link, "nightly", rules.Deny},
		{"make", project, "nightly", rules.Ask},
	} {
		input, _ := json.Marshal(map[string]string{"command": c.command})
		q := store.Request{Call: store.ToolCall{Tool: "Bash", Input: input, Folder: c.folder, Job: c.task}}
		if got, err := approval.NewRuleStore(filepath.Join(dir, "home"), nil).Evaluator(db.Reader).Verdict(q); err != nil || got.Action != c.want {
			t.Errorf("%+v gave %v (%v)", c, got.Action, err)
		}
	}
}
