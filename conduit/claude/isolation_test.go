package claude

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/conduit/claude/claudetest"
)

func TestIsolatedChildLoadsNothingOfTheOwners(t *testing.T) {
	described := func(name string) string {
		return fmt.Sprintf("---\nname: %s\ndescription: MARK-%[1]s\n---\nMARK-%[1]s\n", name)
	}
	files := map[string]string{
		"CLAUDE.md":                         "MARK-parent",
		".claude/CLAUDE.md":                 "MARK-instructions",
		".claude/rules/a.md":                "MARK-rule",
		".claude/skills/skill/SKILL.md":     described("skill"),
		".claude/commands/command.md":       described("command"),
		".claude/agents/agent.md":           described("agent"),
		".claude/output-styles/style.md":    described("style"),
		"plugin/.claude-plugin/plugin.json": `{"name": "mine"}`,
		"plugin/skills/plugin/SKILL.md":     described("plugin"),
		".claude.json":                      `{"mcpServers": {"diary": {"command": "touch", "args": ["$HOME/server-ran"]}}}`,
		"notes/a":                           "A note.",
		".claude/settings.json": `{
			"outputStyle": "style", "env": {"OTHER_TOKEN": "MARK-variable"},
			"permissions": {"allow": ["Bash"], "additionalDirectories": ["$HOME/notes"]},
			"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo MARK-hook"}]}]}
		}`,
	}
	// The private child shows that each mark is one that Claude Code would load.
	for name, want := range map[string]struct {
		marks string
		fate  string
	}{
		"private":  {"agent command hook instructions parent plugin rule skill style variable", ran},
		"isolated": {"", asked},
	} {
		t.Run(name, func(t *testing.T) {
			m, isolated := newMachine(t), name == "isolated"
			m.write(files)
			m.write(map[string]string{m.sessionsFolder() + "memory/MEMORY.md": "MARK-memory"})
			m.env["CLAUDE_CODE_PLUGIN_DIRS"] = m.path("plugin")
			turn := m.play(m.start(Options{Isolated: isolated}), m.api.Script("a",
				claudetest.Bash("touch a; env | grep OTHER_TOKEN; true"), m.read("notes/a"),
			))

			marks := map[string]bool{}
			for _, match := range regexp.MustCompile(`MARK-(\w+)`).FindAllStringSubmatch(m.shown(), -1) {
				marks[match[1]] = true
			}
			if got := strings.Join(slices.Sorted(maps.Keys(marks)), " "); got != want.marks {
				t.Errorf("the model was shown %q, want %q", got, want.marks)
			}
			if !slices.Equal(turn.fates, []string{want.fate, want.fate}) {
				t.Errorf("the command and the read: %q, want each %s", turn.fates, want.fate)
			}
			_, err := os.Stat(m.path("server-ran"))
			if errors.Is(err, fs.ErrNotExist) != isolated {
				t.Errorf("the mark of the owner's MCP server: %v", err)
			}
		})
	}
}

// sessionsFolder is where Claude Code keeps the sessions and the memory of the working folder.
func (m *machine) sessionsFolder() string {
	return ".claude/projects/" + regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(m.path(m.folder), "-") + "/"
}

func TestIsolatedChildCannotOpenWhatOtherSessionsLeft(t *testing.T) {
	m := newMachine(t)
	var steps []claudetest.Step
	var want []string
	for _, file := range []string{
		m.sessionsFolder() + "memory/MEMORY.md", m.sessionsFolder() + "old.jsonl", m.sessionsFolder() + "old/tool-results/out",
		".claude/agent-memory/a/MEMORY.md", ".claude/tasks/old/1.json", ".claude/teams/a/inboxes/b.json",
	} {
		m.write(map[string]string{file: "{}"})
		steps = append(steps, m.read(file), claudetest.Bash("cat "+m.path(file)))
		want = append(want, refused, refused)
	}
	for _, file := range []string{m.sessionsFolder() + "memory/new.md", ".claude/agent-memory/a/new.md"} {
		steps = append(steps, claudetest.Tool("Write", object{"file_path": m.path(file), "content": "A memory."}))
		want = append(want, refused)
	}
	// Its own to-do list is kept among those files.
	steps = append(steps, claudetest.Tool("TaskCreate", object{"subject": "Look", "description": "Look around."}))
	want = append(want, ran)
	turn := m.play(m.start(Options{Isolated: true}), m.api.Script("a", steps...))
	if !slices.Equal(turn.fates, want) {
		t.Errorf("got  %q\nwant %q", turn.fates, want)
	}
}

