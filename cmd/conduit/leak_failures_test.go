package main

import (
	"errors"
	"path/filepath"
	"time"

	"conduit/conduit/claude"
	"conduit/conduit/store"
)

// failureRows have the notices of limits, and of failures that offer a remedy.
func failureRows() []leakRow {
	refused := func(name, shows string, failure claude.Failure) leakRow {
		failure.Models = []claude.Model{{Value: "haiku", Resolved: "claude-haiku", Name: "Haiku"}}
		return scripted(name, shows, func(g *leakRig, p *parrot) {
			p.emit(failure)
			p.fail(g.secrets(long)) // every chat that waits is told these words
		})
	}
	return []leakRow{
		refused("one model's limit", "another /model", claude.Failure{Kind: claude.FailedLimit, Window: "seven_day_opus", ResetsAt: time.Now().Add(time.Hour)}),
		refused("refused model", "refuses the model", claude.Failure{Kind: claude.FailedModel}),
		refused("refused history", "start afresh", claude.Failure{Kind: claude.FailedRequest}),
		refused("refused token", "setup-token", claude.Failure{Kind: claude.FailedLogin, Login: claude.TokenVariable}),
		scripted("halting hook", "stopped this turn", func(g *leakRig, p *parrot) {
			p.emit(claude.HookHalted{Hook: g.words(200), Reason: g.words(long)})
			p.result.Reason = "hook_stopped"
		}),
		scripted("usage warnings", "paid extra usage", func(_ *leakRig, p *parrot) {
			p.emit(claude.PlanUsage{Windows: []claude.RateLimit{
				{Window: claude.WindowWeek, Utilization: new(0.9)}, {Window: claude.WindowFiveHour, Status: claude.LimitCovered},
			}})
		}),
		scripted("skill card", "ship", func(g *leakRig, p *parrot) {
			g.write(filepath.Join(g.home, ".claude/commands/ship.md"), "!`echo "+g.privateText(400)+"`")
			p.use(claude.SkillTool, object{"skill": "ship", "args": g.words(200)})
		}),
		{name: "runs set aside", shows: "runs were set aside", prepare: func(g *leakRig) {
			g.update(func(tx *store.Tx) (err error) {
				for range 2 {
					turn := store.Turn{ID: store.NewID(), Conversation: g.here.ID, To: g.at, StartedAt: time.Now()}
					run := g.input(store.Running, turn.ID)
					run.Attempts, run.Job = 3, &store.Job{Feature: "test", Name: g.words(200)}
					err = errors.Join(err, tx.PutTurn(turn), tx.AddInput(run))
				}
				return err
			})
		}},
	}
}
