package email

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"conduit/channels/email/google"
	"conduit/conduit"
	"conduit/conduit/claude"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

const (
	// glance is how soon mail that has to wait is looked at again.
	glance = 3 * time.Second
	// burst is how many mails are read without a pause.
	burst = 10
)

// Triage finds new mail, has each judged, and acts on the result. One goroutine does all
// of it, a step at a time, and each step is committed or harmless to repeat.
type Triage struct {
	router   *conduit.Router
	account  *google.Account
	settings config.Google
	ask      func(context.Context, claude.OneShot) (json.RawMessage, error)
	now      func() time.Time

	woken chan struct{}
	shown atomic.Pointer[condition]

	// The rest is the goroutine's own.
	login   google.Login
	limiter *rate.Limiter
	pollAt  time.Time
	watchAt time.Time // no sooner, after a failure
	polled  time.Time
	fetched time.Time // when Gmail last gave out a mail
	google  spell     // in which nothing can be done
	judging spell     // in which new mail waits
	pushing error
}

// condition is what /mail shows of the goroutine.
type condition struct {
	polled   time.Time
	problems []error
}

func newTriage(r *conduit.Router, account *google.Account) *Triage {
	t := &Triage{
		router: r, account: account, settings: r.Config.Google, ask: r.AskOnce, now: time.Now, woken: make(chan struct{}, 1),
		limiter: rate.NewLimiter(rate.Limit(r.Config.Google.PerMinute)/60, burst),
	}
	t.shown.Store(new(condition))
	return t
}

// Wake has Gmail asked for new mail now, unless it has asked us to wait.
func (t *Triage) Wake() {
	select {
	case t.woken <- struct{}{}:
	default:
	}
}

func (t *Triage) run(ctx context.Context) error {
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
	return nil
}

// step does one piece of work, and says how long there is nothing to do.
func (t *Triage) step(ctx context.Context) time.Duration {
	defer func() { t.shown.Store(&condition{t.polled, []error{t.google.cause, t.judging.cause, t.pushing}}) }()
	if wait := t.google.until.Sub(t.now()); wait > 0 {
		return wait
	}
	wait, err := t.work(ctx)
	switch {
	case ctx.Err() != nil:
		return 0
	case err == nil:
		t.google = spell{}
		t.mended(aboutGoogle)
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
		t.polled, t.pollAt = t.now(), t.now().Add(t.settings.PollEvery)
		if err := t.keepWatch(ctx); err != nil {
			return 0, err
		}
	}
	if err := t.sendDigest(); err != nil {
		return 0, err
	}
	now := t.now()
	m, err := t.router.DB.NextMail(now, !now.Before(t.judging.until) && t.limiter.TokensAt(now) >= 1)
	if errors.Is(err, store.ErrNotFound) {
		waiting, err := t.router.DB.HasOpenMail("")
		if waiting {
			return min(t.pollAt.Sub(now), glance, time.Minute/time.Duration(t.settings.PerMinute)), err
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
		return 0, t.obey(ctx, m)
	}
}

// save commits a mail's row together with what the owner is told of it.
func (t *Triage) save(m store.Mail, messages ...conduit.Message) error {
	return t.router.Update(func(tx *store.Tx) error {
		for _, message := range messages {
			if err := t.router.Outbox.Tell(tx, message); err != nil {
				return err
			}
		}
		return tx.SaveMail(m)
	})
}

// advance is save, into another state.
func (t *Triage) advance(m store.Mail, state store.MailState, messages ...conduit.Message) error {
	m.State, m.Faults, m.NotBefore = state, 0, time.Time{}
	return t.save(m, messages...)
}
