package rules_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"conduit/hooks/rules"
)

func TestParseIsCanonical(t *testing.T) {
	for want, spellings := range map[string][]string{
		"Bash(git *)":                    {" bash ( git   * ) \r\n", "BASH(git:*)", `Bash("git" **)`},
		"Bash(*)":                        {"Bash", "bash(*)"},
		"Bash(git commit -m 'a b')":      {`Bash(git commit -m "a b")`, `Bash(git commit -m a\ b)`},
		`Bash(rm \*)`:                    {`Bash(rm '\*')`},
		"Bash(cat ~/a '~/b')":            {`Bash(cat ~/"a" \~/b)`},
		"Edit(/project/**)":              {"edit(//project/**)", "Edit(/project/)", `Edit("/project/a/../**")`},
		"Edit(src/**)":                   {"Edit(./src/**)"},
		"Read(./.env)":                   {"read(./.env)"},
		"Read(~/**)":                     {"Read(~)"},
		"WebFetch(domain:*.example.com)": {"webfetch(Domain: *.Example.COM.)"},
		"WebFetch":                       {"WebFetch(*)", "WebFetch(domain:*)"},
		"mcp__github":                    {"MCP__github", "mcp__github__*"},
		"Agent(Explore)":                 {"task(Explore)"},
	} {
		for _, r := range parse(t, spellings...) {
			if r.String() != want || r != parse(t, want)[0] {
				t.Errorf("got %s, want %s", r, want)
			}
		}
	}
}

func TestMalformedRulesAreRefusedWithAnExample(t *testing.T) {
	for _, text := range []string{
		"", "git status", "git", "*", "Bash(", "Bash()", "Bash(:*)", "Bash(git *) x", "Bash(a && b)", "Bash(a; b)", "Bash(a\nb)",
		"Bash(ls > x)", "Bash(echo 'a)", "Bash(echo $(ls))", "Bash(echo $A)", "Bash(ls # x)", "Bash(A=1 ls)", "Edit([a)", "Bsh(ls)",
		"WebFetch(example.com)", "WebFetch(domain:https://a.com)", "WebFetch(domain:a.*)", "mcp__", "mcp__a(b)", "WebSearch(x)",
	} {
		if r, err := rules.Parse(text); err == nil || !strings.Contains(err.Error(), "Write it like") {
			t.Errorf("%q: got %q, %v", text, r, err)
		}
	}
}

func TestFileRules(t *testing.T) {
	p := newPlace(t)
	must(t, os.Symlink("../../../outside", p.Folder+"/src/out"))
	must(t, os.Symlink("../../../outside/new.py", p.Folder+"/src/dangling.py"))
	set := rules.Set{Allow: parse(t, "Edit(*.py)", "Edit(src/**)", "Read(~/docs/*)", "Write(./new.txt)", "Read(api/**)", "Read(src)")}
	expect(t, set, p, "allow", edit("a/b/c.py"), edit(p.Folder+"/src/new/x.go"), read("~/docs/a"), call("Write", "file_path", "new.txt"),
		call("Write", "file_path", "src/x"), call("NotebookEdit", "notebook_path", "src/a.ipynb"),
		call("Grep", "path", "api"), call("Glob", "pattern", "api/**/*.go"))
	expect(t, set, p, "ask", edit("../x.py"), edit("src/../main.go"), edit("src/out/data.txt"), edit("src/dangling.py"),
		edit("src/out/../x"), edit("srcs/x"), edit("new.txt"), read("~/docs/a/b"), edit(""), call("Grep", "path", "src"),
		call("Glob", "pattern", "api/*/../../*"), call("Glob", "path", "api", "pattern", "/opt/*"), call("Write", "path", "src/x"))
}

func TestEditsIn(t *testing.T) {
	p := newPlace(t)
	write(t, p.Home, "a[1]*{x}/f")
	must(t, os.Symlink("a[1]*{x}", p.Home+"/link"))
	r := rules.EditsIn(p.Home + "/a[1]*{x}")
	if r != parse(t, r.String())[0] {
		t.Errorf("%s does not parse back", r)
	}
	set := rules.Set{Allow: []rules.Rule{r}}
	expect(t, set, p, "allow", edit("~/a[1]*{x}/b/c"))
	expect(t, set, p, "ask", edit("~/a1zx/b"), read("~/a[1]*{x}/f"))

	p.Folder = p.Home + "/link"
	expect(t, rules.Set{Allow: []rules.Rule{rules.EditsIn(p.Folder)}}, p, "allow", edit("f"), edit(p.Folder+"/g"), edit("~/a[1]*{x}/f"))
}

