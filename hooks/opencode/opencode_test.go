package opencode

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"conduit/hooks/terminal"
)

func parse(t *testing.T, kind, properties string) (p prompt) {
	t.Helper()
	text := `{"type": "` + kind + `", "directory": "/p/app", "worktree": "/p", "properties": {"id": "r1", "sessionID": "s1", ` + properties + `}}`
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPermissionsTakeClaudeCodesTermsOnlyWhereTheyFit(t *testing.T) {
	for properties, want := range map[string]string{
		`"permission": "bash", "patterns": ["a"], "metadata": {"command": "a > b"}`:   `Bash {"command":"a \u003e b"}`,
		`"permission": "read", "patterns": ["app/.env"]`:                              `Read {"file_path":"/p/app/.env"}`,
		`"permission": "webfetch", "metadata": {"url": "https://a.test"}`:             `WebFetch {"url":"https://a.test"}`,
		`"permission": "edit", "metadata": {"filepath": "/p/a", "diff": "+x"}`:        `Edit {"diff":"+x","file_path":"/p/a"}`,
		`"permission": "edit", "metadata": {"filepath": "a, b", "files": ["a", "b"]}`: `opencode_edit {"filepath":"a, b","files":["a","b"],"patterns":null}`,
		`"action": "bash", "resources": ["a", "b"]`:                                   `opencode_bash {"patterns":["a","b"]}`,
	} {
		e, err := parse(t, "permission.asked", properties).event()
		if got := e.Tool + " " + string(e.Input); err != nil || got != want {
			t.Errorf("%s gave %s (%v), not %s", properties, got, err, want)
		}
	}
}

func TestOnlyAnAnswerIsPostedBack(t *testing.T) {
	for _, c := range []struct{ kind, outcome, want string }{
		{"permission.asked", terminal.Allowed, `{"url":"/permission/r1/reply","body":{"reply":"once"}}`},
		{"permission.v2.asked", terminal.TimedOut, `{"url":"/api/session/s1/permission/r1/reply","body":{"message":"why","reply":"reject"}}`},
		{"question.v2.asked", terminal.Answered, `{"url":"/api/session/s1/question/r1/reply","body":{"answers":[["a","b"]]}}`},
		{"question.asked", terminal.TimedOut, `{"url":"/question/r1/reject","body":{}}`},
		{"permission.asked", terminal.Unanswered, ""},
		{"permission.asked", "", ""},
	} {
		var got []byte
		if r, ok := parse(t, c.kind, `"x": 1`).reply(terminal.Result{Outcome: c.outcome, Reason: "why", Answers: [][]string{{"a", "b"}}}); ok {
			got, _ = json.Marshal(r)
		}
		if string(got) != c.want {
			t.Errorf("%s that was %q gave %s", c.kind, c.outcome, got)
		}
	}
}

func TestThePluginIsInstalledOnceAndNeverOverAnothersFile(t *testing.T) {
	in := Installation{Folder: t.TempDir(), Program: []string{`/my "apps"/conduit`}}
	for _, want := range []bool{true, false} {
		if changed, err := in.Install(); changed != want || err != nil {
			t.Fatalf("installing gave %v and %v", changed, err)
		}
	}
	if text, _ := os.ReadFile(in.Path()); !strings.Contains(string(text), `= ["/my \"apps\"/conduit"]`) {
		t.Errorf("the plugin is %s", text)
	}
	in.Program = []string{"/moved"}
	if found, err := in.Check(); !found || err == nil {
		t.Errorf("checking a stale plugin gave %v and %v", found, err)
	}
	if changed, err := in.Uninstall(); !changed || err != nil {
		t.Fatalf("uninstalling gave %v and %v", changed, err)
	}
	if err := os.WriteFile(in.Path(), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := in.Install(); err == nil {
		t.Error("the owner's file was replaced")
	}
}
