package rules_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/hooks/rules"
)

// newPlace makes a home folder that holds a project, keys and Conduit's state.
func newPlace(t testing.TB) rules.Place {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	home := root + "/home"
	p := rules.Place{Home: home, Folder: home + "/project", Protected: []string{home + "/state", root + "/opt/assistant"}}
	write(t, root, "opt/assistant", "outside/data.txt")
	must(t, os.Chmod(root+"/opt/assistant", 0o700))
	write(t, home, ".ssh/id_ed25519", ".claude/.credentials.json", ".bashrc", "state/config.toml")
	write(t, p.Folder, "main.go", "notes.txt", "src/app.py", "api/server.go", ".git/config", ".git/HEAD")
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte("text\n"), 0o600))
	}
}

func parse(t testing.TB, texts ...string) (all []rules.Rule) {
	t.Helper()
	for _, text := range texts {
		r, err := rules.Parse(text)
		must(t, err)
		all = append(all, r)
	}
	return all
}

// call takes a tool and its input as alternating names and values.
func call(tool string, fields ...any) rules.Call {
	input := map[string]any{}
	for i := 0; i < len(fields); i += 2 {
		input[fields[i].(string)] = fields[i+1]
	}
	raw, _ := json.Marshal(input)
	return rules.Call{Tool: tool, Input: raw}
}

func bash(command string) rules.Call { return call("Bash", "command", command) }
func read(name string) rules.Call    { return call("Read", "file_path", name) }
func edit(name string) rules.Call    { return call("Edit", "file_path", name) }
func fetch(url string) rules.Call    { return call("WebFetch", "url", url) }

// outcome is "allow", "ask", "guard" or "deny".
func outcome(v rules.Verdict) string {
	if v.Guarded {
		return strings.Replace(v.Action.String(), "ask", "guard", 1)
	}
	return v.Action.String()
}

func expect(t *testing.T, s rules.Set, p rules.Place, want string, calls ...rules.Call) {
	t.Helper()
	for _, c := range calls {
		if v := s.Judge(p, c); outcome(v) != want || v.Reason == "" {
			t.Errorf("%s %.200s: got %s (%s), want %s", c.Tool, c.Input, outcome(v), v.Reason, want)
		}
	}
}

// expectLines judges each line of text as a command.
func expectLines(t *testing.T, s rules.Set, p rules.Place, want, text string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(text)) {
		expect(t, s, p, want, bash(strings.TrimSpace(line)))
	}
}
