package rules_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"conduit/hooks/rules"
)

func TestSuggestions(t *testing.T) {
	p := newPlace(t)
	for _, c := range []struct {
		call rules.Call
		want string
	}{
		{bash("touch one.txt"), "[Bash(touch one.txt) Bash(touch *)]"},
		{bash("touch a && touch b"), "[Bash(touch *)]"},
		{bash("touch '*' ~/x"), `[Bash(touch \* ~/x)]`},
		{bash("rm *.o"), "[Bash(rm *)]"},
		{bash("git push origin main"), "[Bash(git push origin main) Bash(git push origin *) Bash(git push *)]"},
		{bash("git -C api push"), "[Bash(git -C api push)]"},
		{bash("git"), "[Bash(git)]"},
		{bash("npm run build"), "[Bash(npm run build) Bash(npm run build *)]"},
		{bash("python3.12 -c 'print(1)'"), "[Bash(python3.12 -c 'print(1)')]"},
		{bash("python3 tool.py a.txt"), "[Bash(python3 tool.py a.txt) Bash(python3 tool.py *)]"},
		{bash("bash build.sh"), "[Bash(bash build.sh) Bash(bash build.sh *)]"},
		{bash("curl https://example.com/a"), "[Bash(curl https://example.com/a)]"},
		{bash("sudo ls -l"), "[Bash(sudo ls -l) Bash(sudo ls *)]"},
		{bash("docker run alpine"), "[Bash(docker run alpine) Bash(docker run alpine *)]"},
		{bash("ssh host 'git pull'"), "[Bash(ssh host git pull) Bash(ssh host git pull *)]"},
		{bash("touch a && rm b"), "[]"},
		{bash("echo a > b"), "[]"},
		{bash("cat ~/.ssh/id_ed25519"), "[]"},
		{edit("src/[id].py"), `[Edit(~/project/src/\[id\].py) Edit(~/project/src/**) Edit(~/project/**/*.py) Edit(~/project/**)]`},
		{edit("main.go"), "[Edit(~/project/main.go) Edit(~/project/**/*.go) Edit(~/project/**)]"},
		{read("~/todo.txt"), "[Read(~/todo.txt)]"},
		{call("Grep", "path", "src"), "[Read(~/project/src/**) Read(~/project/**)]"},
		{edit(".git/config"), "[]"},
		{fetch("https://Docs.example.com/a"), "[WebFetch(domain:docs.example.com)]"},
		{call("mcp__db__get"), "[mcp__db__get mcp__db]"},
		{call("Skill", "skill", "pdf"), "[Skill(pdf) Skill]"},
		{call("WebSearch"), "[WebSearch]"},
	} {
		if got := fmt.Sprint(rules.Suggestions(p, c.call)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.call.Input, got, c.want)
		}
	}
}

func TestStepSuggestionsWorksOnStoredSteps(t *testing.T) {
	p := newPlace(t)
	stored, err := json.Marshal(rules.Set{}.Judge(p, bash("ssh host 'ls -l' && cd .. && cat state/config.toml")).Steps)
	must(t, err)
	var steps []rules.Step
	must(t, json.Unmarshal(stored, &steps))
	var got string
	for _, step := range steps {
		got += fmt.Sprint(rules.StepSuggestions(p, step))
	}
	if want := "[Bash(ssh host ls -l) Bash(ssh host ls *)][][]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnOfferCoversOnlyWhatItsLabelSuggests(t *testing.T) {
	p := newPlace(t)
	write(t, p.Home, "Documents/thesis.txt")
	must(t, os.Symlink(p.Home+"/Documents", p.Folder+"/docs"))
	for asked, beyond := range map[string][]string{
		"rm -rf build":           {"rm -rf build ~/Documents", "rm -rf build ../Documents", "cd ~ && rm -rf build", "rm -rf docs/"},
		"tar xf a.tar":           {"tar xf a.tar -C ~/Documents", "tar xf a.tar --directory=../Documents"},
		"git push origin main":   {"git push origin main --force", "git push -f", "git push origin +main", "git push origin :main", "git push --mirror"},
		"psql shop":              {"psql shop <<< 'drop table a'", "echo 'drop table a' | psql shop"},
		"git commit -F - <<< hi": {"git commit -F ~/Documents/thesis.txt"},
	} {
		offers := rules.Suggestions(p, bash(asked))
		if len(offers) == 0 {
			t.Errorf("%s has no offer", asked)
		}
		set := rules.Set{Offered: offers, Allow: parse(t, "Bash(cd *)", "Bash(echo *)")}
		expectLines(t, set, p, "allow", asked)
		expectLines(t, set, p, "ask", strings.Join(beyond, "\n"))
	}
	for asked, want := range map[string]string{
		"rm -rf build":                   "[Bash(rm -rf build) Bash(rm *)]",
		"python3 - <<'E'\nprint(1)\nE":   "[]",
		"git push --force origin main":   "[]",
		"rm " + p.Home + "/Documents/ab": "[Bash(rm ~/Documents/ab)]",
	} {
		if got := fmt.Sprint(rules.Suggestions(p, bash(asked))); got != want {
			t.Errorf("%s: got %s, want %s", asked, got, want)
		}
	}
}

func TestARegistrysHostsAreOfferedTogether(t *testing.T) {
	for host, want := range map[string]string{
		"pypi.org":      "[Network(pypi.org) Network(pypi.org, files.pythonhosted.org)]",
		"files.invalid": "[Network(files.invalid)]",
		"127.0.0.1":     "[]",
	} {
		if got := fmt.Sprint(rules.Suggestions(newPlace(t), call("SandboxNetworkAccess", "host", host))); got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
}
