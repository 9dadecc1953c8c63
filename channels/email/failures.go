package email

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"conduit/channels/email/backend"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

const (
	// reportAfter is how long a failure that may pass goes unreported.
	reportAfter = time.Hour
	// maxFaults is how many server errors one mail may meet, which takes about two hours.
	maxFaults = 8
	// A usage limit that lasts longer than this is the weekly one, and the owner is told of it.
	shortLimit = 6 * time.Hour

	mailWaits = "New mail waits to be triaged, and none is lost."
)

// backoff is a run of failures that is no mail's fault.
type backoff struct {
	cause        error
	failures     int
	since, until time.Time
}

func (b *backoff) extend(cause error, now time.Time, first, limit time.Duration) {
	b.failures++
	if b.failures == 1 {
		b.since = now
	}
	b.cause = cause
	b.until = now.Add(retry.Backoff(b.failures, first, limit))
}

// stall stops all work for a while, and says for how long.
func (t *Triage) stall(cause error) time.Duration {
	const waits = "Mail is not being triaged. None is lost: Conduit catches up once this is fixed."
	now := t.now()
	if kind := backend.KindOf(cause); kind == backend.LoggedOut || kind == backend.LoginRefused {
		// The mailbox itself holds back from repeating a refused login, so no back-off is needed here.
		t.server = backoff{cause: cause}
		if kind == backend.LoginRefused {
			t.report(aboutLogin, md.Format(waits), cause)
		}
		return t.settings.PollEvery
	}
	t.Log.Warn("triage mail", "error", cause)
	t.server.extend(cause, now, 2*time.Second, 5*time.Minute)
	if known, ok := errors.AsType[*backend.Error](cause); ok && now.Add(known.Wait).After(t.server.until) {
		t.server.until = now.Add(min(known.Wait, time.Hour))
	}
	// Once a server has been reached, a wrong certificate is more likely a hotel's network, and passes.
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted && t.polled.IsZero() && t.account.google == nil {
		t.report(aboutServer, md.Format(waits), fmt.Errorf("%w. If the server is your own, run `conduit mail add %s --ca-file FILE` with its certificate", cause, t.login.Address))
	}
	if backend.IsFinal(cause) || now.Sub(t.server.since) >= reportAfter {
		t.report(aboutServer, md.Format(waits), cause)
	}
	return t.server.until.Sub(now)
}

// suspendJudging has new mail wait until Claude, or the rules file, can be used again.
func (t *Triage) suspendJudging(cause error) {
	t.Log.Warn("mail waits", "error", cause)
	now := t.now()
	t.judging.extend(cause, now, 15*time.Second, 5*time.Minute)
	switch unusable, ok := errors.AsType[*claude.UnusableError](cause); {
	case ok && unusable.Kind == claude.FailedLimit:
		// The owner may lift a limit long before it resets.
		if wait := min(unusable.Until.Sub(now), reportAfter); now.Add(wait).After(t.judging.until) {
			t.judging.until = now.Add(wait)
		}
		if max(unusable.Until.Sub(t.judging.since), now.Sub(t.judging.since)) > shortLimit {
			t.report(aboutJudging, md.Format(mailWaits), cause)
		}
	case ok && unusable.Kind == claude.FailedLogin:
		t.judging.cause = errors.New(unusable.Login.Advice(""))
		t.report(aboutJudging, md.Format(mailWaits), t.judging.cause)
	case ok && unusable.Kind == claude.FailedModel:
		t.judging.cause = fmt.Errorf("your Claude login has no model `%s`: change `mail.model` in `config.toml`, and send /restart", t.settings.Model)
		t.report(aboutJudging, md.Format(mailWaits), t.judging.cause)
	case ok && unusable.Kind != claude.FailedServer, now.Sub(t.judging.since) >= reportAfter:
		t.report(aboutJudging, md.Format(mailWaits), cause)
	}
}

// affectsAllMail says whether a call failed for a cause that would fail any other mail's too.
func affectsAllMail(err error) bool {
	return errors.Is(err, context.Canceled) || err != nil && !backend.IsFinal(err) && backend.KindOf(err) != backend.Uncertain
}

// postpone puts a mail off after a server's or the network's error, so that it holds up no other.
// It says false when that has been done often enough.
func (t *Triage) postpone(m *store.Mail) bool {
	m.Faults++
	m.NotBefore = t.now().Add(retry.Backoff(m.Faults, 30*time.Second, time.Hour))
	return m.Faults <= maxFaults
}
