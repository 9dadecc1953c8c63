package approval

import (
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// This file carries the rules that name files between a project and its worktrees.

// inWorktree gives the saved rules as they read in the scope's folder. What the owner allowed in
// the project is allowed in the worktree instead, and not in their checkout as well. Any other
// rule holds for both.
func (s scope) inWorktree(saved []store.Rule, home string) (all []store.Rule) {
	for _, row := range saved {
		moved, isMoved := moveRule(row, s.project, s.folder, home)
		if isMoved {
			all = append(all, moved)
		}
		if !isMoved || row.Effect != store.Allow || row.Scope == "" {
			all = append(all, row)
		}
	}
	return all
}

// projectAround is "" unless a call is made in a worktree.
func (p *Policy) projectAround(call store.ToolCall) (string, error) {
	project, err := p.DB.Project(call.Folder)
	if project == realScope(call.Folder) {
		return "", err
	}
	return project, err
}

// forProject makes a rule that was offered in a worktree name the project's files, unless it lasts only until /clear.
func (p *Policy) forProject(tx *store.Tx, rule store.Rule, folder string) (store.Rule, error) {
	project, err := tx.Project(folder)
	if err != nil || rule.Conversation != 0 {
		return rule, err
	}
	moved, _ := moveRule(rule, realScope(folder), project, p.ruleStore.home)
	return moved, nil
}

func moveRule(row store.Rule, from, to, home string) (store.Rule, bool) {
	if from == to || row.Effect == store.UsePreset {
		return row, false
	}
	rule, err := rules.Parse(row.Text)
	if err != nil {
		return row, false // Whoever goes on to use it reports that.
	}
	moved, isMoved := rule.Moved(from, to, disk.RealPath(home))
	row.Text = moved.String()
	return row, isMoved
}
