package approval

import (
	"os"
	"path/filepath"
	"testing"

	"conduit/conduit/store"
	"conduit/hooks/rules"
)

func TestPathRulesFollowTheirFilesIntoAWorktree(t *testing.T) {
	for name, c := range map[string]struct{ worktree, from, folder string }{
		"Claude's own, from a subfolder": {"shop/.claude/worktrees/x", "api", ""},
		"that of /work, in a subfolder":  {"work/x", "", "api"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			api, worktree := filepath.Join(g.project, "api"), filepath.Join(g.Paths.Home, c.worktree)
			g.must(os.Mkdir(filepath.Join(g.project, ".git"), 0o700))
			g.must(g.DB.Update(func(tx *store.Tx) error { return tx.AddWorktree(worktree, filepath.Join(g.project, c.from)) }))
			for effect, texts := range map[store.Effect][]string{
				store.Deny:  {"Read(keys/**)", "Read(/rooted)", "Read(" + api + "/own)", "Read(~/shop/beside)", "Edit(.claude/**)"},
				store.Allow: {"Edit(src/**)", "Edit(" + api + "/docs/**)"},
			} {
				for _, text := range texts {
					g.must(g.DB.Update(func(tx *store.Tx) error { return AddRule(tx, &store.Rule{Effect: effect, Text: text, Scope: api}) }))
				}
			}
			expect := func(want rules.Action, tool, top string, names ...string) {
				t.Helper()
				for _, name := range names {
					call := g.call(tool, fields{"file_path": filepath.Join(top, name)})
					call.Folder = filepath.Join(worktree, c.folder)
					if got, err := g.Verdict(store.Request{Call: call}); err != nil || got.Action != want {
						t.Errorf("%s of %s in %s: got %v (%s, %v), want %v", tool, name, top, got.Action, got.Reason, err, want)
					}
				}
			}
			for _, top := range []string{worktree, g.project} {
				expect(rules.Deny, "Read", top, "api/keys/a", "api/rooted", "api/own", "beside")
			}
			expect(rules.Allow, "Edit", worktree, "api/src/a", "api/docs/a")
			expect(rules.Ask, "Edit", worktree, "src/a", "docs/a")
			expect(rules.Ask, "Edit", g.project, "api/src/a", "api/docs/a")
		})
	}
}

func TestARuleAboutClaudesFolderDoesNotCloseTheWorktreeInIt(t *testing.T) {
	g := newRig(t)
	worktree := filepath.Join(g.project, ".claude/worktrees/x")
	g.must(g.DB.Update(func(tx *store.Tx) error { return tx.AddWorktree(worktree, g.project) }))
	g.must(g.DB.Update(func(tx *store.Tx) error {
		return AddRule(tx, &store.Rule{Effect: store.Deny, Text: "Edit(.claude/**)"})
	}))
	call := g.call("Edit", fields{"file_path": filepath.Join(worktree, "main.go")})
	call.Folder = worktree
	g.verdict(store.Request{Call: call}, rules.Ask)
}
