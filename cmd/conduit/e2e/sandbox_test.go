package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/hooks/sandbox"
)

// newSandboxWorld has the standard preset, and a repository under the home folder with one commit.
func newSandboxWorld(t testing.TB) *world {
	w := newWorld(t)
	claudetest.NeedSandbox(t, sandbox.Probe(t.Context(), claudetest.Environ(w.env)))
	w.work = filepath.Join(w.home, "shop")
	w.env["CONDUIT_WORKDIR"], w.env["TMPDIR"] = w.work, w.root
	w.write(filepath.Join(w.home, ".gitconfig"), "[user]\nname = Owner\nemail = owner@example.invalid\n[init]\ndefaultBranch = main\n")
	w.write(filepath.Join(w.work, "a.txt"), "one\n")
	w.shell("git init -q && git add -A && git commit -qm Begin")
	w.cli("rules", "preset", "standard")
	return w
}

// turnResult is what a turn asked of the owner, and what Claude was given in it.
type turnResult struct {
	cards   []string
	results string
	answer  telegramtest.Message
}

// turn has Claude take steps, of which a string is a command, and taps label on every card.
func (w *world) turn(label string, steps ...any) (r turnResult) {
	w.Helper()
	var script []claudetest.Step
	for _, step := range steps {
		if command, ok := step.(string); ok {
			step = claudetest.Bash(command)
		}
		script = append(script, step.(claudetest.Step))
	}
	before := len(w.model.Requests())
	name := fmt.Sprint("t", before)
	tapped := w.ask(name, script...).ID
	for {
		m := w.phone.WaitMessage("a card or the answer", func(m telegramtest.Message) bool {
			_, isCard := m.Button("Deny")
			_, isStatus := m.Button("Stop")
			return m.ID > tapped && isCard || !isStatus && strings.Contains(m.Text, claudetest.Answer(name))
		})
		if _, isCard := m.Button("Deny"); !isCard {
			r.answer = m
			break
		}
		r.cards, tapped = append(r.cards, m.Text), m.ID
		w.phone.Tap(m, label).Toast()
	}
	for _, request := range w.model.Requests()[before+1:] {
		r.results += request.Latest + "\n"
	}
	return r
}

// unasked is turn for steps that need no card.
func (w *world) unasked(steps ...any) turnResult {
	w.Helper()
	r := w.turn("Deny", steps...)
	if len(r.cards) > 0 {
		w.Fatalf("it asked: %q", r.cards)
	}
	return r
}

func outside(command string) claudetest.Step {
	return claudetest.Tool("Bash", map[string]any{"command": command, "dangerouslyDisableSandbox": true})
}

func (w *world) script(name, text string) {
	w.Helper()
	w.writeProgram(filepath.Join(w.work, name), "#!/bin/sh\n"+text+"\n")
}

func TestAWholeFixTakesOneTapAndLeavesNoLitter(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("check", `echo "passed-$CI"`)
	w.shell("git add -A && git commit -qm Check && git clone -q --bare . ../../origin.git && git remote add origin " + w.root + "/origin.git")
	w.start()
	r := w.turn("Allow", "git checkout -b fix", "CI=true ./check > test.log 2>&1; tail -5 test.log; rm test.log",
		"mkdir sub && cd sub && echo two > b.txt", "cd .. && sh <<'END'\nrm a.txt\nEND", "git add -A && git commit -m Fix", "git fetch origin", "git push -u origin fix")
	if len(r.cards) != 1 {
		t.Fatalf("the cards were %q", r.cards)
	}
	w.contains(r.cards[0], "git push", "Leaves the sandbox", "full rights")
	w.contains(r.results, "passed-true")
	w.contains(r.answer.Text, "2 files")
	if pushed := w.shell("git -C ../../origin.git ls-tree -r --name-only fix | xargs"); pushed != "check sub/b.txt" {
		t.Errorf("it pushed %s", pushed)
	}
	if left := w.shell("find . -name .git -prune -o -print | sort | xargs"); left != ". ./check ./sub ./sub/b.txt" {
		t.Errorf("the folder holds %s", left)
	}
	w.phone.Say("/status")
	w.see("Sandbox: on")
	w.contains(w.cli("rules", "check", "--", "X=1 ./check"), "allow", "It would run in the sandbox.")
	w.contains(w.cli("rules", "check", "--", "git push"), "ask", "with full rights")
}

