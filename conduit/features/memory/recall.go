package memory

import (
	"context"
	"fmt"
	"strings"

	"conduit/conduit"
	"conduit/conduit/store"
)

const factsPerPrompt = 5

// prepare adds the facts that match a prompt. A message is still answered if that fails.
func (m *memory) prepare(_ context.Context, p *conduit.Prompt) error {
	facts, err := recall(m.DB.Reader, p.Inputs)
	if err != nil {
		m.Log.Error("recall facts", "error", err)
	}
	if len(facts) > 0 {
		p.Recalled = append(p.Recalled, m.asMaterial(facts))
	}
	return nil
}

func recall(db store.Reader, inputs []store.Input) ([]store.Fact, error) {
	span, err := db.Span(store.FactIndex)
	if err != nil || span == (store.Span{}) {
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

func (m *memory) asMaterial(facts []store.Fact) store.Material {
	lines := make([]string, len(facts))
	for i, f := range facts {
		lines[i] = fmt.Sprintf("Fact %d, saved %s: %s", f.ID, m.date(f.SavedAt), f.Text)
	}
	return store.Material{Source: "saved facts", Text: strings.Join(lines, "\n")}
}
