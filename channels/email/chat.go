package email

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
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
)

func (t *Triage) addHandlers(r *conduit.Router) {
	r.AddCommand(conduit.Command{Name: "mail", Help: "See how mail triage is doing, and check now", Run: t.status})
	r.AddReply(conduit.Reply{Name: replyRoute, Run: t.replyToAlert})
	r.AddReply(conduit.Reply{Name: digestRoute, Run: t.replyToDigest})
	r.AddButton(conduit.Button{Name: amendButton, Run: t.pressAmend})
	r.AddButton(conduit.Button{Name: undoButton, Run: t.pressUndo})
	r.AddButton(conduit.Button{Name: undoAllButton, Run: t.pressUndoAll})
}

func (t *Triage) status(_ context.Context, a *conduit.Action) error {
	login, err := t.account.Login()
	if err != nil {
		return err
	}
	waiting, err := t.DB.OpenMails()
	if err != nil {
		return err
	}
	now, checked, how := t.shown.Load(), "not yet", "polling "+md.Every(t.settings.PollEvery)
	if !now.polled.IsZero() {
		checked = md.Elapsed(t.now().Sub(now.polled)) + " ago"
	}
	if t.settings.PushTopic != "" {
		how = "push, and " + how
	}
	text := md.Format("📬 %s, by %s.\nLast checked: %s. Waiting: %s.\nRules: %s",
		md.Code(login.Address), how, checked, md.Count(waiting, "mail"), md.Code(t.Paths.MailRules()))
	for _, problem := range now.problems {
		if problem != nil {
			text = md.Paragraphs(text, md.Format("⚠️ %s", md.Sentence(problem.Error())))
		}
	}
	a.Say(outbox.Message{Text: text})
	t.Wake()
	return nil
}

func (t *Triage) replyToAlert(_ context.Context, a *conduit.Action) error {
	m, err := t.DB.Mail(a.Params.Text(0))
	if errors.Is(err, store.ErrNotFound) {
		return conduit.ErrPass // the alert is then quoted, like any message
	}
	if err != nil {
		return err
	}
	return t.discuss(a, "the mail that the owner is replying about; mail_read gives all of it", "Id: "+m.ID+"\n"+m.Excerpt)
}

func (t *Triage) replyToDigest(_ context.Context, a *conduit.Action) error {
	const most = 100
	mails, err := t.DB.MailsInBatch(a.Params.Text(0))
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
	return t.discuss(a, "the mails in the digest that the owner is replying to; mail_read gives each", strings.Join(lines, "\n"))
}

// discuss gives Claude the owner's reply, with the mail that it is about.
func (t *Triage) discuss(a *conduit.Action, source, text string) error {
	return a.Update(func(tx *store.Tx) error {
		return t.conversations.Enqueue(tx, store.Input{
			Conversation: a.Conversation.ID, From: a.From, Message: a.Own,
			Content: store.Content{Text: a.Words, Material: []store.Material{{Source: source, Text: text}}},
		})
	})
}

func (t *Triage) pressAmend(_ context.Context, a *conduit.Action) error {
	return t.queueTap(a, "Making", oneMail, func(e *store.Appointment) bool { return e.Was != nil && !e.Added })
}

func (t *Triage) pressUndo(_ context.Context, a *conduit.Action) error {
	return t.queueTap(a, "Undoing", oneMail, func(e *store.Appointment) bool { return e.Added })
}

func (t *Triage) pressUndoAll(_ context.Context, a *conduit.Action) error {
	return t.queueTap(a, "Undoing", store.Reader.MailsInBatch, isAddition)
}

func oneMail(db store.Reader, id string) ([]store.Mail, error) {
	m, err := db.Mail(id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return []store.Mail{m}, err
}

// queueTap only records the tap, as a tap must not wait for Google.
func (t *Triage) queueTap(a *conduit.Action, doing string, find func(store.Reader, string) ([]store.Mail, error), applies func(*store.Appointment) bool) error {
	return a.Update(func(tx *store.Tx) error {
		mails, err := find(tx.Reader, a.Params.Text(0))
		if err != nil {
			return err
		}
		if len(mails) == 0 {
			return errors.New("that was too long ago: change it in your calendar")
		}
		queued := 0
		for _, m := range mails {
			if m.State == store.MailDone && m.Event != nil && applies(m.Event) {
				m.State, queued = store.MailTapped, queued+1
				err = errors.Join(err, tx.SaveMail(m))
			}
		}
		if queued == 0 {
			return requests.ErrSettled
		}
		a.Toast(md.Format("%s %s.", doing, md.Count(queued, "change")))
		tx.OnCommit(t.Wake)
		return err
	})
}
