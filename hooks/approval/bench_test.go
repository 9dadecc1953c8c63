package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

// BenchmarkVerdict goes the way of a real call, from the saved rules to the answer.
func BenchmarkVerdict(b *testing.B) {
	type some struct {
		count  int
		effect store.Effect
		form   string
	}
	for _, saved := range []struct {
		name  string
		rules []some
	}{
		{"mixed", []some{
			{600, store.Allow, "Bash(git task%d *)"}, {200, store.Allow, "Edit(module%d/**)"}, {100, store.Allow, "WebFetch(domain:host%d.example.com)"},
			{80, store.Deny, "Bash(tool%d * --force *)"}, {10, store.Deny, "Read(*.key%d)"}, {10, store.Deny, "Read(~/client%d/keys/**)"},
		}},
		{"paths", []some{
			{250, store.Deny, "Read(*.key%d)"}, {250, store.Deny, "Edit(locked%d/**)"}, {250, store.Deny, "Read(~/private%d/**)"}, {250, store.Deny, "Read(/srv%d/*.pem)"},
		}},
		{"folders", []some{{700, store.Allow, "Bash(git task%d *)"}, {300, store.Deny, "Read(~/client%d/keys/**)"}}},
	} {
		r := conduittest.NewCore(b, conduittest.Options{})
		policy, project := Wire(r.Router, r.Deps, NewRuleStore(r.Paths.Home, []string{r.Paths.StateDir})), filepath.Join(r.Paths.Home, "shop")
		conduittest.Must(b, r.DB.Update(func(tx *store.Tx) error {
			err := errors.Join(SetPreset(tx, "standard", ""), os.MkdirAll(filepath.Join(project, "api"), 0o700))
			for i := range 300 {
				err = errors.Join(err, os.MkdirAll(filepath.Join(r.Paths.Home, fmt.Sprint("client", i), "keys"), 0o700))
			}
			for _, s := range saved.rules {
				for i := range s.count {
					err = errors.Join(err, AddRule(tx, &store.Rule{Effect: s.effect, Text: fmt.Sprintf(s.form, i)}))
				}
			}
			return err
		}))
		for _, call := range []struct{ name, tool, input string }{
			{"command", "Bash", `{"command": "git commit -m 'Fix the parser'"}`},
			{"chain", "Bash", `{"command": "cd api && go test ./... 2>&1 | tail -20 && git status"}`},
			{"edit", "Edit", `{"file_path": "api/app.py"}`},
		} {
			b.Run(saved.name+"/"+call.name, func(b *testing.B) {
				for b.Loop() {
					q := store.Request{Call: store.ToolCall{Tool: call.tool, Input: json.RawMessage(call.input), Folder: project}}
					if err := policy.Review(&q, nil); err != nil || q.State != store.Allowed {
						b.Fatalf("it was %q (%v)", q.State, err)
					}
				}
			})
		}
	}
}
