package email

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/api/gmail/v1"

	"conduit/channels/email/google"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/store"
)

const (
	maxAttempts = 3
	// excerptLength is how many characters of a body are kept, for a reply to its alert.
	excerptLength = 4000
)

// judge has a new mail read. Its error stops all work for a while.
func (t *Triage) judge(ctx context.Context, m store.Mail) error {
	rules, err := ReadRules(t.router.Paths.MailRules())
	if err != nil {
		t.holdJudging(err)
		return nil
	}
	if m.Attempts >= maxAttempts {
		return t.giveUp(m, errors.New("the daemon ended each time that it was being read"))
	}
	message, err := fetch(ctx, t.account, m.ID)
	switch {
	case stopsAll(err):
		return err
	case google.Gone(err), err == nil && (slices.Contains(message.LabelIds, labelSpam) || slices.Contains(message.LabelIds, labelTrash)):
		return t.advance(m, store.MailDone)
	case err != nil && !google.Refused(err) && t.postpone(&m):
		return t.save(m)
	case err != nil:
		return t.giveUp(m, err)
	}
	// The attempt is counted first, so that a mail that kills the daemon does not do so for ever.
	counted := m
	counted.Attempts++
	if err := t.save(counted); err != nil {
		return err
	}
	err = t.read(ctx, rules, message, &m.Reading)
	unusable, notItsFault := errors.AsType[*claude.UnusableError](err)
	switch {
	case err == nil:
		t.judging = spell{}
		t.mended(aboutJudging)
		return t.conclude(m)
	case ctx.Err() != nil:
	case notItsFault && unusable.Kind != claude.FailedServer:
		t.holdJudging(err)
	case notItsFault:
		if !t.postpone(&m) {
			return t.giveUp(m, err)
		}
	default:
		t.router.Log.Warn("judge a mail", "mail", m.ID, "error", err)
		if m.Attempts++; m.Attempts >= maxAttempts {
			return t.giveUp(m, err)
		}
		m.NotBefore = t.now().Add(conduit.Backoff(m.Attempts, 20*time.Second, time.Minute))
	}
	return t.save(m)
}

// read fills r in as far as it gets.
func (t *Triage) read(ctx context.Context, rules string, message *gmail.Message, r *store.Reading) error {
	l, err := open(message)
	if err != nil {
		return err
	}
	*r = store.Reading{From: inert(l.From, 120), Subject: inert(l.Subject, 200), Excerpt: l.Text(excerptLength)}
	answer, err := t.ask(ctx, t.question(rules, l, time.UnixMilli(message.InternalDate)))
	if err != nil {
		return err
	}
	err = t.interpret(answer, l, r)
	if !slices.Contains(message.LabelIds, labelInbox) { // the owner has dealt with it
		r.Alert = ""
	}
	return err
}

func (t *Triage) giveUp(m store.Mail, cause error) error {
	m.Labels, m.Failure = []string{labelUnclassified}, inert(cause.Error(), 300)
	return t.conclude(m)
}

// conclude commits a judgement with its alert, which so waits for no further call on Google.
func (t *Triage) conclude(m store.Mail) error {
	tells := cmp.Or(m.Alert, m.Failure) != ""
	if !tells && m.Event == nil {
		m.Reading = store.Reading{Labels: m.Labels}
	}
	if !tells || m.Batch != "" {
		return t.advance(m, store.MailJudged)
	}
	return t.advance(m, store.MailJudged, t.alert(m))
}
