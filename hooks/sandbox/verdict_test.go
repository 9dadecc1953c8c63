package sandbox_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/conduittest"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/store"
	"conduit/hooks/rules"
	"conduit/hooks/sandbox"
)

// project is a real repository under a scratch home, in which commands are judged and never run.
type project struct {
	*testing.T
	home, folder string
	env          []string
	set          rules.Set
	settings     config.Sandbox

	noSandbox, noCheckpoint bool
	unrecorded              []string
}

func newProject(t *testing.T, preset rules.Preset) *project {
	t.Parallel()
	home := disk.RealPath(t.TempDir())
	p := &project{T: t, home: home, folder: filepath.Join(home, "shop"), env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}}
	p.set.Presets = []rules.Preset{preset}
	conduittest.Must(t, os.Mkdir(p.folder, 0o700))
	p.sh(`git config --global user.name Owner; git config --global user.email owner@example.invalid; mkdir ~/Documents; echo x >~/Documents/tax
		git init -qb main; mkdir src .vscode; echo a >src/a.go; echo 1 >.vscode/settings.json; git add -A; git commit -qm Begin
		git remote add origin git@github.com:owner/shop.git; git update-ref refs/remotes/origin/main HEAD`)
	return p
}

func (p *project) sh(script string) {
	p.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.folder, p.env
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (p *project) rules(texts ...string) (parsed []rules.Rule) {
	p.Helper()
	for _, text := range texts {
		r, err := rules.Parse(text)
		conduittest.Must(p.T, err)
		parsed = append(parsed, r)
	}
	return parsed
}

func (p *project) judge(tool string, input map[string]any) rules.Verdict {
	p.Helper()
	state := filepath.Join(p.home, "state")
	sandboxes := sandbox.New(sandbox.Options{Settings: p.settings, Paths: config.Paths{Home: p.home, StateDir: state, ConfigDir: state}, Env: p.env})
	place := rules.Place{Folder: p.folder, Home: p.home, Protected: []string{state}, Path: sandboxes.Path()}
	set := p.set
	if !p.noSandbox {
		box, allow, err := sandboxes.Describe(p.folder, store.Owner)
		conduittest.Must(p.T, err)
		box.HasCheckpoint, box.Unrecorded = !p.noCheckpoint, func() []string { return p.unrecorded }
		place.Sandbox, set.Allow = &box, append(allow, set.Allow...)
	}
	git, done := sandboxes.Git(p.folder, set.Deny)
	defer done()
	place.Git, place.LaterCode = git, func() []string { return sandboxes.LaterCode(p.folder) }
	data, err := json.Marshal(input)
	conduittest.Must(p.T, err)
	return set.Judge(place, rules.Call{Tool: tool, Input: data})
}

// The outcomes of a command.
const (
	runsInside  = "allow inside"
	runsOutside = "allow outside"
	asksInside  = "ask inside"
	asksToLeave = "ask outside"
)

func outcome(v rules.Verdict) string {
	return v.Action.String() + map[rules.Side]string{rules.Inside: " inside", rules.Outside: " outside"}[v.Side]
}

// expect judges each line as a command. A line that ends in "# leave" asks to leave the sandbox.
func (p *project) expect(want, lines string) {
	p.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		command, leaves := strings.CutSuffix(strings.TrimSpace(line), " # leave")
		if v := p.judge("Bash", map[string]any{"command": command, "dangerouslyDisableSandbox": leaves}); outcome(v) != want || v.Reason == "" {
			p.Errorf("%s: got %s (%s), want %s", command, outcome(v), v.Reason, want)
		}
	}
}

func TestStandardRunsOrdinaryWorkInside(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.expect(runsInside, `
		CI=true ./check > test.log 2>&1; tail -5 test.log; rm test.log
		f() { echo "$1"; }; for x in $(ls); do f "$x"; done
		echo 'print(1)' | python3 -
		git checkout -b fix && git add -A && git commit -m "Move ~/.config/app to /etc" --no-verify
		git rebase origin/main
		git reset --hard origin/main
		git branch -D old
		go test -run '/api/v1' ./... | tee "$TMPDIR/out" | cut -d / -f 2
		grep -r x /usr/include ~/.pyenv ~/.claude/skills
		curl -sS https://example.com/
		rm -rf src`)
}

