package conduit_test

import (
	"context"
	"slices"
	"testing"

	"conduit/conduit"
	"conduit/conduit/store"
)

func TestOnlyASessionThatMayGoOnGetsAChildAheadOfNeed(t *testing.T) {
	g := newRig(t)
	g.AddCommand(conduit.Command{Name: "end", Run: func(_ context.Context, a *conduit.Action) error { return g.Conversations.EndSession(a, nil) }})
	g.run()
	for command, wantsChild := range map[string]bool{"/clear": true, "/end": false} {
		g.here = store.Address{Channel: "test", Chat: command}
		g.say(command)
		c, err := g.DB.ConversationAt(g.here)
		g.must(err)
		_, err = g.Conversations.Snapshot(c.ID) // The loop answers once it has done what the command allowed.
		g.must(err)
		children, err := g.DB.Children()
		g.must(err)
		if hasChild := slices.ContainsFunc(children, func(ch store.Child) bool { return ch.To == g.here }); hasChild != wantsChild {
			t.Errorf("after %s, a child runs: %t", command, hasChild)
		}
	}
}
