// Package approval is what runs around a tool call: the owner's rules decide it, or a card asks them.
package approval

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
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
	*conduit.Deps
	settings config.Approvals

	publishLimit time.Duration // for listing what a command would publish
}

// Wire makes the policy, and hands the router its gate, cards, buttons and /rules.
func Wire(r *conduit.Router, d *conduit.Deps, ruleStore *RuleStore) *Policy {
	p := &Policy{Evaluator: ruleStore.Evaluator(d.DB.Reader), Deps: d, settings: d.Config.Approvals, publishLimit: publishLimit}
	p.renderer = d.Renderer
	r.SetGate(p)
	for kind, presenter := range presenters(d.Renderer) {
		d.Requests.AddKind(kind, presenter)
	}
	r.AddButton(conduit.Button{Name: kindTool, InShared: true, Run: p.pressTool})
	r.AddButton(conduit.Button{Name: kindQuestion, InShared: true, Run: p.pressQuestion})
	r.AddButton(conduit.Button{Name: kindPlan, InShared: true, Run: p.pressPlan})
	r.AddButton(conduit.Button{Name: terminalButton, Run: p.pressTerminal})
	r.AddButton(conduit.Button{Name: rulesButton, InShared: true, Run: p.pressRules})
	r.AddQuestionSource(p.openQuestions)
	p.wireElicitations(r)
	r.AddReply(conduit.Reply{Name: conduit.NoReply, InShared: true, Run: p.pointToButton})
	r.AddCommand(conduit.Command{Name: "rules", Help: "See and change what runs unasked", InShared: true, Run: p.rulesCommand})
	return p
}

// presenters gives the presenter of each kind of request.
func presenters(renderer *md.Renderer) map[string]requests.Presenter {
	wrap := func(p requests.Presenter) requests.Presenter {
		return redactingPresenter{WithTerminalButtons(p), renderer}
	}
	return map[string]requests.Presenter{
		kindTool:     wrap(toolPresenter{renderer}),
		kindQuestion: wrap(questionPresenter{renderer}),
		kindPlan:     wrap(planPresenter{renderer}),
	}
}

// evaluatorIn also sees the rules that a transaction has changed.
func (p *Policy) evaluatorIn(tx *store.Tx) *Evaluator {
	evaluator := p.ruleStore.Evaluator(tx.Reader)
	evaluator.renderer = p.Renderer
	return evaluator
}

// Screen enforces deny rules and protections on every call, also where Claude Code's own
// settings would let it run. It never allows: that would override those settings' denials.
func (p *Policy) Screen(q store.Request, check *conduit.CheckResult) (claude.Screening, string, error) {
	verdict, err := p.Verdict(q)
	switch {
	case err != nil:
		return claude.Forbid, "", err
	case verdict.Action == rules.Deny && verdict.Side == rules.Outside:
		return claude.Forbid, "", conduit.Advice("This cannot run in the sandbox, because " + verdict.Reason + ". Run it with the Bash tool, which can leave the sandbox.")
	case verdict.Action == rules.Deny:
		return claude.Forbid, p.decidedBy(verdict), nil
	// What Claude Code allows by itself runs inside, so only Review can let a command out.
	case verdict.Guarded, verdict.Irreversible, verdict.Side == rules.Outside, check != nil && check.Access == conduit.AlwaysAsks:
		return claude.ForceAsk, verdict.Reason, nil
	}
	return claude.Pass, "", nil
}

// Review decides a call by the rules, or makes its card.
func (p *Policy) Review(q *store.Request, check *conduit.CheckResult) error {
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
	case claude.ElicitationTool:
		return reviewElicitation(q)
	case "ExitPlanMode":
		q.Kind = kindPlan
		return nil
	}
	verdict, err := p.Verdict(*q)
	if err != nil {
		return err
	}
	if check == nil {
		check = new(conduit.CheckResult)
	}
	if check.Access == conduit.Free && verdict.Action != rules.Deny {
		q.State, q.Decision.By = store.Allowed, "Conduit, as this tool needs no approval"
		return nil
	}
	card := toolCard{Title: check.Title, Details: check.Details, Variants: check.Variants, AlwaysAsks: check.Access == conduit.AlwaysAsks}
	if p.decide(q, card, verdict) {
		return p.tellAllowed(*q)
	}
	if card.Details == nil {
		// The fingerprint is taken first, so that a change in between makes the card outdated.
		q.Call.Fingerprint = cmp.Or(p.fingerprintFile(q.Call), q.Call.Fingerprint)
		card.Details = p.Describe(*q)
	}
	card.OffersStandard, err = p.offersStandard(*q)
	if err != nil {
		return err
	}
	card.Project, err = p.projectAround(q.Call)
	if err != nil {
		return err
	}
	card.Publications = p.findPublications(*q)
	q.Kind, card.OffersEdits = kindTool, p.offersEdits(*q)
	q.AllowLate = p.settings.OnTimeout == config.OnTimeoutAllow && !needsPerson(verdict) && !card.AlwaysAsks && !isRemote(q.Call)
	p.applyVerdict(&card, *q, verdict)
	return setCard(q, card)
}

// needsPerson is true of a call that no time-out may allow.
func needsPerson(verdict rules.Verdict) bool { return verdict.Guarded || verdict.Irreversible }

