package approval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/config"
	"conduit/conduit/store"
)

func TestADiffNeverQuotesAProtectedFile(t *testing.T) {
	g := newRig(t)
	login := filepath.Join(g.Paths.Home, ".claude.json")
	g.must(os.WriteFile(login, []byte("{\n\"token\": \"hunter2\"\n}\n"), 0o600))
	g.must(os.Symlink(login, filepath.Join(g.project, "innocent")))
	for _, path := range []string{login, "innocent"} {
		for _, call := range []store.ToolCall{
			g.call("Write", fields{"file_path": path, "content": "planted"}),
			g.call("Edit", fields{"file_path": path, "old_string": "}", "new_string": "planted"}),
		} {
			if text := g.shows(call, "+planted"); strings.Contains(text, "hunter2") {
				t.Errorf("the card shows:\n%s", text)
			}
		}
	}
	// This one is protected only from writes.
	g.shows(g.call("Write", fields{"file_path": g.write(".bashrc", "old\n"), "content": "new\n"}), "-old\n+new")
}

func TestTheTimeOutDoesNotAllowWhatANewDenyRuleMayCover(t *testing.T) {
	g := newRig(t)
	g.settings.OnTimeout = config.OnTimeoutAllow
	g.write(".env", "hunter2")
	id := g.open(g.call("Bash", fields{"command": "grep -r hunter ."}))
	if !g.request(id).AllowLate {
		t.Fatal("the time-out would not have allowed it")
	}
	g.must(g.DB.Update(func(tx *store.Tx) error { return AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Read(.env)"}) }))
	g.must(g.DB.Update(g.Reconsider))
	if q := g.request(id); q.State != store.Pending || q.AllowLate {
		t.Errorf("it is %s, and the time-out allows it: %v", q.State, q.AllowLate)
	}
}
