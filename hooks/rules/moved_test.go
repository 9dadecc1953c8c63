package rules

import "testing"

func TestARuleMovesOnlyIfItNamesFilesInTheFolder(t *testing.T) {
	const home, project = "/home/o", "/home/o/shop"
	for _, c := range []struct{ rule, to, want string }{
		{"Edit(~/shop/src/**)", "/w/cart", "Edit(/w/cart/src/**)"},
		{"Read(/home/o/shop/.env)", "/w/[x]", `Read(/w/\[x\]/.env)`},
		{"Edit(~/shop/**/*.go)", project + "/.claude/worktrees/x", "Edit(/home/o/shop/.claude/worktrees/x/**/*.go)"},
		{"Edit(~/shop/.claude/worktrees/x/a)", project + "/.claude/worktrees/x", ""},
		{"Edit(~/shopping/**)", "/w/cart", ""},
		{"Edit(~/**)", "/w/cart", ""},
		{"Edit(src/**)", "/w/cart", ""},
		{"Bash(cat /home/o/shop/a)", "/w/cart", ""},
	} {
		rule, err := Parse(c.rule)
		if err != nil {
			t.Fatal(err)
		}
		moved, isMoved := rule.Moved(project, c.to, home)
		if isMoved != (c.want != "") || isMoved && moved.String() != c.want {
			t.Errorf("%s became %s (%t), not %q", c.rule, moved, isMoved, c.want)
		}
	}
}
