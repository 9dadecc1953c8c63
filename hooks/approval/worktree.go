package approval

import (
	"path/filepath"

	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// This file carries the rules that name files between a project and its worktrees.

// worktree relates a folder in a worktree to its project. Either may lie below the top of its
// working tree. It is zero for a folder that is in no worktree.
type worktree struct {
	top, checkoutTop string
	// projectCopy is the worktree's copy of the project's folder. Claude works at the top of a
	// worktree that it has entered by itself, and so may be above that.
	projectCopy string
}

// findWorktree takes a real folder and its store.Reader.Project.
func findWorktree(db store.Reader, folder, project string) (w worktree, err error) {
	if folder == project {
		return w, nil
	}
	tops, err := db.Worktrees()
	if err != nil {
		return w, err
	}
	for _, top := range tops {
		if disk.IsWithin(top, folder) && len(top) > len(w.top) {
			w.top = top
		}
	}
	origin, err := db.Project(w.top)
	if err != nil {
		return w, err
	}
	w.checkoutTop = repositoryTop(origin)
	below, err := filepath.Rel(w.checkoutTop, project)
	w.projectCopy = filepath.Join(w.top, below)
	return w, err
}

// inWorktree gives the saved rules as they read in the scope's folder.
func (s scope) inWorktree(saved []store.Rule, home string) (all []store.Rule) {
	if s.worktree == (worktree{}) {
		return saved
	}
	home = disk.RealPath(home)
	for _, row := range saved {
		rule, err := rules.Parse(row.Text)
		if err != nil || isPreset(row) { // A rule that cannot be read is reported where it is used.
			all = append(all, row)
			continue
		}
		var each []rules.Rule
		if row.Effect == store.Deny {
			each = s.denyInWorktree(rule, home)
		} else {
			each = s.allowInWorktree(rule, home, row.Scope == "")
		}
		for _, rule := range each {
			row.Text = rule.String()
			all = append(all, row)
		}
	}
	return all
}

// denyInWorktree makes a deny rule hold for both copies of the files that it names, wherever in
// the repository those are.
func (s scope) denyInWorktree(rule rules.Rule, home string) []rules.Rule {
	all := []rules.Rule{rule}
	if moved, isMoved := rule.Moved(s.worktree.checkoutTop, s.worktree.top, home); isMoved {
		all = append(all, moved)
	}
	inProject, isRelative := rule.DenyingFrom(s.project)
	if !isRelative {
		return all
	}
	// Edit(.claude/**) is not meant to close a whole worktree that Claude has made there.
	if !inProject.DeniesAllOf(s.worktree.top) {
		all = append(all, inProject)
	}
	if moved, isMoved := inProject.Moved(s.worktree.checkoutTop, s.worktree.top, home); isMoved && s.worktree.projectCopy != s.folder {
		all = append(all, moved)
	}
	return all
}

// allowInWorktree allows in the worktree what the owner allowed in the project, and no longer in
// their checkout. A rule that was saved for everywhere holds for both.
func (s scope) allowInWorktree(rule rules.Rule, home string, isGlobal bool) []rules.Rule {
	moved, isMoved := rule.Moved(s.project, s.worktree.projectCopy, home)
	if !isMoved && s.worktree.projectCopy != s.folder {
		moved, isMoved = rule.From(s.worktree.projectCopy)
	}
	switch {
	case !isMoved:
		return []rules.Rule{rule}
	case isGlobal:
		return []rules.Rule{moved, rule}
	}
	return []rules.Rule{moved}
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
func (p *Policy) forProject(tx *store.Tx, row store.Rule, folder string) (store.Rule, error) {
	project, err := tx.Project(folder)
	if err != nil || row.Conversation != 0 {
		return row, err
	}
	w, err := findWorktree(tx.Reader, realScope(folder), project)
	if err != nil || w == (worktree{}) {
		return row, err
	}
	rule, err := rules.Parse(row.Text)
	if err != nil {
		return row, err
	}
	moved, _ := rule.Moved(w.projectCopy, project, disk.RealPath(p.ruleStore.home))
	row.Text = moved.String()
	return row, nil
}
