package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/store"
)

// A memory within these limits is given to each session whole. A larger one is searched.
const (
	smallMemoryBytes = 8192
	smallMemoryFacts = 400
	factsPerPrompt   = 10
)

// prepare adds what the session does not have yet. It goes with the input and not into the
// system prompt, so the history before it stays cached. A message is still answered if that fails.
func (m *memory) prepare(_ context.Context, p *conduit.Prompt) error {
	known, err := m.DB.KnownItems(p.Conversation)
	if err == nil {
		err = errors.Join(m.addFacts(p, known), m.addClaudeNotes(p, known))
	}
	if err != nil {
		m.Log.Error("add the memory to a prompt", "error", err)
	}
	return nil
}

func (m *memory) addFacts(p *conduit.Prompt, known []string) error {
	facts, isAll, err := recall(m.DB.Reader, p.Inputs)
	if err != nil || isAll && p.Joins { // The running turn has them.
		return err
	}
	gone, err := forgottenAmong(m.DB.Reader, known)
	if err != nil {
		return err
	}
	fresh := slices.DeleteFunc(slices.Clone(facts), func(f store.Fact) bool { return slices.Contains(known, itemOf(f)) })
	if len(fresh) > 0 {
		source := "saved facts that may match"
		switch {
		case isAll && len(fresh) == len(facts):
			source = "saved facts"
		case isAll:
			source = "newly saved facts"
		}
		p.Recalled = append(p.Recalled, m.asMaterial(source, fresh))
	}
	if len(gone) > 0 {
		p.Notes = append(p.Notes, "These saved facts have been forgotten, so do not use them: "+strings.Join(gone, ", ")+".")
	}
	if len(fresh)+len(gone) == 0 {
		return nil
	}
	var given []string
	for _, f := range fresh {
		given = append(given, itemOf(f))
	}
	p.OnReceived(func(tx *store.Tx, c store.Conversation) error { return tx.ChangeKnownItems(c, given, gone) })
	return nil
}

// itemOf is a fact's name among the items that a session knows.
func itemOf(f store.Fact) string { return strconv.FormatInt(f.ID, 10) }

// forgottenAmong picks the items that name a fact which the memory no longer has.
func forgottenAmong(db store.Reader, items []string) ([]string, error) {
	var ids []int64
	for _, item := range items {
		if id, err := strconv.ParseInt(item, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	forgotten, err := db.ForgottenFacts(ids)
	gone := make([]string, len(forgotten))
	for i, id := range forgotten {
		gone[i] = itemOf(store.Fact{ID: id})
	}
	return gone, err
}

// recall gives all the facts of a small memory, and of a larger one those that match the inputs.
// A job that names a query has asked for only its matches.
func recall(db store.Reader, inputs []store.Input) (facts []store.Fact, isAll bool, err error) {
	count, size, err := db.MeasureFacts(smallMemoryFacts + 1)
	switch {
	case err != nil || count == 0:
		return nil, true, err
	case count <= smallMemoryFacts && size <= smallMemoryBytes && jobOf(inputs).Recall == "":
		facts, err = db.AllFacts()
		return facts, true, err
	}
	facts, err = matching(db, inputs)
	return facts, false, err
}

func matching(db store.Reader, inputs []store.Input) ([]store.Fact, error) {
	span, err := db.Span(store.FactIndex)
	if err != nil {
		return nil, err
	}
	ids, err := rank(db, store.FactIndex, span, keywords(subjects(inputs)...), factsPerPrompt)
	if err != nil {
		return nil, err
	}
	return db.Facts(ids)
}

// subjects are the texts that say what inputs are about: the owner's words, then what came with them.
func subjects(inputs []store.Input) []string {
	var own, others []string
	for _, in := range inputs {
		switch {
		case in.Continuation:
		case in.Job != nil && in.Job.Recall != "":
			own = append(own, in.Job.Recall)
		default:
			own = append(own, in.Text)
			for _, material := range in.Material {
				others = append(others, material.Text)
			}
		}
	}
	return append(own, others...)
}

// asMaterial leaves out the keywords, which the owner has not seen.
func (m *memory) asMaterial(source string, facts []store.Fact) store.Material {
	lines := make([]string, len(facts))
	for i, f := range facts {
		lines[i] = fmt.Sprintf("Fact %d (%s): %s", f.ID, m.date(f.SavedAt), f.Text)
	}
	return store.Material{Source: source, Text: strings.Join(lines, "\n")}
}
