// Package imapbox is a backend.Mailbox over IMAP and submission. Every connection is TLS, verified
// before a password is sent.
package imapbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-sasl"

	"conduit/channels/email/backend"
	"conduit/conduit/config"
)

const (
	// answerLimit is for a greeting, a login or a sign of life.
	answerLimit = 20 * time.Second
	// callLimit leaves time for a large mail on a slow line.
	callLimit = 5 * time.Minute
	// refusalLasts keeps a wrong password from being tried so often that the account is locked.
	// It ends, since servers also refuse a good one now and then.
	refusalLasts = 15 * time.Minute
)

// Mailbox keeps one connection for its calls, which take turns. Watch has another.
type Mailbox struct {
	// LabelPrefix, if it is set before the first call, makes Arrivals leave out the mail that has a label under it.
	LabelPrefix string

	account config.MailAccount
	abort   atomic.Pointer[context.CancelFunc] // of the latest call
	lock    chan struct{}                      // guards the fields below; a channel, so that a wait for it can be cancelled

	session   *session
	refusal   error
	refusedAt time.Time
	located   map[string]location // by id: where a mail was last seen
}

// New makes no network call.
func New(account config.MailAccount) *Mailbox {
	return &Mailbox{account: account, lock: make(chan struct{}, 1), located: map[string]location{}}
}

// Close drops the connection, and so ends any call that has it.
func (m *Mailbox) Close() {
	if abort := m.abort.Load(); abort != nil {
		(*abort)()
	}
	m.lock <- struct{}{}
	defer func() { <-m.lock }()
	m.disconnect()
}

func (m *Mailbox) disconnect() {
	if m.session != nil {
		m.session.Close()
		m.session = nil
	}
}

// session is a connection that is logged in.
type session struct {
	*imapclient.Client
	conn net.Conn // below TLS, so that closing it never waits

	selected string
	writable bool
	folder   *imap.SelectData
	listing  folders // of this call
}

// closeAfter ends the connection if ctx ends, or the limit passes, before stop is called.
func closeAfter(ctx context.Context, conn net.Conn, limit time.Duration) (stop func()) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	return func() {
		keep()
		cancel()
	}
}

// call runs work on a connection that has just shown that it is alive.
func (m *Mailbox) call(ctx context.Context, action string, work func(*session) error) error {
	select {
	case m.lock <- struct{}{}:
	case <-ctx.Done():
		return backend.Unavailable.Errorf("%s: %w", action, ctx.Err())
	}
	defer func() { <-m.lock }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.abort.Store(&cancel)
	if m.session != nil && !m.session.isAlive(ctx) {
		m.disconnect()
	}
	if m.session == nil {
		if m.refusal != nil && time.Since(m.refusedAt) < refusalLasts {
			return m.refusal
		}
		var err error
		m.session, err = m.connect(ctx, nil)
		if backend.KindOf(err) == backend.LoginRefused {
			m.refusal, m.refusedAt = err, time.Now()
		}
		if err != nil {
			return err
		}
	}
	defer closeAfter(ctx, m.session.conn, callLimit)()
	m.session.selected, m.session.listing = "", nil
	return m.explain(action, work(m.session))
}

func (s *session) isAlive(ctx context.Context) bool {
	defer closeAfter(ctx, s.conn, answerLimit)()
	return s.Noop().Wait() == nil
}

// dial gives the plain connection, and the one to speak on. Unless the server uses STARTTLS, that is TLS already.
func (m *Mailbox) dial(ctx context.Context, server config.MailServer) (plain, conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	plain, err = new(net.Dialer).DialContext(ctx, "tcp", server.Address)
	if err != nil || server.StartTLS {
		return plain, plain, err
	}
	secure := tls.Client(plain, m.account.TLS(server.Host()))
	if err := secure.HandshakeContext(ctx); err != nil {
		plain.Close()
		return nil, nil, err
	}
	return plain, secure, nil
}

func unreachable(server config.MailServer, err error) error {
	return backend.Unavailable.Errorf("reach %s: %w", server.Address, err)
}

func (m *Mailbox) connect(ctx context.Context, news *imapclient.UnilateralDataHandler) (*session, error) {
	server := m.account.IMAP
	plain, conn, err := m.dial(ctx, server)
	if err != nil {
		return nil, unreachable(server, err)
	}
	defer closeAfter(ctx, plain, answerLimit)()
	options := &imapclient.Options{TLSConfig: m.account.TLS(server.Host()), UnilateralDataHandler: news}
	s := &session{conn: plain}
	if server.StartTLS {
		s.Client, err = imapclient.NewStartTLS(conn, options)
	} else {
		s.Client = imapclient.New(conn, options)
	}
	if err != nil {
		return nil, unreachable(server, err)
	}
	if err := m.logIn(s); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (m *Mailbox) logIn(s *session) error {
	err := s.WaitGreeting()
	if err != nil {
		return unreachable(m.account.IMAP, err)
	}
	if s.Caps().Has(imap.AuthCap(sasl.Plain)) {
		err = s.Authenticate(sasl.NewPlainClient("", m.account.User, m.account.Password))
	} else {
		err = s.Login(m.account.User, m.account.Password).Wait()
	}
	if refusal, ok := errors.AsType[*imap.Error](err); ok && !isBusy(refusal) && refusal.Code != imap.ResponseCodeServerBug {
		return backend.PasswordRefused(m.account.IMAP.Host(), m.account.Address, refusal.Text)
	}
	if err != nil {
		return unreachable(m.account.IMAP, err)
	}
	return nil
}

// isBusy knows Gmail's words too, as it gives them no code.
func isBusy(refusal *imap.Error) bool {
	switch refusal.Code {
	case imap.ResponseCodeUnavailable, imap.ResponseCodeInUse, "THROTTLED":
		return true
	}
	return refusal.Type == imap.StatusResponseTypeBye || strings.Contains(strings.ToLower(refusal.Text), "too many simultaneous")
}

func (m *Mailbox) explain(action string, err error) error {
	refusal, answered := errors.AsType[*imap.Error](err)
	if !answered {
		if backend.KindOf(err) == backend.Uncertain {
			return fmt.Errorf("%s: %w", action, err)
		}
		return err
	}
	kind := backend.Refused
	switch {
	case isBusy(refusal):
		kind = backend.Unavailable
	case refusal.Code == imap.ResponseCodeServerBug:
		kind = backend.Uncertain
	}
	return kind.Errorf("%s: %s answered: %s", action, m.account.IMAP.Host(), refusal.Text)
}

// open selects a folder, for reading alone unless it must be writable.
func (s *session) open(name string, writable bool) (err error) {
	if s.selected == name && (s.writable || !writable) {
		return nil
	}
	s.selected = ""
	if s.folder, err = s.Select(name, &imap.SelectOptions{ReadOnly: !writable}).Wait(); err == nil {
		s.selected, s.writable = name, writable
	}
	return err
}

// isGmail says that folders are labels: a mail can be in many, and is in the one of all mail too.
func (s *session) isGmail() bool { return s.Caps().Has("X-GM-EXT-1") }

// Check logs in to the IMAP server, and opens the inbox.
func (m *Mailbox) Check(ctx context.Context) error {
	return m.call(ctx, "open the inbox", func(s *session) error { return s.open(backend.Inbox, false) })
}
