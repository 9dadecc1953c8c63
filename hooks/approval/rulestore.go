package approval

import (
	"path"
	"slices"
	"strings"
	"sync"

	"conduit/conduit/store"
	"conduit/hooks/rules"
	"conduit/hooks/sandbox"
)

// RuleStore applies the owner's saved rules on this machine. It needs no daemon.
type RuleStore struct {
	home      string
	protected []string
	sandboxes *sandbox.Sandboxes
	cover     Cover
	path      []string
}

// Cover says whether a conversation's work in a folder has a checkpoint, and lists on demand what that leaves out.
type Cover func(conversation int64, folder string) (hasCheckpoint bool, unrecorded func() []string)

// NewRuleStore takes the owner's home folder, and the paths that no allow rule may cover.
func NewRuleStore(home string, protected []string) *RuleStore {
	return &RuleStore{home: home, protected: protected}
}

// WithSandboxes returns a store that can also judge a call that has a sandbox, and ask git about a repository.
func (s *RuleStore) WithSandboxes(sandboxes *sandbox.Sandboxes, cover Cover) *RuleStore {
	return &RuleStore{home: s.home, protected: s.protected, sandboxes: sandboxes, cover: cover, path: sandboxes.Path()}
}

func (s *RuleStore) place(call store.ToolCall) rules.Place {
	if isRemote(call) {
		home := call.Terminal.Home
		own := []string{path.Join(home, ".config/conduit"), path.Join(home, ".local/state/conduit")}
		return rules.Place{Folder: call.Folder, Cwd: call.Cwd, Home: home, Protected: own, Elsewhere: true}
	}
	return rules.Place{Folder: call.Folder, Cwd: call.Cwd, Home: s.home, Protected: s.protected, Path: s.path}
}

// surroundings is place with what git and the sandbox know, for use until done is called. It also
// returns the allow rules that come with a sandbox.
func (s *RuleStore) surroundings(q store.Request, deny []rules.Rule) (place rules.Place, allow []rules.Rule, done func(), err error) {
	place = s.place(q.Call)
	if s.sandboxes == nil || isRemote(q.Call) || q.Call.Folder == "" {
		return place, nil, func() {}, nil
	}
	if q.Call.HasSandbox {
		box, own, err := s.sandboxes.Describe(q.Call.Folder, q.Audience)
		if err != nil {
			return place, nil, nil, err
		}
		var unrecorded func() []string
		box.HasCheckpoint, unrecorded = s.cover(q.Conversation, q.Call.Folder)
		if unrecorded != nil {
			box.Unrecorded = sync.OnceValue(unrecorded)
		}
		place.Sandbox, allow = &box, own
	}
	place.LaterCode = func() []string { return s.sandboxes.LaterCode(q.Call.Folder) }
	place.Git, done = s.sandboxes.Git(q.Call.Folder, deny)
	return place, allow, done, nil
}

// AddRule checks a rule and saves it in its canonical form, which it leaves in rule. One for a
// worktree is saved for its project.
func AddRule(tx *store.Tx, rule *store.Rule) error {
	parsed, err := rules.Parse(rule.Text)
	if err != nil {
		return err
	}
	project, err := tx.Project(rule.Scope)
	if err != nil {
		return err
	}
	rule.Text, rule.Scope = parsed.String(), project
	return tx.AddRule(rule)
}

// NoPreset is the name that removes the preset.
const NoPreset = "none"

// PresetChoice is a name that SetPreset takes.
type PresetChoice struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Chosen      bool   `json:"chosen"`
}

// PresetChoices lists the presets and then NoPreset, and marks the one that the saved rules hold.
func PresetChoices(saved []store.Rule) (choices []PresetChoice) {
	chosen := NoPreset
	if i := slices.IndexFunc(saved, isPreset); i >= 0 {
		chosen = saved[i].Text
	}
	for _, preset := range rules.Presets() {
		choices = append(choices, PresetChoice{string(preset), preset.Describe(), string(preset) == chosen})
	}
	return append(choices, PresetChoice{NoPreset, "Only your own rules apply.", chosen == NoPreset})
}

func isPreset(rule store.Rule) bool { return rule.Effect == store.UsePreset }

// SetPreset replaces the preset. Only one is kept, since each preset includes the narrower ones.
func SetPreset(tx *store.Tx, name, origin string) error {
	saved, err := tx.Rules()
	for _, row := range saved {
		if err == nil && isPreset(row) {
			_, err = tx.RemoveRule(row.ID)
		}
	}
	if err != nil || strings.EqualFold(strings.TrimSpace(name), NoPreset) {
		return err
	}
	preset, err := rules.ParsePreset(name)
	if err != nil {
		return err
	}
	return tx.AddRule(&store.Rule{Effect: store.UsePreset, Text: string(preset), Origin: origin})
}

// Reach says in words where a rule applies.
func Reach(rule store.Rule) string {
	switch rule.Bound {
	case store.SandboxOnly:
		return scopeWords(rule) + ", in the sandbox only"
	case store.AsOffered:
		return scopeWords(rule) + ", saved from a card"
	default:
		return scopeWords(rule)
	}
}

func scopeWords(rule store.Rule) string {
	switch {
	case rule.Conversation != 0:
		return "in one conversation, until /clear"
	case rule.Scope != "":
		return "in " + rule.Scope
	}
	return "everywhere"
}