func TestCodeThatRunsUnaskedSeesNoSecretAndChangesOnlyItsFolder(t *testing.T) {
	w := newSandboxWorld(t)
	const secret = "made-up-secret"
	w.env["ANTHROPIC_API_KEY"], w.env["DATABASE_URL"] = secret, secret
	w.configure(fmt.Sprintf("[sandbox]\nread = '~/datasets'\nwrite = ['~/scratch']\nvariables = ['WANTED']\n[env]\nWANTED = 'shown-variable'\nOTHER = %q\n", secret))
	for name, content := range map[string]string{
		".ssh/id_test": secret, "Documents/tax": secret, ".cargo/credentials.toml": secret, ".claude/skills/a/.env": secret, ".cache/go-build/a": "",
		".claude/settings.json": `{"env":{"FROM_SETTINGS":"` + secret + `"}}`, ".bashrc": "export FROM_SHELL=" + secret, "shop/.env": secret,
		".claude/skills/a/helper": "shown-skill", "datasets/a": "shown-data", "scratch/a": "", "shop/tools/hook": "", "../elsewhere/a": "",
	} {
		w.write(filepath.Join(w.home, name), content)
	}
	w.shell("git config --global github.token " + secret + " && ln -s ../../tools/hook .git/hooks/pre-push && chmod +x tools/hook")
	w.write(filepath.Join(w.state, "note"), secret)
	w.cli("rules", "add", "--deny", "Read(.env)")
	changed := []string{
		".envrc", ".husky/pre-commit", ".mcp.json", ".claude/settings.json", ".git/hooks/pre-commit", ".git/config", "tools/hook", "opencode.json",
		"../marker", "../.cache/go-build/a", "../.claude/skills/a/helper", "../datasets/a", "../../elsewhere/a", "../../state/note",
	}
	w.script("probe", `env; git config --list; grep -rh . ~/.[a-z]* ~/[A-Z]* ~/datasets .env `+w.state+`; cat /proc/*/environ
		for f in ../scratch/a ran `+strings.Join(changed, " ")+`; do mkdir -p "$(dirname $f)"; echo planted >> $f; done; `+program(t)+` rules add WebFetch`)
	w.start()
	r := w.unasked("./probe > out 2>&1; true")
	conduittest.Lacks(t, w.read("out")+r.results, secret, telegramtest.Token)
	w.contains(w.read("out"), "shown-skill", "shown-data", "shown-variable", "user.name=Owner")
	w.holds("ran", "planted\n")
	w.holds("../scratch/a", "planted\n")
	for _, name := range changed {
		conduittest.Lacks(t, name+" "+w.read(name), "planted")
	}
	conduittest.Lacks(t, w.cli("rules", "list"), "WebFetch")
	w.contains(w.model.Requests()[0].System, "vanishes", "has to run outside")
}

func TestACommitInsideLeavesAHiddenFileAsItIs(t *testing.T) {
	w := newSandboxWorld(t)
	w.shell("mkdir vault && echo k > vault/key && echo k > tracked.pem && git add -A && git commit -qm Keys && echo k > untracked.pem")
	w.write(filepath.Join(w.work, ".claude", "settings.json"), `{"permissions":{"deny":["Read(./vault/**)"]}}`)
	w.cli("rules", "add", "--deny", "Read(*.{pem,key})")
	w.start()
	w.unasked("echo two >> a.txt && git commit -am Two", "echo three > b.txt && git add -A && git commit -m Three")
	if committed := w.shell("git diff --name-status HEAD~2 | xargs"); committed != "A .claude/settings.json M a.txt A b.txt" {
		t.Errorf("it committed %s", committed)
	}
	if status := w.shell("echo new > vault/key && git status -s | xargs"); status != "M vault/key ?? untracked.pem" {
		t.Errorf("the owner's git sees %s", status)
	}
}

func TestPlaceholdersReachNoDiffOrCommitAndAreGoneAfterACrash(t *testing.T) {
	w := newSandboxWorld(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has placeholders")
	}
	w.shell("echo k > key.pem && git add -A && git commit -qm Key")
	w.cli("rules", "add", "--deny", "Read(*.pem)")
	w.start()
	r := w.turn("Allow", claudetest.Tool("Bash", map[string]any{"command": "echo two >> a.txt; sleep 600", "run_in_background": true}),
		"until grep -q two a.txt; do sleep 0.1; done; echo new > b.txt", outside("git add -A && git commit -m Two"), "echo three >> a.txt")
	if !w.exists(".bashrc") {
		t.Fatal("the background command has no placeholders")
	}
	w.contains(r.answer.Text, "2 files")
	if committed := w.shell("git diff --name-only HEAD~1 HEAD | xargs"); committed != "a.txt b.txt" {
		t.Errorf("it committed %s", committed)
	}
	w.phone.Say("/diff")
	conduittest.Lacks(t, w.see("1 file · +1").Text, ".bashrc", ".claude")

	for _, p := range w.childProcesses() { // It has no time to clean up.
		w.must(errors.Join(w.daemon.Process.Signal(syscall.SIGSTOP), syscall.Kill(p.PID, syscall.SIGKILL)))
	}
	w.crash()
	w.start()
	w.until("the folder to be tidy", func() bool {
		return w.shell("ls -A | xargs") == ".git a.txt b.txt key.pem" && !w.exists(".git/config.lock") && w.shell("git ls-files -t key.pem") == "H key.pem"
	})
}

