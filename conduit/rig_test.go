package conduit_test

import (
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/conduittest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/approval"
)

// rig is a router in this process, with the real Claude Code and a channel that only records.
// It is for the seams; whole features are tested through the program, in cmd/conduit/e2e.
type rig struct {
	*testing.T
	conduittest.Core
	model *claudetest.API
	here  store.Address
	chat  conduittest.Chat
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	g := &rig{T: t, model: claudetest.New(t), here: store.Address{Channel: "test", Chat: "1"}}
	g.Core = conduittest.NewCore(t, conduittest.Options{Model: g.model})
	approval.Wire(g.Router, g.Deps, approval.NewRuleStore(g.Paths.Home, []string{g.Paths.StateDir}))
	g.AddChannel("test", &g.chat, outbox.Pace{StatusAfter: time.Hour})
	g.Outbox.SetHome(g.here)
	return g
}

func (g *rig) must(err error) {
	g.Helper()
	conduittest.Must(g.T, err)
}

// run serves until the test ends.
func (g *rig) run() {
	g.Helper()
	conduittest.Run(g.T, g.Router)
}

func (g *rig) say(text string) {
	g.Helper()
	g.must(g.Receive(g.Context(), conduit.Inbound{Origin: conduittest.From(g.here), Text: text}))
}

func (g *rig) see(text string) store.Part {
	g.Helper()
	return conduittest.Find(g.T, g.chat.Sent, "", text).Part
}

func (g *rig) press(label, text string) {
	g.Helper()
	button, _ := conduittest.Button(conduittest.Find(g.T, g.chat.Sent, label, text).Part, label)
	_, err := g.Press(g.Context(), conduit.Tap{Origin: conduittest.From(g.here), Data: button.Data})
	g.must(err)
}
