package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/form"
)

const (
	// modelPrefix begins every button whose words are the model's, so that none passes for a card's.
	modelPrefix = "💬 "
	buttonLabel = 30 // characters that a phone shows of a button
	mostButtons = 40
	submitIndex = -1 // in place of a field's
)

// needsSubmit is false where one tap or one reply is a whole answer.
func needsSubmit(f form.Form) bool {
	return f.Inputs() > 1 || !fitsKeyboard(f) || slices.ContainsFunc(f.Fields, func(field form.Field) bool {
		return field.Kind == form.Checkbox || field.Kind != form.Button && len(f.Fields) > 1
	})
}

func fitsKeyboard(f form.Form) bool {
	buttons := 0
	for _, field := range f.Fields {
		buttons += max(1, len(field.Options))
	}
	return buttons <= mostButtons
}

// describer gives the words that stand for a field in the chat. Options are spelled out
// unless the buttons show all of each, and leave no doubt about which field it is of.
func describer(f form.Form) func(int, form.Field) string {
	evident := f.Inputs() <= 1 && fitsKeyboard(f)
	return func(_ int, field form.Field) string {
		switch {
		case !evident || slices.ContainsFunc(field.Options, func(s string) bool { return utf8.RuneCountInString(s) > buttonLabel }):
			return spell(field)
		case field.Label != "":
			return "\n\n" + md.Bold(field.Label) + "\n\n"
		}
		return ""
	}
}

func spell(f form.Field) string {
	if f.Kind == form.Button {
		return md.Text("[" + f.Options[0] + "]")
	}
	text := "\n\n"
	if question := cmp.Or(f.Label, f.Placeholder); question != "" {
		text += md.Bold(question) + "\n"
	}
	for _, option := range f.Options {
		text += "- " + md.Text(option) + "\n"
	}
	return text + "\n"
}

// WithoutTags is a reply as the chat shows it, for a place that has none of its buttons.
func WithoutTags(reply string) string { return chatText(form.Parse(reply)) }

// chatText is a reply without its tags.
func chatText(f form.Form) string { return strings.TrimSpace(f.Replace(describer(f))) }

// formText is for a form's buttons when they come apart from the reply.
func formText(f form.Form) string {
	describe := describer(f)
	var pieces []string
	for i, field := range f.Fields {
		pieces = append(pieces, strings.TrimSpace(describe(i, field)))
	}
	return cmp.Or(md.Paragraphs(pieces...), "Choose:")
}

// formKeyboard shows a form as it now stands.
func (vs *Views) formKeyboard(v store.View, f form.Form) (rows [][]store.Button) {
	if v.Answer.Sent == nil {
		if fitsKeyboard(f) {
			rows = fieldButtons(v, f)
		}
		if link := vs.link(v.ID); link != "" && v.Page && needsSubmit(f) {
			rows = append(rows, []store.Button{openButton(link)})
		}
	}
	if v.Cut {
		return rows
	}
	return append(rows, v.Buttons...)
}

func fieldButtons(v store.View, f form.Form) (rows [][]store.Button) {
	args := func(field, option int) string { return fmt.Sprint(v.ID, " ", field, " ", option) }
	drafted := needsSubmit(f)
	for i, field := range f.Fields {
		labels := field.Options
		if field.Kind == form.Text {
			labels = []string{cmp.Or(strings.Join(v.Answer.Draft[field.ID], ""), field.Label, field.Placeholder, "Write an answer")}
		}
		for j, label := range labels {
			mark := ""
			switch chosen := slices.Contains(v.Answer.Draft[field.ID], label); {
			case field.Kind == form.Text:
				mark = "✎ "
			case field.Kind == form.Checkbox:
				mark = map[bool]string{false: "☐ ", true: "☑ "}[chosen]
			case field.Kind == form.Select && drafted:
				mark = map[bool]string{false: "○ ", true: "● "}[chosen]
			}
			rows = append(rows, []store.Button{conduit.Button(modelPrefix+mark+md.Line(label, buttonLabel), formButton, args(i, j))})
		}
	}
	if drafted {
		rows = append(rows, []store.Button{conduit.Button("Submit", formButton, args(submitIndex, 0))})
	}
	return rows
}

