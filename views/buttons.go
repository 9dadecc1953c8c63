package views

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/requests"
	"conduit/conduit/store"
	"conduit/views/form"
)

const (
	// modelPrefix begins every button whose words are the model's, so that none passes for a card's.
	modelPrefix = "💬 "
	buttonLabel = 30 // characters that a phone shows of a button
	mostButtons = 40
	submitIndex = -1 // in place of a field's
	// choosePrompt stands over buttons that came with no words.
	choosePrompt = "Choose:"
	pressSubmit  = "Press Submit when the form is complete."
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

// describeField gives the words that stand for a field in the chat. Options are spelled out
// unless the buttons show all of each, and leave no doubt about which field it is of.
func describeField(f form.Form, field form.Field) md.Doc {
	evident := f.Inputs() <= 1 && fitsKeyboard(f)
	if !evident || slices.ContainsFunc(field.Options, func(s string) bool { return utf8.RuneCountInString(s) > buttonLabel }) {
		return spellOut(field)
	}
	return md.Bold(field.Label)
}

// spellOut is a field's question, with all of its options.
func spellOut(f form.Field) md.Doc {
	if f.Kind == form.Button {
		return md.Text("[" + f.Options[0] + "]")
	}
	lines := []md.Doc{md.Bold(cmp.Or(f.Label, f.Placeholder))}
	for _, option := range f.Options {
		lines = append(lines, md.Format("- %s", option))
	}
	return md.Lines(lines...)
}

// WithoutTags is the Markdown of a reply as the chat shows it, for a place that has none of its buttons.
func WithoutTags(renderer *md.Renderer, reply string) string {
	return chatText(renderer, form.Parse(reply))
}

// chatText is the Markdown of a reply without its tags.
func chatText(renderer *md.Renderer, f form.Form) string {
	return replaceFields(renderer, f, func(field form.Field) md.Doc { return describeField(f, field) })
}

// replaceFields is the Markdown of a reply with words in place of each tag. Those of a
// button stay in their line, and any others make a paragraph.
func replaceFields(renderer *md.Renderer, f form.Form, words func(form.Field) md.Doc) string {
	return strings.TrimSpace(f.Replace(func(_ int, field form.Field) string {
		text := renderer.Markdown(words(field))
		if text == "" || field.Kind == form.Button {
			return text
		}
		return "\n\n" + text + "\n\n"
	}))
}

// formText is for a form's buttons when they come apart from the reply.
func formText(f form.Form) md.Doc {
	var pieces []md.Doc
	for _, field := range f.Fields {
		pieces = append(pieces, describeField(f, field))
	}
	return md.Paragraphs(pieces...).Or(md.Format(choosePrompt))
}

// formKeyboard shows a form as it now stands.
func (vs *Views) formKeyboard(v store.View, f form.Form) (rows [][]outbox.Button) {
	if v.Answer.Sent == nil {
		if fitsKeyboard(f) {
			rows = fieldButtons(v, f)
		}
		if link := vs.link(v.ID); link != "" && v.Page && needsSubmit(f) {
			rows = append(rows, []outbox.Button{openButton(link)})
		}
	}
	if v.Cut {
		return rows
	}
	return append(rows, outbox.StoredButtons(v.Buttons)...)
}

// fieldButtons show the latest answer. They carry the number of its proposal, if it is one, so that
// a tap sends nothing from the page but what the owner had in front of them.
func fieldButtons(v store.View, f form.Form) (rows [][]outbox.Button) {
	drafted, latest, proposal := needsSubmit(f), v.Answer.Latest(), v.Answer.WaitingProposal()
	for i, field := range f.Fields {
		labels := field.Options
		if field.Kind == form.Text {
			labels = []string{cmp.Or(strings.Join(latest[field.ID], ""), field.Label, field.Placeholder, "Write an answer")}
		}
		for j, label := range labels {
			mark := ""
			switch chosen := slices.Contains(latest[field.ID], label); {
			case field.Kind == form.Text:
				mark = "✎ "
			case field.Kind == form.Checkbox:
				mark = map[bool]string{false: "☐ ", true: "☑ "}[chosen]
			case field.Kind == form.Select && drafted:
				mark = map[bool]string{false: "○ ", true: "● "}[chosen]
			}
			words := md.Format(modelPrefix+"%s%s", mark, md.Line(label, buttonLabel))
			rows = append(rows, []outbox.Button{outbox.NewButton(words, formButton, v.ID, i, j, proposal)})
		}
	}
	if !drafted {
		return rows
	}
	submit := "Submit"
	if proposal != 0 {
		submit = "Submit the page's answer"
	}
	return append(rows, []outbox.Button{outbox.NewButton(submit, formButton, v.ID, submitIndex, 0, proposal)})
}

// formParams are the parameters of a form's button or reply. The routes that 0.1.0 sent have spaces between them.
func formParams(a *conduit.Action) outbox.Params { return strings.Fields(strings.Join(a.Params, " ")) }

// pressForm takes a tap on one of fieldButtons.
func (vs *Views) pressForm(_ context.Context, a *conduit.Action) error {
	params := formParams(a)
	id, index, option, proposal := params.Text(0), params.Int(1), params.Int(2), params.Int(3)
	return vs.withForm(a, id, func(tx *store.Tx, o *openForm) error {
		showsLatest := proposal == o.Answer.WaitingProposal()
		switch {
		case index != submitIndex:
		case showsLatest:
			return o.send(tx, o.Answer.Latest())
		case o.Answer.Proposed != nil:
			return errNewerProposal
		default:
			return errProposalGone
		}
		if index < 0 || index >= len(o.form.Fields) {
			return requests.ErrSettled
		}
		field := o.form.Fields[index]
		if field.Kind == form.Text {
			return vs.Outbox.Send(tx, a.From, outbox.Message{
				Text:     md.Format("✎ %s\n\nReply to this message.", cmp.Or(field.Label, field.Placeholder, "Your answer")),
				Audience: o.Audience, WantsReply: true, Silent: true,
				Reply: store.ReplyTarget{Conversation: o.Conversation, Route: outbox.Route(textReply, id, index)},
			})
		}
		if option < 0 || option >= len(field.Options) {
			return requests.ErrSettled
		}
		o.tapped = a.Message
		if field.Kind == form.Button && !showsLatest { // It goes with the chat's own draft, which needs no confirming.
			return o.send(tx, o.form.With(o.Answer.Draft, field, field.Options[option]))
		}
		return o.choose(tx, field, field.Options[option])
	})
}

// takeText takes the reply to a text field. If the form has closed, that is an ordinary message.
func (vs *Views) takeText(_ context.Context, a *conduit.Action) error {
	params := formParams(a)
	id, index := params.Text(0), params.Int(1)
	return a.Update(func(tx *store.Tx) error {
		o, err := vs.loadForm(tx, id, a.From)
		if _, closed := errors.AsType[closedError](err); closed || err == nil && index >= len(o.form.Fields) {
			return conduit.ErrPass
		}
		if err != nil {
			return err
		}
		field := o.form.Fields[index]
		if _, err := o.form.Check(form.Answer{field.ID: {a.Words}}); err != nil {
			return err
		}
		o.own = a.Own
		if err := o.choose(tx, field, a.Words); err != nil || !needsSubmit(o.form) {
			return err
		}
		return vs.Outbox.Send(tx, a.From, outbox.Message{
			Text: md.Format("Noted. " + pressSubmit), Audience: o.Audience, Silent: true, Ends: []string{a.Own},
		})
	})
}

// withForm runs change on an open form, for a tap. What is amiss with the form or its answer is only flashed.
func (vs *Views) withForm(a *conduit.Action, id string, change func(*store.Tx, *openForm) error) error {
	err := a.Update(func(tx *store.Tx) error {
		o, err := vs.loadForm(tx, id, a.From)
		if err != nil {
			return err
		}
		return change(tx, o)
	})
	if closed, ok := errors.AsType[closedError](err); ok {
		a.Toast(md.Text(string(closed)))
		return nil
	}
	if refused, ok := errors.AsType[refusedError](err); ok {
		a.Toast(md.Text(string(refused)))
		return nil
	}
	return err
}

// choose changes the latest answer, and sends the form if that completes it. An answer from the
// page stays unconfirmed, and whole in the chat, while it is changed here.
func (o *openForm) choose(tx *store.Tx, field form.Field, value string) error {
	if !needsSubmit(o.form) {
		return o.send(tx, form.Answer{field.ID: {value}})
	}
	changed := o.form.With(o.Answer.Latest(), field, value)
	switch {
	case field.Kind == form.Button:
		return o.send(tx, changed)
	case o.Answer.Proposed != nil && len(changed) > 0:
		o.Answer.Proposed = changed
		return o.showProposal(tx)
	}
	if err := o.withdraw(tx); err != nil {
		return err
	}
	o.Answer.Draft = changed
	return o.save(tx)
}