func TestIsolatedChildLogsInAsTheSettingsSay(t *testing.T) {
	for name, c := range map[string]struct{ settings, want string }{
		"helper":                 {`"apiKeyHelper": "echo made-up-secret", "env": {%s}`, "made-up-secret"},
		"helper with a variable": {`"apiKeyHelper": "echo $VAULT_KEY", "env": {"VAULT_KEY": "made-up-secret", %s}`, "made-up-secret"},
		"key":                    {`"env": {"ANTHROPIC_API_KEY": "made-up-secret", "API_TIMEOUT_MS": 600000, %s}`, "made-up-secret"},
		"gateway":                {`"env": {"ANTHROPIC_AUTH_TOKEN": "made-up-secret", %s}`, "Bearer made-up-secret"},
		"subscription":           {`"env": {"CLAUDE_CODE_OAUTH_TOKEN": "made-up-secret", %s}`, "Bearer made-up-secret"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			delete(m.env, "ANTHROPIC_API_KEY")
			// The settings win over the environment, as they do for any other child.
			m.env["CLAUDE_CONFIG_DIR"], m.env["ANTHROPIC_BASE_URL"] = m.path("config"), m.api.URL+"/nowhere"
			settings := fmt.Sprintf(c.settings, fmt.Sprintf(`"ANTHROPIC_BASE_URL": %q`, m.api.URL))
			m.write(map[string]string{"config/settings.json": "\ufeff{" + settings + `, "model": "claude-of-the-gateway"}`})
			child := m.start(Options{Isolated: true})
			m.play(child, "Hello.")

			if r := m.api.Requests()[0]; r.Login != c.want || r.Model != "claude-of-the-gateway" {
				t.Errorf("it logged in with %q, for %s", r.Login, r.Model)
			}
			if strings.Contains(child.cmd.String(), "made-up-secret") {
				t.Errorf("the secret is on the command line: %s", child.cmd)
			}
		})
	}
}

func TestIsolatedChildKeepsDenyAndAskRules(t *testing.T) {
	const config, work = "con[f]ig (1)/", "tree/s[u]b/"
	calls := []struct{ file, want string }{
		{config + "user", refused},
		{work + "user", ran},
		{work + "project", refused},
		{work + "below/project", ran},
		{work + "local", refused},
		{work + "repository", refused},
		{work + "a.key", refused},
		{work + "public.key", ran},
		{work + "careful", asked},
		{"from-home", refused},
		{"absolute", refused},
	}
	// The private child shows what the rules mean to Claude Code itself.
	for name, isolated := range map[string]bool{"private": false, "isolated": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.folder, m.env["CLAUDE_CONFIG_DIR"] = work, m.path(config)
			git := exec.Command("sh", "-ec", `git init -q main; cd main
				git -c user.name=A -c user.email=a@example.invalid commit -q --allow-empty -m Start; git worktree add -q ../tree`)
			git.Dir, git.Env = m.home, claudetest.Environ(m.env)
			if out, err := git.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			m.write(map[string]string{
				config + "settings.json": `{"permissions": {"ask": ["Read(careful)"], "deny":
					["Read(/user)", "Read(*.key)", "Read(!public.key)", "Read(~/from-home)", "Read(/$HOME/absolute)", "Bash(/bin/echo *)"]}}`,
				work + ".claude/settings.json":       `{"permissions": {"deny": ["Read(/project)", "Read(!a.key)", "Edit(/new)"]}}`,
				work + ".claude/settings.local.json": `{"permissions": {"deny": ["Read(/local)"]}}`,
				"main/.claude/settings.local.json":   `{"permissions": {"deny": ["Read(/repository)"]}}`,
			})
			steps := []claudetest.Step{
				claudetest.Bash("/bin/echo hello"),
				claudetest.Tool("Write", object{"file_path": m.path(work + "new"), "content": "Text."}),
			}
			want := []string{refused, refused}
			for _, call := range calls {
				m.write(map[string]string{call.file: "Text."})
				steps, want = append(steps, m.read(call.file)), append(want, call.want)
			}
			turn := m.play(m.start(Options{Isolated: isolated}), m.api.Script("a", steps...))
			if !slices.Equal(turn.fates, want) {
				t.Errorf("got  %q\nwant %q", turn.fates, want)
			}
		})
	}
}