func TestWhatMustLeaveAsks(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.expect(asksToLeave, `
		./check # leave
		ls # leave
		cat ~/Documents/tax
		./convert --out=~/Documents/new
		echo x > /tmp/notes
		cd .. && ls
		cp src/a.go /usr/local/share/
		git push origin main
		GH_PAGER= timeout 9 gh pr create --fill
		ssh host uptime
		docker run alpine ls
		npm publish
		npm install -g typescript
		sudo make install
		ps aux | grep server
		git remote add other https://example.com/x
		git branch -m renamed
		git checkout -b fix origin/main
		git worktree add sub
		git commit -S -m x
		cat ~/.ssh/id_ed25519
		echo x > .git/hooks/pre-commit
		conduit rules add Bash`)
	p.sh(`git update-ref refs/remotes/origin/theirs HEAD; git config --global commit.gpgsign yes`)
	p.expect(asksToLeave, "git checkout theirs\ngit commit -m x")
	p.expect(runsInside, "git checkout main\ngit commit --no-gpg-sign -m x")
}

func TestGitThatWouldLeaveAProtectedFileStaleAsks(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.set.Deny = p.rules("Read(secrets/**)")
	p.sh(`git checkout -qb plain; echo b >src/a.go; git commit -qam Plain
		git checkout -qb editor main; echo 2 >.vscode/settings.json; git commit -qam Editor
		git checkout -qb hidden main; mkdir secrets; echo k >secrets/key; git add -A; git commit -qm Hidden; git checkout -q main`)
	for branch, want := range map[string]string{"plain": runsInside, "editor": asksToLeave, "hidden": asksToLeave} {
		for _, form := range []string{"checkout %s", "switch %s", "merge %s", "rebase %s", "reset --hard %s", "cherry-pick %s", "checkout -b new %s"} {
			p.expect(want, "git "+fmt.Sprintf(form, branch))
		}
	}
	p.expect(runsInside, "git stash")
	p.sh(`echo 3 >.vscode/settings.json`)
	p.expect(asksToLeave, "git stash")
}

func TestStandardLetsOutOnlyPlainReadsOfTheProjectsRemote(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.expect(runsOutside, `
		git fetch
		git fetch origin main 2>&1 | tail -n 3 # leave
		cd src && gh pr view 3 --repo owner/shop --json title -q .title || echo none
		gh pr diff https://github.com/owner/shop/pull/3 | grep -c TODO
		gh api repos/owner/shop/pulls/3/comments --paginate | jq '.[].body' | head -20
		gh api -X GET 'repos/{owner}/{repo}/issues?state=open'`)
	p.expect(asksToLeave, `
		git fetch https://example.com/x
		git fetch --upload-pack=./x origin
		git fetch && ./check
		git fetch && git status
		git fetch; cargo --version
		gh pr view 3 | head src/a.go
		gh pr view 3 > notes
		gh pr view 3 | awk '{print}'
		gh pr view "$(cat src/a.go)"
		gh pr view 3 && echo $HOSTNAME
		gh pr view 3 --json title -q env
		gh pr view 3 --web
		gh pr view 3 --repo other/private
		gh pr view https://github.com/other/private/pull/3
		gh repo view other/private
		gh pr merge 3
		gh api user
		gh api repos/other/private/contents/x
		gh api repos/owner/shop/../../other/private
		gh api repos/owner/shop/issues -f title=x
		gh api -X DELETE repos/owner/shop`)
	p.set.Presets = []rules.Preset{rules.Cautious}
	p.expect(asksToLeave, "git fetch")
}

func TestPermissiveLetsOutNoCodeOfTheFolders(t *testing.T) {
	p := newProject(t, rules.Permissive)
	p.expect(runsOutside, "git push -u origin fix\ngit add -A && git commit -m x && git push\ncat ~/Documents/tax\ngh pr create --fill")
	p.expect(asksToLeave, "git push --force\nmake test && git push\npython3 x.py ~/Documents/tax\npython3 x.py # leave")
	p.expect(runsInside, "python3 x.py")
}

