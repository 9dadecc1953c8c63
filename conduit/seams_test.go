package conduit_test

import (
	"errors"
	"testing"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

func TestAFeatureThatFailsCostsNoAnswerAndLeavesNoTrace(t *testing.T) {
	g := newRig(t)
	fail := func(tx *store.Tx) error {
		tx.OnCommit(func() { t.Error("a failed step was taken as committed") })
		return errors.Join(tx.SetVar("trace", true), errors.New("a bug"))
	}
	g.AddTurnHook(conduit.TurnHook{Ended: func(tx *store.Tx, e *conduit.Ending) error {
		e.Reply = outbox.Message{}
		return fail(tx)
	}})
	g.AddOutputFilter(conduit.OutputFilter{Present: func(tx *store.Tx, _ store.Address, _ outbox.Message) ([]outbox.Message, error) {
		return nil, fail(tx)
	}})
	g.run()
	g.say(g.model.Script("a", claudetest.Say("\nThe answer.\n\n")))
	if got := g.see("The answer.").Body; got != "The answer." {
		t.Errorf("it came as %q", got)
	}
	var trace bool
	g.must(g.DB.Var("trace", &trace))
	if trace {
		t.Error("a failed step's write was kept")
	}
}
