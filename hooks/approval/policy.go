// Package approval is what runs around a tool call: the owner's rules decide it, or a card asks them.
package approval

import (
	"encoding/json"
	"fmt"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/hooks/rules"
)

// The kinds of request that this package draws.
const (
	kindTool     = "tool"
	kindQuestion = "question"
	kindPlan     = "plan"
)

// Policy is the router's gate.
type Policy struct {
	*Evaluator // It reads the committed rules.
	router     *conduit.Router
	settings   config.Approvals
}

// Wire makes the policy, and hands the router its gate, cards, buttons and /rules.
func Wire(r *conduit.Router, ruleStore *RuleStore) *Policy {
	p := &Policy{Evaluator: ruleStore.Evaluator(r.DB.Reader), router: r, settings: r.Config.Approvals}
	r.SetGate(p)
	r.Requests.AddKind(kindTool, AtDesk(toolPresenter{}))
	r.Requests.AddKind(kindQuestion, AtDesk(questionPresenter{}))
	r.Requests.AddKind(kindPlan, AtDesk(planPresenter{}))
	r.AddButton(kindTool, p.pressTool)
	r.AddButton(kindQuestion, p.pressQuestion)
	r.AddButton(kindPlan, p.pressPlan)
	r.AddButton(deskButton, p.pressDesk)
	r.AddButton("rules", p.pressRules)
	r.AddCommand(conduit.Command{Name: "rules", Help: "See and change what runs unasked", Run: p.rulesCommand})
	return p
}

// Screen enforces deny rules and protections on every call, also where Claude Code's own
// settings would let it run. It never allows: that would override those settings' denials.
func (p *Policy) Screen(q store.Request, v *conduit.Vetting) (claude.Screening, string, error) {
	verdict, err := p.Verdict(q)
	switch {
	case err != nil:
		return claude.Forbid, "", err
	case verdict.Action == rules.Deny:
		return claude.Forbid, decidedBy(verdict), nil
	case verdict.Guarded, v != nil && v.Access == conduit.AlwaysAsks:
		return claude.ForceAsk, verdict.Reason, nil
	}
	return claude.Pass, "", nil
}

// Review decides a call by the rules, or makes its card.
func (p *Policy) Review(q *store.Request, v *conduit.Vetting) error {
	if p.settings.OnTimeout != config.OnTimeoutWait {
		q.Deadline = time.Now().Add(p.settings.Timeout)
	}
	switch q.Call.Tool {
	case "AskUserQuestion":
		card, err := newQuestionCard(q.Call.Input, p.settings.QuickReplies)
		if err != nil {
			return err
		}
		q.Kind = kindQuestion
		return setCard(q, card)
	case "ExitPlanMode":
		q.Kind = kindPlan
		return nil
	}
	verdict, err := p.Verdict(*q)
	if err != nil {
		return err
	}
	if v == nil {
		v = new(conduit.Vetting)
	}
	if v.Access == conduit.Free && verdict.Action != rules.Deny {
		q.State, q.Decision.By = store.Allowed, "Conduit, as this tool is free"
		return nil
	}
	card := toolCard{Title: v.Title, Details: v.Details, Variants: v.Variants, AlwaysAsks: v.Access == conduit.AlwaysAsks}
	if card.decide(q, verdict) {
		return p.tellAllowed(*q)
	}
	if card.Details == nil {
		card.Details = p.describe(*q)
	}
	q.Kind, card.OffersEdits = kindTool, p.offersEdits(*q)
	q.AllowLate = p.settings.OnTimeout == config.OnTimeoutAllow && !verdict.Guarded && !card.AlwaysAsks && !isRemote(q.Call)
	p.applyVerdict(&card, *q, verdict)
	return setCard(q, card)
}

// tellAllowed reports a call that the rules allowed without a card, if the owner has asked for that.
func (p *Policy) tellAllowed(q store.Request) error {
	if !p.settings.ShowAllowed || q.State != store.Allowed || len(q.To) == 0 {
		return nil
	}
	text := Heading("✅", conduit.ToolName(q.Call.Tool), q.Source) + " · allowed by your rules"
	if subject := conduit.Subject(q.Call.Input); subject != "" {
		text += "\n" + md.Code(md.Visible(md.Line(subject, 300)))
	}
	return p.router.Update(func(tx *store.Tx) error {
		return p.router.Outbox.Send(tx, q.To[0], conduit.Message{Text: text, Silent: true})
	})
}

// Reconsider judges the waiting cards again, after the rules have changed.
func (p *Policy) Reconsider(tx *store.Tx) error {
	pending, err := tx.Requests(store.Pending)
	evaluator := p.ruleStore.Evaluator(tx.Reader)
	for _, q := range pending {
		if err == nil && q.Kind == kindTool {
			err = p.router.Requests.Change(tx, q.ID, onCard(kindTool, func(q *store.Request, card *toolCard) error {
				return p.rejudge(evaluator, q, card)
			}))
		}
	}
	return err
}

