package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
	"conduit/views/form"
	"conduit/views/patch"
)

// mostProposals bounds how often somebody who holds a link can make the owner's phone ring.
const mostProposals = 5

// closedError says, in a plain sentence, why a form takes no more answers.
type closedError string

func (e closedError) Error() string { return string(e) }

const (
	errNoForm           closedError = "This form does not exist, or is no longer kept. Write your answer in the chat."
	errExpired          closedError = "This form has expired. Write your answer in the chat."
	errShared           closedError = "Others can now read this chat, so this form is closed."
	errAnswered         closedError = "This form has already been answered."
	errTooManyProposals closedError = "This form has had too many unconfirmed answers. Answer it in the chat."
)

// refusedError says, in a plain sentence, what is wrong with an answer.
type refusedError string

func (e refusedError) Error() string { return string(e) }

const (
	errProposalGone  refusedError = "That answer has been replaced or discarded."
	errNewerProposal refusedError = "A newer answer has come from the page. Press Send now or Discard under it."
)

// answerKind is what a view takes from the owner: a form's fields, or comments on a diff. Both
// need the same authority, which openForm sees to.
type answerKind interface {
	// check returns the answer as it is to be sent, or a refusedError.
	check(given form.Answer) (form.Answer, error)
	// content is what Claude is given, and record is what the view keeps as sent.
	content(form.Answer) store.Content
	record(form.Answer) form.Answer
	// proposal asks the owner whether an answer is theirs, and receipt says that it was sent. Each shows all of it.
	proposal(form.Answer) md.Doc
	receipt(form.Answer) md.Doc
}

// openForm is a view that still takes an answer, within one transaction.
type openForm struct {
	store.View
	answerKind
	form   form.Form
	vs     *Views
	tapped string // the message with the form's buttons, if a tap has named it
	own    string // the owner's message that completes the form, if any
}

// loadForm finds a form that may be answered at an address, which is where its messages then go.
// That need not be where it was sent, as a message is passed on from a chat that is gone.
func (vs *Views) loadForm(tx *store.Tx, id string, at store.Address) (*openForm, error) {
	v, err := tx.View(id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, errNoForm
	case err != nil:
		return nil, err
	case vs.expired(v):
		return nil, errExpired
	}
	diff, err := changesOf(tx.Reader, v)
	if err != nil {
		return nil, err
	}
	if diff == nil && v.Answer.Sent != nil {
		return nil, errAnswered
	}
	maker, err := tx.Conversation(v.Conversation)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errExpired
	}
	if err != nil {
		return nil, err
	}
	here, err := tx.ConversationAt(at)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	// What was begun in private is not carried on where others now read.
	if !availableIn(v, here) || !availableIn(v, maker) {
		return nil, errShared
	}
	v.To = at
	if diff != nil {
		kind := comments{changes: *diff, title: v.Title, sent: v.Answer.Sent, renderer: vs.Renderer, lines: map[int][]patch.Line{}}
		return &openForm{View: v, answerKind: kind, vs: vs}, nil
	}
	f := form.Parse(v.Source)
	return &openForm{View: v, answerKind: fields{form: f, title: v.Title}, form: f, vs: vs}, nil
}

// save stores the form, and puts its buttons right.
func (o *openForm) save(tx *store.Tx) error {
	if err := tx.PutView(o.View); err != nil || len(o.form.Fields) == 0 {
		return err
	}
	sent, err := tx.SentUnder(o.Tag)
	switch {
	case o.tapped != "": // a tap can overtake the record of its message
		sent.At, sent.Message = o.To, o.tapped
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return o.vs.Outbox.SetButtons(tx, sent.At, sent.Message, outbox.Message{Buttons: o.vs.formKeyboard(o.View, o.form), Audience: o.Audience})
}

// send records the owner's answer and makes a turn of it, in one transaction and so once.
func (o *openForm) send(tx *store.Tx, given form.Answer) error {
	answer, err := o.check(given)
	if err != nil {
		return err
	}
	if err := o.withdraw(tx); err != nil {
		return err
	}
	o.Answer = store.FormAnswer{Sent: o.record(answer), Proposals: o.Answer.Proposals, Vouched: o.Answer.Proposals}
	if err := o.save(tx); err != nil {
		return err
	}
	if o.own == "" { // otherwise the chat shows it already
		record := outbox.Message{
			Text:     o.receipt(answer),
			Audience: o.Audience, Silent: true, Reply: store.ReplyTarget{Conversation: o.Conversation},
		}
		if err := o.vs.Outbox.Send(tx, o.To, record); err != nil {
			return err
		}
	}
	// Never a Command, whatever an option says.
	return o.vs.conversations.Enqueue(tx, store.Input{Conversation: o.Conversation, From: o.To, Message: o.own, Content: o.content(answer)})
}

// propose asks the owner about an answer that anybody with the link may have given. Each
// proposal has its own message and number, so a tap confirms only what it stands under.
func (o *openForm) propose(tx *store.Tx, given form.Answer) error {
	answer, err := o.check(given)
	switch {
	case err != nil:
		return err
	case maps.EqualFunc(answer, o.Answer.Proposed, slices.Equal):
		return nil
	case o.Answer.Proposals-o.Answer.Vouched == mostProposals:
		return errTooManyProposals
	}
	if err := o.withdraw(tx); err != nil {
		return err
	}
	o.Answer.Proposed = answer
	o.Answer.Proposals++
	return o.showProposal(tx)
}

// showProposal stores the form, and shows all of its proposal before the form's buttons offer to send that.
func (o *openForm) showProposal(tx *store.Tx) error {
	err := o.vs.Outbox.Send(tx, o.To, outbox.Message{
		Text:     o.proposal(o.Answer.Proposed),
		Audience: o.Audience,
		Buttons: outbox.Row(
			outbox.NewButton("Send now", confirmButton, o.ID, o.Answer.Proposals),
			outbox.NewButton("Discard", discardButton, o.ID, o.Answer.Proposals),
		),
		Tag: o.proposalTag(),
	})
	if err != nil {
		return err
	}
	return o.save(tx)
}

func (o *openForm) proposalTag() string {
	return fmt.Sprint("proposal:", o.ID, ":", o.Answer.Proposals)
}

// withdraw takes any unconfirmed answer out of the form and the chat.
func (o *openForm) withdraw(tx *store.Tx) error {
	if o.Answer.Proposed == nil {
		return nil
	}
	o.Answer.Proposed = nil
	return o.vs.Outbox.Remove(tx, o.To, o.proposalTag())
}

func (vs *Views) confirm(_ context.Context, a *conduit.Action) error {
	return vs.withProposal(a, func(tx *store.Tx, o *openForm) error { return o.send(tx, o.Answer.Proposed) })
}

func (vs *Views) discard(_ context.Context, a *conduit.Action) error {
	return vs.withProposal(a, func(tx *store.Tx, o *openForm) error {
		a.Toast(md.Format("Discarded."))
		if err := o.withdraw(tx); err != nil {
			return err
		}
		return o.save(tx)
	})
}

func (vs *Views) withProposal(a *conduit.Action, decide func(*store.Tx, *openForm) error) error {
	id, number := a.Params.Text(0), a.Params.Int(1)
	return vs.withForm(a, id, func(tx *store.Tx, o *openForm) error {
		if o.Answer.Proposed == nil || number != o.Answer.Proposals {
			return errProposalGone
		}
		return decide(tx, o)
	})
}
