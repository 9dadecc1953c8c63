package email

import (
	"context"
	"errors"
	"fmt"
	"time"

	"conduit/channels/email/google"
	"conduit/conduit/claude"
	"conduit/conduit/md"
	"conduit/conduit/outbox"
	"conduit/conduit/retry"
	"conduit/conduit/store"
)

const (
	// patience is how long a failure that may pass goes unreported.
	patience = time.Hour
	// maxFaults server errors over one mail take about two hours.
	maxFaults = 8
	// A usage limit that lasts longer is a week's, too long to wait out in silence.
	shortLimit = 6 * time.Hour

	mailWaits = "New mail waits to be triaged, and none is lost."
)

var errNoClaudeLogin = errors.New("run `claude auth login` on Conduit's machine, as Claude Code is not logged in")

// The subjects on which the owner is told once, until things work again.
const (
	aboutLogin    = "login"
	aboutGoogle   = "google"
	aboutFetching = "fetching"
	aboutJudging  = "judging"
	aboutPush     = "push"
	aboutLabels   = "labels"
	aboutCalendar = "calendar"
)

// backoff is a run of failures that is no mail's fault.
type backoff struct {
	cause        error
	failures     int
	since, until time.Time
}

func (s *backoff) extend(cause error, now time.Time, first, limit time.Duration) {
	s.failures++
	if s.failures == 1 {
		s.since = now
	}
	s.cause, s.until = cause, now.Add(retry.Backoff(s.failures, first, limit))
}

// stall stops all work for a while, and says for how long.
func (t *Triage) stall(cause error) time.Duration {
	const waits = "Mail is not being triaged. None is lost: it is caught up on afterwards."
	now := t.now()
	if errors.Is(cause, google.ErrNoLogin) || errors.Is(cause, google.ErrRevoked) {
		// Trying again calls nobody until the login file changes, so Wake may do it at once.
		t.google = backoff{cause: cause}
		if errors.Is(cause, google.ErrRevoked) {
			t.report(aboutLogin, md.Format(waits), cause)
		}
		return t.settings.PollEvery
	}
	t.Log.Warn("triage mail", "error", cause)
	t.google.extend(cause, now, 2*time.Second, 5*time.Minute)
	if wait, _ := google.Throttled(cause); now.Add(wait).After(t.google.until) {
		t.google.until = now.Add(min(wait, time.Hour))
	}
	if google.Refused(cause) || now.Sub(t.google.since) >= patience {
		t.report(aboutGoogle, md.Format(waits), cause)
	}
	return t.google.until.Sub(now)
}

// suspendJudging has new mail wait until Claude, or the rules file, can be used again.
func (t *Triage) suspendJudging(cause error) {
	t.Log.Warn("mail waits", "error", cause)
	now := t.now()
	t.judging.extend(cause, now, 15*time.Second, 5*time.Minute)
	switch unusable, ok := errors.AsType[*claude.UnusableError](cause); {
	case ok && unusable.Kind == claude.FailedLimit:
		// The owner may lift a limit long before it resets.
		if wait := min(unusable.Until.Sub(now), patience); now.Add(wait).After(t.judging.until) {
			t.judging.until = now.Add(wait)
		}
		if max(unusable.Until.Sub(t.judging.since), now.Sub(t.judging.since)) > shortLimit {
			t.report(aboutJudging, md.Format(mailWaits), cause)
		}
	case ok && unusable.Kind == claude.FailedLogin:
		t.judging.cause = errNoClaudeLogin
		t.report(aboutJudging, md.Format(mailWaits), t.judging.cause)
	case ok && unusable.Kind == claude.FailedModel:
		t.judging.cause = fmt.Errorf("your Claude login has no model `%s`: change `google.model` in `config.toml`, and send /restart", t.settings.Model)
		t.report(aboutJudging, md.Format(mailWaits), t.judging.cause)
	case ok && unusable.Kind != claude.FailedServer, now.Sub(t.judging.since) >= patience:
		t.report(aboutJudging, md.Format(mailWaits), cause)
	}
}

// report tells the owner of a problem, unless they know.
func (t *Triage) report(subject string, effect md.Doc, cause error) {
	if _, paired := t.Outbox.Home(); !paired { // it stays news until somebody can hear it
		return
	}
	t.setReported(subject, true, outbox.Message{Text: md.Paragraphs(md.Format("⚠️ %s", effect), md.Sentence(cause.Error()))})
}

// clearReport makes the next problem on a subject news again.
func (t *Triage) clearReport(subject string) { t.setReported(subject, false, outbox.Message{}) }

func (t *Triage) setReported(subject string, reported bool, m outbox.Message) {
	name, was := "mail.reported."+subject, false
	err := t.DB.Var(name, &was)
	if err == nil && was != reported {
		err = t.DB.Update(func(tx *store.Tx) error {
			return errors.Join(tx.SetVar(name, reported), t.Outbox.Tell(tx, m))
		})
	}
	if err != nil {
		t.Log.Error("note a problem with mail", "error", err)
	}
}

// stopsAll says whether a call failed for a cause that would fail any other mail's too.
func stopsAll(err error) bool {
	return errors.Is(err, context.Canceled) || err != nil && !google.Refused(err) && !google.Uncertain(err)
}

// postpone puts a mail off after a server's or the network's error, so that it holds up no other.
// It says false when that has been done often enough.
func (t *Triage) postpone(m *store.Mail) bool {
	m.Faults++
	m.NotBefore = t.now().Add(retry.Backoff(m.Faults, 30*time.Second, time.Hour))
	return m.Faults <= maxFaults
}
