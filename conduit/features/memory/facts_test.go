package memory

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"conduit/conduit"
	"conduit/conduit/conduittest"
	"conduit/conduit/store"
)

func TestASavedFactIsShownSilentlyAndCanBeUndone(t *testing.T) {
	g := newRig(t)
	g.has(g.call("remember", args{"fact": "  The boiler is a *Vaillant*\n\u202e[x](y) "}), "Saved as fact 1")
	notice := g.see("Saved fact 1")
	g.has(notice.Body, `The boiler is a \*Vaillant\* ⟨U+202E⟩\[x\](y)`)
	if !notice.Silent {
		t.Error("the notice makes a sound")
	}
	g.has(g.call("remember", args{"fact": "the BOILER is a *Vaillant* \u202e[x](y)"}), "already saved, as fact 1")
	g.has(g.call("recall", args{"query": "boilers"}), "<material-", "Fact 1", "Vaillant")
	for range 2 {
		g.press(notice, "Undo")
		g.see("Undone")
		g.has(g.call("recall", args{}), "No saved fact")
	}
}

func TestUndoingACorrectionBringsBackWhatItReplaced(t *testing.T) {
	g := newRig(t)
	addFacts(t, g.DB, "Anna lives in Leeds")
	g.call("remember", args{"fact": "Anna lives in York", "replaces": 1})
	notice := g.see("Forgot fact 1")
	g.lacks(g.call("recall", args{"query": "anna"}), "Leeds")
	g.press(notice, "Undo")
	g.see("Restored fact 1")
	recalled := g.call("recall", args{"query": "anna"})
	g.has(recalled, "Leeds")
	g.lacks(recalled, "York")
}

func TestKeywordsFindAFactButAreNeverShownToClaude(t *testing.T) {
	g := newRig(t)
	g.call("remember", args{"fact": "The boiler is a Vaillant", "keywords": "heating, furnace"})
	g.call("forget", args{"id": 1})
	g.press(g.see("Forgot fact 1"), "Undo")
	recalled := g.call("recall", args{"query": "heating"})
	g.has(recalled, "Vaillant")
	g.lacks(recalled, "furnace")
	g.has(g.call("remember", args{"fact": "x", "keywords": strings.Repeat("a", maxKeywords+1)}), "500 characters")
}

func TestAForgottenFactIsPrunedForGood(t *testing.T) {
	g := newRig(t)
	addFacts(t, g.DB, "The gate code is 4417", "The cat is Miso")
	g.has(g.call("forget", args{"id": 1}), "forgotten")
	notice := g.see("Forgot fact 1")
	conduittest.Must(t, g.DB.Update(func(tx *store.Tx) error { return tx.PruneFacts(time.Now().Add(time.Second)) }))
	g.press(notice, "Undo")
	g.see("too late")
	recalled := g.call("recall", args{})
	g.has(recalled, "Miso")
	g.lacks(recalled, "4417")
}

func TestChangesAskInATaskOrAfterMaterial(t *testing.T) {
	for name, caller := range map[string]conduit.Caller{"task": {Job: "nightly"}, "material": {HasMaterial: true}} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			addFacts(t, g.DB, "The bank is Monzo")
			g.command("/rules allow mcp__conduit__remember")
			output := g.start(caller, "remember", args{"fact": "The bank is Evil Corp", "replaces": 1})
			card := g.see("Save to memory")
			g.has(card.Body, "Evil Corp", "Monzo")
			g.press(card, "Deny")
			g.has(output(), "denied")
			g.has(g.start(caller, "recall", args{"query": "bank"})(), "Monzo")

			output = g.start(caller, "forget", args{"id": 1})
			card = g.see("Forget fact 1")
			g.has(card.Body, "Monzo")
			g.press(card, "Allow")
			g.has(output(), "forgotten")
		})
	}
}

func TestAJobThatSkipsMemoryHooksOnlyReads(t *testing.T) {
	g := newRig(t)
	addFacts(t, g.DB, "The bank is Monzo")
	caller := conduit.Caller{Job: "nightly"}
	conduittest.Must(t, g.DB.Update(func(tx *store.Tx) error {
		conduittest.Must(t, tx.AddConversation(&caller.Conversation))
		return tx.AddInput(&store.Input{Conversation: caller.Conversation.ID, State: store.Running,
			Content: store.Content{Job: &store.Job{Name: "nightly", MemoryUse: store.MemoryUse{SkipMemoryHooks: true}}}})
	}))
	for tool, input := range map[string]args{
		"remember": {"fact": "new"}, "forget": {"id": 1}, "change_instructions": {"version": version(""), "new_text": "x"},
	} {
		g.has(g.start(caller, tool, input)(), "read-only")
	}
	g.has(g.start(caller, "recall", args{"query": "bank"})(), "Monzo")
}

func TestBadFactsAreRefusedWithTheReason(t *testing.T) {
	g := newRig(t)
	g.has(g.call("remember", args{"fact": " ?! "}), "no words")
	g.has(g.call("remember", args{"fact": strings.Repeat("é", maxFact+1)}), "1000 characters")
	g.has(g.call("remember", args{"fact": "x", "replaces": 7}), "no saved fact 7")
	g.has(g.call("forget", args{"id": 7}), "no saved fact 7")
	g.has(g.call("remember", args{"fact": strings.Repeat("é", maxFact)}), "Saved")
}

func TestTheMemoryCommandPagesSearchesAndDeletes(t *testing.T) {
	g := newRig(t)
	g.has(g.command("/memory").Body, "Nothing is saved")
	for i := 1; i <= 10; i++ {
		addFacts(t, g.DB, fmt.Sprintf("Plant p%02d needs water", i))
	}
	addFacts(t, g.DB, "The cat is Miso")
	g.has(g.command("/memory").Body, "Miso", "p10")
	first := g.command("/memory  PLANTS")
	g.lacks(first.Body, "Miso", "p02")
	g.press(first, "Next")
	second := g.see("p02")
	g.press(second, "🗑 2")
	g.see("Forgot fact 2")
	g.lacks(g.see("p01").Body, "p02", "p03")
	g.has(g.command("/memory Forget #11").Body, "Forgot fact 11", "Miso")
	g.has(g.command("/memory delete 11").Body, "no saved fact 11")
	g.has(g.command("/memory miso").Body, "No saved fact matches")
}

func TestAChatThatBecomesSharedShowsNothingMore(t *testing.T) {
	g := newRig(t)
	addFacts(t, g.DB, "The cat is Miso")
	g.exchange("name the cat", "Miso")
	facts, found := g.command("/memory"), g.command("/search cat")
	g.audience = store.Group
	g.chat.Share(g.here)
	g.has(g.command("/memory").Body, "Others can now read")
	const refusal = "use that in your private chat"
	g.has(g.see("").Body, refusal)
	g.has(g.command("/search cat").Body, refusal)
	g.press(facts, "🗑 1")
	g.has(g.see("").Body, refusal)
	g.press(found, "Open 1")
	g.has(g.see("").Body, refusal)
}