func TestPathDenyRules(t *testing.T) {
	p := newPlace(t)
	write(t, p.Folder, "api/.env", "vault/key", "go.sum")
	must(t, os.Symlink("api/.env", p.Folder+"/settings"))
	set := rules.Set{Allow: parse(t, "Bash", "Read", "Edit"), Deny: parse(t, "Read(.env)", "Read(/vault)", "Edit(go.sum)")}
	expect(t, set, p, "deny", read("api/.env"), read("API/.ENV"), read("settings"), read("vault/key"), edit("api/.env"), edit("go.sum"),
		call("Write", "file_path", "go.sum"), call("Grep", "path", "vault"), call("Glob", "pattern", "vault/*"), call("Glob", "pattern", "**/.env"))
	expectLines(t, set, p, "deny", `
		cat api/.env
		cd api && head .e*
		sudo cat settings
		wc < api/.env
		python3 -c "print(open('api/.env').read())"
		node --env-file=api/.env x.js
		git show HEAD:api/.env
		echo x >> go.sum
		sed -i s/a/b/ go.sum
		cp api/go.sum .
		rm -f go.sum`)
	expect(t, set, p, "guard", call("Grep", "pattern", "KEY"), call("Grep", "path", "api"), bash("grep -r KEY api"), bash("cat $F"),
		bash("./tool go.sum"), bash("find api | xargs cat"))
	expect(t, set, p, "allow", read("go.sum"), call("Grep", "path", "src"), call("Grep", "glob", "*.go"), call("Glob", "pattern", "**/*.go"))
	expectLines(t, set, p, "allow", `
		cat go.sum
		cp go.sum copy
		grep .env notes.txt
		grep -rn --include=*.go KEY .
		git commit -m "Ignore .env"
		git diff && go test ./...`)
}

// Past a few rules in one folder, links are found from a listing of it.
func TestManyPathDenyRulesStillFollowLinks(t *testing.T) {
	p := newPlace(t)
	write(t, p.Folder, "store/a/key", "store/b/key", "store/c/key", "Vault/key", "certs/x.pem.old")
	must(t, os.Symlink("store/a", p.Folder+"/Linked"))
	must(t, os.Symlink("../store/b", p.Folder+"/api/deep"))
	must(t, os.Symlink("project/store/c", p.Home+"/mine"))
	var set rules.Set
	for i := range 40 {
		for _, format := range []string{"Read(none%d/**)", "Read(api/none%d)", "Read(~/none%d)", "Read(/none%d)"} {
			set.Deny = append(set.Deny, parse(t, fmt.Sprintf(format, i))...)
		}
	}
	set.Deny = append(set.Deny, parse(t, "Read(Linked/**)", "Read(/api/deep/key)", "Read(~/mine/*)", "Read(./vault)",
		"Read(../../outside/**)", "Read(**/certs/*.{pem,crt}.*)", "Read(**/Secrets/**)")...)
	expect(t, set, p, "deny", read("store/a/key"), read("store/b/key"), read("store/c/key"), read("Vault/key"), read("none39/x"),
		read("/none39"), read("../../outside/data.txt"), read("certs/x.pem.old"), read("secrets"), read("api/secrets/x"))
	expect(t, set, p, "ask", read("store/d"), read("api/server.go"), read("none40/x"))
}

func TestWebRules(t *testing.T) {
	p := newPlace(t)
	set := rules.Set{
		Allow: parse(t, "WebFetch(domain:*.example.com)", "WebFetch(domain:go.dev)", "WebFetch(https://example.org/docs/*)"),
	}
	expect(t, set, p, "allow", fetch("https://a.b.example.com/x"), fetch("HTTP://GO.dev.:8080"), fetch("https://example.org/docs/a?b"))
	expect(t, set, p, "ask", fetch("https://example.com"), fetch("https://badexample.com"), fetch("https://go.dev.example.net"),
		fetch("https://example.net/a.example.com"), fetch("https://example.org/docs/%2e%2e/x"), fetch("https://example.org:81/docs/a"))
	set = rules.Set{Allow: parse(t, "WebFetch"), Deny: parse(t, "WebFetch(domain:example.net)", "WebFetch(domain:192.0.2.1)")}
	expect(t, set, p, "deny", fetch("https://Example.NET./"), fetch("http://[::ffff:192.0.2.1]/"))
	expect(t, set, p, "guard", fetch(`https://example.net\@go.dev`), fetch("https://go.dev@example.net"), fetch("https://example。net"),
		fetch("http://0xc0.0.2.1"), fetch("file:///etc/hosts"), fetch("https:example.net"))
}

func TestToolRules(t *testing.T) {
	p := newPlace(t)
	set := rules.Set{
		Allow: append(parse(t, "mcp__git", "mcp__db__get_*", "WebSearch", "Skill(pdf)", "Agent"), rules.Rule{}),
		Deny:  parse(t, "mcp__git__push", "Agent(Plan)"),
	}
	expect(t, set, p, "allow", call("mcp__git__log"), call("mcp__db__get_row"), call("WebSearch"), call("Skill", "skill", "pdf"), call("Agent"))
	expect(t, set, p, "ask", call("mcp__github__log"), call("mcp__db__drop"), call("Skill", "skill", "pdfx"), call(""))
	expect(t, set, p, "deny", call("mcp__git__push"), call("Task", "subagent_type", "Plan"))
}
