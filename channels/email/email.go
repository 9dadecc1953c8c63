// Package email triages the owner's mail, and gives Claude tools for mail and calendars. It is
// written over package backend, and only accounts.go and push.go know which back end an account has.
//
// Mail is hostile text. Triage shows each mail to a run that has no tools, and acts on
// that run's answer itself. The agent tools mark what they read as material.
package email

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"conduit/channels/email/backend"
	"conduit/channels/email/letter"
	"conduit/conduit"
	"conduit/conduit/lazy"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// Reminders is the scheduler.
type Reminders interface {
	// Remind delivers a reminder now.
	Remind(tx *store.Tx, to store.Address, text string) error
	// RemindAt stores one for later.
	RemindAt(tx *store.Tx, in store.MadeIn, text string, at time.Time) error
}

// Files saves a mail's attachment, and checks and reads a file that is to be attached.
type Files interface {
	Save(folder, name string, data []byte) (path string, err error)
	Describe(caller conduit.Caller, path string) (line string, size int64, fingerprint string, err error)
	Read(fingerprint string) (name string, data []byte, err error)
}

// Options are what the feature needs besides its Deps.
type Options struct {
	Reminders Reminders
	Files     Files
}

// Service is mail for all the owner's accounts, of which there may be none.
type Service struct {
	*conduit.Deps
	Options
	conversations *conduit.Conversations
	accounts      *accounts
	sent          *sentMail
	reloaded      chan struct{}
}

// Wire hands the router the agent tools, /mail and the buttons of notices. The tools are offered
// only while there is an account. None of it is on in a shared group.
func Wire(r *conduit.Router, d *conduit.Deps, o Options) (*Service, error) {
	s := newService(d, r.Conversations, o)
	if err := s.Reload(); err != nil { // /mail shows it, and the rest of Conduit can run
		d.Log.Error("open the mail accounts", "error", err)
	}
	s.mailTools().add(r)
	calendarTools{s.accounts, d.Config.Timezone, d.Renderer}.add(r)
	s.addHandlers(r)
	r.AddPruner(s.prune)
	r.AddService(s.run)
	return s, d.DB.Update((*store.Tx).DoubtSentMails)
}

func newService(d *conduit.Deps, conversations *conduit.Conversations, o Options) *Service {
	all := new(accounts)
	return &Service{Deps: d, Options: o, conversations: conversations, accounts: all, sent: newSentMail(d, all), reloaded: make(chan struct{}, 1)}
}

// run has each account served for as long as it is listed.
func (s *Service) run(ctx context.Context) error {
	var filing sync.WaitGroup
	defer filing.Wait()
	filing.Go(func() { s.sent.run(ctx) })
	stops := map[*account]func(){}
	for {
		listed := s.accounts.list()
		for a, stop := range stops {
			if ctx.Err() != nil || !slices.Contains(listed, a) {
				stop()
				delete(stops, a)
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		for _, a := range listed {
			if stops[a] == nil {
				stops[a] = s.serve(ctx, a)
			}
		}
		select {
		case <-ctx.Done():
		case <-s.reloaded:
		}
	}
}

// serve starts what runs for one account. The function that it returns ends that, and closes the account.
func (s *Service) serve(ctx context.Context, a *account) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	r := reporter{s.Deps, s.accounts, a}
	if a.triage != nil {
		running.Go(func() { a.triage.run(ctx) })
	}
	if a.triage != nil && a.watch != nil {
		running.Go(func() { a.watch(ctx, a.triage.serverHasNews) })
	}
	if before := s.Config.Mail.RemindBefore; before > 0 && hasCalendar(a) {
		m := &meetings{reporter: r, reminders: s.Reminders, before: before}
		running.Go(func() { repeat(ctx, nil, m.step) })
	}
	running.Go(func() { repeat(ctx, nil, r.warnOfLoginExpiry) })
	return func() {
		cancel()
		running.Wait()
		a.close()
	}
}

// repeat runs step until ctx ends, with the wait that it asks for in between, unless it is woken.
func repeat(ctx context.Context, woken <-chan struct{}, step func(context.Context, time.Time) time.Duration) {
	for ctx.Err() == nil {
		wait := min(step(ctx, time.Now()), time.Minute) // a timer stands still while the machine sleeps
		select {
		case <-ctx.Done():
		case <-woken:
		case <-time.After(wait):
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

var plainID = lazy.Regexp(`^[\w-]+$`)

// checkID keeps what Claude passes for an id from being read as a path.
func checkID(id string) error {
	if !plainID().MatchString(id) {
		return fmt.Errorf("%.40q is not an id: take one from a search or a listing", id)
	}
	return nil
}

// fetch reads a mail. With letter.ErrMalformed it still gives its placement, and any headers.
func fetch(ctx context.Context, mailbox backend.Mailbox, renderer *md.Renderer, id string) (backend.Placement, letter.Letter, error) {
	l, unreadable := letter.Letter{}, letter.ErrMalformed
	place, err := mailbox.Read(ctx, id, func(raw io.Reader) { l, unreadable = letter.Read(raw, renderer) })
	if err != nil {
		return backend.Placement{}, letter.Letter{}, err
	}
	return place, l, unreadable
}