func (p *Policy) rejudge(evaluator *Evaluator, q *store.Request, card *toolCard) error {
	verdict, err := evaluator.Verdict(*q)
	if err == nil && !card.decide(q, verdict) {
		q.AllowLate = q.AllowLate && !verdict.Guarded
		p.applyVerdict(card, *q, verdict)
		card.allowIfComplete(q)
	}
	return err
}

// applyVerdict updates a card's warning, checklist and suggestions from a verdict.
func (p *Policy) applyVerdict(card *toolCard, q store.Request, verdict rules.Verdict) {
	approved := card.Steps
	card.Warning, card.Steps = "", nil
	if verdict.Guarded {
		card.Warning = verdict.Reason
	}
	if len(verdict.Steps) > 1 {
		for i, s := range verdict.Steps {
			card.Steps = append(card.Steps, step{Step: s, Approved: i < len(approved) && approved[i].Approved && approved[i].Text == s.Text})
		}
	}
	p.setSuggestions(card, q)
}

// setSuggestions lists what Always… offers: rules for the call or, in a chain, for its next step.
func (p *Policy) setSuggestions(card *toolCard, q store.Request) {
	const longest = 120 // A longer rule cannot be read on a button.
	var suggestions []rules.Rule
	switch i := card.nextStep(); {
	case card.AlwaysAsks, q.Call.Mode == claude.ModePlan, isRemote(q.Call): // Allow rules do not apply to these.
	case q.Call.Folder == "": // A script has named no project to save a rule for.
	case i >= 0:
		suggestions = rules.StepSuggestions(p.ruleStore.place(q.Call), card.Steps[i].Step)
	case len(card.Steps) == 0:
		suggestions = rules.Suggestions(p.ruleStore.place(q.Call), ruleCall(q.Call))
	}
	card.Suggestions = nil
	for _, rule := range suggestions {
		if text := rule.String(); len(md.Visible(text)) <= longest {
			card.Suggestions = append(card.Suggestions, text)
		}
	}
}

func (p *Policy) offersEdits(q store.Request) bool {
	edits := rules.Set{Allow: []rules.Rule{rules.EditsIn(q.Call.Folder)}}
	return q.Conversation != 0 && q.Call.Task == "" && q.Call.Mode != claude.ModePlan && editsFile(q.Call.Tool) &&
		edits.Judge(p.ruleStore.place(q.Call), ruleCall(q.Call)).Action == rules.Allow
}

func editsFile(tool string) bool { return tool == "Edit" || tool == "Write" || tool == "NotebookEdit" }

// decide settles q if the verdict does.
func (c toolCard) decide(q *store.Request, verdict rules.Verdict) bool {
	switch {
	case verdict.Action == rules.Allow && !c.AlwaysAsks:
		q.State = store.Allowed
	case verdict.Action == rules.Deny:
		q.State = store.Denied
	default:
		return false
	}
	q.Decision = store.Decision{By: decidedBy(verdict)}
	return true
}

func decidedBy(verdict rules.Verdict) string {
	return "the rules (" + md.Line(verdict.Reason, 200) + ")"
}

func setCard(q *store.Request, card any) (err error) {
	q.Card, err = json.Marshal(card)
	return err
}

func cardOf[T any](q store.Request) T {
	var card T
	_ = json.Unmarshal(q.Card, &card) // setCard wrote it, so it is valid.
	return card
}

// onCard makes a change to a request of one kind. A request of another is left alone,
// so that no button can decide what it was not made for.
func onCard[T any](kind string, change func(*store.Request, *T) error) func(*store.Request) error {
	return func(q *store.Request) error {
		if q.Kind != kind {
			return nil
		}
		card := cardOf[T](*q)
		if err := change(q, &card); err != nil {
			return err
		}
		return setCard(q, card)
	}
}

func button(label, kind string, q store.Request, args ...any) store.Button {
	data := q.ID
	for _, arg := range args {
		data += fmt.Sprint(":", arg)
	}
	return conduit.Button(label, kind, data)
}

// outcome is the line that says what became of a request. It is empty while that is pending.
func outcome(q store.Request, allowed, denied string) string {
	by := ""
	if q.Decision.By != conduit.ByOwner {
		by = " by " + md.Text(q.Decision.By)
	}
	switch q.State {
	case store.Allowed:
		return "✅ **" + allowed + "**" + by
	case store.Denied:
		return md.Paragraphs("❌ **"+denied+"**"+by, md.Quote(md.Head(q.Decision.Words, 300)))
	case store.Withdrawn:
		return "🚫 **Withdrawn**" + by
	case store.Lapsed:
		return "⏸ **Not answered** before " + md.Text(q.Decision.By) + ". You can still answer."
	}
	return ""
}

// Heading is the first line of a card or notice: what it is, and whom it is from.
func Heading(icon, what, source string) string {
	return icon + " " + md.Bold(md.Visible(what)) + " · " + md.Text(md.Visible(md.Line(source, 80)))
}

func settleByOwner(q *store.Request, state store.RequestState, words string) {
	q.State, q.Decision = state, store.Decision{By: conduit.ByOwner, Words: words}
}
