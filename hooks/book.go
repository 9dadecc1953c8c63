package hooks

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"conduit/conduit/claude"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// Book is the owner's saved rules, as they apply on this machine. It needs no daemon.
type Book struct {
	home      string
	protected []string
	parsed    sync.Map // rule text to rules.Rule; rows are read afresh for each call
}

// NewBook takes the owner's home folder, and the paths that no rule may open.
func NewBook(home string, protected []string) *Book { return &Book{home: home, protected: protected} }

// Judge gives the verdict of the rules that apply to a request, and of any extra ones.
func (b *Book) Judge(db store.Reader, q store.Request, extra ...store.Rule) (rules.Verdict, error) {
	saved, err := db.Rules()
	if err != nil {
		return rules.Verdict{}, err
	}
	var set rules.Set
	for _, row := range applicable(append(saved, extra...), q) {
		if err := b.include(&set, row); err != nil {
			return rules.Verdict{}, err
		}
	}
	// Planning only reads, whatever is allowed at other times.
	if q.Call.Mode == claude.ModePlan {
		if set.Allow = nil; len(set.Presets) > 0 {
			set.Presets = []rules.Preset{rules.Cautious}
		}
	}
	// No link or folder on another machine can be checked from here, so rules only refuse its calls.
	if elsewhere(q.Call) {
		set.Allow, set.Presets = nil, nil
	}
	return set.Judge(b.place(q.Call), ruleCall(q.Call)), nil
}

// applicable keeps what the owner allowed while at work in a project from the tasks that
// run there unattended. What they denied there still holds.
func applicable(saved []store.Rule, q store.Request) []store.Rule {
	if !elsewhere(q.Call) {
		q.Call.Folder = realScope(q.Call.Folder)
	}
	return slices.DeleteFunc(saved, func(rule store.Rule) bool {
		inScope := rule.Scope == "" || rule.Scope == scopeOf(q.Call) || rule.Effect == store.Deny && rule.Scope == q.Call.Folder
		return !inScope || rule.Conversation != 0 && (rule.Conversation != q.Conversation || q.Call.Task != "")
	})
}

// realScope makes a project the same project by whatever link it is reached.
func realScope(scope string) string {
	if filepath.IsAbs(scope) {
		return disk.RealPath(scope)
	}
	return scope
}

func scopeOf(call store.ToolCall) string {
	if call.Task != "" {
		return store.TaskScope(call.Task)
	}
	return call.Folder
}

func (b *Book) include(set *rules.Set, row store.Rule) error {
	if row.Effect == store.UsePreset {
		preset, err := rules.ParsePreset(row.Text)
		set.Presets = append(set.Presets, preset)
		return err
	}
	rule, known := b.parsed.Load(row.Text)
	if !known {
		var err error
		if rule, err = rules.Parse(row.Text); err != nil {
			return err
		}
		b.parsed.Store(row.Text, rule)
	}
	if row.Effect == store.Deny {
		set.Deny = append(set.Deny, rule.(rules.Rule))
	} else {
		set.Allow = append(set.Allow, rule.(rules.Rule))
	}
	return nil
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

// SetPreset replaces the preset. Each includes the one before, so one is enough.
func SetPreset(tx *store.Tx, name, origin string) error {
	saved, err := tx.Rules()
	for _, row := range saved {
		if err == nil && row.Effect == store.UsePreset {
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
