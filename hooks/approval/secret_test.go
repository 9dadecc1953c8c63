package approval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduit/conduit/store"
	"conduit/hooks/rules"
)

const privateKey = "-----BEGIN " + "PRIVATE KEY-----\nhunter2\n"

func TestAChangeToASecretFileShowsOnlyWhatClaudeGives(t *testing.T) {
	g := newRig(t)
	g.write(".env", "KEY=hunter2\nPORT=1\n")
	g.write("deploy", privateKey+"PORT=1\n")
	g.must(os.Symlink(".env", filepath.Join(g.project, "notes")))
	for path, reason := range map[string]string{".env": "usually holds secrets", "notes": "usually holds secrets", "deploy": "holds a private key"} {
		write := g.shows(g.call("Write", fields{"file_path": path, "content": "PORT=2\n"}), "Replaces whatever is there", "+PORT=2", reason)
		edit := g.shows(g.call("Edit", fields{"file_path": path, "old_string": "PORT=1", "new_string": "PORT=2"}), "-PORT=1\n+PORT=2", reason)
		if strings.Contains(write+edit, "hunter2") {
			t.Errorf("the cards show:\n%s\n%s", write, edit)
		}
	}
	if text := g.shows(g.call("Write", fields{"file_path": ".env.local", "content": "A=1\n"}), "+A=1"); strings.Contains(text, "Replaces") {
		t.Errorf("the card for a new file shows:\n%s", text)
	}
	g.shows(g.call("Write", fields{"file_path": g.write(".env.example", "A=\n"), "content": "B=\n"}), "-A=\n+B=")
}

func TestASecretFileDoesNotReachTheChatAsAResult(t *testing.T) {
	g := newRig(t)
	g.must(os.Mkdir(filepath.Join(g.project, "src"), 0o700))
	for name, text := range map[string]string{".env": "x", ".env.example": "x", "deploy": privateKey, "src/a.go": "x"} {
		g.write(name, text)
	}
	g.must(os.Symlink(".env", filepath.Join(g.project, "notes")))
	bash := func(command string) store.ToolCall { return g.call("Bash", fields{"command": command}) }
	remote := bash("cat prod.env")
	remote.Terminal = &store.TerminalCaller{Host: "laptop", Home: "/home/me"}
	for _, c := range []struct {
		call   store.ToolCall
		before string
		shown  bool
	}{
		{call: g.call("Read", fields{"file_path": ".env"})},
		{call: g.call("Grep", fields{"pattern": "KEY"})},
		{call: g.call("mcp__files__read", fields{"path": "notes"})},
		{call: bash("cd src && cat ../.e*")},
		{call: bash("sort < notes")},
		{call: bash("tail -1 deploy")},
		{call: bash("source .env && env")},
		{call: bash(`python3 -c 'print(open(".env").read())'`)},
		{call: bash("grep -r KEY .")},
		{call: bash("git show HEAD:.env")},
		{call: bash("ssh host cat app/.env")},
		{call: remote},
		{call: bash("make key"), before: privateKey},
		{call: bash("make changes"), before: "diff --git a/.npmrc b/registry\n@@ -1 +1 @@\n+"},
		{call: bash("make changes"), before: "diff --git a/a.go b/a.go\n@@ -1 +1 @@\n+", shown: true},
		{call: bash("cat .env.example"), shown: true},
		{call: bash("grep -r KEY src"), shown: true},
		{call: g.call("Grep", fields{"pattern": "KEY", "glob": "*.go"}), shown: true},
		{call: bash("ls -a"), shown: true},
		{call: bash("node -p process.env"), shown: true},
	} {
		if text := g.ended(c.call, c.before+"hunter2", false); strings.Contains(text, "hunter2") != c.shown {
			t.Errorf("the card shows:\n%s", text)
		}
	}
}

func TestClaudeMayStillReadASecretFile(t *testing.T) {
	g := newRig(t)
	g.must(g.DB.Update(func(tx *store.Tx) error { return SetPreset(tx, "cautious", "") }))
	g.verdict(store.Request{Call: g.call("Read", fields{"file_path": g.write(".env", "x")})}, rules.Allow)
}
