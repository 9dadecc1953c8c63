package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// This file has the card of an MCP server's question, which asks for one field at a time.

const (
	kindElicitation = "elicitation"
	mostFields      = 50
)

// elicitationCard is the state of a claude.ElicitationTool call.
type elicitationCard struct {
	Answers []json.RawMessage `json:"answers,omitempty"` // for the fields so far; null where one was skipped
	Ticked  []int             `json:"ticked,omitempty"`  // among the choices of the next field
}

func (p *Policy) wireElicitations(r *conduit.Router) {
	p.Requests.AddKind(kindElicitation, redactingPresenter{elicitationPresenter{}, p.Renderer})
	r.AddButton(conduit.Button{Name: kindElicitation, Run: p.pressElicitation})
	r.AddQuestionSource(p.openElicitations)
}

func reviewElicitation(q *store.Request) error {
	if _, _, err := elicitationOf(*q); err != nil {
		return err
	}
	q.Kind = kindElicitation
	return setCard(q, elicitationCard{})
}

func elicitationOf(q store.Request) (e claude.Elicitation, fields []formField, err error) {
	if err := json.Unmarshal(q.Call.Input, &e); err != nil {
		return e, nil, fmt.Errorf("read the server's question: %w", err)
	}
	fields, err = readForm(e)
	return e, fields, err
}

// skipped is the answer to a field that is left out.
const skipped = "null"

// answer records the next field's value. They go back together, when the last is in.
func (c *elicitationCard) answer(q *store.Request, fields []formField, value json.RawMessage) (err error) {
	c.Answers, c.Ticked = append(c.Answers, value), nil
	if len(c.Answers) < len(fields) {
		return nil
	}
	content := map[string]json.RawMessage{}
	for i, field := range fields {
		if string(c.Answers[i]) != skipped {
			content[field.Name] = c.Answers[i]
		}
	}
	settleByOwner(q, store.Allowed, "")
	q.Decision.Input, err = json.Marshal(content)
	return err
}

type elicitationPresenter struct{}

func (elicitationPresenter) Draw(q store.Request) []outbox.Message {
	e, fields, _ := elicitationOf(q) // reviewElicitation has read it.
	card := cardOf[elicitationCard](q)
	text := []md.Doc{
		Heading("❓", "An MCP server asks", q.Source),
		md.Quote(md.Format("%s: %s", md.Line(legible(e.Server), 60), md.Head(legible(e.Text), 2000))),
	}
	if e.URL != "" {
		text = append(text, md.Format("It wants you to visit this page:"), md.Block("", md.Visible(e.URL)))
	}
	var answers []md.Doc
	for i, value := range card.Answers[:min(len(card.Answers), len(fields))] {
		words := "skipped"
		if string(value) != skipped {
			words = fields[i].describe(value)
		}
		answers = append(answers, md.Format("%s: %s", md.Bold(md.Line(legible(fields[i].label()), 40)), md.Line(legible(words), 60)))
	}
	text = append(text, md.Lines(answers...))
	var buttons [][]outbox.Button
	if q.State.Open() {
		next, keyboard := card.drawNext(q, e, fields)
		text, buttons = append(text, next), keyboard
	}
	return []outbox.Message{{Text: md.Paragraphs(append(text, outcome(q, "Answered", "Declined"))...), Buttons: buttons}}
}

// drawNext asks for the next field or, if there are none, whether the owner accepts.
func (c elicitationCard) drawNext(q store.Request, e claude.Elicitation, fields []formField) (md.Doc, [][]outbox.Button) {
	at := len(c.Answers)
	press := func(label md.Doc, verb string, choice int) outbox.Button {
		return outbox.NewButton(label, kindElicitation, q.ID, verb, at, choice)
	}
	decline := press(md.Text("❌ Decline"), "decline", 0)
	if at >= len(fields) {
		keyboard := outbox.Row(press(md.Text("✅ Accept"), "accept", 0), decline)
		if page, err := url.Parse(e.URL); err == nil && page.Scheme == "https" {
			keyboard = append(keyboard, []outbox.Button{{Label: md.Format("Open %s", md.Line(md.Visible(page.Hostname()), 60)), URL: e.URL}})
		}
		return md.Doc{}, keyboard
	}
	field, choices := fields[at], fields[at].choices()
	title := md.Bold(legible(field.label()))
	if len(fields) > 1 {
		title = md.Format("%s (%d/%d)", title, at+1, len(fields))
	}
	lines := []md.Doc{title, md.Head(legible(field.Description), 500)}
	switch {
	case len(choices) == 0:
		lines = append(lines, md.Format("Reply with %s.", field.wanted()))
	case len(choices) > mostOptions:
		lines = append(lines, md.Format("The buttons have the first %d of %d options. Reply with any other.", mostOptions, len(choices)))
	}
	var keyboard [][]outbox.Button
	for i, choice := range choices[:min(len(choices), mostOptions)] {
		// Numbers and boxes keep an option named Allow from passing for a card's button.
		mark, verb := fmt.Sprint(i+1, ". "), "pick"
		if field.takesSeveral() {
			mark, verb = "☐ ", "tick"
		}
		if slices.Contains(c.Ticked, i) {
			mark, verb = "☑ ", "untick"
		}
		keyboard = append(keyboard, []outbox.Button{press(md.Format("%s%s", mark, md.Line(legible(choice.Label), 60)), verb, i)})
	}
	var others []outbox.Button
	if field.takesSeveral() {
		others = append(others, press(md.Text("Done"), "done", 0))
	}
	if field.hasDefault() {
		others = append(others, press(md.Format("Default: %s", md.Line(legible(field.describe(field.Default)), 40)), "default", 0))
	}
	if !field.IsRequired {
		others = append(others, press(md.Text("Skip"), "skip", 0))
	}
	if at > 0 {
		others = append(others, press(md.Text("⬅️ Back"), "back", 0))
	}
	return md.Lines(lines...), slices.AppendSeq(keyboard, slices.Chunk(append(others, decline), 2))
}

