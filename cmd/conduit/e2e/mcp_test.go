package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
)

// registerMCP adds `conduit mcp` to the user's Claude Code settings, under each name.
func (w *world) registerMCP(names ...string) {
	var servers []string
	for _, name := range names {
		servers = append(servers, fmt.Sprintf(`%q: {"type": "stdio", "command": %q, "args": ["mcp"]}`, name, program(w)))
	}
	w.write(filepath.Join(w.home, ".claude.json"), `{"mcpServers": {`+strings.Join(servers, ",")+`}}`)
}

func TestATerminalSessionUsesTheToolsWithTheSameCards(t *testing.T) {
	w := newWorld(t)
	w.registerMCP("conduit")
	w.start()
	prompt := w.model.Script("a", memoryTool("remember", "fact", "Deploys go out on Tuesday"), memoryTool("forget", "id", 1))
	p := &process{Cmd: exec.CommandContext(t.Context(), w.env["CONDUIT_CLAUDE"], "-p", prompt, "--permission-mode", "default", "--allowedTools", "mcp__conduit")}
	p.Env, p.Dir, p.Stdout, p.Stderr = claudetest.Environ(w.env), w.work, &p.stdout, &p.stderr
	w.launch(p)
	// Claude Code asks nothing here, and Conduit cannot see what the session has read.
	w.contains(w.press("Allow", "Deploys go out on Tuesday").Text, "terminal · project")
	w.contains(w.card("Undo", "Deploys go out on Tuesday").Text, "terminal · project")
	w.contains(w.press("Deny", "Forget fact 1").Text, "terminal · project")
	if status := w.wait(p); status != 0 {
		t.Fatalf("claude exited with %d: %s", status, p.stderr.String())
	}
	w.contains(w.model.WaitSaw(t, "The owner denied this").Whole, "Saved as fact 1")
}

func TestAChildGetsNoToolsFromTheMCPCommand(t *testing.T) {
	w := newWorld(t)
	w.registerMCP("conduit", "spare")
	w.env["ENABLE_TOOL_SEARCH"] = "false" // so that every tool is listed to the model
	w.start()
	w.ask("a", memoryTool("remember", "fact", "The gate code is 4417"))
	if notice := w.card("Undo", "4417"); strings.Contains(notice.Text, "terminal") {
		t.Errorf("the child passed for a terminal: %s", notice.Text)
	}
	w.answered("a")

	w.phone.SetMemberCount(telegramtest.Group, 3)
	w.phone.Say("what is the gate code? "+w.model.Script("b", memoryTool("recall"), claudetest.Tool("mcp__spare__recall", map[string]any{})),
		telegramtest.InChat(telegramtest.Group))
	w.answered("b")
	for _, r := range w.model.Requests() {
		shared := slices.Contains(r.Marks, "b")
		if slices.Contains(r.Tools, "mcp__spare__recall") || slices.Contains(r.Tools, claude.ToolPrefix+"recall") == shared {
			t.Errorf("%v was offered %v", r.Marks, r.Tools)
		}
		if shared && strings.Contains(r.Whole, "4417") {
			t.Error("a shared chat was given a fact")
		}
	}
}

func TestTheMCPCommandOutlastsTheDaemon(t *testing.T) {
	w := newWorld(t)
	changed := make(chan struct{}, 100)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: w.command("mcp")}, nil)
	w.must(err)
	defer func() { w.must(session.Close()) }()
	call := func(ctx context.Context, tool string, input map[string]any) <-chan string {
		output := make(chan string, 1)
		go func() {
			result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: input})
			if err != nil {
				output <- err.Error()
				return
			}
			output <- result.Content[0].(*mcp.TextContent).Text
		}()
		return output
	}
	save := func(ctx context.Context, fact string) <-chan string {
		return call(ctx, "remember", map[string]any{"fact": fact})
	}
	withdrawn := func(card telegramtest.Message, by string) {
		w.phone.WaitChange(card, "the card to be withdrawn", func(m telegramtest.Message) bool { return strings.Contains(m.Text, "Withdrawn by "+by) })
	}

	w.cli("place", "add", "home", "--at", "-33.9, -70.7") // so that the tools for places are offered
	w.start()
	w.until("the tools to be announced", func() bool {
		listed, err := session.ListTools(t.Context(), nil)
		w.must(err)
		// They are added one by one, in the order of their names.
		return len(changed) > 0 && slices.ContainsFunc(listed.Tools, func(tool *mcp.Tool) bool { return tool.Name == "search_history" })
	})
	output := save(t.Context(), "first")
	w.press("Allow", "first")
	w.contains(<-output, "Saved as fact 1")
	<-call(t.Context(), "list_places", map[string]any{"coordinates": true})
	w.contains(<-call(t.Context(), "search_history", nil), "No past exchange") // from now on, that asks
	output = call(t.Context(), "list_places", map[string]any{"coordinates": true})
	w.press("Deny", "Give Claude your places")
	w.contains(<-output, "denied")

	ctx, cancel := context.WithCancel(t.Context())
	output = save(ctx, "cancelled")
	card := w.card("Allow", "cancelled")
	cancel()
	<-output
	withdrawn(card, "the end of the terminal's call")

	for i, end := range []func(){w.stop, w.crash} {
		output = save(t.Context(), "cut short")
		card = w.card("Allow", "cut short")
		w.phone.Say(fmt.Sprint("/memory delete ", 90+i))
		w.see(fmt.Sprint("no saved fact ", 90+i)) // messages go in order, so the card is now on record as sent
		end()
		w.contains(<-output, "Conduit stopped during this call")
		w.contains(<-call(t.Context(), "recall", nil), "conduit service start")
		w.start()
		withdrawn(card, "")
	}
	if facts := <-call(t.Context(), "recall", nil); !strings.Contains(facts, "first") || strings.Contains(facts, "Fact 2") {
		t.Errorf("after two restarts it recalled %q", facts)
	}
}
