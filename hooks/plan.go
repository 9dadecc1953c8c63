package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

type planPresenter struct{}

// Draw keeps the plan, which is Claude's own Markdown, apart from the card.
func (planPresenter) Draw(q store.Request) []conduit.Message {
	var input struct{ Plan string }
	_ = json.Unmarshal(q.Call.Input, &input) // with no plan written, the input is empty
	plan := conduit.Message{Text: cmp.Or(strings.TrimSpace(input.Plan), "Claude wrote no plan."), Silent: true}

	approved := "Approved"
	if q.Decision.Mode == claude.ModeAcceptEdits {
		approved = "Approved, accepting edits"
	}
	card := conduit.Message{Text: md.Paragraphs(Heading("📋", "Plan", q.Source), outcome(q, approved, "Not approved"))}
	if q.State.Open() {
		card.Text += "\n\nApprove the plan above, or reply to this message with changes."
		card.Buttons = [][]store.Button{
			{button("✅ Approve", kindPlan, q, claude.ModeDefault), button("❌ Deny", kindPlan, q, "deny")},
			{button("✅ Approve and accept edits", kindPlan, q, claude.ModeAcceptEdits)},
		}
	}
	return []conduit.Message{plan, card}
}

func (p *Policy) pressPlan(_ context.Context, a *conduit.Action) error {
	t := parseTap(a.Args)
	return a.Update(func(tx *store.Tx) error {
		return p.router.Requests.Change(tx, t.request, onCard(kindPlan, func(q *store.Request, _ *struct{}) error {
			switch t.verb {
			case claude.ModeDefault, claude.ModeAcceptEdits:
				settleByOwner(q, store.Allowed, "")
				q.Decision.Mode = t.verb
			case "deny":
				settleByOwner(q, store.Denied, "")
			}
			return nil
		}))
	})
}

func (planPresenter) Reply(q *store.Request, _ int, words string) error {
	settleByOwner(q, store.Denied, words)
	return nil
}

func (planPresenter) Resume(q store.Request) string {
	switch {
	case q.State == store.Allowed:
		return "The owner has now approved your plan. Call ExitPlanMode again with the plan unchanged, then carry it out."
	case q.Decision.Words != "":
		return "The owner has now read your plan, and wants changes: " + q.Decision.Words
	}
	return ""
}