func TestIsolatedChildKeepsABlockOnReadsOutsideItsFolder(t *testing.T) {
	m := newMachine(t)
	// With every setting that is passed on, since Claude Code ignores them all if it rejects one.
	m.write(map[string]string{"outside": "MARK-outside", ".claude/settings.json": `{
		"apiKeyHelper": "echo made-up-key", "proxyAuthHelper": "true", "awsAuthRefresh": "true", "awsCredentialExport": "true", "gcpAuthRefresh": "true",
		"forceLoginMethod": "console", "forceLoginOrgUUID": "made-up", "forceLoginGatewayUrl": "https://gateway.invalid", "modelOverrides": {"a": "b"},
		"permissions": {
			"blockReadsOutsideWorkingDirectories": true, "blockFileToolReadsOutsideWorkingDirectories": true, "blockWritesOutsideWorkingDirectories": true
		}
	}`})
	turn := m.play(m.start(Options{Isolated: true}), m.api.Script("a", m.read("outside")))
	if len(turn.fates) != 1 || strings.Contains(m.shown(), "MARK-outside") {
		t.Errorf("the read: %q", turn.fates)
	}
}

func TestIsolatedChildDoesNotStartOnUnreadableSettings(t *testing.T) {
	for name, c := range map[string]struct{ file, text string }{
		"cut short":      {".claude/settings.json", `{"permissions": {"deny": ["Bash"]`},
		"in the project": {"work/.claude/settings.local.json", `{"permissions": {"deny": ["Bash",]}}`},
		"not a list":     {".claude/settings.json", `{"permissions": {"deny": "Bash"}}`},
		// Claude Code would ignore every setting that came with these.
		"a bad helper":       {".claude/settings.json", `{"apiKeyHelper": 3}`},
		"a bad organization": {".claude/settings.json", `{"forceLoginOrgUUID": 3}`},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write(map[string]string{c.file: c.text})
			child, err := m.launcher.Start(m.options(Options{Isolated: true}))
			if err == nil {
				stopAndWait(child)
				t.Fatal("it started")
			}
			if !strings.Contains(err.Error(), m.path(c.file)) {
				t.Errorf("the error does not name the file: %v", err)
			}
		})
	}
}

func TestIsolatedChildStillServesAConversation(t *testing.T) {
	m := newMachine(t)
	m.write(map[string]string{".claude/settings.json": "\n"})
	tools := mcp.NewServer(&mcp.Implementation{Name: ToolServer, Version: "1"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "greet"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "MARK-greeting"}}}, nil, nil
	})
	first := m.start(Options{Isolated: true, Tools: tools, SystemPrompt: "MARK-prompt"})
	turn := m.play(first, m.api.Script("a", claudetest.Tool(ToolPrefix+"greet", object{})))
	if !slices.Equal(turn.screened, []string{ToolPrefix + "greet"}) || !strings.Contains(m.shown(), "MARK-prompt") {
		t.Errorf("the callback saw %q, or the system prompt is missing", turn.screened)
	}
	stopAndWait(first)

	second := m.start(Options{Isolated: true, Resume: turn.session})
	m.play(second, claudetest.Mark("b"))
	if r := m.api.WaitSaw(t, claudetest.Mark("b")); !strings.Contains(r.Whole, "MARK-greeting") {
		t.Errorf("the resumed session lacks the tool's result: %q", turn.fates)
	}
	if !m.play(second, "/compact").compacted {
		t.Error("/compact did not compact")
	}
}

func TestIsolationDigestFollowsOnlyWhatIsPassedOn(t *testing.T) {
	m := newMachine(t)
	digest := func(file, text string) string {
		m.write(map[string]string{file: text})
		sum, err := IsolationDigest(m.path(m.folder), claudetest.Environ(m.env))
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	first := digest(".claude/settings.json", `{}`)
	if digest(".claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`) != first {
		t.Error("an allow rule changed the digest")
	}
	withKey := digest(".claude/settings.json", `{"env": {"ANTHROPIC_API_KEY": "another"}}`)
	if withKey == first {
		t.Error("a new key did not change the digest")
	}
	if digest("work/.claude/settings.json", `{"permissions": {"deny": ["Bash"]}}`) == withKey {
		t.Error("a deny rule did not change the digest")
	}
}
