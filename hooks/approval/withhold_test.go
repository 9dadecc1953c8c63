package approval

import (
	"testing"

	"conduit/conduit/store"
)

func TestLinesOfAFileThatTheRulesCloseAreWithheld(t *testing.T) {
	g := newRig(t)
	g.must(g.DB.Update(func(tx *store.Tx) error {
		return AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Read(salaries.csv)"})
	}))
	for name, withheld := range map[string]bool{"salaries.csv": true, "prices.csv": false} {
		path := g.write(name, "1,2\n")
		for _, c := range []struct {
			call store.ToolCall
			text string
		}{
			{g.call("Write", fields{"file_path": path, "content": "3,4\n"}), ""},
			{g.call("Read", fields{"file_path": path}), "1,2"},
			{g.call("Bash", fields{"command": "make"}), "diff --git a/" + name + " b/" + name + "\n+3,4"},
		} {
			if reason := g.ReasonToWithhold(store.Request{Call: c.call}, c.text); (reason != "") != withheld {
				t.Errorf("%s with %s gave %q", c.call.Tool, name, reason)
			}
		}
	}
}

func TestADiffOfAClosedFileIsKnownHoweverGitNamesIt(t *testing.T) {
	g := newRig(t)
	g.sh(`git init -q; mkdir src`)
	g.save(store.Rule{Effect: store.Deny, Text: "Read(~/shop/pay/**)"}, store.Rule{Effect: store.Deny, Text: "Read(~/shop/my notes/**)"})
	for header, withheld := range map[string]bool{
		"diff --git a/pay/x b/pay/x": true, "--- a/my notes/x\t\n+++ /dev/null": true, "+++ w/pay/x": true, "+++ pay/x": true,
		`+++ "b/p\141y/\303\251"`: true, "diff --cc pay/x": true, "diff --git a/src/x b/src/x\n--- /dev/null\n+++ b/src/x": false,
	} {
		for _, cwd := range []string{g.project, g.project + "/src"} {
			call := g.call("Bash", fields{"command": "make"})
			call.Cwd = cwd
			if reason := g.ReasonToWithhold(store.Request{Call: call}, header+"\n+3,4"); (reason != "") != withheld {
				t.Errorf("%q in %s gave %q", header, cwd, reason)
			}
		}
	}
}
