package approval

// Book is the former name of RuleStore. This file goes once its callers use the new name.
type Book = RuleStore

// NewBook is the former name of NewRuleStore.
func NewBook(home string, protected []string) *Book { return NewRuleStore(home, protected) }