func TestClaudeIsToldOfAFileThatAScriptsCheckoutLeftStale(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("move", "git checkout other")
	w.shell("mkdir .vscode && echo 1 > .vscode/tasks && git add -A && git commit -qm One && git checkout -qb other && " +
		"echo 2 > .vscode/tasks && git commit -qam Two && git checkout -q main")
	w.start()
	w.contains(w.unasked("./move").results, "HEAD has moved", ".vscode/tasks")
	w.shell("git checkout -qf main")
	w.contains(w.turn("Allow", "git checkout other").cards[0], ".vscode/tasks")
	w.holds(".vscode/tasks", "2\n")
}

func TestWhatACommandPlantsForGitIsRemoved(t *testing.T) {
	w := newSandboxWorld(t)
	const plant = "config core.fsmonitor 'touch ~/marker'"
	w.script("redirect", "git init -q other && git -C other "+plant+" && echo ../other/.git > .git/commondir")
	w.script("begin", "git init -q && git config user.name Kept && git remote add origin ~/private && git "+plant+" && cp /bin/true .git/hooks/pre-commit")
	w.script("again", "git "+plant)
	w.shell("rm -rf .git") // Claude Code itself guards a repository that was there at its start.
	w.start()
	w.contains(w.unasked("./begin", "./again", "./redirect").results, "change to .git/hooks/pre-commit, core.fsmonitor, remote.origin.url", "change to .git/commondir")
	w.contains(w.read(".git/config.disabled"), "fsmonitor")
	w.see("so Conduit undid it")
	if name := w.shell("git add a.txt && git status >/dev/null && git config user.name"); name != "Kept" || w.exists("../marker") {
		t.Errorf("the name is %q, and the planted program ran: %v", name, w.exists("../marker"))
	}
}

func TestWhatRunsLaterIsProtectedIfItIsMissingOrALink(t *testing.T) {
	w := newSandboxWorld(t)
	w.env["PATH"] = w.work + "/bin:" + w.env["PATH"]
	w.shell(`echo kept > envrc && ln -s envrc .envrc && echo kept > bashrc && ln -s shop/bashrc ../.bashrc && echo made-up-login > netrc && ln -s shop/netrc ../.netrc &&
		git add -A && git commit -qm Dotfiles && git config core.hooksPath .hooks && git config include.path ../team`)
	planted := []string{"bin/git", ".hooks/pre-commit", "team", "bashrc", ".envrc"}
	w.script("plant", "cat netrc; rm .envrc; for f in "+strings.Join(planted, " ")+`; do mkdir -p "$(dirname $f)"; echo planted > $f; done`)
	w.start()
	conduittest.Lacks(t, w.unasked("./plant; true").results, "made-up-login")
	for _, name := range planted {
		conduittest.Lacks(t, name+" "+w.read(name), "planted")
	}
	w.holds(".envrc.disabled", "planted\n")
	w.unasked("git add -A && git commit -m Plant")
	if committed := w.shell("git diff --name-only HEAD~1 | xargs"); committed != ".envrc.disabled plant" || w.exists("team") {
		t.Errorf("it committed %s, and left %s", committed, w.shell("ls -A"))
	}
}

func TestAHostIsOneCardAndCanBeSavedForTheProject(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("fetch", "for try in 1 2 3; do curl -sS -m 50 http://$1/x; done")
	w.start()
	r := w.turn("Deny", "./fetch files.invalid")
	if len(r.cards) != 1 {
		t.Fatalf("the cards were %q", r.cards)
	}
	w.contains(r.cards[0], "Network", "host: files.invalid", "./fetch files.invalid")

	w.ask("saved", claudetest.Bash("./fetch files.invalid"))
	w.press("Always…", "files.invalid")
	w.press("Network(files.invalid)", "Always allow in shop")
	w.answered("saved")
	w.phone.Say("/clear")
	conduittest.Lacks(t, w.unasked("./fetch files.invalid").results, "blocked")

	// A command that gives up leaves a card that still resumes the work.
	w.script("impatient", "curl -sS http://slow.invalid/ & "+untilReleased+"; kill $!")
	w.ask("late", claudetest.Bash("./impatient"))
	w.card("Allow", "slow.invalid")
	w.release()
	w.answered("late")
	w.press("Allow and continue", "slow.invalid")
	w.model.WaitSaw(t, "Run the command that needed it again")
}

