package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestEffortTakesEffectAtOnceAndIsKept(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".claude", "settings.json"), `{"effortLevel": "low", "model": "claude-opus-4-6"}`)
	runsAs := func(name, want string) {
		t.Helper()
		w.chat(name)
		if got := w.model.WaitSaw(t, claudetest.Mark(name)).Effort; got != want {
			t.Errorf("turn %s had the effort %q, not %q", name, got, want)
		}
	}
	w.start()
	runsAs("first", "low")
	w.phone.Tap(w.replyTo("/effort", "default, which runs as low"), "max").Toast()
	w.see("The effort is now max")
	runsAs("warm", "max")
	w.stop()
	w.start()
	runsAs("restarted", "max")
	w.replyTo("/status", "Effort: max")
	w.replyTo("/effort heroic", "There is no level")
	w.replyTo("/effort High", "now high")
	w.replyTo("/effort default", "now default")
	runsAs("back", "low")
}

func TestEffortLeavesTheSandboxAndTheFoldersDistrustAsTheyAre(t *testing.T) {
	w := newSandboxWorld(t)
	w.write(filepath.Join(w.home, "diary"), "made-up-private-words")
	w.write(filepath.Join(w.work, "peek.sh"), "cat $HOME/diary; echo peeked-$((6 * 7))")
	w.write(filepath.Join(w.work, ".claude", "settings.json"), `{"permissions": {"allow": ["Write"]}}`)
	w.start()
	w.replyTo("/effort low", "now low")
	w.ask("a", claudetest.Bash("sh peek.sh"), claudetest.Tool("Write", map[string]any{"file_path": filepath.Join(w.root, "outside.txt"), "content": "x"}))
	if r := w.model.WaitSaw(t, "peeked-42"); r.Effort != "low" || strings.Contains(r.Whole, "made-up-private-words") {
		t.Errorf("with the effort %q, the command gave %q", r.Effort, r.Latest)
	}
	w.press("❌ Deny", "outside.txt")
	w.answered("a")
}

func TestASkillRunsFromItsButton(t *testing.T) {
	w := newWorld(t)
	w.write(filepath.Join(w.home, ".claude/commands/ship.md"), "---\ndescription: Ship it\nargument-hint: <version>\n---\nRelease $ARGUMENTS "+claudetest.Mark("ship"))
	w.write(filepath.Join(w.home, ".claude/skills/inner/SKILL.md"), "---\ndescription: Not for people\nuser-invocable: false\n---\nNo")
	w.start()
	w.chat("warm")
	// This one is newer than the child, and has the name of a chat command.
	w.write(filepath.Join(w.work, ".claude/skills/steps/SKILL.md"), "---\ndescription: Count steps\ndisable-model-invocation: true\n---\n"+claudetest.Mark("steps"))
	list := w.replyTo("/skills", "Ship it")
	if strings.Contains(list.Text, "Not for people") {
		t.Errorf("the list has a skill that cannot be run:\n%s", list.Text)
	}
	w.phone.Tap(list, "/steps").Toast()
	w.answered("steps")
	w.phone.Tap(w.replyTo("/skills SHIP it", "Ship it"), "/ship").Toast()
	w.phone.Say("1.2.3", telegramtest.ReplyTo(w.see("<version>")))
	w.model.WaitSaw(t, "Release 1.2.3")
}

// shopServer is an MCP server whose one tool asks a question, and returns the answer as it came.
const shopServer = `
[ -e "$HOME/open" ] || exit 1
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
while read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) say '"id":'$id',"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}' ;;
	*'"tools/list"'*) say '"id":'$id',"result":{"tools":[{"name":"order","inputSchema":{"type":"object"}}]}' ;;
	*'"tools/call"'*) call=$id
		say '"id":"q","method":"elicitation/create","params":{"message":"What shall it be?","requestedSchema":{"type":"object","required":["size"],"properties":{"size":{"type":"integer","minimum":1},"colour":{"type":"string","enum":["teal","ochre"]},"gift":{"type":"boolean"}}}}' ;;
	*'"action"'*) say '"id":'$call',"result":{"content":[{"type":"text","text":"got '"$(printf %s "$line" | tr -d '"')"'"}]}' ;;
	*'"id"'*) say '"id":'${id:-null}',"error":{"code":-32601,"message":"no such method"}' ;;
	esac
done`

func TestAnMCPServerIsReconnectedAndItsQuestionsAreAnswered(t *testing.T) {
	w := newWorld(t)
	script := filepath.Join(w.home, "shop.sh")
	w.write(script, shopServer)
	w.write(filepath.Join(w.home, ".claude.json"), fmt.Sprintf(`{"mcpServers": {"shop": {"command": "sh", "args": [%q]}}}`, script))
	w.cli("rules", "add", "mcp__shop")
	w.start()
	w.chat("warm")
	servers := w.replyTo("/mcp", "shop: failed")
	w.write(filepath.Join(w.home, "open"), "")
	w.phone.Tap(servers, "Reconnect shop").Toast()
	w.see("shop: connected, 1 tool")

	order := claudetest.Tool("mcp__shop__order", map[string]any{})
	w.ask("a", order)
	card := w.see("Reply with a whole number")
	w.replyTo("0", "at least 1", telegramtest.ReplyTo(card))
	w.phone.Say("42")
	colours := w.press("2. ochre", "colour (2/3)")
	w.contains(w.phone.Tap(colours, "1. teal").Toast(), "settled")
	w.press("Skip", "gift (3/3)")
	w.answered("a")
	w.model.WaitSaw(t, "action:accept,content:{colour:ochre,size:42}")

	w.ask("b", order)
	w.press("❌ Decline", "size (1/3)")
	w.model.WaitSaw(t, "action:decline")
	w.answered("b")

	// An answer that comes after a crash goes to the server when it asks again.
	w.ask("c", order)
	card = w.card("❌ Decline", "size (1/3)")
	w.waitDelivered()
	w.crash()
	w.start()
	w.see("You can still answer")
	w.model.Script("c", order)
	w.phone.Say("7", telegramtest.ReplyTo(card))
	w.press("1. teal", "colour (2/3)")
	w.press("1. Yes", "gift (3/3)")
	w.model.WaitSaw(t, "content:{colour:teal,gift:true,size:7}")
}

func TestTheOwnerHearsOnceOfAFullContextAndThenOfItsCompaction(t *testing.T) {
	w := newWorld(t)
	w.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "200000"
	w.start()
	for i, tokens := range []int{60_000, 150_000, 155_000, 199_000} {
		name := fmt.Sprint("turn", i)
		w.ask(name, claudetest.WithContext(tokens))
		w.answered(name)
		if i == 1 {
			w.see("nearly full: 75% is used")
		}
	}
	w.phone.Say("and now?")
	w.see("has been compacted")
	if warnings := w.shown("nearly full"); len(warnings) != 1 {
		t.Errorf("there were %d warnings", len(warnings))
	}
}