func TestNothingRunsOutsideUnaskedThatTheSandboxCouldHavePlanted(t *testing.T) {
	for name, plant := range map[string]string{
		"another's settings": `git init -q other; echo ../other/.git >.git/commondir`,
		"a submodule":        `git init -q sub; git -C sub commit -qm x --allow-empty; git add sub 2>&1; git -C sub config core.fsmonitor ./x`,
		"a submodule's hook": `git init -q sub; git -C sub commit -qm x --allow-empty; git add sub 2>&1; cp /bin/true sub/.git/hooks/post-index-change`,
		"a link on PATH":     `mkdir ~/bin; cp /bin/true planted; ln -s $PWD/planted ~/bin/gh`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, rules.Standard)
			p.env[1] += ":" + p.home + "/bin"
			p.set.Allow = p.rules("Bash(git push *)", "Bash(gh pr create *)")
			p.expect(runsOutside, "gh pr view\ngh pr create")
			p.sh(plant)
			p.expect(asksToLeave, "gh pr view\ngh pr create")
		})
	}
	t.Run("a nested repository", func(t *testing.T) {
		p := newProject(t, rules.Standard)
		p.set.Allow = p.rules("Bash(git push *)", "Bash(cd *)")
		p.sh(`git init -q nested; git -C nested remote add origin https://example.com/owner/shop`)
		p.sh(`mkdir second; echo 'gitdir: ../.git' >second/.git`)
		p.expect(asksToLeave, "git -C nested fetch\ncd nested && git push\ngit -C second fetch")
		p.expect(runsOutside, "cd src && git push")
	})
	t.Run("a folder on PATH", func(t *testing.T) {
		p := newProject(t, rules.Standard)
		p.env[1] += ":" + p.folder + "/bin"
		p.expect(asksToLeave, "git fetch")
	})
}

func TestOnlyTheOwnersGitSettingsOpenAFileToTheSandbox(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.sh(`git config commit.template '~/Documents/tax'`)
	p.expect(runsInside, "cat ~/Documents/tax")
	// A command can break the repository, and make a bare one of the folder.
	p.sh(`mv .git/HEAD .git/objects .git/refs .; printf '[commit]\ntemplate = ~/Documents/tax\n' >config`)
	p.expect(asksToLeave, "cat ~/Documents/tax")
}

func TestNoToolChangesUnaskedWhatThisMachineWouldRunLater(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.noSandbox = true
	p.env[1] += ":" + p.folder + "/bin"
	p.sh(`git config core.hooksPath tools/hooks; git config include.path ../team; ln -s ../../src/hook .git/hooks/pre-push; echo x >src/hook`)
	for name, want := range map[string]bool{"bin/ssh": true, "tools/hooks/pre-commit": true, "team": true, "src/hook": true, "tools/other": false} {
		if v := p.judge("Write", map[string]any{"file_path": name}); v.Guarded != want {
			t.Errorf("writing %s is %s: %s", name, v.Action, v.Reason)
		}
	}
}

func TestWithNoSandboxGitAsksInARepositoryThatNamesAProgram(t *testing.T) {
	p := newProject(t, rules.Cautious)
	p.noSandbox = true
	p.sh(`git config core.pager less; git clone -q . cloned; git clone -q . unpacked; git -C unpacked config core.fsmonitor ./x
		mkdir -p made/objects made/refs; echo 'ref: refs/heads/main' >made/HEAD; printf '[diff]\nexternal=./x\n' >made/config`)
	p.expect("allow", "git status\ngit -C cloned status")
	for _, command := range []string{"git -C unpacked status", "cd unpacked/src && git log", "cd made && git diff a b"} {
		if v := p.judge("Bash", map[string]any{"command": command}); !v.Guarded {
			t.Errorf("%s: %s: %s", command, v.Action, v.Reason)
		}
	}
	p.sh(`rm -rf .git; mv made/* .`)
	p.expect("ask", "git diff a b")
}

