package conduit_test

import (
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude/claudetest"
	"conduit/conduit/store"
)

func (g *rig) enqueue(content store.Content) {
	g.Helper()
	conversation, err := g.Conversations.At(conduit.Origin{From: g.here})
	g.must(err)
	g.must(g.DB.Update(func(tx *store.Tx) error {
		return g.Conversations.Enqueue(tx, store.Input{Conversation: conversation.ID, From: g.here, Content: content})
	}))
}

func TestManyResumesKeepOneChildAndTheWholeHistory(t *testing.T) {
	g := newRig(t)
	g.run()
	const resumes = 10
	for i := range resumes {
		name := strings.Repeat("n", i+1)
		// Each job asks for another limit, which needs a new child.
		content := store.Content{Text: claudetest.Mark(name), Job: &store.Job{Feature: "test", MaxTurns: 10 + i}}
		g.enqueue(content)
		g.see(claudetest.Answer(name))
	}
	children, err := g.DB.Children()
	g.must(err)
	if marks := g.model.Requests()[resumes-1].Marks; len(children) != 1 || len(marks) != resumes {
		t.Errorf("%d children are left, and the model saw %v", len(children), marks)
	}
}

func TestAnUnattendedJobsSubagentFinishesWithinItsRun(t *testing.T) {
	g := newRig(t)
	g.run()
	agent := claudetest.Tool("Agent", map[string]any{"description": "Look", "prompt": claudetest.Mark("sub"), "subagent_type": "general-purpose"})
	report := func(r *claudetest.Reply) { claudetest.Say("Report: " + r.Latest)(r) }
	content := store.Content{Text: g.model.Script("task", agent, report), Job: &store.Job{Feature: "test", Name: "t"}}
	g.enqueue(content)
	if answer := g.see("Report: ").Body; !strings.Contains(answer, claudetest.Answer("sub")) {
		t.Errorf("the run ended without its subagent's result: %s", answer)
	}
}

func TestAJobIsEndedAtItsTimeLimitAndTheOwnersTurnIsNot(t *testing.T) {
	g := newRig(t)
	ended := make(chan store.Outcome, 2)
	g.AddTurnHook(conduit.TurnHook{Ended: func(tx *store.Tx, e *conduit.Ending) error {
		tx.OnCommit(func() { ended <- e.Turn.Outcome })
		return nil
	}})
	g.run()
	content := store.Content{Text: g.model.Script("slow", claudetest.Pause(nil)), Job: &store.Job{Feature: "test", Name: "t", TimeLimit: time.Second}}
	g.enqueue(content)
	g.see("time limit")
	g.say(g.model.Script("slow") + g.model.Script("own", claudetest.Bash("sleep 1.5")))
	g.see(claudetest.Answer("own"))
	if first, second := <-ended, <-ended; first != store.Failed || second != store.Answered {
		t.Errorf("the turns ended as %s and %s", first, second)
	}
}
