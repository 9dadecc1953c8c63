// Package steps keeps each tool call with its result, and shows them with /steps.
package steps

import (
	"time"

	"conduit/conduit"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// The names of the button handlers.
const (
	turnButton = "steps"
	listButton = "steps-in"
)

// keptSteps is how many of the newest steps outlast pruning, whatever their age allows.
const keptSteps = 10_000

// Options are what steps need of the approvals. Both functions run in a conversation's loop.
type Options struct {
	// Describe gives what a card would show of a call that has not run yet.
	Describe func(store.Request) []conduit.Detail
	// ReasonToWithhold says why text that belongs to a call must not be kept, or returns "".
	ReasonToWithhold func(q store.Request, text string) string
}

// Wire adds the record of steps, /steps and its buttons to a router that does not run yet.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) {
	// No child outlives a daemon. If the disk is failing, the rest of Conduit can still start.
	if err := d.DB.UpdateUnsynced((*store.Tx).CutOffSteps); err != nil {
		d.Log.Error("settle the steps of the last run", "error", err)
	}
	record := &recorder{Deps: d, options: o, children: map[int64]*child{}}
	r.AddTurnHook(conduit.TurnHook{InShared: true, ToolEvent: record.follow})
	r.AddPruner(func(tx *store.Tx, cutoff time.Time) error { return tx.PruneSteps(cutoff, keptSteps) })

	view := &viewer{Deps: d, output: r.Output}
	r.AddCommand(conduit.Command{Name: "steps", Help: "Show each tool call with its output", InShared: true, Run: view.command})
	r.AddButton(conduit.Button{Name: turnButton, InShared: true, Run: view.pressTurn})
	r.AddButton(conduit.Button{Name: listButton, InShared: true, Run: view.pressInList})
}

// Button shows the steps of a turn. For a turn that made no calls, it shows the last ones before it,
// and with no turn it does as /steps.
func Button(turn string) outbox.Button { return outbox.NewButton("👣 Steps", turnButton, turn) }
