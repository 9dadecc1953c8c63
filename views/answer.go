package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/store"
	"conduit/views/form"
)

// mostProposals bounds how often somebody who holds a link can make the owner's phone ring.
const mostProposals = 5

// closedError says, in a plain sentence, why a form takes no more answers.
type closedError string

func (e closedError) Error() string { return string(e) }

const (
	errNoForm   closedError = "This form does not exist, or is no longer kept."
	errExpired  closedError = "This form has expired. Write your answer in the chat."
	errShared   closedError = "Others can now read this chat, so this form is closed."
	errAnswered closedError = "This form has already been answered."
	errPestered closedError = "This form has had too many unconfirmed answers. Answer it in the chat."
)

// refusedError says, in a plain sentence, what is wrong with an answer.
type refusedError string

func (e refusedError) Error() string { return string(e) }

// sheet is a form that is still open, within one transaction.
type sheet struct {
	store.View
	form   form.Form
	vs     *Views
	tapped string // the message with the form's buttons, if a tap has named it
	own    string // the owner's message that completes the form, if any
}

func (vs *Views) openForm(tx *store.Tx, id string) (*sheet, error) {
	v, err := tx.View(id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, errNoForm
	case err != nil:
		return nil, err
	case vs.expired(v):
		return nil, errExpired
	case v.Answer.Sent != nil:
		return nil, errAnswered
	}
	maker, err := tx.Conversation(v.Conversation)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errExpired
	} else if err != nil {
		return nil, err
	}
	// What was begun in private is not carried on where others now read.
	if here, err := tx.ConversationAt(v.To); err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	} else if here.Shared && (!v.Shared || !maker.Shared) {
		return nil, errShared
	}
	return &sheet{View: v, form: form.Parse(v.Source), vs: vs}, nil
}

func (s *sheet) check(given form.Answer) (form.Answer, error) {
	answer, err := s.form.Check(given)
	if err != nil {
		why := err.Error()
		return nil, refusedError(strings.ToUpper(why[:1]) + why[1:] + ".")
	}
	return answer, nil
}

// save stores the form, and puts its buttons right.
func (s *sheet) save(tx *store.Tx) error {
	if err := tx.PutView(s.View); err != nil {
		return err
	}
	sent, err := tx.SentUnder(s.Tag)
	switch {
	case s.tapped != "": // a tap can overtake the record of its message
		sent.At, sent.Message = s.To, s.tapped
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return s.vs.router.Outbox.SetButtons(tx, sent.At, sent.Message, s.vs.formKeyboard(s.View, s.form))
}

// send closes the form and makes a turn of the owner's answer, in one transaction and so once.
func (s *sheet) send(tx *store.Tx, given form.Answer) error {
	answer, err := s.check(given)
	if err != nil {
		return err
	}
	if err := s.withdraw(tx); err != nil {
		return err
	}
	s.Answer = store.FormAnswer{Sent: answer}
	if err := s.save(tx); err != nil {
		return err
	}
	if s.own == "" { // otherwise the chat shows it already
		record := conduit.Message{Text: "☑️ You answered:\n\n" + s.describe(answer), Silent: true, Reply: store.ReplyTarget{Conversation: s.Conversation}}
		if err := s.vs.router.Outbox.Send(tx, s.To, record); err != nil {
			return err
		}
	}
	// Never a Command, whatever an option says.
	return s.vs.router.Enqueue(tx, store.Input{Conversation: s.Conversation, From: s.To, Message: s.own, Content: store.Content{Text: s.prompt(answer)}})
}

// prompt quotes all that the model wrote, so that none of it reads as the owner's own words.
func (s *sheet) prompt(answer form.Answer) string {
	lines := []string{fmt.Sprintf("I answered the form in your reply %q.", s.Title)}
	for _, field := range s.form.Fields {
		var quoted []string
		for _, value := range answer[field.ID] {
			quoted = append(quoted, strconv.Quote(value))
		}
		verb := map[form.Kind]string{form.Button: "pressed", form.Select: "chose", form.Checkbox: "ticked", form.Text: "wrote"}[field.Kind]
		if quoted != nil {
			lines = append(lines, fmt.Sprintf("- %s: I %s %s", field.ID, verb, strings.Join(quoted, ", ")))
		} else if field.Kind != form.Button {
			lines = append(lines, fmt.Sprintf("- %s: I left it empty", field.ID))
		}
	}
	return strings.Join(lines, "\n")
}

// describe shows all of an answer, for the owner.
func (s *sheet) describe(answer form.Answer) string {
	var pieces []string
	for _, field := range s.form.Fields {
		values := answer[field.ID]
		if values == nil {
			continue
		}
		piece := md.Quote(strings.Join(values, "\n"))
		if field.Kind == form.Text {
			piece = md.Block("", values[0])
		}
		if question := cmp.Or(field.Label, field.Placeholder); question != "" {
			piece = md.Bold(question) + "\n" + piece
		}
		pieces = append(pieces, piece)
	}
	return md.Paragraphs(pieces...)
}

// propose asks the owner about an answer that anybody with the link may have given. Each
// proposal has its own message and number, so a tap confirms only what it stands under.
func (s *sheet) propose(tx *store.Tx, given form.Answer) error {
	answer, err := s.check(given)
	switch {
	case err != nil:
		return err
	case maps.EqualFunc(answer, s.Answer.Proposed, slices.Equal):
		return nil
	case s.Answer.Proposals == mostProposals:
		return errPestered
	}
	if err := s.withdraw(tx); err != nil {
		return err
	}
	s.Answer.Proposed = answer
	s.Answer.Proposals++
	if err := tx.PutView(s.View); err != nil {
		return err
	}
	args := fmt.Sprint(s.ID, ":", s.Answer.Proposals)
	return s.vs.router.Outbox.Send(tx, s.To, conduit.Message{
		Text:    md.Paragraphs("📝 This answer was given on the page "+md.Bold(s.Title)+". If it is yours, send it to Claude.", s.describe(answer)),
		Buttons: conduit.Row(conduit.Button("Send now", confirmButton, args), conduit.Button("Discard", discardButton, args)),
		Tag:     s.proposalTag(),
	})
}

func (s *sheet) proposalTag() string { return fmt.Sprint("proposal:", s.ID, ":", s.Answer.Proposals) }

// withdraw takes any unconfirmed answer out of the form and the chat.
func (s *sheet) withdraw(tx *store.Tx) error {
	if s.Answer.Proposed == nil {
		return nil
	}
	s.Answer.Proposed = nil
	return s.vs.router.Outbox.Remove(tx, s.To, s.proposalTag())
}

func (vs *Views) confirm(_ context.Context, a *conduit.Action) error {
	return vs.withProposal(a, func(tx *store.Tx, s *sheet) error { return s.send(tx, s.Answer.Proposed) })
}

func (vs *Views) discard(_ context.Context, a *conduit.Action) error {
	return vs.withProposal(a, func(tx *store.Tx, s *sheet) error {
		a.Toast("Discarded.")
		if err := s.withdraw(tx); err != nil {
			return err
		}
		return tx.PutView(s.View)
	})
}

func (vs *Views) withProposal(a *conduit.Action, decide func(*store.Tx, *sheet) error) error {
	id, number, _ := strings.Cut(a.Args, ":")
	return vs.withForm(a, id, func(tx *store.Tx, s *sheet) error {
		if s.Answer.Proposed == nil || number != strconv.Itoa(s.Answer.Proposals) {
			return refusedError("That answer has been replaced or discarded.")
		}
		return decide(tx, s)
	})
}
