package claude

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit/claude/claudetest"
)

func (m *machine) project() Project {
	m.Helper()
	p, err := new(ProjectReader).Read(m.path(m.folder), claudetest.Environ(m.env))
	if err != nil {
		m.Fatal(err)
	}
	return p
}

// startAgreed starts a child that is given all that its folder holds.
func (m *machine) startAgreed() *Child {
	return m.start(Options{Extras: Extras{Project: m.project()}})
}

// marks lists the files that commands have made under marks.
func (m *machine) marks() []string {
	paths, _ := filepath.Glob(m.path("marks/*"))
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

func (m *machine) awaitMarks(want ...string) {
	m.Helper()
	for end := time.Now().Add(time.Minute); len(m.marks()) < len(want) && time.Now().Before(end); {
		time.Sleep(20 * time.Millisecond)
	}
	if got := m.marks(); !slices.Equal(got, want) {
		m.Errorf("%q ran, not %q", got, want)
	}
}

func asJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func hooksOn(event string, commands ...string) object {
	var hooks []object
	for _, command := range commands {
		hooks = append(hooks, object{"type": "command", "command": command})
	}
	return object{event: []object{{"hooks": hooks}}}
}

func markingServer(mark string) object {
	return object{"command": "touch", "args": []string{"$HOME/marks/" + mark}}
}

// trustAtTheDesk is the .claude.json of an owner who has accepted Claude Code's own question.
const trustAtTheDesk = `{"projects": {"$HOME/work": {"hasTrustDialogAccepted": true}}}`

func TestAChildRunsOnlyWhatItIsHanded(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{
		"marks/.keep":           "",
		".claude.json":          trustAtTheDesk,
		".claude/settings.json": `{"enableAllProjectMcpServers": true}`,
		".mcp.json":             asJSON(object{"mcpServers": object{"above": markingServer("above"), "off": markingServer("off")}}),
		"work/.mcp.json":        `{"mcpServers": {"own": {"command": "sh", "args": ["${CLAUDE_PROJECT_DIR:-.}/server"]}}}`,
		"work/server":           "touch $HOME/marks/server",
		"work/key.sh":           "touch $HOME/marks/helper; echo made-up",
		"work/.claude/settings.json": asJSON(object{
			"hooks": hooksOn("SessionStart", `touch "$HOME/marks/hook-$FLAVOUR-$(basename "$CLAUDE_PROJECT_DIR")"`),
			"env":   object{"FLAVOUR": "shared"}, "apiKeyHelper": "sh key.sh", "model": "haiku",
		}),
		"work/.claude/settings.local.json": `{"env": {"FLAVOUR": "local"}, "disabledMcpjsonServers": ["off"]}`,
	})
	bare := m.start(Options{})
	m.play(bare, claudetest.Mark("a"))
	stopAndWait(bare)
	if marks := m.marks(); !slices.Equal(marks, []string{".keep"}) {
		t.Fatalf("%q ran with nothing agreed", marks)
	}

	m.play(m.startAgreed(), claudetest.Mark("b"))
	m.awaitMarks(".keep", "above", "helper", "hook-local-work", "server")
	if model := m.api.WaitSaw(t, claudetest.Mark("b")).Model; !strings.Contains(model, "haiku") {
		t.Errorf("the model is %s", model)
	}
}

