package main

import (
	"errors"
	"time"

	"conduit/conduit/store"
	"conduit/hooks/terminal"
)

// ringRow starts with two cards whose rings are due, of which a shared chat may hear only of its own.
func ringRow() leakRow {
	return leakRow{name: "ring", shows: "waiting for your answer", prepare: func(g *leakRig) {
		own := store.Request{
			ID: store.NewID(), Conversation: g.here.ID, Source: g.words(long), To: []store.Address{g.at}, Audience: g.here.Audience(),
			State: store.Lapsed, CreatedAt: time.Now(),
		}
		private := own
		private.ID, private.Source, private.Audience = store.NewID(), g.privateText(long), store.Owner
		g.update(func(tx *store.Tx) error {
			return errors.Join(tx.PutRequest(own), tx.PutRequest(private), tx.SetVar("rings", []object{{"request": own.ID}, {"request": private.ID}}))
		})
	}}
}

// typedAnswerRows have what Conduit says to words that are typed below a question, a form or a card.
func typedAnswerRows() []leakRow {
	typeBelow := func(name, awaited, words, shows string, script func(*leakRig, *parrot)) leakRow {
		return leakRow{name: "typed " + name, shows: shows, play: func(g *leakRig) {
			g.play(func(p *parrot) { script(g, p) })
			g.see(awaited)
			g.say(words)
		}}
	}
	return []leakRow{
		typeBelow("answer to a question", "Which", secret, "Taken as", func(g *leakRig, p *parrot) {
			p.use("AskUserQuestion", object{"questions": []object{{"question": "Which " + g.words(long)}}})
		}),
		typeBelow("answer to a form", "Which", secret, "Taken as", func(g *leakRig, p *parrot) {
			p.result.Text = `<action id="a" type="text">Which ` + g.words(180) + "</action>"
		}),
		typeBelow("assent", "touch", "yes", "tap Allow", func(g *leakRig, p *parrot) {
			p.use("Bash", object{"command": "touch " + g.words(120)})
		}),
		{name: "typed below a script's piped text", shows: "Notice", play: func(g *leakRig) {
			g.hook(terminal.Event{Text: "Log", Piped: g.privateText(4 * long)})
			g.hook(terminal.Event{Question: "Deploy " + g.privateText(400), FreeText: true, Piped: g.privateText(900)})
			g.see("Deploy")
			g.say(g.words(200))
		}},
	}
}
