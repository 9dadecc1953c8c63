package approval

import (
	"path/filepath"

	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// scope holds everything about a request that decides which saved rules apply to it.
// It is therefore also the key under which the parsed rules are cached.
type scope struct {
	folder, job  string
	conversation int64
	audience     store.Audience

	// The Evaluator fills these in.
	project  string // see store.Reader.Project
	worktree worktree
}

func scopeOf(q store.Request) scope {
	s := scope{folder: q.Call.Folder, job: q.Call.Job, conversation: q.Conversation, audience: q.Audience}
	if !isRemote(q.Call) {
		s.folder = realScope(s.folder)
	}
	return s
}

// realScope resolves the links in a project's folder, so that its rules apply however it is reached.
func realScope(name string) string {
	if filepath.IsAbs(name) {
		return disk.RealPath(name)
	}
	return name
}

// local is the store.Rule.Scope of a rule that is saved for this task or project alone.
func (s scope) local() string {
	if s.job != "" {
		return store.TaskScope(s.job)
	}
	return s.folder
}

// isShared reports whether anybody but the owner can read the chat that the call comes from.
// Such a call gets no global allow rule, and no preset wider than cautious.
func (s scope) isShared() bool { return s.audience != store.Owner }

// includes reports whether a saved rule applies in this scope.
func (s scope) includes(rule store.Rule) bool {
	if rule.Conversation != 0 && (rule.Conversation != s.conversation || s.job != "") {
		return false
	}
	switch {
	case rule.Scope != "":
		// A task gets its project's deny rules, but not what the owner allowed while working there.
		isFolders := rule.Scope == s.folder || rule.Scope == s.project
		return rule.Scope == s.local() || isFolders && (s.job == "" || rule.Effect == store.Deny)
	case rule.Effect == store.Allow && rule.Conversation == 0:
		return !s.isShared()
	}
	return true
}

// parse returns those of the saved rules that apply, ready to judge calls.
func (s scope) parse(saved []store.Rule) (set rules.Set, err error) {
	for _, row := range saved {
		if !s.includes(row) {
			continue
		}
		switch {
		case row.Effect == store.UsePreset:
			set.Presets, err = appendParsed(set.Presets, rules.ParsePreset, row.Text)
		case row.Effect == store.Deny:
			set.Deny, err = appendParsed(set.Deny, rules.Parse, row.Text)
		case row.Bound == store.SandboxOnly:
			set.Confined, err = appendParsed(set.Confined, rules.Parse, row.Text)
		case row.Bound == store.AsOffered:
			set.Offered, err = appendParsed(set.Offered, rules.Parse, row.Text)
		case row.Effect == store.Allow:
			set.Allow, err = appendParsed(set.Allow, rules.Parse, row.Text)
		}
		if err != nil {
			return rules.Set{}, err
		}
	}
	if s.isShared() {
		set = atMostCautious(set)
	}
	return set, nil
}

func atMostCautious(set rules.Set) rules.Set {
	if len(set.Presets) > 0 {
		set.Presets = []rules.Preset{rules.Cautious}
	}
	return set
}

func appendParsed[T any](list []T, parse func(string) (T, error), text string) ([]T, error) {
	parsed, err := parse(text)
	return append(list, parsed), err
}
