package email

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"conduit/channels/email/backend"
	"conduit/channels/email/davcal"
	"conduit/channels/email/google"
	"conduit/channels/email/imapbox"
	"conduit/conduit/config"
	"conduit/conduit/store"
)

// googleKey is the account key of the Google login. It is empty, as Google's ids have no prefix.
const googleKey = ""

var (
	errNoAccount  = errors.New("mail is not set up: run `conduit mail add`, or `conduit google login`, on Conduit's machine")
	errNoCalendar = errors.New("that account has no calendar")
)

// account is a mailbox, and perhaps calendars, under one login.
type account struct {
	key      string
	whose    func() (backend.Login, error)
	mailbox  backend.Mailbox
	calendar backend.Calendar                       // nil if it has none
	watch    func(ctx context.Context, wake func()) // nil if its server cannot report new mail that way
	close    func()
	triage   *Triage // nil if that is off

	// It was opened from one of these.
	google   *google.Account
	settings config.MailAccount
}

func hasCalendar(a *account) bool { return a.calendar != nil }

func (a *account) address() string {
	login, _ := a.whose() // any call on the account reports the same error
	return login.Address
}

func (a *account) variable(name string) string { return variableOf(a.key, name) }

// variableOf names an account's own value in the database.
func variableOf(key, name string) string { return strings.TrimSuffix(name+"."+key, ".") }

// HasGoogleLogin says whether there is a login file, even a damaged one.
func HasGoogleLogin(paths config.Paths) bool {
	_, err := os.Stat(paths.GoogleLogin())
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *Service) openGoogle() (*account, error) {
	login, err := google.Open(s.Paths.GoogleLogin(), s.Config.Google.APIURL)
	if err != nil {
		return nil, err
	}
	return s.withTriage(&account{
		key: googleKey, whose: login.Whose, mailbox: google.NewMailbox(login), calendar: google.NewCalendar(login, s.Config.Timezone),
		close: login.Close, google: login,
	})
}

func (s *Service) open(settings config.MailAccount) (*account, error) {
	mailbox := imapbox.New(settings)
	mailbox.LabelPrefix = s.Config.Mail.LabelPrefix
	a := &account{
		key: settings.Key(), mailbox: mailbox, watch: mailbox.Watch, close: mailbox.Close, settings: settings,
		whose: func() (backend.Login, error) {
			return backend.Login{Address: settings.Address, Since: settings.Since}, nil
		},
	}
	if settings.CalDAV.URL != "" {
		calendar, err := davcal.New(settings, s.Config.Timezone)
		if err != nil {
			return nil, err
		}
		a.calendar = calendar
		a.close = func() {
			mailbox.Close()
			calendar.Close()
		}
	}
	return s.withTriage(a)
}

// withTriage gives an account its triage. If that is off, what comes meanwhile is not caught up on later.
func (s *Service) withTriage(a *account) (*account, error) {
	if !s.Config.Mail.Triage {
		return a, s.DB.Update(func(tx *store.Tx) error { return forgetCursor(tx, a.key) })
	}
	a.triage = newTriage(reporter{s.Deps, s.accounts, a}, s.conversations)
	return a, nil
}

// Reload takes up the accounts and the Google login as their files now have them, and has each
// checked for mail. It makes no network call. An account that has not changed goes on undisturbed.
func (s *Service) Reload() error {
	s.accounts.reloading.Lock()
	defer s.accounts.reloading.Unlock()
	var listed []*account
	saved, problem := config.ReadMailAccounts(s.Paths)
	add := func(a *account, err error) {
		problem = errors.Join(problem, err)
		if err == nil {
			listed = append(listed, a)
		}
	}
	switch old := s.accounts.withKey(googleKey); {
	case !HasGoogleLogin(s.Paths):
	case old != nil:
		add(old, nil)
	default:
		add(s.openGoogle())
	}
	for _, settings := range saved {
		s.Renderer.AddSecrets(settings.Secrets()...)
		switch old := s.accounts.withKey(settings.Key()); {
		case slices.ContainsFunc(listed, func(a *account) bool { return strings.EqualFold(a.address(), settings.Address) }):
			// The Google login has this mailbox, and no mail may be triaged twice, even after a logout.
			problem = errors.Join(problem, s.DB.Update(func(tx *store.Tx) error { return forgetCursor(tx, settings.Key()) }))
		case old != nil && old.settings.Equal(settings):
			add(old, nil)
		default:
			add(s.open(settings))
		}
	}
	s.accounts.replace(listed, problem)
	s.accounts.wake()
	signal(s.reloaded)
	return problem
}

// accounts are those that are open: the Google login, and then the others as they were added.
type accounts struct {
	reloading sync.Mutex

	mu      sync.Mutex
	all     []*account
	problem error // of the last reload
}

func (as *accounts) replace(all []*account, problem error) {
	as.mu.Lock()
	defer as.mu.Unlock()
	as.all, as.problem = all, problem
}

func (as *accounts) list() []*account {
	as.mu.Lock()
	defer as.mu.Unlock()
	return slices.Clone(as.all)
}

func (as *accounts) lastProblem() error {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.problem
}

func (as *accounts) withCalendar() []*account {
	return slices.DeleteFunc(as.list(), func(a *account) bool { return !hasCalendar(a) })
}

func (as *accounts) haveMail() bool     { return len(as.list()) > 0 }
func (as *accounts) haveCalendar() bool { return len(as.withCalendar()) > 0 }

// withKey finds an account, or returns nil.
func (as *accounts) withKey(key string) *account {
	for _, a := range as.list() {
		if a.key == key {
			return a
		}
	}
	return nil
}

// holding finds the account of a mail or an event.
func (as *accounts) holding(id string) (*account, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	if a := as.withKey(config.MailKeyIn(id)); a != nil {
		return a, nil
	}
	return nil, errors.New("that belongs to none of the mail accounts that Conduit has now")
}

// choose gives the account that has an address, or all of them if that is empty.
func (as *accounts) choose(address string) ([]*account, error) {
	all := as.list()
	var addresses []string
	for _, a := range all {
		if address != "" && strings.EqualFold(a.address(), strings.TrimSpace(address)) {
			return []*account{a}, nil
		}
		addresses = append(addresses, a.address())
	}
	switch {
	case len(all) == 0:
		return nil, errNoAccount
	case strings.TrimSpace(address) == "":
		return all, nil
	}
	return nil, fmt.Errorf("there is no such account: the owner has %s", strings.Join(addresses, ", "))
}

// nameOf is an account's address if there are several accounts, and otherwise empty.
func (as *accounts) nameOf(a *account) string {
	if len(as.list()) < 2 {
		return ""
	}
	return a.address()
}

func (as *accounts) wake() {
	for _, a := range as.list() {
		if a.triage != nil {
			a.triage.Wake()
		}
	}
}
