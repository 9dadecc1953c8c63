package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// Each question is a message, and each option a button.
const (
	mostQuestions = 20
	mostOptions   = 50
	// Questions cannot go as a file, as their messages change with each tap.
	longestQuestions = 40_000
)

// questionCard is the state of an AskUserQuestion call.
type questionCard struct {
	Questions    []question `json:"questions"`
	QuickReplies []string   `json:"quick_replies,omitempty"`
}

type question struct {
	Text     string   `json:"question"`
	Header   string   `json:"header"`
	Multiple bool     `json:"multiSelect"`
	Options  []option `json:"options"`
	Custom   *bool    `json:"custom,omitempty"` // false if only the options will do
	Piped    string   `json:"piped,omitempty"`  // what a script has piped in with its question

	Typing bool     `json:"typing,omitempty"` // the owner has asked for the reply box
	Answer []string `json:"answer,omitempty"`
}

type option struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Preview     string `json:"preview,omitempty"`
	Ticked      bool   `json:"ticked,omitempty"`
}

func newQuestionCard(input json.RawMessage, quickReplies []string) (questionCard, error) {
	var card questionCard
	if err := json.Unmarshal(input, &card); err != nil || len(card.Questions) == 0 {
		return card, errors.New("read the questions: there are none")
	}
	if len(card.Questions) > mostQuestions || slices.ContainsFunc(card.Questions, func(qu question) bool { return len(qu.Options) > mostOptions }) {
		return card, fmt.Errorf("a request takes at most %d questions of %d options each", mostQuestions, mostOptions)
	}
	// Only the owner fills these in.
	card.QuickReplies = quickReplies
	size := 0
	for i := range card.Questions {
		qu := &card.Questions[i]
		size += utf8.RuneCountInString(qu.Text + qu.Piped)
		qu.Typing, qu.Answer = false, nil
		for j, o := range qu.Options {
			qu.Options[j].Ticked = false
			size += utf8.RuneCountInString(o.Label + o.Description + o.Preview)
		}
	}
	if size > longestQuestions {
		return card, fmt.Errorf("a request's questions take at most %d characters", longestQuestions)
	}
	return card, nil
}

func (qu question) takesWords() bool { return qu.Custom == nil || *qu.Custom }

// Answers lists what the owner chose or typed for each question of a request. It is nil for any other kind.
func Answers(q store.Request) (answers [][]string) {
	if q.Kind == kindQuestion {
		for _, qu := range cardOf[questionCard](q).Questions {
			answers = append(answers, qu.Answer)
		}
	}
	return answers
}

func (qu question) ticked() (labels []string) {
	for _, o := range qu.Options {
		if o.Ticked {
			labels = append(labels, o.Label)
		}
	}
	return labels
}

// typedAnswer is the answer that words give, or nil if they can give none. An option's label
// counts as that option in any case, since a script compares what it gets with its labels. An answer
// that is all code, as a copied one often is, loses that formatting, unless a label has it too.
func (qu question) typedAnswer(words string) []string {
	words = strings.TrimSpace(words)
	i := slices.IndexFunc(qu.Options, func(o option) bool { return o.Label == words })
	if code, _, isCode := md.WholeCode(words); i < 0 && isCode && strings.TrimSpace(code) != "" {
		return qu.typedAnswer(code)
	}
	if i < 0 {
		i = slices.IndexFunc(qu.Options, func(o option) bool { return strings.EqualFold(o.Label, words) })
	}
	switch {
	case i >= 0 && qu.Options[i].Ticked:
		return qu.ticked()
	case i >= 0:
		return append(qu.ticked(), qu.Options[i].Label)
	case qu.takesWords():
		return append(qu.ticked(), words)
	}
	return nil
}

func (c questionCard) firstUnanswered() int {
	return slices.IndexFunc(c.Questions, func(qu question) bool { return qu.Answer == nil })
}

// answer records one answer. They go back together, when the last is in.
func (c *questionCard) answer(q *store.Request, i int, answer []string) error {
	c.Questions[i].Answer = answer
	if c.firstUnanswered() >= 0 {
		return nil
	}
	var input map[string]any
	if err := json.Unmarshal(q.Call.Input, &input); err != nil {
		return fmt.Errorf("read the questions: %w", err)
	}
	answers := map[string]string{}
	for _, qu := range c.Questions {
		answers[qu.Text] = strings.Join(qu.Answer, ", ")
	}
	input["answers"] = answers
	settleByOwner(q, store.Allowed, "")
	var err error
	q.Decision.Input, err = json.Marshal(input)
	return err
}

type questionPresenter struct{ renderer *md.Renderer }

// Draw makes a message for each question, followed by a slot for each question's reply prompt.
func (p questionPresenter) Draw(q store.Request) []outbox.Message {
	card := cardOf[questionCard](q)
	n := len(card.Questions)
	messages := make([]outbox.Message, 2*n)
	for i, qu := range card.Questions {
		title := cmp.Or(p.renderer.Plain(md.Line(qu.Header, 60)), "Question")
		if n > 1 {
			title += fmt.Sprintf(" (%d/%d)", i+1, n)
		}
		text := []md.Doc{Heading("❓", title, q.Source), md.Text(legible(qu.Text)), PipedText(qu.Piped), p.optionsText(qu)}
		if i == 0 {
			text = slices.Insert(text, 1, recentText(q.Call.Terminal))
		}
		open := q.State.Open() && qu.Answer == nil
		if qu.Answer != nil && (q.State.Open() || q.State == store.Allowed) {
			text = append(text, md.Format("✅ %s", md.Head(strings.Join(qu.Answer, ", "), 300)))
		} else {
			text = append(text, outcome(q, "Answered", "Not answered"))
		}
		messages[i] = outbox.Message{Text: md.Paragraphs(text...), Silent: i > 0}
		if open {
			messages[i].Buttons = card.buttons(q, i)
		}
		if open && qu.Typing {
			messages[n+i] = outbox.Message{Text: md.Format("Reply with your answer to: %s", md.Line(qu.Text, 200)), WantsReply: true, Silent: true}
		}
	}
	return messages
}

