package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

type planPresenter struct{ renderer *md.Renderer }

// Draw keeps the plan, which is Claude's own Markdown, apart from the card.
func (p planPresenter) Draw(q store.Request) []outbox.Message {
	messages := p.planMessages(q.Call.Input)

	approved := "Approved"
	if q.Decision.Mode == claude.ModeAcceptEdits {
		approved = "Approved, accepting edits"
	}
	card := outbox.Message{Text: md.Paragraphs(Heading("📋", "Plan", q.Source), outcome(q, approved, "Not approved"))}
	if q.State.Open() {
		card.Text = md.Paragraphs(card.Text, md.Format("Approve the plan above, or reply to this message with changes."))
		card.Buttons = [][]outbox.Button{
			{outbox.NewButton("✅ Approve", kindPlan, q.ID, claude.ModeDefault), outbox.NewButton("❌ Deny", kindPlan, q.ID, "deny")},
			{outbox.NewButton("✅ Approve and accept edits", kindPlan, q.ID, claude.ModeAcceptEdits)},
		}
	}
	return append(messages, card)
}

// planMessages show the plan, and whatever else its approval would approve.
func (p planPresenter) planMessages(input json.RawMessage) []outbox.Message {
	const longest = 20_000 // A longer plan is sent as a file.
	var args arguments
	_ = json.Unmarshal(input, &args) // Input that is not an object has no plan.
	plan, _ := args.take("plan")
	args.take("planFilePath") // This only says where Claude Code keeps the plan, so it is not shown.
	plan = cmp.Or(strings.TrimSpace(legible(plan)), "Claude wrote no plan.")
	rest := args.rest()
	more := rest.doc()
	if width(plan)+width(p.renderer.Markdown(more)) > longest {
		file := &store.File{Name: "plan.md", Data: []byte(md.JoinParagraphs(plan, rest.plain()))}
		return []outbox.Message{{File: file, Silent: true}}
	}
	messages := []outbox.Message{{Text: md.Markdown(plan), Silent: true}}
	if len(rest) > 0 {
		messages = append(messages, outbox.Message{Text: md.Paragraphs(md.Format("Approving the plan also approves this:"), more), Silent: true})
	}
	return messages
}

func (p *Policy) pressPlan(_ context.Context, a *conduit.Action) error {
	request, verb := a.Params.Text(0), a.Params.Text(1)
	return a.Update(func(tx *store.Tx) error {
		return p.Requests.Change(tx, request, onCard(kindPlan, func(q *store.Request, _ *struct{}) error {
			switch verb {
			case claude.ModeDefault, claude.ModeAcceptEdits:
				settleByOwner(q, store.Allowed, "")
				q.Decision.Mode = verb
			case "deny":
				settleByOwner(q, store.Denied, "")
			}
			return nil
		}))
	})
}

func (planPresenter) Reply(q *store.Request, _ int, words string) error {
	if isAssent(words) {
		return errTapApprove
	}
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
