package store

import "testing"

func TestARuleThatIsSavedTwiceKeepsTheWiderBound(t *testing.T) {
	narrowestFirst := []Bound{SandboxOnly, AsOffered, Unbound}
	for i, first := range narrowestFirst {
		for j, second := range narrowestFirst {
			db, _ := openScratch(t)
			add := func(bound Bound) (Rule, RulesEdition) {
				rule := Rule{Effect: Allow, Text: "Bash(npm test *)", Bound: bound, Scope: "/project"}
				check(t, db.Update(func(tx *Tx) error { return tx.AddRule(&rule) }))
				edition, err := db.RulesEdition()
				check(t, err)
				return rule, edition
			}
			_, before := add(first)
			added, after := add(second)

			saved, err := db.Rules()
			check(t, err)
			want := narrowestFirst[max(i, j)]
			if len(saved) != 1 || saved[0].Bound != want || added.ID != saved[0].ID || added.Bound != want {
				t.Errorf("%q and then %q gave %+v and left %+v, want one rule bound %q", first, second, added, saved, want)
			}
			if isWidened := j > i; (after != before) != isWidened {
				t.Errorf("%q and then %q took the edition from %v to %v", first, second, before, after)
			}
		}
	}
}