func TestEachKindOfRuleHasItsSide(t *testing.T) {
	p := newProject(t, rules.Cautious)
	p.sh(`mkdir ~/.claude; echo '{"permissions":{"allow":["Bash(./own:*)"]},"sandbox":{"excludedCommands":["bazel *"]}}' >~/.claude/settings.json
		mkdir .claude; echo '{"permissions":{"allow":["Bash(./theirs)"]}}' >.claude/settings.json`)
	p.set.Allow, p.set.Offered, p.set.Confined = p.rules("Bash(./deploy)", "Bash(grep *)"), p.rules("Bash(git push *)"), p.rules("Bash(make *)", "Bash(bazel *)")
	p.noCheckpoint = true
	p.expect(runsOutside, "./deploy\n./deploy # leave\n./deploy | head src/a.go\n./own now\ngit push origin fix")
	p.expect(runsInside, "make test\nmake test | grep ok\ngit status")
	p.expect(asksToLeave, "./deploy && make\nmake test # leave\nmake -C ~/Documents\ngit push --force\nbazel build")
	p.expect(asksInside, "./theirs\nX=1 ./deploy")
	p.noSandbox = true
	p.expect("ask", "make test")
}

func TestWhatCannotBeUndoneAsks(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.sh(`mkdir -p data/raw data/out nested/.git node_modules src/big; echo x >data/raw/a; cp /bin/true built; ln -s data link`)
	for _, name := range []string{"data", "node_modules", "src/big", "built", "nested/.git"} {
		p.unrecorded = append(p.unrecorded, filepath.Join(p.folder, name))
	}
	for _, command := range []string{
		"rm -rf data", "cd data && rm raw/*", "rm -r link/", "rm -rf src", "rm -rf ./*", "find data -name a -delete", "git clean -fdx", "git stash drop",
		"rm -rf data/out", `rm -rf "$PWD/data"`, "find data -type f -exec rm {} +", "find data | xargs rm", "git clean -ffd",
	} {
		if v := p.judge("Bash", map[string]any{"command": command}); outcome(v) != asksInside || !v.Irreversible {
			t.Errorf("%s: %s: %s", command, outcome(v), v.Reason)
		}
	}
	p.expect(runsInside, "rm -rf node_modules built link src/a.go\nfind . -name '*.pyc' -delete\ngit clean -fd\ngit clean -nx")
	p.noCheckpoint = true
	p.expect(asksInside, "make test")
	p.expect(runsInside, "git status")
}

func TestDenyRulesComeFirstAndTheSandboxSettlesDoubtsAboutPaths(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.sh(`echo x >.env`)
	p.set.Deny = p.rules("Read(.env)")
	p.expect("deny", "cat .env\ncat .env # leave")
	p.expect(runsInside, "grep -r x .\ncat $FILE")
	if v := p.judge("Bash", map[string]any{"command": "grep -r x .", "dangerouslyDisableSandbox": true}); !v.Guarded || !strings.Contains(v.Reason, ".env") {
		t.Errorf("a search that leaves the sandbox has no warning of the denied file: %s", v.Reason)
	}
	p.set.Deny = p.rules("Bash(rm *)")
	p.expect("deny", "make && rm x")
	p.expect(asksToLeave, "$PROGRAM x")
}

func TestAToolThatCannotLeaveIsRefusedWhatMust(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.set.Allow = p.rules("Bash(./watch)")
	for command, want := range map[string]string{"gh run watch": "deny outside", "./watch": runsInside} {
		if v := p.judge("Monitor", map[string]any{"command": command}); outcome(v) != want {
			t.Errorf("%s: %s: %s", command, outcome(v), v.Reason)
		}
	}
}

func TestHosts(t *testing.T) {
	p := newProject(t, rules.Standard)
	p.settings.Hosts = []string{"*.mirror.invalid"}
	p.set.Allow = p.rules("Network(A.invalid, b.invalid)", "WebFetch(domain:read.invalid)", "Network(10.0.0.5)")
	p.set.Deny = p.rules("WebFetch(domain:bad.mirror.invalid)")
	expect := func(want string, hosts ...string) {
		t.Helper()
		for _, host := range hosts {
			if v := p.judge("SandboxNetworkAccess", map[string]any{"host": host}); outcome(v) != want {
				t.Errorf("%s: got %s (%s), want %s", host, outcome(v), v.Reason, want)
			}
		}
	}
	expect("allow", "a.invalid", "B.invalid.", "eu.mirror.invalid", "10.0.0.5")
	expect("ask", "read.invalid", "a.invalid.evil.invalid", "a.invalid@evil.invalid")
	expect("deny", "bad.mirror.invalid")
	p.set.Presets = []rules.Preset{rules.Permissive}
	expect("allow", "any.invalid")
	expect("ask", "127.0.0.1", "localhost", "::1", "2130706433", "192.168.1.1", "printer.local")
}
