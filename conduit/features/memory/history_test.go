package memory

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// exchange ends an answered turn, after making changes to it.
func (g *rig) exchange(asked, answer string, changes ...func(*conduit.Ending)) {
	e := conduit.Ending{
		Turn:   store.Turn{Outcome: store.Answered, Answer: answer, StartedAt: time.Now()},
		Inputs: []store.Input{{Content: store.Content{Text: asked}}}, Reply: outbox.Message{Text: md.Markdown(answer)},
	}
	for _, change := range changes {
		change(&e)
	}
	conduittest.Must(g.T, g.DB.Update(func(tx *store.Tx) error { return g.record(tx, &e) }))
}

func asJob(job store.Job) func(*conduit.Ending) {
	return func(e *conduit.Ending) { e.Inputs[0].Job, e.Reply = &job, outbox.Message{} }
}

func TestSearchFindsOpensAndDeletesAnExchange(t *testing.T) {
	g := newRig(t)
	g.exchange("what did the plumber say?", strings.Repeat("padding ", 300)+"The **boiler** was quoted at 900<unseen>.")
	g.exchange("and the roofer?", "No quote yet.")
	found := g.command("/search Boiler quotes")
	g.has(found.Body, "You: what did the plumber say?", `\*\*boiler\*\* was quoted at 900.`)
	g.lacks(found.Body, "roofer", "closest")
	g.has(g.command("/search boiler zeppelin").Body, "closest", "plumber")
	g.has(g.command("/search that long talk one rainy evening last spring about the plumber").Body, "closest", "plumber")
	g.has(g.command("/search unseen").Body, "No past exchange")
	g.has(g.call("search_history", args{"query": "plumber"}), `source="past exchanges"`, "Exchange 1")
	g.has(g.call("search_history", args{"open": 1}), strings.Repeat("padding ", 300)+"The **boiler**")

	g.press(found, "Open 1")
	g.has(string(g.see("").File.Data), "quoted at 900.")
	g.press(g.see("plumber"), "Delete")
	g.see("deleted")
	g.has(g.command("/search boiler").Body, "No past exchange")
}

func TestSearchPagesFromNewestToOldest(t *testing.T) {
	g := newRig(t)
	for i := 1; i <= exchangesPerPage+1; i++ {
		g.exchange(fmt.Sprint("weather on day", i), "rain")
	}
	first := g.command("/search weather")
	g.lacks(first.Body, "day1")
	g.press(first, "Next")
	g.lacks(g.see("day1").Body, "day2")
	g.has(g.call("search_history", args{"query": "weather"}), "before=2")
	g.has(g.call("search_history", args{"query": "weather", "before": 2}), "day1")
}

func TestPreviousGoesBackOnePage(t *testing.T) {
	g := newRig(t)
	for i := 1; i <= 2*exchangesPerPage+1; i++ {
		g.exchange(fmt.Sprintf("weather on day%02d", i), "rain")
		addFacts(t, g.DB, fmt.Sprintf("fact%02d", 2*i-1), fmt.Sprintf("fact%02d", 2*i))
	}
	for _, command := range []string{"/search weather", "/memory"} {
		turn := func(from store.Part, label string) store.Part {
			g.press(from, label)
			return g.see("")
		}
		first := g.command(command)
		second := turn(first, "Next")
		back := turn(turn(second, "Next"), "Previous")
		start := turn(back, "Previous")
		if _, more := conduittest.Button(start, "Previous"); back.Body != second.Body || start.Body != first.Body || more {
			t.Errorf("%s went back to %q, and then to %q with %v", command, back.Body, start.Body, start.Buttons)
		}
	}
}

func TestAnExchangeIsBlankedBeforeItIsCutForStoring(t *testing.T) {
	g := newRig(t)
	long := strings.Repeat("x", maxSide-15) + secret
	g.exchange(long, long)
	stored, err := g.DB.Exchanges([]int64{1})
	conduittest.Must(t, err)
	for _, side := range []string{stored[0].Asked, stored[0].Answer} {
		if end := side[maxSide-15:]; end != md.Blanked {
			t.Errorf("it ends in %q", end)
		}
	}
}

