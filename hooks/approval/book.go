package approval

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// Book is the owner's saved rules, as they apply on this machine. It needs no daemon.
type Book struct {
	home      string
	protected []string
}

// NewBook takes the owner's home folder, and the paths that no rule may open.
func NewBook(home string, protected []string) *Book { return &Book{home: home, protected: protected} }

// Judge gives the verdict of the rules that apply to a request, and of any extra ones.
// It reads and parses them each time: for every tool call there is Policy.Verdict.
func (b *Book) Judge(db store.Reader, q store.Request, extra ...store.Rule) (rules.Verdict, error) {
	saved, err := db.Rules()
	if err != nil {
		return rules.Verdict{}, err
	}
	set, err := audienceOf(q).gather(append(saved, extra...))
	if err != nil {
		return rules.Verdict{}, err
	}
	return b.apply(set, q), nil
}

func (b *Book) apply(set rules.Set, q store.Request) rules.Verdict {
	// Planning only reads, whatever is allowed at other times.
	if q.Call.Mode == claude.ModePlan {
		set.Allow = nil
		if len(set.Presets) > 0 {
			set.Presets = []rules.Preset{rules.Cautious}
		}
	}
	// No link or folder on another machine can be checked from here, so rules only refuse its calls.
	if elsewhere(q.Call) {
		set.Allow, set.Presets = nil, nil
	}
	return set.Judge(b.place(q.Call), ruleCall(q.Call))
}

// audience is all about a request that decides which rules apply to it.
type audience struct {
	folder, task string
	conversation int64
}

func audienceOf(q store.Request) audience {
	if !elsewhere(q.Call) {
		q.Call.Folder = realScope(q.Call.Folder)
	}
	return audience{q.Call.Folder, q.Call.Task, q.Conversation}
}

// scope is where a rule is saved to apply to this audience alone.
func (a audience) scope() string {
	if a.task != "" {
		return store.TaskScope(a.task)
	}
	return a.folder
}

// outside keeps what the owner allowed while at work in a project from the tasks that
// run there unattended. What they denied there still holds.
func (a audience) outside(rule store.Rule) bool {
	inScope := rule.Scope == "" || rule.Scope == a.scope() || rule.Effect == store.Deny && rule.Scope == a.folder
	return !inScope || rule.Conversation != 0 && (rule.Conversation != a.conversation || a.task != "")
}

// gather parses those of the saved rules that apply.
func (a audience) gather(saved []store.Rule) (set rules.Set, err error) {
	for _, row := range saved {
		switch {
		case a.outside(row):
		case row.Effect == store.UsePreset:
			set.Presets, err = appendParsed(set.Presets, rules.ParsePreset, row.Text)
		case row.Effect == store.Deny:
			set.Deny, err = appendParsed(set.Deny, rules.Parse, row.Text)
		default:
			set.Allow, err = appendParsed(set.Allow, rules.Parse, row.Text)
		}
		if err != nil {
			return rules.Set{}, err
		}
	}
	return set, nil
}

func appendParsed[T any](list []T, parse func(string) (T, error), text string) ([]T, error) {
	parsed, err := parse(text)
	return append(list, parsed), err
}

// realScope makes a project the same project by whatever link it is reached.
func realScope(scope string) string {
	if filepath.IsAbs(scope) {
		return disk.RealPath(scope)
	}
	return scope
}

func (b *Book) place(call store.ToolCall) rules.Place {
	if elsewhere(call) {
		home := call.Desk.Home
		own := []string{path.Join(home, ".config/conduit"), path.Join(home, ".local/state/conduit")}
		return rules.Place{Folder: call.Folder, Cwd: call.Cwd, Home: home, Protected: own, Elsewhere: true}
	}
	return rules.Place{Folder: call.Folder, Cwd: call.Cwd, Home: b.home, Protected: b.protected}
}

func ruleCall(call store.ToolCall) rules.Call { return rules.Call{Tool: call.Tool, Input: call.Input} }

// AddRule checks a rule and saves it in its canonical form, which it leaves in rule.
func AddRule(tx *store.Tx, rule *store.Rule) error {
	parsed, err := rules.Parse(rule.Text)
	if err != nil {
		return err
	}
	rule.Text, rule.Scope = parsed.String(), realScope(rule.Scope)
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

// SetPreset replaces the preset. Each includes the one before, so one is enough.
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
	switch {
	case rule.Conversation != 0:
		return "in one conversation, until /clear"
	case rule.Scope != "":
		return "in " + rule.Scope
	}
	return "everywhere"
}
