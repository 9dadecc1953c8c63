package email

import (
	"cmp"
	"context"
	"errors"
	"time"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

const (
	maxAttempts = 3
	// maxLookupFaults is low, because the mail's alert waits while the calendar is tried again.
	maxLookupFaults = 3
	// excerptLength is how many characters of a body are kept, for a reply to its alert.
	excerptLength = 4000
	harmlessMail  = "From: shop@example.com\nSubject: Your receipt\n\nThank you for your order."
)

// judge fetches a new mail and has the model classify it. Its error stops all work for a while.
func (t *Triage) judge(ctx context.Context, m store.Mail) error {
	rules, err := ReadRules(t.Paths.MailRules())
	if err != nil {
		t.suspendJudging(err)
		t.report(aboutJudging, md.Format(mailWaits), err)
		return nil
	}
	if m.Attempts >= maxAttempts {
		return t.giveUp(m, errors.New("each attempt to read it was cut short by a crash of Conduit"))
	}
	// The attempt is counted first, so that a mail that kills the daemon does not do so for ever.
	// Each return below saves m, which undoes the count.
	counted := m
	counted.Attempts++
	if err := t.save(counted); err != nil {
		return err
	}
	place, l, err := fetch(ctx, t.account.mailbox, t.Renderer, m.ID)
	if backend.KindOf(err) == backend.Gone {
		m.Reading = store.Reading{}
		return t.finishGone(ctx, m)
	}
	if place.Discarded {
		m.Reading = store.Reading{}
		return t.finish(m)
	}
	if err == nil || errors.Is(err, letter.ErrMalformed) {
		t.fetched = t.now()
		t.clearReport(aboutFetching)
		m.Reading = store.Reading{
			From: defang(t.Renderer, l.From, 120), Sender: t.Renderer.Plain(md.Line(l.Sender, 254)),
			Subject: defang(t.Renderer, l.Subject, 200), Excerpt: l.Text(excerptLength),
		}
	}
	switch {
	case err == nil:
		return t.classify(ctx, m, rules, place, l)
	case errors.Is(err, letter.ErrMalformed):
		return t.giveUp(m, err)
	case affectsAllMail(err):
		return errors.Join(err, t.save(m))
	case backend.IsFinal(err):
		return t.fail(m, err)
	}
	if !t.postpone(&m) {
		if t.now().Sub(t.fetched) <= reportAfter { // other mail can be fetched, so this one is at fault
			return t.giveUp(m, err)
		}
		t.report(aboutFetching, md.Format(mailWaits), err)
	}
	return t.save(m)
}

// classify asks the model. A mail that has left the inbox gives no alert: the owner has dealt with it.
func (t *Triage) classify(ctx context.Context, m store.Mail, rules string, place backend.Placement, l letter.Letter) error {
	earlier, lookup := t.earlierEvents(ctx, senderKey(l.Sender))
	question := t.question(rules, l, place.Arrived, earlier)
	answer, err := t.ask(ctx, question)
	if err != nil {
		return t.unanswered(ctx, m, question, err)
	}
	t.judging = backoff{}
	t.clearReport(aboutJudging)
	v, err := t.readVerdict(answer)
	if err != nil {
		return t.fail(m, err)
	}
	if v.Changes != nil {
		if waits, err := t.waitForCalendar(&m, lookup); waits || err != nil {
			return errors.Join(err, t.save(m))
		}
	}
	t.interpret(v, l, earlier, &m.Reading)
	if !place.InInbox {
		m.Alert = ""
	}
	return t.conclude(m)
}

// waitForCalendar puts off a mail that moves or cancels an event, if the model may not have
// been shown that event: its booking may be in a backlog, or the lookup has failed.
func (t *Triage) waitForCalendar(m *store.Mail, lookup error) (bool, error) {
	if m.Batch == "" {
		if err := t.DB.Var(t.account.variable(batchVar), &m.Batch); err != nil || m.Batch != "" {
			return true, err
		}
	}
	if lookup == nil {
		return false, nil
	}
	if !backend.IsFinal(lookup) && m.Faults < maxLookupFaults {
		return t.postpone(m), nil
	}
	t.report(aboutCalendar, md.Format("Your calendar may be out of date, as %s from %s moves or cancels an appointment.", subject(*m), sender(*m)), lookup)
	return false, nil
}

// unanswered blames a mail for a failed run only if the same question works on a harmless
// text. Otherwise an outage would use up the tries of every mail that waits.
func (t *Triage) unanswered(ctx context.Context, m store.Mail, question claude.OneShot, cause error) error {
	unusable, known := errors.AsType[*claude.UnusableError](cause)
	outage := cause
	if ctx.Err() == nil && (!known || unusable.Kind == claude.FailedServer) {
		question.Input = harmlessMail
		_, outage = t.ask(ctx, question)
	}
	switch {
	case ctx.Err() != nil:
	case outage != nil:
		t.suspendJudging(outage)
	case !known:
		return t.fail(m, cause)
	case !t.postpone(&m): // a server's error spends no attempt
		return t.giveUp(m, cause)
	}
	return t.save(m)
}

// fail spends one of a mail's attempts.
func (t *Triage) fail(m store.Mail, cause error) error {
	t.Log.Warn("judge a mail", "mail", m.ID, "error", cause)
	m.Attempts++
	if m.Attempts >= maxAttempts {
		return t.giveUp(m, cause)
	}
	m.NotBefore = t.now().Add(retry.Backoff(m.Attempts, 20*time.Second, time.Minute))
	return t.save(m)
}

func (t *Triage) giveUp(m store.Mail, cause error) error {
	m.Labels = []string{labelUnclassified}
	m.Failure = defang(t.Renderer, cause.Error(), 300)
	return t.conclude(m)
}

// conclude commits a judgement together with its alert, so that no failure of a server can delay the alert.
func (t *Triage) conclude(judged store.Mail) error {
	return t.DB.Update(func(tx *store.Tx) error {
		m := judged
		m.State, m.Faults, m.NotBefore = store.MailJudged, 0, time.Time{}
		muted, err := tx.IsMuted(m.Sender)
		if err != nil {
			return err
		}
		if muted {
			m.Alert, m.Failure = "", ""
		}
		alerts := cmp.Or(m.Alert, m.Failure) != ""
		switch {
		case !alerts && m.Event == nil:
			m.Reading = store.Reading{Labels: m.Labels}
		case m.Batch == "":
			err = t.applyQuota(tx, &m, alerts)
		}
		if err == nil && alerts && m.Batch == "" {
			err = t.Outbox.Tell(tx, alertView{reporter: t.reporter, mail: m}.message())
		}
		return errors.Join(err, tx.SaveMail(m))
	})
}
