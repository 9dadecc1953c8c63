package email

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/requests"
	"conduit/conduit/store"
)

// The names of buttons and reply routes. Sent messages hold them, so they cannot change.
const (
	replyRoute    = "mail"
	digestRoute   = "mails"
	amendButton   = "mail-amend"
	undoButton    = "mail-undo"
	undoAllButton = "mail-undo-all"
	draftButton   = "mail-draft"
	archiveButton = "mail-archive"
	remindButton  = "mail-remind"
	muteButton    = "mail-mute"
)

func (s *Service) addHandlers(r *conduit.Router) {
	r.AddCommand(conduit.Command{Name: "mail", Help: "See how mail triage is doing, and check now", Run: s.command})
	r.AddReply(conduit.Reply{Name: replyRoute, Run: s.replyToAlert})
	r.AddReply(conduit.Reply{Name: digestRoute, Run: s.replyToDigest})
	r.AddButton(conduit.Button{Name: amendButton, Run: s.pressAmend})
	r.AddButton(conduit.Button{Name: undoButton, Run: s.pressUndo})
	r.AddButton(conduit.Button{Name: undoAllButton, Run: s.pressUndoAll})
	r.AddButton(conduit.Button{Name: draftButton, Run: s.onAlert(s.pressDraft)})
	r.AddButton(conduit.Button{Name: archiveButton, Run: r.Slow(archiveButton, s.onAlert(s.pressArchive))})
	r.AddButton(conduit.Button{Name: remindButton, Run: s.onAlert(s.pressRemind)})
	r.AddButton(conduit.Button{Name: muteButton, Run: s.onAlert(s.pressMute)})
}

func (s *Service) replyToAlert(_ context.Context, a *conduit.Action) error {
	m, err := s.DB.Mail(a.Params.Text(0))
	if errors.Is(err, store.ErrNotFound) {
		return conduit.ErrPass // the alert is then quoted, like any message
	}
	if err != nil {
		return err
	}
	return s.discuss(a, a.Words, materialOf(m))
}

func materialOf(m store.Mail) store.Material {
	return store.Material{Source: "the mail that the owner means; mail_read gives all of it", Text: "Id: " + m.ID + "\n" + m.Excerpt}
}

func (s *Service) replyToDigest(_ context.Context, a *conduit.Action) error {
	const most = 100
	mails, err := s.DB.MailsInBatch(a.Params.Text(0))
	if err != nil {
		return err
	}
	var lines []string
	for _, m := range mails {
		if m.Excerpt != "" && len(lines) < most {
			lines = append(lines, fmt.Sprintf("Id: %s; from: %s; subject: %s", m.ID, m.From, m.Subject))
		}
	}
	if len(lines) == 0 {
		return conduit.ErrPass
	}
	return s.discuss(a, a.Words, store.Material{Source: "the mails in the digest that the owner is replying to; mail_read gives each", Text: strings.Join(lines, "\n")})
}

// discuss gives Claude the owner's words, with the mail that they are about.
func (s *Service) discuss(a *conduit.Action, words string, mail store.Material) error {
	return a.Update(func(tx *store.Tx) error {
		return s.conversations.Enqueue(tx, store.Input{
			Conversation: a.Conversation.ID, From: a.From, Message: a.Own,
			Content: store.Content{Text: words, Material: []store.Material{mail}},
		})
	})
}

func (s *Service) pressAmend(_ context.Context, a *conduit.Action) error {
	return s.queueTap(a, "Making", oneMail, func(e *store.Appointment) bool { return e.Was != nil && !e.Added })
}

func (s *Service) pressUndo(_ context.Context, a *conduit.Action) error {
	return s.queueTap(a, "Undoing", oneMail, func(e *store.Appointment) bool { return e.Added })
}

func (s *Service) pressUndoAll(_ context.Context, a *conduit.Action) error {
	return s.queueTap(a, "Undoing", store.Reader.MailsInBatch, isAddition)
}

func oneMail(db store.Reader, id string) ([]store.Mail, error) {
	m, err := db.Mail(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return []store.Mail{m}, err
}

// queueTap records a tap for triage to carry out, so that the tap does not wait for the calendar.
func (s *Service) queueTap(a *conduit.Action, doing string, find func(store.Reader, string) ([]store.Mail, error), applies func(*store.Appointment) bool) error {
	return a.Update(func(tx *store.Tx) error {
		mails, err := find(tx.Reader, a.Params.Text(0))
		if err != nil {
			return err
		}
		if len(mails) == 0 {
			return errors.New("that notice was sent too long ago for its button to work: change the event in your calendar")
		}
		if _, err := s.accounts.holding(mails[0].ID); err != nil {
			return err
		}
		queued := 0
		for _, m := range mails {
			if m.State == store.MailDone && m.Event != nil && applies(m.Event) {
				m.State = store.MailTapped
				queued++
				err = errors.Join(err, tx.SaveMail(m))
			}
		}
		if queued == 0 {
			return requests.ErrSettled
		}
		a.Toast(md.Format("%s %s in your calendar.", doing, md.Count(queued, "change")))
		tx.OnCommit(s.accounts.wake)
		return err
	})
}
