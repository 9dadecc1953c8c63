package views

import (
	"cmp"
	"errors"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/form"
)

// openQuestions lists the empty fields of each form in a chat that still has an empty text field.
// A form can be answered for days, but it is a question only until the owner writes something else.
func (vs *Views) openQuestions(a *conduit.Action) (questions []conduit.Question, err error) {
	views, err := vs.DB.ViewsSinceLastMessage(a.From, vs.now())
	if err != nil {
		return nil, err
	}
	for _, v := range views {
		f := form.Parse(v.Source)
		empty := slices.DeleteFunc(slices.Clone(f.Fields), func(field form.Field) bool {
			return field.Kind == form.Button || len(v.Answer.Latest()[field.ID]) > 0
		})
		if !slices.ContainsFunc(empty, func(field form.Field) bool { return field.Kind == form.Text }) {
			continue
		}
		isAsked, err := vs.isAsked(a, v)
		if err != nil {
			return nil, err
		}
		if !isAsked {
			continue
		}
		for _, field := range empty {
			questions = append(questions, vs.question(a, v, f, field))
		}
	}
	return questions, nil
}

// isAsked says whether a form is in front of the owner, and the session that made it has not been cleared.
func (vs *Views) isAsked(a *conduit.Action, v store.View) (bool, error) {
	maker, err := vs.DB.Conversation(v.Conversation)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil || !maker.Answered || v.Answer.Sent != nil || !availableIn(v, a.Conversation) {
		return false, err
	}
	return vs.Outbox.IsShownAt(a.From, v.Tag)
}

// question is a field that the words of an action may answer. If it is all that the form has to
// fill in, they send the form.
func (vs *Views) question(a *conduit.Action, v store.View, f form.Form, field form.Field) conduit.Question {
	question := conduit.Question{Text: cmp.Or(field.Label, field.Placeholder, "the form above"), AskedAt: v.CreatedAt, StartsTurn: f.Inputs() == 1}
	answer, err := f.Check(form.Answer{field.ID: {a.Words}})
	if err != nil || field.Kind != form.Text { // Words that are too long for the field are an ordinary message.
		return question
	}
	if !question.StartsTurn {
		question.Next = md.Format(pressSubmit)
	}
	question.Answer = func(tx *store.Tx) error {
		o, err := vs.loadForm(tx, v.ID, a.From)
		if _, closed := errors.AsType[closedError](err); closed {
			return conduit.ErrPass
		}
		if err != nil {
			return err
		}
		o.own = a.Own
		if question.StartsTurn {
			return o.send(tx, answer)
		}
		return o.choose(tx, field, a.Words)
	}
	return question
}
