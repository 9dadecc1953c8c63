package store

import (
	"errors"
	"slices"
	"time"
)

// Effect is what a stored rule does.
type Effect string

// For UsePreset, the rule's text is the preset's name.
const (
	Allow     Effect = "allow"
	Deny      Effect = "deny"
	UsePreset Effect = "preset"
)

// Bound says how much less a Bash rule allows than its text would if the owner had typed it.
type Bound string

// A rule that the owner typed is Unbound, and one saved from a card has one of the other two.
// Package rules says what those leave out.
const (
	Unbound     Bound = ""
	AsOffered   Bound = "offered"
	SandboxOnly Bound = "sandbox"
)

func (b Bound) allowsMoreThan(other Bound) bool {
	narrowestFirst := []Bound{SandboxOnly, AsOffered, Unbound}
	return slices.Index(narrowestFirst, b) > slices.Index(narrowestFirst, other)
}

// Rule is a saved permission rule.
type Rule struct {
	ID     int64  `json:"id"`
	Effect Effect `json:"effect"`
	Text   string `json:"rule"`
	Bound  Bound  `json:"bound,omitempty"`
	Scope  string `json:"scope,omitempty"` // a project's folder, a TaskScope, or empty for everywhere
	// Conversation, if set, confines the rule to that conversation until it is cleared.
	Conversation int64     `json:"conversation,omitempty"`
	Origin       string    `json:"origin"`
	CreatedAt    time.Time `json:"created_at"`
}

// TaskScope is the Scope of a task's own rules. It cannot be a folder.
func TaskScope(task string) string { return "task " + task }

const ruleColumns = `id, effect, rule, bound, scope, conversation, origin, created_at`

func (r *Rule) fields() []any {
	return []any{&r.ID, &r.Effect, &r.Text, &r.Bound, &r.Scope, &r.Conversation, &r.Origin, millis{&r.CreatedAt}}
}

// Rules lists them all, oldest first.
func (r Reader) Rules() ([]Rule, error) {
	return all(r, "list the rules", (*Rule).fields, `SELECT `+ruleColumns+` FROM rules ORDER BY id`)
}

// RulesEdition tells one committed state of the rules from every other, as a rule is never
// changed in place and no id is used twice. A transaction that is undone frees its ids.
type RulesEdition struct{ count, lastID int64 }

// EditionOf takes what Rules has returned.
func EditionOf(rules []Rule) RulesEdition {
	if len(rules) == 0 {
		return RulesEdition{}
	}
	return RulesEdition{int64(len(rules)), rules[len(rules)-1].ID}
}

// RulesEdition is far quicker than Rules, and sees the changes of other processes too.
func (r Reader) RulesEdition() (RulesEdition, error) {
	return one(r, "check the rules", func(e *RulesEdition) []any { return []any{&e.count, &e.lastID} },
		`SELECT (SELECT count(*) FROM rules), (SELECT coalesce(max(id), 0) FROM rules)`)
}

// AddRule stores rule and sets its id. A scope has each text only once, so of two rules that differ
// only in their Bound, the one that allows more is kept, and is left in rule.
func (tx *Tx) AddRule(rule *Rule) error {
	saved, err := one(tx.Reader, "look for a rule", (*Rule).fields,
		`SELECT `+ruleColumns+` FROM rules WHERE effect = ? AND rule = ? AND scope = ? AND conversation = ?`,
		rule.Effect, rule.Text, rule.Scope, rule.Conversation)
	switch {
	case errors.Is(err, ErrNotFound):
	case err != nil:
		return err
	case !rule.Bound.allowsMoreThan(saved.Bound):
		*rule = saved
		return nil
	default: // RulesEdition would not notice a change in place.
		if _, err := tx.RemoveRule(saved.ID); err != nil {
			return err
		}
	}
	rule.CreatedAt = time.Now()
	return tx.insert("add a rule", "rules", ruleColumns, rule.fields())
}

// RemoveRule deletes a rule and returns it.
func (tx *Tx) RemoveRule(id int64) (Rule, error) {
	return one(tx.Reader, "remove a rule", (*Rule).fields, `DELETE FROM rules WHERE id = ? RETURNING `+ruleColumns, id)
}

// RemoveConversationRules deletes the rules that were to last until a conversation was cleared.
func (tx *Tx) RemoveConversationRules(conversation int64) error {
	return tx.exec("remove a conversation's rules", `DELETE FROM rules WHERE conversation = ? AND conversation != 0`, conversation)
}