func TestWhatIsStoredWithASecretIsBlankedBeforeItIsCut(t *testing.T) {
	g := newRig(t)
	conduittest.Must(t, g.DB.Update(func(tx *store.Tx) error {
		return tx.AddExchange(&store.PastExchange{
			BeganAt: time.Now(), Source: strings.Repeat("x", 45) + secret,
			Asked: strings.Repeat("x", 1880) + secret, Answer: "boiler " + strings.Repeat("x", 100) + secret + strings.Repeat(" x", 300),
		})
	}))
	for range factsPerPage {
		addFacts(t, g.DB, strings.Repeat("x", 205)+secret)
	}
	found := g.command("/search boiler")
	g.press(found, "Open 1")
	opened := g.see("You: ")
	for _, shown := range []string{found.Body, opened.Body, g.call("search_history", args{"query": "boiler"}), g.command("/memory").Body} {
		g.has(shown, md.Blanked)
		g.lacks(shown, "madeup", "0123456789")
	}
}

func TestWhatIsTypedIsNeverQuerySyntax(t *testing.T) {
	g := newRig(t)
	g.exchange(`words near "alpha" and not beta`, "c++ 10.0.0.5")
	for _, query := range []string{`"alpha`, `alpha NOT beta`, `NEAR(alpha beta)`, `words:alpha`, `-alpha`, `^beta*`, `alpha OR`, `NOT`, `{alpha}`, "alpha\x00\xff", `c++`, `10.0.0.5`} {
		g.has(g.command("/search "+query).Body, "You: words near")
	}
	g.has(g.command("/search alp*").Body, "No past exchange")
	g.has(g.command(`/search "*"`).Body, "letters or digits")
	g.has(g.command(`/search`).Body, "Say what to look for")
}

func TestWhichTurnsAreRecorded(t *testing.T) {
	g := newRig(t)
	for word, c := range map[string]struct {
		kept   bool
		change func(*conduit.Ending)
	}{
		"silent":   {true, asJob(store.Job{Feature: "tasks", Name: "ci"})},
		"readonly": {false, asJob(store.Job{Feature: "tasks", Name: "ci", MemoryUse: store.MemoryUse{SkipMemoryHooks: true}})},
		"hidden":   {false, asJob(store.Job{Feature: "cairn"})},
		"retried":  {false, func(e *conduit.Ending) { e.Turn.Outcome = store.Failed }},
		"begun":    {true, func(e *conduit.Ending) { e.Turn.Outcome, e.Turn.LastTool = store.Interrupted, "Bash" }},
		"stopped":  {true, func(e *conduit.Ending) { e.Turn.Outcome = store.Stopped }},
		"resumed":  {false, func(e *conduit.Ending) { e.Inputs[0].Continuation = true }},
		"forward": {true, func(e *conduit.Ending) {
			e.Inputs[0].Content = store.Content{Material: []store.Material{{Source: "Bob", Text: "forward"}}}
		}},
	} {
		g.exchange(word, "fine", c.change)
		if kept := strings.Contains(g.call("search_history", args{"query": word}), "Exchange"); kept != c.kept {
			t.Errorf("%s: found is %v", word, kept)
		}
	}
}

func TestTaskRunsArePrunedSoonerThanTheOwnersExchanges(t *testing.T) {
	g := newRig(t)
	const day = 24 * time.Hour
	aged := func(days time.Duration) func(*conduit.Ending) {
		return func(e *conduit.Ending) { e.Turn.StartedAt = time.Now().Add(-days * day) }
	}
	task := asJob(store.Job{Feature: "tasks", Name: "ci"})
	g.exchange("report ancient", "", aged(366))
	g.exchange("report spring", "", aged(300))
	g.exchange("report stale", "", aged(31), task)
	g.exchange("report fresh", "", aged(29), task)
	conduittest.Must(t, g.DB.Update(func(tx *store.Tx) error { return g.prune(tx, time.Now().Add(-30*day)) }))
	found := g.command("/search report").Body
	g.has(found, "ancient", "spring", "Task: report fresh")
	g.lacks(found, "stale")

	limited := *g.Deps
	limited.Config.Memory.KeepExchanges = 365 * day
	conduittest.Must(t, g.DB.Update(func(tx *store.Tx) error { return (&memory{Deps: &limited}).prune(tx, time.Now().Add(-30*day)) }))
	found = g.command("/search report").Body
	g.has(found, "spring")
	g.lacks(found, "ancient")
}
