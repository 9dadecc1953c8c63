package rules_test

import (
	"fmt"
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
	set := rules.Set{Presets: []rules.Preset{rules.Cautious}}
	add := func(list *[]rules.Rule, n int, format string) {
		for i := range n {
			*list = append(*list, parse(b, fmt.Sprintf(format, i))...)
		}
	}
	add(&set.Allow, 597, "Bash(git task%d *)")
	add(&set.Allow, 200, "Edit(module%d/**)")
	add(&set.Allow, 100, "WebFetch(domain:host%d.example.com)")
	add(&set.Deny, 80, "Bash(tool%d * --force *)")
	add(&set.Deny, 10, "Read(*.key%d)")
	add(&set.Deny, 10, "Edit(locked%d/**)")
	set.Allow = append(set.Allow, parse(b, "Bash(go test *)", "Bash(git commit *)", "Edit(src/**)")...)
	for _, c := range []struct {
		name string
		call rules.Call
	}{
		{"command", bash("git commit -m 'Fix the parser'")},
		{"chain", bash("cd api && go test ./... 2>&1 | tail -20 && git status")},
		{"edit", edit("src/app.py")},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if v := set.Judge(place, c.call); v.Action != rules.Allow {
					b.Fatal(v.Reason)
				}
			}
		})
	}
}
