package approval

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// tap is a card's button, as button made it. Any part may be forged or missing.
type tap struct{ request, verb, arg string }

func parseTap(data string) (t tap) {
	t.request, data, _ = strings.Cut(data, ":")
	t.verb, t.arg, _ = strings.Cut(data, ":")
	return t
}

// index reads a position in a list of n.
func index(text string, n int) (int, bool) {
	i, err := strconv.Atoi(text)
	return i, err == nil && 0 <= i && i < n
}

func (p *Policy) pressTool(_ context.Context, a *conduit.Action) error {
	t := parseTap(a.Args)
	return a.Update(func(tx *store.Tx) error {
		var saved bool
		err := p.router.Requests.Change(tx, t.request, onCard(kindTool, func(q *store.Request, card *toolCard) error {
			rule := p.applyTap(t, q, card)
			saved = rule != nil
			if !saved {
				return nil
			}
			rule.Effect, rule.Origin = store.Allow, "a card"
			if err := AddRule(tx, rule); err != nil {
				return err
			}
			return p.rejudge(p.ruleStore.Evaluator(tx.Reader), q, card)
		}))
		if err != nil || !saved {
			return err
		}
		return p.Reconsider(tx)
	})
}

// applyTap changes a card, and returns the rule that the tap saves, if any.
func (p *Policy) applyTap(t tap, q *store.Request, card *toolCard) *store.Rule {
	// A stored card may be set to Everywhere although its chat is shared. Its buttons then match no rule.
	card.Everywhere = card.Everywhere && offersEverywhere(*q)
	switch {
	case t.verb == "allow":
		settleByOwner(q, store.Allowed, "")
	case t.verb == "deny":
		settleByOwner(q, store.Denied, "")
	case q.State != store.Pending: // A lapsed card has no other buttons.
	case t.verb == "always", t.verb == "wide", t.verb == "back":
		card.ShowsSuggestions = t.verb != "back" && len(card.Suggestions) > 0
		card.Everywhere = t.verb == "wide" && offersEverywhere(*q)
	case t.verb == "variant":
		if i, ok := index(t.arg, len(card.Variants)); ok {
			settleByOwner(q, store.Allowed, "")
			q.Decision.Input = card.Variants[i].Input
		}
	case t.verb == "step":
		if i, ok := index(t.arg, len(card.Steps)); ok && i == card.nextStep() {
			card.Steps[i].Approved, card.ShowsSuggestions = true, false
			p.setSuggestions(card, *q)
			card.allowIfComplete(q)
		}
	case t.verb == "edits" && card.OffersEdits:
		card.Saved = append(card.Saved, "Edits in this folder are allowed until /clear.")
		return &store.Rule{Text: rules.EditsIn(q.Call.Folder).String(), Conversation: q.Conversation}
	case t.verb == "save" && card.ShowsSuggestions:
		i := slices.IndexFunc(card.Suggestions, func(rule string) bool { return card.suggestionID(rule) == t.arg })
		if i < 0 {
			return nil
		}
		rule := &store.Rule{Text: card.Suggestions[i]}
		if !card.Everywhere {
			rule.Scope = scopeOf(*q).local()
		}
		card.Saved = append(card.Saved, "Saved "+md.Code(rule.Text)+" "+card.scopeWords(*q)+". /rules removes it.")
		card.ShowsSuggestions, card.Everywhere = false, false
		return rule
	}
	return nil
}
