package rules_test

import (
	"fmt"
	"maps"
	"slices"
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
			for _, r := range rules.StepLadder(place, step) {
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

// BenchmarkJudge uses 1,000 rules, with those that fit placed last.
func BenchmarkJudge(b *testing.B) {
	place := newPlace(b)
	many := func(n int, formats ...string) (all []rules.Rule) {
		for i := range n {
			all = append(all, parse(b, fmt.Sprintf(formats[i%len(formats)], i))...)
		}
		return all
	}
	needed := parse(b, "Bash(go test *)", "Bash(git commit *)", "Edit(src/**)")
	paths := []string{"Read(*.key%d)", "Edit(locked%d/**)", "Read(~/private%d/**)", "Read(/srv%d/*.pem)"}
	sets := map[string]rules.Set{
		"mixed": {
			Allow: slices.Concat(many(597, "Bash(git task%d *)"), many(200, "Edit(module%d/**)"), many(100, "WebFetch(domain:host%d.example.com)"), needed),
			Deny:  slices.Concat(many(80, "Bash(tool%d * --force *)"), many(20, paths...)),
		},
		"paths": {Allow: needed, Deny: many(997, paths...)},
	}
	calls := map[string]rules.Call{
		"command": bash("git commit -m 'Fix the parser'"),
		"chain":   bash("cd api && go test ./... 2>&1 | tail -20 && git status"),
		"edit":    edit("src/app.py"),
	}
	for _, kind := range slices.Sorted(maps.Keys(sets)) {
		set := sets[kind]
		set.Presets = []rules.Preset{rules.Cautious}
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			b.Run(kind+"/"+name, func(b *testing.B) {
				for b.Loop() {
					if v := set.Judge(place, calls[name]); v.Action != rules.Allow {
						b.Fatal(v.Reason)
					}
				}
			})
		}
	}
}
