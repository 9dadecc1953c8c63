package views

import (
	"strings"
	"testing"

	"conduit/conduit/store"
	"conduit/views/form"
)

const branchForm = `<action id="name" type="text">Branch name?</action> <action id="skip">Skip</action>`

// setHistory gives the private chat a session that has answered, or takes it away as /clear does.
func (g *rig) setHistory(answered bool) {
	g.Helper()
	id := g.conversation(private)
	g.must(g.DB.Update(func(tx *store.Tx) error {
		_, err := tx.ChangeConversation(id, func(c *store.Conversation) { c.Answered = answered })
		return err
	}))
}

func TestTypedWordsSendAFormThatAsksNothingElse(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	g.setHistory(true)
	m := g.reply(branchForm)[0]
	g.holds(g.say(private, "fix-login", "")[0].Body, "Taken as your answer to: Branch name?")
	g.answered(`name: I wrote "fix-login"`)
	if labels := g.latest(m).labels(); labels != nil {
		t.Errorf("the form still has %q", labels)
	}
}

func TestTypedWordsFillTheLastEmptyFieldOfAForm(t *testing.T) {
	t.Parallel()
	g, m, _ := surveyed(t)
	g.setHistory(true)
	g.tap(m, "Staging")
	g.tap(m, "Tag the commit")
	g.holds(g.say(private, "Fixes the login", "")[0].Body, "Anything to add?", "Press Submit")
	g.unanswered()
	g.tap(m, "Submit")
	g.answered(`"Staging"`, `note: I wrote "Fixes the login"`)
}

func TestTypedWordsAreAMessageUnlessOneFreshFieldWaits(t *testing.T) {
	tooLong := strings.Repeat("x", form.MaxText+1)
	for name, c := range map[string]struct {
		before func(*rig)
		words  string
	}{
		"several fields are empty": {func(g *rig) { g.reply(survey) }, "hello"},
		"there are two forms":      {func(g *rig) { g.reply(branchForm); g.reply(branchForm) }, "hello"},
		"it has only buttons":      {func(g *rig) { g.reply(`<action id="a">Go</action>`) }, "hello"},
		"the words are too long":   {func(g *rig) { g.reply(branchForm) }, tooLong},
		"the owner has moved on":   {func(g *rig) { g.reply(branchForm); g.say(private, tooLong, "") }, "hello"},
		"the session was cleared":  {func(g *rig) { g.reply(branchForm); g.setHistory(false) }, "hello"},
		"it has expired":           {func(g *rig) { g.reply(branchForm); g.ahead.Store(int64(7 * day)) }, "hello"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newRig(t)
			g.setHistory(true)
			c.before(g)
			said := g.say(private, c.words, "")
			if inputs := g.inputs(private); len(said) > 0 || len(inputs) == 0 || inputs[len(inputs)-1].Text != c.words {
				t.Errorf("Conduit said %+v, and the inputs are %+v", said, inputs)
			}
		})
	}
}
