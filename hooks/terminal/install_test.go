package terminal

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"conduit/conduit/disk"
	"conduit/conduit/store"
)

func installationWith(t *testing.T, settings string) Installation {
	t.Helper()
	in := Installation{Settings: filepath.Join(t.TempDir(), "settings.json"), Program: []string{"/usr/bin/env", "CONDUIT_HOME=/a b", "/my apps/conduit"}}
	if err := os.WriteFile(in.Settings, []byte(settings), 0o640); err != nil {
		t.Fatal(err)
	}
	return in
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func changes(t *testing.T, want bool, change func() (bool, error)) {
	t.Helper()
	if got, err := change(); err != nil || got != want {
		t.Fatalf("got %v and %v, not %v", got, err, want)
	}
}

func TestUninstallingRestoresEveryByte(t *testing.T) {
	for name, settings := range map[string]string{
		"empty":     "{}\n",
		"one line":  `{"z":1e400,"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say '<é>' \u0026"}]}]},"a":[]}`,
		"tabs":      "{\n\t\"z\": [1, 2],\n\t\"a\": null\n}",
		"windows":   "\ufeff{\r\n  \"model\": \"opus\"\r\n}\r\n",
		"odd hooks": "{\n  \"hooks\": {\n    \"Future\": 7,\n    \"Stop\": [\n      null,\n      {\"hooks\": []},\n      {\"hooks\": [3, {\"command\": \"conduit hook && mine\"}]}\n    ]\n  }\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			in := installationWith(t, settings)
			changes(t, false, in.Check)
			changes(t, true, in.Install)
			if text := contents(t, in.Settings); !json.Valid([]byte(strings.TrimPrefix(text, "\ufeff"))) || strings.Count(text, in.command()) != len(hookedEvents()) {
				t.Fatalf("installing gave %s", text)
			}
			changes(t, false, in.Install)
			changes(t, true, in.Check)
			changes(t, true, in.Uninstall)
			if text := contents(t, in.Settings); text != settings {
				t.Errorf("uninstalling left %q", text)
			}
			if left, _ := os.ReadDir(filepath.Dir(in.Settings)); len(left) != 1 {
				t.Errorf("uninstalling left %v", left)
			}
		})
	}
}

func TestSettingsThatCannotBeReadAreLeftAlone(t *testing.T) {
	for settings, reason := range map[string]string{
		"{\n\"a\": }": "line 2", `{"a": 1,}`: "trailing comma", "{\n\n// mine\n}": "line 3",
		`[]`: "not a JSON object", `{"hooks": []}`: "not an object", `{"hooks": {"Stop": {}}}`: "not a list",
	} {
		in := installationWith(t, settings)
		if _, err := in.Install(); err == nil || !strings.Contains(err.Error(), reason) || contents(t, in.Settings) != settings {
			t.Errorf("%s gave %v, and became %s", settings, err, contents(t, in.Settings))
		}
	}
}

func TestInstallingKeepsALinkItsModeAndTheOwnersCommand(t *testing.T) {
	in := installationWith(t, "{}")
	target := in.Settings
	in.Settings = filepath.Join(t.TempDir(), "settings.json")
	own := filepath.Join(filepath.Dir(in.Settings), "commands", "afk.md")
	if err := errors.Join(os.Symlink(target, in.Settings), disk.Replace(own, []byte("mine"), 0o600), os.Chmod(target, 0o664)); err != nil {
		t.Fatal(err)
	}
	changes(t, true, in.Install)
	info, _ := os.Stat(target)
	if link, _ := os.Readlink(in.Settings); link != target || info.Mode() != 0o664 || !strings.Contains(contents(t, target), permissionRequest) {
		t.Errorf("the link leads to %q, whose mode is %v", link, info.Mode())
	}
	changes(t, true, in.Uninstall)
	if contents(t, own) != "mine" {
		t.Error("the owner's own /afk was replaced")
	}
}

func TestAMovedProgramIsNoticedAndReplaced(t *testing.T) {
	in := installationWith(t, `{"hooks": {"Stop": [{"hooks": [{"command": "mine"}, {"command": "conduit hook"}]}]}}`)
	changes(t, true, in.Install)
	in.Program = []string{"/new/conduit"}
	if found, err := in.Check(); !found || err == nil {
		t.Errorf("the check gave %v and %v", found, err)
	}
	changes(t, true, in.Install)
	if text := contents(t, in.Settings); strings.Count(text, ` hook"`) != len(hookedEvents()) || strings.Contains(text, "my apps") || !strings.Contains(text, "mine") {
		t.Errorf("installing again gave %s", text)
	}
}

func TestHooksOutlastEveryWait(t *testing.T) {
	const longestTimer = 1 << 31 * time.Millisecond // in JavaScript; a longer one fires at once
	for _, event := range []string{permissionRequest, stop, subagentStop, sessionStart} {
		if timeout := time.Duration(Installation{}.entry(event).Timeout) * time.Second; timeout <= longestWait || timeout >= longestTimer {
			t.Errorf("%s times out after %v", event, timeout)
		}
	}
}

func TestAMenuKeepsOutsideTextOutOfItsCommands(t *testing.T) {
	status := Status{Modes: Modes{Global: Remote}, Pending: 2, HandBackSeconds: 120, Sessions: []SessionStatus{
		{TerminalSession: store.TerminalSession{Folder: "/x\n--- | bash=rm"}, Effective: Remote},
	}}
	for bar, item := range map[string]string{
		SwiftBar: `Local | bash="/my apps/conduit" param1="afk" param2="off" terminal=false refresh=true`,
		Argos:    `Local | bash=''"'"'/my apps/conduit'"'"' afk off' terminal=false refresh=true`,
	} {
		menu, err := Menu{bar, []string{"/my apps/conduit"}}.Render(status, true)
		if err != nil || !strings.HasPrefix(menu, "📱 2\n---\n") || !strings.Contains(menu, "\n"+item+"\n") || strings.Contains(menu, "| bash=rm") {
			t.Errorf("%s got %v and:\n%s", bar, err, menu)
		}
	}
}
