// Package memory is what outlasts a session: saved facts, a searchable record of past
// exchanges, and Claude's proposals for the owner's standing instructions.
package memory

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"conduit/conduit"
	"conduit/conduit/store"
)

// undoFor is how long a forgotten fact can be brought back.
const undoFor = 24 * time.Hour

const brief = `# Memory

You have one memory, shared by all of the owner's conversations and tasks. Saved facts that match a message come with it, as material. They may be out of date or beside the point, and there may be others: look with the recall tool before you say that you do not know something about the owner, and with search_history when they mention an earlier conversation.

Use remember when the owner asks you to, or tells you something that will still matter in a month. Never save a password or a key. An order about how you should behave belongs in their standing instructions: propose it with change_instructions.`

type memory struct {
	router       *conduit.Router
	instructions sync.Mutex // held from checking the file to replacing it
}

// Wire hands the router the memory's tools, commands and buttons, and its part in each turn.
func Wire(r *conduit.Router) {
	m := &memory{router: r}
	m.addFactTools()
	m.addHistoryTool()
	m.addInstructionTools()
	r.AddPreparer(m.prepare)
	r.AddTurnEnded(m.record)
	r.AddPruner(m.prune)
	r.AddBrief(func(c store.Conversation) string {
		if c.Shared {
			return ""
		}
		return brief
	})
	r.AddCommand(conduit.Command{Name: "memory", Help: "See and delete what Claude has saved", Run: inPrivate(m.memoryCommand)})
	r.AddCommand(conduit.Command{Name: "search", Help: "Find past exchanges", Run: inPrivate(m.searchCommand)})
	r.AddButton(factsButton, inPrivate(m.pressFacts))
	r.AddButton(undoButton, inPrivate(m.pressUndo))
	r.AddButton(searchButton, inPrivate(m.pressSearch))
	r.AddButton(exchangeButton, inPrivate(m.pressExchange))
}

// inPrivate also guards buttons, since others may have joined a chat after they were sent.
func inPrivate(handle conduit.Handler) conduit.Handler {
	return func(ctx context.Context, a *conduit.Action) error {
		if a.Conversation.Shared {
			return errors.New("others can read this chat, so memory and search are off here: use your private chat")
		}
		return handle(ctx, a)
	}
}

func (m *memory) prune(tx *store.Tx, finished time.Time) error {
	now := time.Now()
	kept := now.Add(-m.router.Config.Memory.KeepExchanges)
	// A task may run every minute, so its runs go as soon as other finished work does.
	if finished.Before(kept) {
		finished = kept
	}
	return errors.Join(tx.PruneExchanges(false, kept), tx.PruneExchanges(true, finished), tx.IndexExchanges(),
		tx.PruneSearches(finished), tx.PruneFacts(now.Add(-undoFor)))
}

// checkWritable refuses a caller whose errand may only read the memory.
func (m *memory) checkWritable(c conduit.Caller) error {
	running, err := m.router.DB.Inputs(c.Conversation.ID, store.Running)
	if err == nil && errandOf(running).SkipMemoryHooks {
		return errors.New("the memory is read-only in this task")
	}
	return err
}

// errandOf is zero for the owner's own inputs.
func errandOf(inputs []store.Input) store.Errand {
	if len(inputs) == 0 || inputs[0].Errand == nil {
		return store.Errand{}
	}
	return *inputs[0].Errand
}

func (m *memory) date(t time.Time) string {
	return t.In(m.router.Config.Timezone).Format(time.DateOnly)
}

func button(label, name, word string, a, b int64) store.Button {
	return conduit.Button(label, name, fmt.Sprint(word, ":", a, ":", b))
}

// buttonArgs reads what button wrote. A forged number comes out as zero, which names nothing.
func buttonArgs(args string) (word string, a, b int64) {
	word, rest, _ := strings.Cut(args, ":")
	first, second, _ := strings.Cut(rest, ":")
	a, _ = strconv.ParseInt(first, 10, 64)
	b, _ = strconv.ParseInt(second, 10, 64)
	return word, a, b
}
