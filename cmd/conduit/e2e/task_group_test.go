package e2e

import (
	"testing"

	"conduit/channels/telegram/telegramtest"
	"conduit/conduit/claude/claudetest"
)

func TestAPrivateTaskAvoidsAGroupThatOthersJoinedUnannounced(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.phone.Say(w.model.Script("a", claudetest.Tool("mcp__conduit__create_task", map[string]any{
		"name": "health", "prompt": claudetest.Mark("run"), "on_demand": true,
	})), telegramtest.InChat(telegramtest.Supergroup))
	w.press("Allow", "New task")
	w.answered("a")

	w.phone.SetMemberCount(telegramtest.Supergroup, 3)
	w.model.Script("run", memoryTool("remember", "fact", "The scan was clear"))
	w.cli("task", "run", "health")
	for _, m := range []telegramtest.Message{w.press("Allow", "The scan was clear"), w.card("Undo", "The scan was clear"), w.answered("run")} {
		if m.Chat != telegramtest.Owner {
			t.Errorf("others can read %s", m)
		}
	}
}
