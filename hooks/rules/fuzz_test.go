package rules_test

import (
	"testing"

	"conduit/hooks/rules"
)

func FuzzJudge(f *testing.F) {
	for _, c := range shellCases(f) {
		f.Add(c.Command)
	}
	place := newPlace(f)
	all := rules.Set{Allow: parse(f, "Bash"), Deny: parse(f, "Bash(rm *)"), Presets: rules.Presets()}
	f.Fuzz(func(t *testing.T, command string) {
		v := all.Judge(place, bash(command))
		if v.Reason == "" || v.Guarded && v.Action != rules.Ask {
			t.Fatalf("malformed verdict %+v", v)
		}
		if (rules.Set{}).Judge(place, bash(command)).Action != rules.Ask {
			t.Fatal("decided without a rule")
		}
		for i, step := range v.Steps {
			if v.Action == rules.Allow && step.Action != rules.Allow {
				t.Fatalf("allowed despite step %+v", step)
			}
			if len(v.Steps) > 10 || v.Action != rules.Allow {
				continue
			}
			for _, r := range rules.StepSuggestions(place, step) {
				saved := rules.Set{Allow: parse(t, r.String())}
				if saved.Judge(place, bash(command)).Steps[i].Action != rules.Allow {
					t.Fatalf("%s does not cover %q", r, step.Text)
				}
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{`Bash(git "a b" \* ~/x:*)`, "Edit(./src/**/*.{a,b})", "WebFetch(https://a.b/c*)", "mcp__a__*", "mcp____*", "Skill(a)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := rules.Parse(text)
		if err != nil {
			return
		}
		if again, err := rules.Parse(r.String()); again != r {
			t.Fatalf("%q became %q, then %q (%v)", text, r, again, err)
		}
	})
}