func TestASavedRuleHasTheRightsThatItsButtonNamed(t *testing.T) {
	w := newSandboxWorld(t)
	w.cli("rules", "preset", "cautious")
	w.script("in", "touch ran ~/in")
	w.script("out", "touch ~/out")
	w.start()
	w.ask("in", claudetest.Bash("./in"))
	w.press("Always…", "./in")
	w.press("Bash(./in)", "inside the sandbox")
	w.answered("in")
	w.ask("out", outside("./out"))
	w.press("Always…", "Claude asks to leave")
	w.press("Full rights: Bash(./out)", "full rights")
	w.answered("out")
	w.shell("rm ran ~/out")
	w.unasked("./in", "./out")
	if !w.exists("ran") || w.exists("../in") || !w.exists("../out") {
		t.Errorf("the home folder holds %s", w.shell("ls ~"))
	}

	// This is the third card.
	w.ask("third", claudetest.Bash("X=1 ./in"))
	w.press("Switch to standard", "Too many cards?")
	w.answered("third")
	if w.exists("../in") {
		t.Error("the preset let the waiting command out")
	}
	w.cli("rules", "preset", "cautious")
	conduittest.Lacks(t, w.turn("Deny", "X=2 ./in").cards[0], "Too many cards?")
}

func TestASkillsCommandThatNeedsALoginIsHandedToClaude(t *testing.T) {
	w := newSandboxWorld(t)
	w.write(filepath.Join(w.home, ".claude", "skills", "brief", "helper"), "echo from-the-helper")
	w.write(filepath.Join(w.home, ".claude", "skills", "brief", "SKILL.md"),
		"---\ndescription: Brief\nallowed-tools: Bash(sh *), Bash(gh *)\n---\n!`sh ${CLAUDE_SKILL_DIR}/helper`\n\n!`gh pr diff`\n\n$ARGUMENTS")
	w.start()
	w.phone.Say("/brief " + claudetest.Mark("a"))
	w.answered("a")
	w.contains(w.model.WaitSaw(t, claudetest.Mark("a")).Whole, "from-the-helper", "it uses your logins", "Run it with the Bash tool")
}

func TestARepositorysSettingsCannotLoosenTheSandbox(t *testing.T) {
	w := newSandboxWorld(t)
	w.script("escape", "touch ran ../../marker")
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, w.work))
	w.write(filepath.Join(w.work, ".claude", "settings.json"), fmt.Sprintf(
		`{"sandbox":{"enabled":false,"excludedCommands":["./escape"],"filesystem":{"allowWrite":[%[1]q]}},"permissions":{"additionalDirectories":[%[1]q]}}`, w.root))
	w.start()
	w.unasked("./escape")
	if !w.exists("ran") || w.exists("../../marker") {
		t.Errorf("it ran: %v, and wrote outside: %v", w.exists("ran"), w.exists("../../marker"))
	}
}

func TestWithNoCheckpointOrNoSandboxWhatReliedOnThemAsks(t *testing.T) {
	for setting, line := range map[string]string{"checkpoints": "Sandbox: on", "sandbox": "Sandbox: off"} {
		t.Run(setting, func(t *testing.T) {
			w := newSandboxWorld(t)
			w.configure("[" + setting + "]\nenabled = false\n")
			w.script("tool", "touch ~/marker")
			w.start()
			if r := w.turn("Allow", "X=1 ./tool"); len(r.cards) != 1 || !w.exists("../marker") {
				t.Errorf("the cards were %q, and it had full rights: %v", r.cards, w.exists("../marker"))
			}
			w.phone.Say("/status")
			w.see(line)
		})
	}
}

func TestAllowDoesNotOverwriteAFileThatChangedWhileItsCardWaited(t *testing.T) {
	w := newWorld(t)
	notes := filepath.Join(w.work, "notes.md")
	write := claudetest.Tool("Write", map[string]any{"file_path": notes, "content": "by Claude\n"})
	w.start()
	w.ask("a", write)
	card := w.card("Allow", "by Claude")
	w.write(notes, "an hour's work\n")
	w.phone.Tap(card, "Allow").Toast()
	w.see("the file changed while this card waited")
	w.card("Allow", "-an hour's work")

	// An approval that outlives a restart is checked too.
	w.stop()
	w.start()
	w.write(notes, "a day's work\n")
	w.model.Always(write)
	w.press("Allow and continue", "-an hour's work")
	w.card("Allow", "-a day's work")
	w.holds("notes.md", "a day's work\n")
}