// PipedText shows what a script has piped in. It is empty if that is.
func PipedText(text string) md.Doc {
	if text == "" {
		return md.Doc{}
	}
	return md.Block("", text)
}

func (p questionPresenter) optionsText(qu question) md.Doc {
	var lines []md.Doc
	for i, o := range qu.Options {
		// The label is the answer, so all of it is shown.
		label := md.Code(o.Label)
		if text := legible(o.Label); text != "" && p.renderer.Plain(md.Line(text, 200)) == text {
			label = md.Bold(text)
		}
		lines = append(lines, md.Join(": ", md.Format(`%d\. %s`, i+1, label), md.Text(legible(o.Description))))
		if o.Preview != "" {
			lines = append(lines, md.Block("", o.Preview))
		}
	}
	return md.Lines(lines...)
}

func (c questionCard) buttons(q store.Request, i int) (rows [][]outbox.Button) {
	qu := c.Questions[i]
	press := func(label md.Doc, verb string, j int) outbox.Button {
		return outbox.NewButton(label, kindQuestion, q.ID, verb, i, j)
	}
	for j, o := range qu.Options {
		// Numbers and boxes keep an option named Allow from passing for a card's button.
		label, verb := fmt.Sprint(j+1, ". "), "pick"
		if qu.Multiple {
			label, verb = "☐ ", "tick"
		}
		if o.Ticked {
			label, verb = "☑ ", "untick"
		}
		rows = append(rows, []outbox.Button{press(md.Format("%s%s", label, md.Line(legible(o.Label), 60)), verb, j)})
	}
	var quick, last []outbox.Button
	if qu.takesWords() {
		for j, reply := range c.QuickReplies {
			quick = append(quick, press(md.Format("💬 %s", md.Line(reply, 40)), "quick", j))
		}
		last = append(last, press(md.Text("✏️ Type your own answer"), "type", 0))
	}
	if qu.Multiple {
		last = append(last, press(md.Text("Done"), "done", 0))
	}
	rows = slices.AppendSeq(rows, slices.Chunk(quick, 2))
	return slices.AppendSeq(rows, slices.Chunk(last, 2))
}

func (p *Policy) pressQuestion(_ context.Context, a *conduit.Action) error {
	request, verb := a.Params.Text(0), a.Params.Text(1)
	i, choice := a.Params.Int(2), a.Params.Int(3)
	return a.Update(func(tx *store.Tx) error {
		return p.Requests.Change(tx, request, onCard(kindQuestion, func(q *store.Request, card *questionCard) error {
			if !hasIndex(card.Questions, i) || card.Questions[i].Answer != nil {
				return requests.ErrSettled
			}
			qu := &card.Questions[i]
			isOption, isQuick := hasIndex(qu.Options, choice), hasIndex(card.QuickReplies, choice)
			switch {
			case verb == "pick" && isOption && !qu.Multiple:
				return card.answer(q, i, []string{qu.Options[choice].Label})
			case (verb == "tick" || verb == "untick") && isOption && qu.Multiple:
				qu.Options[choice].Ticked = verb == "tick"
			case verb == "quick" && isQuick && qu.takesWords():
				return card.answer(q, i, append(qu.ticked(), card.QuickReplies[choice]))
			case verb == "type" && qu.takesWords():
				qu.Typing = true
			case verb == "done" && qu.ticked() == nil:
				a.Toast(md.Format("Choose at least one first."))
			case verb == "done":
				return card.answer(q, i, qu.ticked())
			}
			return nil
		}))
	})
}

// openQuestions lists the unanswered questions in a chat that somebody still waits for.
func (p *Policy) openQuestions(a *conduit.Action) (questions []conduit.Question, err error) {
	waiting, err := p.Requests.PendingAt(a.From, a.Audience())
	for _, q := range waiting {
		if q.Kind != kindQuestion {
			continue
		}
		for i, qu := range cardOf[questionCard](q).Questions {
			if qu.Answer != nil {
				continue
			}
			open := conduit.Question{Text: qu.Text, AskedAt: q.CreatedAt}
			if qu.typedAnswer(a.Words) != nil {
				open.Answer = func(tx *store.Tx) error { return p.Requests.Reply(tx, q.ID, i, a.Words) }
			}
			questions = append(questions, open)
		}
	}
	return questions, err
}

func (questionPresenter) Reply(q *store.Request, message int, words string) error {
	return onCard(kindQuestion, func(q *store.Request, card *questionCard) error {
		i := card.firstUnanswered()
		if message >= 0 {
			i = message % len(card.Questions)
		}
		if card.Questions[i].Answer != nil {
			return requests.ErrSettled
		}
		answer := card.Questions[i].typedAnswer(words)
		if answer == nil {
			return errors.New("this question takes only its options: tap one")
		}
		return card.answer(q, i, answer)
	})(q)
}

func (questionPresenter) Resume(q store.Request) string {
	if q.State != store.Allowed {
		return ""
	}
	text := "The owner has now answered what you asked earlier:"
	for _, qu := range cardOf[questionCard](q).Questions {
		text += fmt.Sprintf("\n%q: %s", qu.Text, strings.Join(qu.Answer, ", "))
	}
	return text + "\nCarry on with the work."
}
