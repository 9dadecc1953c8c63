package main

import (
	"strings"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/features/steps"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// stepRows have the steps of a turn, and those of an earlier one that only the owner saw.
func stepRows() []leakRow {
	const privateTurn = "private-turn"
	seed := func(g *leakRig) {
		g.update(func(tx *store.Tx) error {
			text := g.config.NewRenderer().Redact(g.privateText(200))
			list := store.StepList{Conversation: g.here.ID, Turn: privateTurn, To: g.at, Title: text, StartedAt: time.Now()}
			if err := tx.AddStepList(&list); err != nil {
				return err
			}
			return tx.SaveStep(&store.Step{List: list.ID, Tool: "Bash", Subject: text, State: store.StepSucceeded, Output: text})
		})
	}
	return []leakRow{{name: "steps", shows: "Step 1", prepare: seed, play: func(g *leakRig) {
		g.play(func(p *parrot) {
			half := len(secret) / 2
			for _, output := range []string{
				strings.Repeat(g.words(long), 4),
				secret[:half] + "\n\n... [100 characters truncated] ...\n\n" + secret[half:] + " " + secret[:half],
			} {
				call, _ := p.begin("Bash", object{"command": "echo " + g.words(long)})
				p.emit(claude.ToolEnded{ID: call.ID, Output: output, Failed: true})
			}
		})
		g.see("I was told")
		g.say("/steps")
		g.say("/steps 1")
		g.update(func(tx *store.Tx) error {
			receipt := outbox.Message{Text: md.Format("A receipt"), Audience: g.here.Audience(), Buttons: outbox.Row(steps.Button(privateTurn))}
			return g.deps.Outbox.Send(tx, g.at, receipt)
		})
	}}}
}