func (f formField) hasDefault() bool { return len(f.Default) > 0 && string(f.Default) != skipped }

func (p *Policy) pressElicitation(_ context.Context, a *conduit.Action) error {
	return a.Update(func(tx *store.Tx) error {
		return p.Requests.Change(tx, a.Params.Text(0), onCard(kindElicitation, func(q *store.Request, card *elicitationCard) error {
			_, fields, err := elicitationOf(*q)
			switch verb := a.Params.Text(1); {
			case err != nil:
				return err
			case verb == "decline":
				settleByOwner(q, store.Denied, "")
			case verb == "accept" && len(fields) == 0:
				settleByOwner(q, store.Allowed, "")
			case a.Params.Int(2) != len(card.Answers) || len(fields) == 0: // A second tap must not answer the next field.
				return requests.ErrSettled
			default:
				return card.pressField(a, q, fields)
			}
			return nil
		}))
	})
}

func (c *elicitationCard) pressField(a *conduit.Action, q *store.Request, fields []formField) error {
	field, verb, choice := fields[len(c.Answers)], a.Params.Text(1), a.Params.Int(3)
	isChoice := hasIndex(field.choices(), choice)
	switch {
	case verb == "pick" && isChoice && !field.takesSeveral():
		return c.answer(q, fields, field.choices()[choice].Value)
	case verb == "tick" && isChoice && field.takesSeveral():
		c.Ticked = append(c.Ticked, choice)
	case verb == "untick":
		c.Ticked = slices.DeleteFunc(c.Ticked, func(i int) bool { return i == choice })
	case verb == "done" && field.takesSeveral():
		value, err := field.several(c.Ticked)
		if err == nil {
			return c.answer(q, fields, value)
		}
		a.Toast(md.Sentence(err.Error()))
	case verb == "default" && field.hasDefault():
		return c.answer(q, fields, field.Default)
	case verb == "skip" && !field.IsRequired:
		return c.answer(q, fields, json.RawMessage(skipped))
	case verb == "back" && len(c.Answers) > 0:
		c.Answers, c.Ticked = c.Answers[:len(c.Answers)-1], nil
	}
	return nil
}

func (elicitationPresenter) Reply(q *store.Request, _ int, words string) error {
	return onCard(kindElicitation, func(q *store.Request, card *elicitationCard) error {
		_, fields, err := elicitationOf(*q)
		if err != nil {
			return err
		}
		if len(fields) == 0 {
			return errors.New("this question cannot be answered in words: tap Accept or Decline")
		}
		value, err := fields[len(card.Answers)].parse(words)
		if err != nil {
			return err
		}
		return card.answer(q, fields, value)
	})(q)
}

// Resume keeps the answer from Claude: it goes to the server when that asks the same again.
func (elicitationPresenter) Resume(q store.Request) string {
	if q.State != store.Allowed {
		return ""
	}
	return "The owner has now answered the question that an MCP server asked during your earlier tool call. " +
		"Make the same call again, unless it has taken effect, and the server will get that answer."
}

// openElicitations lists the fields that servers wait for in a chat.
func (p *Policy) openElicitations(a *conduit.Action) (questions []conduit.Question, err error) {
	waiting, err := p.Requests.PendingAt(a.From, a.Audience())
	for _, q := range waiting {
		if q.Kind != kindElicitation {
			continue
		}
		e, fields, _ := elicitationOf(q) // reviewElicitation has read it.
		open := conduit.Question{Text: e.Text, AskedAt: q.CreatedAt}
		if at := len(cardOf[elicitationCard](q).Answers); at < len(fields) {
			open.Text = fields[at].label()
			if _, err := fields[at].parse(a.Words); err == nil {
				open.Answer = func(tx *store.Tx) error { return p.Requests.Reply(tx, q.ID, 0, a.Words) }
			}
		}
		questions = append(questions, open)
	}
	return questions, err
}
