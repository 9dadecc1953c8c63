package conduit_test

import (
	"fmt"
	"strings"
	"testing"

	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestAStatusShowsNoPartOfASecret(t *testing.T) {
	const secret = "HEADa1b2c3d4e5f6g7h8i9j0TAIL"
	g := newRig(t)
	g.AddChannel("test", &g.chat, outbox.Pace{})
	g.Renderer.AddSecrets(secret)
	g.run()
	// Each secret lies across one of the places where a status is cut.
	pad := func(n int) string { return strings.Repeat("x", n) }
	g.say(g.model.Script("a",
		claudetest.Together(
			claudetest.Tool("TaskCreate", map[string]any{"subject": pad(50) + secret, "description": "work"}),
			claudetest.Tool("Skill", map[string]any{"skill": pad(70) + secret}),
			claudetest.Tool("Read", map[string]any{"file_path": g.Config.Claude.Workdir + "/" + pad(170) + secret}),
		),
		claudetest.Together(claudetest.Say(secret+pad(270)+" and again "+secret[:10]), claudetest.Pause(nil))))
	conduittest.Holds(t, g.see("and again").Body, "☐ x", "Skill", "Read")

	conversation, err := g.DB.ConversationAt(g.here)
	g.must(err)
	mirrored := g.Outbox.ProgressOutside(conversation.ID, store.Address{})
	conduittest.Holds(t, mirrored.Text, "and again")
	conduittest.Lacks(t, fmt.Sprint(g.chat.Sent(), mirrored), "HEAD", "TAIL")
	g.say("/stop")
}
