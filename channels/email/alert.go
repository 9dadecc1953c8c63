package email

import (
	"context"
	"errors"
	"time"

	"conduit/channels/email/backend"
	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const draftRequest = "Draft a reply to this mail, and put it to me with mail_send. If you need to know something from me first, ask."

// The last parameter of a button that has several uses.
const (
	chooseTime   = "choose"
	goBack       = "back"
	inAnHour     = "1h"
	inThreeHours = "3h"
	nextMorning  = "morning"
	mute         = "mute"
	unmute       = "unmute"
)

// alertView is the alert of a mail that needs the owner or could not be judged, as taps have left it.
type alertView struct {
	reporter
	mail     store.Mail
	archived bool // its buttons carry this, since triage may be writing the mail's row
	muted    bool
	note     md.Doc
}

func (v alertView) button(label, name, use string) outbox.Button {
	archived := 0
	if v.archived {
		archived = 1
	}
	return outbox.NewButton(label, name, v.mail.ID, archived, use)
}

func (v alertView) message() outbox.Message {
	m := v.mail
	text := md.Paragraphs(md.Lines(md.Format("📬 Mail from %s\n%s", sender(m), subject(m)), v.accountLine()), md.Quote(m.Alert))
	if m.Failure != "" {
		text = md.Paragraphs(md.Format("⚠️ A mail could not be triaged, so look at it yourself. Its label is %s.", md.Code(v.label(labelUnclassified))),
			md.Lines(md.Format("From %s\n%s", sender(m), subject(m)), v.accountLine()), md.Quote(m.Failure))
	}
	var state []md.Doc
	buttons := [][]outbox.Button{{v.button("✍️ Draft reply", draftButton, "")}, {v.button("⏰ Remind me", remindButton, chooseTime)}}
	if v.archived {
		state = append(state, md.Format("📥 Archived."))
	} else {
		buttons[0] = append(buttons[0], v.button("📥 Archive", archiveButton, ""))
	}
	switch {
	case v.muted:
		state = append(state, md.Format("🔕 You get no more alerts about mail from %s.", md.Code(m.Sender)))
		buttons[1] = append(buttons[1], v.button("🔔 Unmute", muteButton, unmute))
	case m.Sender != "":
		buttons[1] = append(buttons[1], v.button("🔕 Mute sender", muteButton, mute))
	}
	return outbox.Message{Text: md.Paragraphs(text, md.Lines(append(state, v.note)...)), Buttons: buttons, Reply: replyTarget(m)}
}

// onAlert finds what a tap on an alert is about.
func (s *Service) onAlert(press func(context.Context, *conduit.Action, alertView) error) conduit.Handler {
	return func(ctx context.Context, a *conduit.Action) error {
		m, err := s.DB.Mail(a.Params.Text(0))
		if errors.Is(err, store.ErrNotFound) {
			return errors.New("that alert was sent too long ago for its buttons to work: ask Claude to find the mail")
		}
		if err != nil {
			return err
		}
		account, err := s.accounts.holding(m.ID)
		if err != nil {
			return err
		}
		muted, err := s.DB.IsMuted(m.Sender)
		if err != nil {
			return err
		}
		return press(ctx, a, alertView{reporter: reporter{s.Deps, s.accounts, account}, mail: m, archived: a.Params.Int(1) == 1, muted: muted})
	}
}

func (s *Service) pressDraft(_ context.Context, a *conduit.Action, v alertView) error {
	a.Toast(md.Format("Claude is drafting a reply."))
	return s.discuss(a, draftRequest, materialOf(v.mail))
}

func (s *Service) pressArchive(ctx context.Context, a *conduit.Action, v alertView) error {
	if err := v.account.mailbox.Relabel(ctx, v.mail.ID, nil, []string{backend.Inbox}); err != nil {
		return err
	}
	v.archived = true
	a.Revise(v.message())
	return nil
}

func (s *Service) pressMute(_ context.Context, a *conduit.Action, v alertView) error {
	if v.mail.Sender == "" {
		return errors.New("that mail has no single sender's address, so there is nobody to mute")
	}
	v.muted = a.Params.Text(2) == mute
	a.Revise(v.message())
	return a.Update(func(tx *store.Tx) error { return tx.MuteSender(v.mail.Sender, v.muted) })
}

func (s *Service) pressRemind(_ context.Context, a *conduit.Action, v alertView) error {
	now := time.Now().In(s.Config.Timezone.Location())
	morning := time.Date(now.Year(), now.Month(), now.Day(), 9, 0, 0, 0, now.Location())
	if !morning.After(now) {
		morning = morning.AddDate(0, 0, 1)
	}
	use := a.Params.Text(2)
	times := map[string]time.Time{inAnHour: now.Add(time.Hour), inThreeHours: now.Add(3 * time.Hour), nextMorning: morning}
	at, chosen := times[use]
	if !chosen {
		alert := v.message()
		if use == chooseTime {
			alert.Buttons = [][]outbox.Button{
				{v.button("In 1 hour", remindButton, inAnHour), v.button("In 3 hours", remindButton, inThreeHours), v.button(morning.Format("Mon 15:04"), remindButton, nextMorning)},
				{v.button("Back", remindButton, goBack)},
			}
		}
		a.Revise(alert)
		return nil
	}
	v.note = md.Format("⏰ You get a reminder on %s.", at.Format("Monday at 15:04"))
	a.Revise(v.message())
	text := s.Renderer.Plain(md.Format("The mail from %s: %s", sender(v.mail), v.mail.Subject))
	return a.Update(func(tx *store.Tx) error {
		return s.Reminders.RemindAt(tx, store.MadeIn{Conversation: a.Conversation.ID}, text, at)
	})
}
