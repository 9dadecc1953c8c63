package claude

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
)

func TestNoChildReachesOrHearsAnotherSession(t *testing.T) {
	for name, isolated := range map[string]bool{"private": false, "isolated": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			claudetest.Subscription(m.env) // which adds tools for sessions in the cloud
			m.env["CLAUDE_CODE_HARBOR_KITE"], m.env["ENABLE_TOOL_SEARCH"] = "1", "false"
			m.write(map[string]string{".claude/settings.json": `{"crossSessionInbound": "accept", "env": {"CLAUDE_CODE_HARBOR_KITE": "1"}}`})
			subagent := claudetest.Tool("Agent", object{"description": "Look", "prompt": "Look around.", "run_in_background": false})
			m.play(m.start(Options{Isolated: isolated}), m.api.Script("a", subagent))

			requests := m.api.Requests()
			if !slices.ContainsFunc(requests, func(r claudetest.Request) bool { return r.Subagent }) {
				t.Error("no subagent ran")
			}
			reaching := regexp.MustCompile(`ListAgents|SendMessage|SendFile|RemoteTrigger`)
			for _, r := range requests {
				if tools := reaching.FindAllString(strings.Join(r.Tools, " "), -1); tools != nil {
					t.Errorf("the model has %v (as a subagent: %t)", tools, r.Subagent)
				}
			}
			_ = filepath.WalkDir(m.home, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type() == fs.ModeSocket {
					t.Errorf("the child listens at %s", path)
				}
				return nil // a running child's files come and go
			})
		})
	}
}

func TestSettingsFileIsPrivateAndEndsWithItsChild(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{"children/old/settings.json": "{}"})
	launcher, err := NewLauncher(m.path("children"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(m.path("children/old")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("what an earlier daemon left: %v", err)
	}
	child, err := launcher.Start(m.options(Options{}))
	if err != nil {
		t.Fatal(err)
	}
	path := child.cmd.Args[slices.Index(child.cmd.Args, "--settings")+1]
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || !strings.HasPrefix(path, m.path("children")) {
		t.Errorf("while the child runs, %s: %v, %v", path, info, err)
	}
	stopAndWait(child)
	launcher.Close()
	if left, err := os.ReadDir(m.path("children")); err != nil || len(left) > 0 {
		t.Errorf("afterwards: %v, %v", left, err)
	}
}