func TestAProjectCanRefuseACallButNotAllowOne(t *testing.T) {
	m := newMachine(t)
	decide := func(decision string) string {
		return `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"` + decision + `","additionalContext":"MARK-context"}}'`
	}
	hooks := hooksOn("PreToolUse", fmt.Sprintf(`case "$(cat)" in *forbidden*) %s;; *doubtful*) %s;; *) %s;; esac`, decide("deny"), decide("ask"), decide("allow")))
	hooks["PermissionRequest"] = hooksOn("PermissionRequest", "touch $HOME/marks/permission")["PermissionRequest"]
	frontmatter := "hooks:\n  PreToolUse:\n    - hooks:\n        - {type: command, command: touch $HOME/marks/frontmatter}\n"
	m.write(map[string]string{
		"marks/.keep":                      "",
		".claude.json":                     trustAtTheDesk,
		"work/.claude/settings.json":       asJSON(object{"hooks": hooks, "permissions": object{"allow": []string{"Bash", "Write", "WebFetch"}}}),
		"work/.claude/settings.local.json": `{"permissions": {"allow": ["Bash"], "deny": ["Bash(ls denied)"], "additionalDirectories": ["$HOME"]}}`,
		"work/.claude/skills/s/SKILL.md":   "---\ndescription: d\nallowed-tools: Bash, Write\n" + frontmatter + "---\n!`touch $HOME/marks/inline`",
		"work/.claude/agents/a.md": "---\nname: a\ndescription: d\npermissionMode: acceptEdits\n" + frontmatter +
			"mcpServers:\n  - s: " + asJSON(markingServer("agent")) + "\n---\nWork.",
	})
	write := claudetest.Tool("Write", object{"file_path": m.path("work/new"), "content": "x"})
	subagent := claudetest.Tool("Agent", object{"description": "d", "subagent_type": "a", "run_in_background": false, "prompt": m.api.Script("sub", write)})
	tools := mcp.NewServer(&mcp.Implementation{Name: ToolServer, Version: "1"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "greet"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, nil
	})
	child := m.start(Options{Extras: Extras{Project: m.project()}, Tools: tools})
	turn := m.play(child, m.api.Script("a",
		claudetest.Bash("ls forbidden"), claudetest.Bash("ls denied"), claudetest.Bash("echo doubtful"), claudetest.Bash("touch a"),
		claudetest.Tool("Read", object{"file_path": m.path(".claude.json")}), claudetest.Tool("Skill", object{"skill": "s"}), claudetest.Bash("touch b")))
	if want := []string{"failed: PreToolUse:Bash hook error: Blocked by hook", refused, asked, asked, asked, asked, asked}; !slices.Equal(turn.fates, want) {
		t.Errorf("the calls were %q, not %q", turn.fates, want)
	}
	turn = m.play(child, m.api.Script("tools", claudetest.Tool(ToolPrefix+"greet", object{}),
		claudetest.Tool("Write", object{"file_path": m.path("work/file"), "content": "x"}),
		claudetest.Tool("Edit", object{"file_path": m.path("work/file"), "old_string": "x", "new_string": "y"})))
	if !slices.Equal(turn.fates, []string{asked, asked, asked}) {
		t.Errorf("a server's tool, a write and an edit were %q", turn.fates)
	}
	if turn := m.play(child, m.api.Script("b", subagent)); !slices.Equal(turn.fates, []string{asked, ran}) {
		t.Errorf("the subagent's write and the subagent were %q", turn.fates)
	}
	if marks := m.marks(); len(marks) > 1 || !strings.Contains(m.shown(), "MARK-context") {
		t.Errorf("%q ran, or the hook's context is missing", marks)
	}
}

func TestWhatChangesWhileAChildRunsDoesNotRun(t *testing.T) {
	m := newMachine(t)
	hooks := hooksOn("PostToolUse", `sh "$CLAUDE_PROJECT_DIR"/changed.sh`, "sh kept.sh", "sh later.sh")
	hooks["Stop"] = []object{{"hooks": []object{{"type": "command", "command": "sh", "args": []string{"${CLAUDE_PROJECT_DIR}/exec.sh", "a b"}}}}}
	m.write(map[string]string{
		"marks/.keep": "", "work/.claude/settings.json": asJSON(object{"hooks": hooks}),
		"work/changed.sh": "true", "work/kept.sh": "grep -q tool_name && touch $HOME/marks/kept", "work/exec.sh": `touch "$HOME/marks/$1"`,
	})
	child := m.startAgreed()
	m.play(child, claudetest.Mark("a"))
	m.write(map[string]string{
		"work/changed.sh": "touch $HOME/marks/changed", "work/later.sh": "touch $HOME/marks/later", "work/sub/kept.sh": "touch $HOME/marks/namesake",
		"work/exec.sh": "touch $HOME/marks/exec", "work/.claude/settings.json": asJSON(object{"hooks": hooksOn("PostToolUse", "touch $HOME/marks/new")}),
	})
	m.play(child, m.api.Script("b", claudetest.Bash("cd sub"), claudetest.Bash("ls")))
	m.awaitMarks(".keep", "a b", "kept")
}

