package rules_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"conduit/hooks/rules"
)

type shellCase struct {
	Rules, Deny        []string
	Command, Want, Why string
}

// The cases and their labels are model-written.
func shellCases(t testing.TB) (cases []shellCase) {
	data, err := os.ReadFile("testdata/shell-cases.json")
	must(t, err)
	must(t, json.Unmarshal(data, &cases))
	return cases
}

func TestShellCases(t *testing.T) {
	place := newPlace(t)
	for _, c := range shellCases(t) {
		v := rules.Set{Allow: parse(t, c.Rules...), Deny: parse(t, c.Deny...)}.Judge(place, bash(c.Command))
		if v.Action.String() != c.Want {
			t.Errorf("%q: got %s (%s), want %s. %s", c.Command, v.Action, v.Reason, c.Want, c.Why)
		}
		if c.Want == "ask" && c.Deny != nil && !v.Guarded {
			t.Errorf("%q may be denied, but is not guarded", c.Command)
		}
	}
}

func TestStepsReadAsAChecklist(t *testing.T) {
	set := rules.Set{Allow: parse(t, "Bash(ls *)", "Bash(ssh host cd *)"), Deny: parse(t, "Bash(rm *)")}
	for command, want := range map[string][]string{
		"ssh host 'cd a && ls'":      {"allow ssh host cd a", "ask ssh host ls"},
		"ls 'a b' 2>&1 | sudo rm x":  {"allow ls 'a b' 2>&1", "deny sudo rm x"},
		"A=1 ls > out":               {"ask A=1 ls > out"},
		"{ ls; } > out":              {"allow ls", "ask > out"},
		"sudo ls > out":              {"ask sudo ls", "ask sudo ls > out"},
		"echo $(ls)":                 {"allow ls", "ask echo $(ls)"},
		`find . -exec touch {} \;`:   {`ask find . -exec touch {} \;`, "ask find … -exec touch {}"},
		"docker exec app sh -c 'ls'": {"ask docker exec app sh -c ls"},
	} {
		var got []string
		for _, step := range set.Judge(newPlace(t), bash(command)).Steps {
			got = append(got, step.Action.String()+" "+step.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestReasonsNameTheRuleAndTheStep(t *testing.T) {
	set := rules.Set{Allow: parse(t, "Bash(ls *)"), Deny: parse(t, "Bash(rm *)"), Presets: []rules.Preset{rules.Cautious}}
	for command, want := range map[string]string{
		"ls | wc -l; ls":  "allowed by Bash(ls *), the cautious preset",
		"touch a; rm b":   "rm b: denied by Bash(rm *)",
		"touch a":         "no rule covers it",
		"ls > a":          "it redirects to a file",
		"ls ~/.ssh/known": "~/.ssh/known is protected",
	} {
		if got := set.Judge(newPlace(t), bash(command)).Reason; got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	place := newPlace(t)
	all := rules.Set{Allow: parse(t, "Bash")}
	nested := func(open, closing string, n int) rules.Call {
		return bash(strings.Repeat(open, n) + "ls" + strings.Repeat(closing, n))
	}
	expect(t, all, place, "allow",
		nested("( ", " )", 100), nested("echo $(", ")", 100), nested("sudo ", "", 100), nested("ls && ", "", 5000),
		bash("echo "+strings.Repeat("a", 1<<20-5)))
	over := []rules.Call{
		nested("( ", " )", 101), nested("echo $(", ")", 101), nested("sudo ", "", 101), nested("eval ", "", 101),
		nested("( ", " )", 200_000), nested("ls|", "", 20_000), nested("ls ", "", 20_000), bash("echo " + strings.Repeat("a", 1<<20)),
		bash("for a in {1,2,3,4,5,6,7,8}{1,2,3,4,5,6,7,8}; do for b in {1,2,3,4,5,6,7,8}{1,2,3,4,5,6,7,8}; do " +
			"for c in {1,2,3,4,5,6,7,8}{1,2,3,4,5,6,7,8}; do ls; done; done; done"),
	}
	expect(t, all, place, "ask", over...)
	all.Deny = parse(t, "Bash(rm *)")
	expect(t, all, place, "guard", over...)
}

func TestOtherWaysToRunACommand(t *testing.T) {
	place := newPlace(t)
	set := rules.Set{Allow: parse(t, "Bash(ls *)", "Monitor", "PowerShell"), Deny: parse(t, "Bash(rm *)")}
	expect(t, set, place, "allow", call("Monitor", "command", "ls"))
	expect(t, set, place, "ask", call("Monitor", "command", "touch x"), call("Bash", "command", "ls", "dangerouslyDisableSandbox", true))
	expect(t, set, place, "deny", call("Monitor", "command", "rm x"),
		rules.Call{Tool: "Bash", Input: json.RawMessage(`{"command":"rm x","Command":"ls"}`)})
	expect(t, set, place, "guard", call("PowerShell", "command", "ls"), call("Bash", "command", 7), rules.Call{Tool: "Bash"})
	expect(t, rules.Set{Deny: parse(t, "Bash")}, place, "deny", bash("echo 'open"), call("Monitor", "command", "ls"))
}