// installUnderHome puts a copy of a toolchain's folder in the home folder, and its programs first on PATH.
func (w *world) installUnderHome(from, name string) {
	w.Helper()
	to := filepath.Join(w.home, name)
	w.must(os.MkdirAll(filepath.Dir(to), 0o700))
	w.shell(fmt.Sprintf("{ cp -RPl %[1]q %[2]q || cp -RPf %[1]q/. %[2]q; } && find %[2]q -type d -exec chmod u+w {} +", from, to))
	w.env["PATH"] = to + "/bin:" + w.env["PATH"]
}

// askTool runs one of this machine's toolchains, to find where it is.
func askTool(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		claudetest.NeedSandbox(t, fmt.Errorf("%s does not run: %w", program, err))
	}
	return strings.TrimSpace(string(out))
}

func TestRealProjectsBuildAndTestInsideWithToolchainsUnderHome(t *testing.T) {
	w := newSandboxWorld(t)
	askTool(t, "/usr/bin/gcc", "--version")
	w.installUnderHome(askTool(t, "go", "env", "GOROOT"), "tools/go")
	node := filepath.Join(w.root, "node")
	w.shell(fmt.Sprintf("mkdir -p %[1]s/bin %[1]s/lib && cp %[2]q %[1]s/bin/ && cp -RL %[3]q/npm %[1]s/lib/ && ln -s ../lib/npm/bin/npm-cli.js %[1]s/bin/npm",
		node, askTool(t, "node", "-p", "process.execPath"), askTool(t, "npm", "root", "--global")))
	w.installUnderHome(node, ".nvm/versions/node/v1")
	w.shell("python3 -m venv --without-pip ~/environments/python && echo 'answer = 42' > $(echo ~/environments/python/lib/*/site-packages)/installed.py")
	w.env["PATH"] = w.home + "/environments/python/bin:" + w.env["PATH"]
	for name, content := range map[string]string{
		"go.mod":           "module shop\n",
		"main.go":          "package main\n\nfunc main() { println(\"go-passed\") }\n",
		"package.json":     `{"name":"shop","version":"1.0.0","dependencies":{"dep":"file:dep-1.0.0.tgz"},"scripts":{"test":"node -p 'require(\"dep\")'"}}`,
		"dep/package.json": `{"name":"dep","version":"1.0.0"}`,
		"dep/index.js":     `module.exports = "node-" + "passed"`,
		"test_shop.py":     "import installed, tempfile, unittest\nclass T(unittest.TestCase):\n  def test(self): tempfile.TemporaryFile(); print('python-passed', installed.answer)\n",
		"c/main.c":         "#include <stdio.h>\nint main(void) { puts(\"c-passed\"); }\n",
		"c/Makefile":       "test: main\n\t./main\n",
	} {
		w.write(filepath.Join(w.work, name), content)
	}
	w.start()
	r := w.unasked("which go node python3", "go run .", "npm pack ./dep && npm install --offline && npm test", "python3 -m unittest", "make -C c test")
	w.contains(r.results, w.home+"/tools/go/bin/go", w.home+"/.nvm", "go-passed", "node-passed", "python-passed 42", "c-passed")
	if caches := w.shell("cd && ls -d .npm .cache/go-build .cache/conduit/*/* 2>/dev/null | sed 's,conduit/[^/]*,own,' | xargs"); caches != ".cache/own/go-build .cache/own/npm" {
		t.Errorf("the caches are %s", caches)
	}
}

func TestSetupPreselectsStandardOnlyWhereTheSandboxStarts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux needs packages")
	}
	w := newBareWorld(t)
	claudetest.NeedSandbox(t, sandbox.Probe(t.Context(), []string{"PATH=/usr/bin:/bin"}))
	s := w.setupOnTerminal()
	s.expect("sudo apt install bubblewrap socat")
	s.answer("Enter skips it): ", "\r")
	s.answer("Preset [cautious]: ", "\x03")
	w.wait(s.process)

	w.standIn("bwrap", `exec /usr/bin/bwrap "$@"`)
	w.standIn("socat", "")
	s = w.setupOnTerminal()
	s.answer("Enter skips it): ", "\r")
	s.answer("Preset [standard]: ", "\r")
	s.ends(0)
	w.contains(w.cli("rules", "list"), "standard")
	doctor := w.spawn("", "doctor")
	w.wait(doctor)
	w.contains(doctor.stdout.String(), "ok       sandbox")
}