// pressForm takes a tap on one of fieldButtons.
func (vs *Views) pressForm(_ context.Context, a *conduit.Action) error {
	var id string
	var index, option int
	if _, err := fmt.Sscan(a.Args, &id, &index, &option); err != nil {
		return conduit.ErrSettled
	}
	return vs.withForm(a, id, func(tx *store.Tx, s *sheet) error {
		if index == submitIndex {
			return s.send(tx, s.Answer.Draft)
		}
		if index < 0 || index >= len(s.form.Fields) {
			return conduit.ErrSettled
		}
		field := s.form.Fields[index]
		if field.Kind == form.Text {
			return vs.router.Outbox.Send(tx, a.From, conduit.Message{
				Text: "✎ " + md.Text(cmp.Or(field.Label, field.Placeholder, "Your answer")) + "\n\nReply to this message.", WantsReply: true, Silent: true,
				Reply: store.ReplyTarget{Conversation: s.Conversation, Route: conduit.Route(textReply, fmt.Sprint(id, " ", index))},
			})
		}
		if option < 0 || option >= len(field.Options) {
			return conduit.ErrSettled
		}
		s.tapped = a.Message
		return s.choose(tx, field, field.Options[option])
	})
}

// takeText takes the reply to a text field. If the form has closed, that is an ordinary message.
func (vs *Views) takeText(_ context.Context, a *conduit.Action) error {
	var id string
	var index int
	if _, err := fmt.Sscan(a.Args, &id, &index); err != nil {
		return fmt.Errorf("read a form's route: %w", err)
	}
	return a.Update(func(tx *store.Tx) error {
		s, err := vs.openForm(tx, id)
		if _, closed := errors.AsType[closedError](err); closed || err == nil && index >= len(s.form.Fields) {
			return conduit.ErrPass
		}
		if err != nil {
			return err
		}
		field := s.form.Fields[index]
		if _, err := s.form.Check(form.Answer{field.ID: {a.Words}}); err != nil {
			return err
		}
		s.To, s.own = a.From, a.Own
		if err := s.choose(tx, field, a.Words); err != nil || !needsSubmit(s.form) {
			return err
		}
		return vs.router.Outbox.Send(tx, a.From, conduit.Message{Text: "Noted. Press Submit when the form is complete.", Silent: true, Ends: []string{a.Own}})
	})
}

// withForm runs change on an open form, for a tap. What is amiss with the form or its answer is only flashed.
func (vs *Views) withForm(a *conduit.Action, id string, change func(*store.Tx, *sheet) error) error {
	err := a.Update(func(tx *store.Tx) error {
		s, err := vs.openForm(tx, id)
		if err != nil {
			return err
		}
		s.To = a.From // the message may have been passed on from a chat that is gone
		return change(tx, s)
	})
	if closed, ok := errors.AsType[closedError](err); ok {
		a.Toast(string(closed))
		return nil
	}
	if refused, ok := errors.AsType[refusedError](err); ok {
		a.Toast(string(refused))
		return nil
	}
	return err
}

// choose adds a value to the draft, or takes a chosen option out. It sends the form if that completes it.
func (s *sheet) choose(tx *store.Tx, field form.Field, value string) error {
	draft := form.Answer{}
	maps.Copy(draft, s.Answer.Draft)
	values := draft[field.ID]
	switch at := slices.Index(values, value); {
	case at >= 0 && field.Kind != form.Text:
		draft[field.ID] = slices.Delete(values, at, at+1)
	case field.Kind == form.Checkbox:
		draft[field.ID] = append(values, value)
	default:
		draft[field.ID] = []string{value}
	}
	if field.Kind == form.Button || !needsSubmit(s.form) {
		return s.send(tx, draft)
	}
	s.Answer.Draft = draft
	return s.save(tx)
}
