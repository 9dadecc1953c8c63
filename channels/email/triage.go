package email

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"conduit/channels/email/backend"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/outbox"
	"conduit/conduit/store"
)

const (
	// recheckEvery is how soon mail that has to wait is looked at again.
	recheckEvery = 3 * time.Second
	// burst is how many mails are read without a pause.
	burst = 10
)

// Triage finds an account's new mail, has each judged, and acts on the result. One goroutine does all
// of it, a step at a time, and each step is committed or harmless to repeat.
type Triage struct {
	reporter
	settings config.Mail
	push     config.Google
	ask      func(context.Context, claude.OneShot) (json.RawMessage, error)
	now      func() time.Time

	woken chan struct{}
	heard atomic.Bool // from the server, since the last step
	shown atomic.Pointer[snapshot]

	// The rest is the goroutine's own.
	login   backend.Login
	limiter *rate.Limiter
	pollAt  time.Time
	watchAt time.Time // after a failure, when Gmail's watch may be tried again
	polled  time.Time
	fetched time.Time // when the server last gave out a mail
	server  backoff   // while it lasts, nothing can be done
	judging backoff   // while it lasts, new mail waits
	pushing error     // of the last try to start, renew or stop that watch
}

// snapshot is what /mail shows of the goroutine.
type snapshot struct {
	polled   time.Time
	problems []error
}

func newTriage(r reporter, conversations *conduit.Conversations) *Triage {
	t := &Triage{
		reporter: r, settings: r.Config.Mail, push: r.Config.Google,
		ask: conversations.AskOnce, now: time.Now, woken: make(chan struct{}, 1),
		limiter: rate.NewLimiter(rate.Limit(r.Config.Mail.PerMinute)/60, burst),
	}
	t.shown.Store(new(snapshot))
	return t
}

// Wake has the server asked for new mail now, unless it is failing or has asked us to wait.
func (t *Triage) Wake() { signal(t.woken) }

// serverHasNews is Wake for a report from the server, which also shows that any outage is over.
func (t *Triage) serverHasNews() {
	t.heard.Store(true)
	t.Wake()
}

func (t *Triage) run(ctx context.Context) {
	for ctx.Err() == nil {
		// A timer stands still while the machine sleeps.
		wait := min(t.step(ctx), time.Minute)
		select {
		case <-ctx.Done():
		case <-t.woken:
			t.pollAt = time.Time{}
		case <-time.After(wait):
		}
	}
}

// step does one piece of work, and says how long there is nothing to do.
func (t *Triage) step(ctx context.Context) time.Duration {
	defer func() { t.shown.Store(&snapshot{t.polled, []error{t.server.cause, t.judging.cause, t.pushing}}) }()
	if t.heard.Swap(false) {
		t.server.until = time.Time{}
	}
	if wait := t.server.until.Sub(t.now()); wait > 0 {
		return wait
	}
	wait, err := t.work(ctx)
	switch {
	case ctx.Err() != nil:
		return 0
	case err == nil:
		t.server = backoff{}
		t.clearReport(aboutServer)
		return wait
	}
	t.pollAt = time.Time{} // no mail is blamed for a failure until a poll has worked again
	return t.stall(err)
}

func (t *Triage) work(ctx context.Context) (time.Duration, error) {
	if !t.now().Before(t.pollAt) {
		if err := t.poll(ctx); err != nil {
			return 0, err
		}
		t.polled = t.now()
		t.pollAt = t.polled.Add(t.settings.PollEvery)
		if err := t.keepWatch(ctx); err != nil {
			return 0, err
		}
	}
	if err := t.sendDigests(); err != nil {
		return 0, err
	}
	now := t.now()
	m, err := t.DB.NextMail(t.account.key, now, !now.Before(t.judging.until) && t.limiter.TokensAt(now) >= 1)
	if errors.Is(err, store.ErrNotFound) {
		waiting, err := t.DB.HasOpenMail(t.account.key, "")
		if waiting {
			return min(t.pollAt.Sub(now), recheckEvery, time.Minute/time.Duration(t.settings.PerMinute)), err
		}
		return t.pollAt.Sub(now), err
	}
	if err != nil {
		return 0, err
	}
	switch m.State {
	case store.MailNew:
		t.limiter.AllowN(now, 1)
		return 0, t.judge(ctx, m)
	case store.MailJudged:
		return 0, t.file(ctx, m)
	default:
		return 0, t.applyTap(ctx, m)
	}
}

// save commits a mail's row together with what the owner is told of it.
func (t *Triage) save(m store.Mail, messages ...outbox.Message) error {
	return t.DB.Update(func(tx *store.Tx) error {
		for _, message := range messages {
			if err := t.Outbox.Tell(tx, message); err != nil {
				return err
			}
		}
		return tx.SaveMail(m)
	})
}

// finish is save, for a mail that is done.
func (t *Triage) finish(m store.Mail, messages ...outbox.Message) error {
	m.State, m.Faults, m.NotBefore = store.MailDone, 0, time.Time{}
	return t.save(m, messages...)
}