// tellAllowed reports a call that the rules allowed without a card, if the owner has asked for that.
func (p *Policy) tellAllowed(q store.Request) error {
	if !p.settings.ShowAllowed || q.State != store.Allowed || len(q.To) == 0 {
		return nil
	}
	text := md.Format("%s · allowed by your rules", Heading("✅", claude.ToolName(p.Renderer.Redact(q.Call.Tool)), q.Source))
	if subject := claude.Subject(q.Call.Input); subject != "" {
		text = md.Lines(text, md.Code(md.Line(subject, 300)))
	}
	return p.DB.Update(func(tx *store.Tx) error {
		return p.Outbox.Send(tx, q.To[0], outbox.Message{Text: text, Audience: q.Audience, Silent: true})
	})
}

// Reconsider judges the waiting cards again, after the rules have changed.
func (p *Policy) Reconsider(tx *store.Tx) error {
	pending, err := tx.Requests(store.Pending)
	evaluator := p.evaluatorIn(tx)
	for _, q := range pending {
		if err == nil && q.Kind == kindTool {
			err = p.Requests.Change(tx, q.ID, onCard(kindTool, func(q *store.Request, card *toolCard) error {
				return p.rejudge(evaluator, q, card)
			}))
		}
	}
	return err
}

func (p *Policy) rejudge(evaluator *Evaluator, q *store.Request, card *toolCard) error {
	verdict, err := evaluator.Verdict(*q)
	if err == nil && !p.decide(q, *card, verdict) {
		q.AllowLate = q.AllowLate && !needsPerson(verdict)
		p.applyVerdict(card, *q, verdict)
		card.allowIfComplete(q)
	}
	return err
}

// applyVerdict updates a card's warning, checklist and suggestions from a verdict.
func (p *Policy) applyVerdict(card *toolCard, q store.Request, verdict rules.Verdict) {
	approved := card.Steps
	card.Warning, card.WhyAsks, card.Steps, card.Side = "", "", nil, verdict.Side
	if needsPerson(verdict) {
		card.Warning = verdict.Reason
	} else {
		card.WhyAsks = verdict.Reason
	}
	if len(verdict.Steps) > 1 {
		for i, s := range verdict.Steps {
			card.Steps = append(card.Steps, step{Step: s, Approved: i < len(approved) && approved[i].Approved && approved[i].Text == s.Text})
		}
	}
	p.setSuggestions(card, q)
}

// setSuggestions lists what Always… offers: rules for the call or, in a chain, for its next step.
// They are made from the blanked call, so none holds a secret or a part of one.
func (p *Policy) setSuggestions(card *toolCard, q store.Request) {
	const longest = 120 // A longer rule cannot be read on a button.
	var suggestions []rules.Rule
	switch i := card.nextStep(); {
	case card.AlwaysAsks, q.Call.Mode == claude.ModePlan, isRemote(q.Call): // Allow rules do not apply to these.
	case q.Call.Folder == "": // A script has named no project to save a rule for.
	case i >= 0:
		suggestions = rules.StepSuggestions(p.ruleStore.place(q.Call), card.Steps[i].Step)
	case len(card.Steps) == 0:
		suggestions = rules.Suggestions(p.ruleStore.place(q.Call), ruleCall(redactCall(p.Renderer, q.Call)))
	}
	card.Suggestions = nil
	for _, rule := range suggestions {
		if text := rule.String(); len(md.Visible(text)) <= longest && !strings.Contains(text, md.Blanked) {
			card.Suggestions = append(card.Suggestions, text)
		}
	}
}

func (p *Policy) offersEdits(q store.Request) bool {
	edits := rules.Set{Allow: []rules.Rule{rules.EditsIn(q.Call.Folder)}}
	return q.Conversation != 0 && q.Call.Job == "" && q.Call.Mode != claude.ModePlan && editsFile(q.Call.Tool) &&
		edits.Judge(p.ruleStore.place(q.Call), ruleCall(q.Call)).Action == rules.Allow
}

func editsFile(tool string) bool { return tool == "Edit" || tool == "Write" || tool == "NotebookEdit" }

// decide settles q if the verdict does.
func (p *Policy) decide(q *store.Request, card toolCard, verdict rules.Verdict) bool {
	switch {
	case verdict.Action == rules.Allow && !card.AlwaysAsks:
		q.State = store.Allowed
	case verdict.Action == rules.Deny:
		q.State = store.Denied
	default:
		return false
	}
	q.Decision = store.Decision{By: p.decidedBy(verdict), InSandbox: verdict.Side != rules.Outside}
	return true
}

func (p *Policy) decidedBy(verdict rules.Verdict) string {
	return p.Renderer.Plain(md.Format("the rules (%s)", md.Line(verdict.Reason, 200)))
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

// outcome is the line that says what became of a request. It is empty while that is pending.
func outcome(q store.Request, allowed, denied string) md.Doc {
	var by md.Doc
	if q.Decision.By != requests.ByOwner {
		by = md.Format(" by %s", q.Decision.By)
	}
	switch q.State {
	case store.Allowed:
		return md.Format("✅ **%s**%s", allowed, by)
	case store.Denied:
		return md.Paragraphs(md.Format("❌ **%s**%s", denied, by), md.Quote(md.Head(q.Decision.Words, 300)))
	case store.Withdrawn:
		return md.Format("🚫 **Withdrawn**%s", by)
	case store.Lapsed:
		return md.Format("⏸ **Not answered** before %s. You can still answer.", q.Decision.By)
	}
	return md.Doc{}
}

// Heading is the first line of a card or notice: what it is, and whom it is from.
func Heading(icon, what, source string) md.Doc {
	return md.Format("%s %s · %s", icon, md.Bold(md.Visible(what)), md.Line(md.Visible(source), 80))
}

func settleByOwner(q *store.Request, state store.RequestState, words string) {
	q.State, q.Decision = state, store.Decision{By: requests.ByOwner, Words: words}
}
