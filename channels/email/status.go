package email

import (
	"context"
	"errors"
	"strings"

	"conduit/conduit"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

// listedSenders is how many muted senders /mail names.
const listedSenders = 30

// command is /mail.
func (s *Service) command(_ context.Context, a *conduit.Action) error {
	if words := strings.Fields(strings.ToLower(a.Args)); len(words) > 0 && words[0] == unmute {
		return s.unmute(a, strings.Trim(strings.Join(words[1:], " "), "<>"))
	}
	text, err := s.status()
	if err != nil {
		return err
	}
	a.Say(outbox.Message{Text: text})
	s.accounts.wake()
	return nil
}

func (s *Service) unmute(a *conduit.Action, address string) error {
	return a.Update(func(tx *store.Tx) error {
		muted, err := tx.IsMuted(address)
		if err != nil {
			return err
		}
		if !muted {
			return errors.New("that address is not muted: /mail lists those that are")
		}
		a.Say(outbox.Message{Text: md.Format("🔔 %s can alert you again.", md.Code(address))})
		return tx.MuteSender(address, false)
	})
}

func warning(problem error) md.Doc {
	if problem == nil {
		return md.Doc{}
	}
	return md.Format("⚠️ %s", md.Sentence(problem.Error()))
}

func (s *Service) status() (md.Doc, error) {
	all := s.accounts.list()
	paragraphs := []md.Doc{warning(s.accounts.lastProblem())}
	switch {
	case len(all) == 0:
		return paragraphs[0].Or(md.Sentence(errNoAccount.Error())), nil
	case !s.Config.Mail.Triage:
		return md.Format("Mail triage is off. Run `conduit config set mail.triage on` on Conduit's machine, then send /restart."), nil
	}
	for _, a := range all {
		text, err := a.triage.status()
		if err != nil {
			return md.Doc{}, err
		}
		paragraphs = append(paragraphs, text)
	}
	muted, err := s.DB.MutedSenders()
	paragraphs = append(paragraphs, md.Format("Rules: %s", md.Code(s.Paths.MailRules())), describeMuted(muted))
	return md.Paragraphs(paragraphs...), err
}

func describeMuted(addresses []string) md.Doc {
	if len(addresses) == 0 {
		return md.Doc{}
	}
	var names []md.Doc
	for _, address := range addresses[:min(len(addresses), listedSenders)] {
		names = append(names, md.Code(address))
	}
	if more := len(addresses) - listedSenders; more > 0 {
		names = append(names, md.Format("and %d more", more))
	}
	return md.Format("🔕 Muted: %s. To undo one, send `/mail unmute ADDRESS`.", md.Join(", ", names...))
}

func (t *Triage) status() (md.Doc, error) {
	login, err := t.account.whose()
	if err != nil {
		return warning(err), nil
	}
	waiting, err := t.DB.OpenMails(t.account.key)
	state := t.shown.Load()
	checked := "not yet"
	if !state.polled.IsZero() {
		checked = md.Elapsed(t.now().Sub(state.polled)) + " ago"
	}
	how := md.Every(t.settings.PollEvery)
	if t.account.watch != nil || t.push.PushTopic != "" {
		how += ", and whenever its server reports new mail"
	}
	lines := []md.Doc{md.Format("📬 %s is checked %s.\nLast checked: %s. Waiting: %s.", md.Code(login.Address), how, checked, md.Count(waiting, "mail"))}
	if left := login.Ends.Sub(t.now()); left > 0 {
		lines = append(lines, md.Format("The login ends in %s.", md.Elapsed(left)))
	}
	for _, problem := range state.problems {
		lines = append(lines, warning(problem))
	}
	return md.Lines(lines...), err
}