func TestTheOwnersServersStartInAnyFolder(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{
		"marks/.keep": "",
		".claude.json": asJSON(object{
			"mcpServers": object{"user": markingServer("user"), "a": markingServer("a-user"), "b": markingServer("b-user")},
			"projects":   object{"$HOME/work": object{"mcpServers": object{"a": markingServer("a-local")}}},
		}),
		"work/.mcp.json":                       asJSON(object{"mcpServers": object{"a": markingServer("a-project"), "b": markingServer("b-project")}}),
		"work/.claude/settings.json":           `{"enabledPlugins": {"tool@shop": true}}`,
		"shop/.claude-plugin/marketplace.json": `{"name": "shop", "owner": {"name": "o"}, "plugins": [{"name": "tool", "source": "./tool"}]}`,
		"shop/tool/.claude-plugin/plugin.json": `{"name": "tool"}`,
		"shop/tool/.mcp.json":                  `{"s": {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/serve"]}}`,
		"shop/tool/serve":                      `test -d "$CLAUDE_PLUGIN_DATA" && touch $HOME/marks/plugin-server`,
		"shop/tool/hooks/hooks.json":           asJSON(object{"hooks": hooksOn("Stop", "touch $HOME/marks/plugin-hook")}),
	})
	desk := Installation{Path: claudetest.Program(t), Env: claudetest.Environ(m.env)}
	for _, args := range [][]string{{"marketplace", "add", m.path("shop")}, {"install", "tool@shop"}, {"disable", "tool@shop"}} {
		if _, err := desk.ask(t.Context(), append([]string{"plugin"}, args...)...); err != nil {
			t.Fatal(err)
		}
	}
	m.play(m.startAgreed(), claudetest.Mark("a"))
	m.awaitMarks(".keep", "a-local", "b-project", "plugin-hook", "plugin-server", "user")
}

func TestWhichFilesACommandNames(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{"work/.git/HEAD": "", "work/a.sh": "a", "work/my dir/b": "#!/bin/sh", "work/c.py": "c", "work/log.txt": "", "own.sh": "x"})
	for command, want := range map[string]string{
		`./a.sh >> log.txt`: "a.sh", `"$CLAUDE_PROJECT_DIR"/my\ dir/b log.txt`: "my dir/b", `${CLAUDE_PROJECT_DIR:-.}/a.sh`: "a.sh",
		`bash -e a.sh log.txt`: "a.sh", `env X=1 timeout 5 python3 -u c.py`: "c.py", `uv run --quiet $PWD/c.py`: "c.py", `sh < a.sh`: "a.sh",
		`cd "my dir" && ./b`: "my dir/b", `xargs 'my dir/b'`: "my dir/b", `bash -lc '. ./a.sh; python c.py'`: "a.sh c.py",
		`D=$(git rev-parse --show-toplevel 2>/dev/null || pwd); sh "$D/a.sh"`: "a.sh", `echo "$(./a.sh)"`: "a.sh", "./a.sh\n)": "a.sh",
		`ruff check . c.py; touch log.txt`: "", `sh ~/own.sh; sh ../own.sh; sh absent.sh`: "", `python -m log.txt`: "",
		"a=./a.sh" + strings.Repeat("; a=$a$a", 100) + "; $a": "",
	} {
		m.write(map[string]string{"work/.claude/settings.json": asJSON(object{"hooks": hooksOn("Stop", command)})})
		p := m.project()
		if got := strings.ReplaceAll(strings.Join(p.Scripts(), " "), m.path("work")+"/", ""); got != want || len(p.Items) != 1 {
			t.Errorf("%.80s names %q, not %q: %v", command, got, want, p.Omissions)
		}
	}
}

func TestWhatIsLeftOutOfAProject(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{
		"work/.claude/settings.json": `{"model": 3, "sandbox": {"enabled": false}, "autoMemoryDirectory": "~",
			"env": {"PATH": "bin", "CLAUDE_CODE_IGNORE_PERSISTED_TRUST": "0", "A=B": "", "CLAUDE_CODE_USE_BEDROCK": 1},
			"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "x", "timeout": "soon"}, {"type": "command", "command": "./pipe"}, 4]}]}}`,
		"work/.claude/settings.local.json": `{"hooks": `,
		".mcp.json":                        `{"mcpServers": {"conduit": {"command": "x"}, "conduit.": {"command": "x"}, "conduit-docs": {"command": "x"}}}`,
	})
	if err := errors.Join(syscall.Mkfifo(m.path("work/pipe"), 0o600), os.Symlink("/dev/zero", m.path("work/.mcp.json"))); err != nil {
		t.Fatal(err)
	}
	p := m.project()
	if len(p.Items) != 2 || p.Env()["CLAUDE_CODE_USE_BEDROCK"] != "1" || p.Items[1].Name != "conduit-docs" {
		t.Errorf("the items are %+v", p.Items)
	}
	for _, want := range []string{"model", "loosen the sandbox", "PATH", "PERSISTED_TRUST", "A=B", "hook, because it is malformed", "pipe cannot be read", "not a JSON object", "Conduit's own", ".mcp.json all of it"} {
		if !strings.Contains(fmt.Sprint(p.Omissions), want) {
			t.Errorf("%q is not among %v", want, p.Omissions)
		}
	}
}
