package approval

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
	messages := planMessages(q.Call.Input)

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
	return append(messages, card)
}

// planMessages show the plan, and whatever else its approval would approve.
func planMessages(input json.RawMessage) []conduit.Message {
	const longest = 20_000 // A longer plan is sent as a file.
	var args arguments
	_ = json.Unmarshal(input, &args) // Input that is not an object has no plan.
	plan, _ := args.take("plan")
	args.take("planFilePath") // This only says where Claude Code keeps the plan, so it is not shown.
	plan = cmp.Or(strings.TrimSpace(legible(plan)), "Claude wrote no plan.")
	rest := args.rest()
	more := rest.markdown()
	if width(plan)+width(more) > longest {
		file := &store.File{Name: "plan.md", Data: []byte(md.Paragraphs(plan, rest.plain()))}
		return []conduit.Message{{File: file, Silent: true}}
	}
	messages := []conduit.Message{{Text: plan, Silent: true}}
	if len(rest) > 0 {
		messages = append(messages, conduit.Message{Text: md.Paragraphs("With the plan comes:", more), Silent: true})
	}
	return messages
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
