// Package memory is what outlasts a session: saved facts, a searchable record of past
// exchanges, and Claude's proposals for the owner's standing instructions.
package memory

import (
	"errors"
	"sync"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

// undoFor is how long a forgotten fact can be brought back.
const undoFor = 24 * time.Hour

const systemPrompt = `# Memory

You have one memory, shared by all of the owner's conversations and tasks. Saved facts come with messages, as material. Try recall before you say that you do not know something about the owner, and search_history when they mention an earlier conversation.

Use remember when the owner asks, or tells you what will still matter in a month. Never save a password or a key. For an order about how you behave, use change_instructions.`

type memory struct {
	*conduit.Deps
	output       *conduit.Output
	instructions sync.Mutex // held from checking the file to replacing it
}

// Wire hands the router the memory's tools, commands and buttons, and its part in each turn.
// None of it is on in a shared group.
func Wire(r *conduit.Router, d *conduit.Deps) {
	m := &memory{Deps: d, output: r.Output}
	m.addFactTools(r)
	m.addHistoryTool(r)
	m.addInstructionTools(r)
	r.AddPromptSource(conduit.PromptSource{SystemPrompt: systemPrompt, Prepare: m.prepare, Compacted: (*store.Tx).ClearKnownItems})
	r.AddTurnHook(conduit.TurnHook{Ended: m.record})
	r.AddPruner(m.prune)
	r.AddCommand(conduit.Command{Name: "memory", Help: "See and delete what Claude has saved", Run: m.memoryCommand})
	r.AddCommand(conduit.Command{Name: "search", Help: "Find past exchanges", Run: m.searchCommand})
	r.AddButton(conduit.Button{Name: factsButton, Run: m.pressFacts})
	r.AddButton(conduit.Button{Name: undoButton, Run: m.pressUndo})
	r.AddButton(conduit.Button{Name: searchButton, Run: m.pressSearch})
	r.AddButton(conduit.Button{Name: exchangeButton, Run: m.pressExchange})
}

func (m *memory) prune(tx *store.Tx, finished time.Time) error {
	now := time.Now()
	kept := now.Add(-m.Config.Memory.KeepExchanges)
	// A task may run every minute, so its runs go as soon as other finished work does.
	if finished.Before(kept) {
		finished = kept
	}
	return errors.Join(tx.PruneExchanges(false, kept), tx.PruneExchanges(true, finished), tx.IndexExchanges(),
		tx.PruneSearches(finished), tx.PruneFacts(now.Add(-undoFor)))
}

// checkWritable refuses a caller whose job may only read the memory.
func (m *memory) checkWritable(c conduit.Caller) error {
	running, err := m.DB.Inputs(c.Conversation.ID, store.Running)
	if err == nil && jobOf(running).SkipMemoryHooks {
		return errors.New("the memory is read-only in this task")
	}
	return err
}

// jobOf is zero for the owner's own inputs.
func jobOf(inputs []store.Input) store.Job {
	if job := store.JobOf(inputs); job != nil {
		return *job
	}
	return store.Job{}
}

func (m *memory) date(t time.Time) string {
	return t.In(m.Config.Timezone.Location()).Format(time.DateOnly)
}
