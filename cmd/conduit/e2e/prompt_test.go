package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"conduit/conduit/claude"
	"conduit/conduit/claude/claudetest"
)

// modelRequest is a request to the model, in the order in which the API's cache reads it.
type modelRequest struct {
	Tools    []json.RawMessage
	System   []struct{ Text string }
	Messages []json.RawMessage
}

// requestFor runs a turn, and returns the request that follows its steps.
func (w *world) requestFor(name string, steps ...claudetest.Step) (request modelRequest) {
	w.Helper()
	bodies := make(chan []byte, 1)
	capture := func(r *claudetest.Reply) {
		bodies <- r.Body
		claudetest.Default(r)
	}
	w.ask(name, append(steps, capture)...)
	w.answered(name)
	w.must(json.Unmarshal(<-bodies, &request))
	return request
}

// conduitsBytes counts what Conduit adds: its instructions, the tools that are loaded, and the
// names of those that are not.
func (r modelRequest) conduitsBytes(t testing.TB) (total int) {
	t.Helper()
	system := r.System[len(r.System)-1].Text
	start := strings.Index(system, "# Conduit\n")
	if start < 0 {
		t.Fatalf("the system prompt lacks Conduit's part:\n%s", system)
	}
	total = len(system) - start
	for _, tool := range r.Tools {
		if strings.Contains(string(tool), claude.ToolPrefix) {
			total += len(tool)
		}
	}
	for _, message := range r.Messages {
		for line := range strings.SplitSeq(string(message), `\n`) {
			if strings.HasPrefix(line, claude.ToolPrefix) {
				total += len(line) + 1
			}
		}
	}
	return total
}

func TestConduitAddsAtMost7000BytesToARequest(t *testing.T) {
	w := newSandboxWorld(t)
	w.cli("place", "add", "home", "--at", "52.52,13.40") // which brings more tools
	w.start()
	if added := w.requestFor("a").conduitsBytes(t); added > 7000 {
		t.Errorf("Conduit adds %d bytes", added)
	}
}

func TestClaudeFindsAToolThatIsNotLoaded(t *testing.T) {
	const listTasks = claude.ToolPrefix + "list_tasks"
	w := newWorld(t)
	w.start()
	isLoaded := func(r modelRequest) bool {
		return slices.ContainsFunc(r.Tools, func(tool json.RawMessage) bool { return strings.Contains(string(tool), listTasks) })
	}
	first := w.requestFor("a")
	if isLoaded(first) {
		t.Error("list_tasks is loaded from the start")
	}
	w.contains(fmt.Sprintf("%s", first.Messages), listTasks)
	search := claudetest.Tool(claude.ToolSearch, map[string]any{"query": "scheduled tasks"})
	if !isLoaded(w.requestFor("b", search)) {
		t.Error("a search did not load list_tasks")
	}

	// Looking for a tool is not reading, so a save in Claude's own words still needs no card.
	w.requestFor("c", claudetest.Tool(claude.ToolPrefix+"remember", map[string]any{"fact": "The owner drinks tea."}))
	w.contains(w.cli("memory"), "The owner drinks tea.")
}

// The API's cache holds only while each request begins with the one before it.
func TestThePromptsStartSurvivesTurnsNewFactsAndRestarts(t *testing.T) {
	w := newSandboxWorld(t)
	w.start()
	before := w.requestFor("first")
	for _, step := range []struct {
		name string
		do   func()
	}{
		{"turn", func() {}},
		{"fact", func() { w.cli("memory", "add", "The spare key is with Sam.") }},
		{"command", func() { w.unasked("echo two > b.txt && git add -A && git commit -qm Two") }},
		{"restart", func() { w.stop(); w.start() }},
		{"factAfterRestart", func() { w.cli("memory", "add", "The bins go out on Monday.") }},
	} {
		step.do()
		after := w.requestFor(step.name)
		was, is := before.cached(t), after.cached(t)
		for i := range was {
			if i >= len(is) || was[i] != is[i] {
				t.Fatalf("after a %s, the prompt no longer begins with part %d:\n%s\nIt goes on:\n%s", step.name, i, was[i], is[min(i, len(is)-1)])
			}
		}
		before = after
	}
	w.contains(fmt.Sprintf("%s", before.Messages), "The spare key is with Sam.", "The bins go out on Monday.")
}

// cached lists the parts of a request that the cache compares. The marks that say where to cache
// move with each turn, and are not compared. Nor is a text's spelling as a string or as one block.
func (r modelRequest) cached(t testing.TB) (parts []string) {
	t.Helper()
	for _, tool := range r.Tools {
		parts = append(parts, string(tool))
	}
	for _, block := range r.System {
		parts = append(parts, block.Text)
	}
	for _, raw := range r.Messages {
		var message struct {
			Role    string
			Content any
		}
		if err := json.Unmarshal(raw, &message); err != nil {
			t.Fatal(err)
		}
		blocks, ok := message.Content.([]any)
		if !ok {
			blocks = []any{map[string]any{"type": "text", "text": message.Content}}
		}
		for _, block := range blocks {
			delete(block.(map[string]any), "cache_control")
			parts = append(parts, fmt.Sprint(message.Role, block))
		}
	}
	return parts
}
