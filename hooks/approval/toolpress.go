package approval

import (
	"context"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// hasIndex checks a position that came from a button, which may be stale or forged.
func hasIndex[T any](list []T, i int) bool { return 0 <= i && i < len(list) }

func (p *Policy) pressTool(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		var saved bool
		err := p.Requests.Change(tx, a.Params.Text(0), onCard(kindTool, func(q *store.Request, card *toolCard) error {
			rule := p.applyTap(a.Params, q, card)
			saved = rule != nil
			if !saved {
				return nil
			}
			if err := p.saveFromCard(tx, *rule, q.Call.Folder); err != nil {
				return err
			}
			return p.rejudge(p.evaluatorIn(tx), q, card)
		}))
		if err != nil || !saved {
			return err
		}
		return p.Reconsider(tx)
	})
}

func (p *Policy) saveFromCard(tx *store.Tx, rule store.Rule, folder string) error {
	const origin = "a card"
	if isPreset(rule) {
		return SetPreset(tx, rule.Text, origin)
	}
	rule.Effect, rule.Origin = store.Allow, origin
	rule, err := p.forProject(tx, rule, folder)
	if err != nil {
		return err
	}
	return AddRule(tx, &rule)
}

// applyTap changes a card, and returns the rule that the tap saves, if any.
func (p *Policy) applyTap(params outbox.Params, q *store.Request, card *toolCard) *store.Rule {
	verb := params.Text(1)
	// A stored card may be set to Everywhere although its chat is shared. Its buttons then match no rule.
	card.Everywhere = card.Everywhere && offersEverywhere(*q)
	switch {
	case verb == "allow":
		settleByOwner(q, store.Allowed, "")
	case verb == "deny":
		settleByOwner(q, store.Denied, "")
	case q.State != store.Pending: // A lapsed card has no other buttons.
	case verb == "always", verb == "wide", verb == "back":
		card.ShowsSuggestions = verb != "back" && len(card.Suggestions) > 0
		card.Everywhere = verb == "wide" && offersEverywhere(*q)
	case verb == "variant":
		if i := params.Int(2); hasIndex(card.Variants, i) {
			settleByOwner(q, store.Allowed, "")
			q.Decision.Input = card.Variants[i].Input
		}
	case verb == "step":
		if i := params.Int(2); hasIndex(card.Steps, i) && i == card.nextStep() {
			card.Steps[i].Approved, card.ShowsSuggestions = true, false
			p.setSuggestions(card, *q)
			card.allowIfComplete(q)
		}
	case verb == "edits" && card.OffersEdits:
		card.Saved = append(card.Saved, "Edits in this folder are allowed until /clear.")
		return &store.Rule{Text: rules.EditsIn(q.Call.Folder).String(), Conversation: q.Conversation}
	case verb == "standard" && card.OffersStandard:
		card.OffersStandard = false
		card.Saved = append(card.Saved, "The preset is now standard. /rules changes it.")
		return &store.Rule{Effect: store.UsePreset, Text: string(rules.Standard)}
	case verb == "save" && card.ShowsSuggestions:
		i := slices.IndexFunc(card.Suggestions, func(rule string) bool { return card.suggestionID(rule) == params.Text(2) })
		if i < 0 {
			return nil
		}
		rule := &store.Rule{Text: card.Suggestions[i], Bound: card.bound(*q)}
		if !card.Everywhere {
			rule.Scope = scopeOf(*q).local()
		}
		saved := md.Format("Saved %s %s%s. /rules removes it.", md.Code(rule.Text), card.scopeWords(redactCall(p.Renderer, q.Call)), card.sideWords())
		card.Saved = append(card.Saved, p.Renderer.Markdown(saved))
		card.ShowsSuggestions, card.Everywhere = false, false
		return rule
	}
	return nil
}
